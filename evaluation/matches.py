"""Playing given deals at a table of bots, from every rotation of the seats."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from parlour.envs import Batch, ParlourError, Rules
from parlour.envs.engine.records import Array
from parlour.envs.lineup import Lineup, needs_events
from parlour.policies import Bot

DEALS_A_PIECE = 500


@dataclass(frozen=True)
class Outcome:
    """`shares[deal, bot]` is the share of the win that a bot's seats took, over all rotations."""

    shares: Array
    games: int
    stalled: int
    moves: Array
    seconds: Array


@dataclass(frozen=True)
class Piece:
    """A part of a match whose result does not depend on where or when it is played."""

    rules: Rules
    bots: Sequence[Bot]
    lineup: Sequence[int]
    deals: Array

    def __call__(self) -> Outcome:
        lineup, size = list(self.lineup), len(self.deals)
        rotations = dict.fromkeys(tuple(np.roll(lineup, turn)) for turn in range(len(lineup)))
        seated = np.repeat(list(rotations), size, axis=0)
        keep_events = any(map(needs_events, self.bots))
        batch = Batch(self.rules, len(seated), 0, None, redeal=False, keep_events=keep_events)
        batch.reset(deals=np.tile(self.deals, len(rotations)))
        for index, bot in enumerate(self.bots):
            bot.reseed(int(self.deals[0]) ^ (index + 1))
        table = Lineup(batch, self.bots, seated)
        table.play()
        step, moves, seconds = batch.last, np.array(table.moves), np.array(table.seconds)
        won = step.winners / step.winners.sum(axis=1, keepdims=True)
        shares = np.stack(
            [(won * (seated == index)).sum(axis=1) for index in range(len(self.bots))], 1
        )
        by_deal = shares.reshape(len(rotations), size, -1).mean(axis=0)
        return Outcome(by_deal, len(seated), int(step.stalled.sum()), moves, seconds)


Runner = Callable[[Sequence[Callable[[], Any]]], Iterable[Any]]


def one_by_one(jobs: Sequence[Callable[[], Any]]) -> Iterable[Any]:
    return (job() for job in jobs)


def play_match(
    rules: Rules, bots: Sequence[Bot], lineup: Sequence[int], deals: Array, run: Runner = one_by_one
) -> Outcome:
    """`lineup` gives each seat's index in `bots`, before rotation."""
    starts = range(0, len(deals), DEALS_A_PIECE)
    parts = list(
        run([Piece(rules, bots, lineup, deals[start : start + DEALS_A_PIECE]) for start in starts])
    )
    return Outcome(
        np.concatenate([part.shares for part in parts]),
        sum(part.games for part in parts),
        sum(part.stalled for part in parts),
        np.sum([part.moves for part in parts], axis=0),
        np.sum([part.seconds for part in parts], axis=0),
    )


def lineup_of(rules: Rules, split: bool = False) -> list[int]:
    """One seat of bot 0 among bot 1, or every other seat; a team always takes every other seat."""
    if split and rules.players % 2:
        raise ParlourError(f"{rules.players} seats cannot be split evenly")
    if split or rules.option("teams"):
        return [0, 1] * (rules.players // 2)
    return [0] + [1] * (rules.players - 1)
