"""Playing given deals at a table of bots, from every rotation of the seats."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from parlour.envs import Batch, ParlourError, Rules
from parlour.envs.engine.records import Array
from parlour.policies import Bot
from parlour.policies.seating import Lineup, events_kept_for

from .cluster import Runner, one_by_one

DEALS_A_PIECE = 500


@dataclass(frozen=True)
class Outcome:
    """`shares[deal, bot]` is the share of the win that a bot's seats took, over all rotations.

    `actions[rotation][deal]` are a game's moves, if they were asked for.
    """

    shares: Array
    games: int
    stalls: Array
    moves: Array
    seconds: Array
    actions: list[list[Array]] = field(default_factory=list)

    @property
    def stalled(self) -> int:
        return int(self.stalls.sum())

    @classmethod
    def joined(cls, parts: Sequence["Outcome"]) -> "Outcome":
        return cls(
            np.concatenate([part.shares for part in parts]),
            sum(part.games for part in parts),
            np.concatenate([part.stalls for part in parts]),
            np.sum([part.moves for part in parts], axis=0),
            np.sum([part.seconds for part in parts], axis=0),
        )


@dataclass(frozen=True)
class Piece:
    """A part of a match whose result does not depend on where or when it is played."""

    rules: Rules
    bots: Sequence[Bot]
    lineup: ArrayLike
    deals: Array
    keep_actions: bool = False

    def __call__(self) -> Outcome:
        size, players = len(self.deals), self.rules.players
        lineups = np.broadcast_to(self.lineup, (size, players))
        rolled = [np.roll(lineups, turn, axis=1) for turn in range(players)]
        rotations = list({seats.tobytes(): seats for seats in rolled}.values())
        seated = np.concatenate(rotations)
        kept = events_kept_for(self.bots, self.rules)
        batch = Batch(self.rules, len(seated), 0, None, redeal=False, **kept)
        batch.reset(deals=np.tile(self.deals, len(rotations)))
        table, actions = Lineup(batch, self.bots, seated, timed=True), []
        table.seed_from_deal(int(self.deals[0]))
        if self.keep_actions:
            games = _play_and_note(table)
            actions = [games[start : start + size] for start in range(0, len(games), size)]
        else:
            table.play()
        step = batch.last
        won = step.winners / step.winners.sum(axis=1, keepdims=True)
        shares = np.stack(
            [(won * (seated == index)).sum(axis=1) for index in range(len(self.bots))], 1
        )
        return Outcome(
            shares.reshape(len(rotations), size, -1).mean(axis=0),
            len(seated),
            step.stalled.reshape(len(rotations), size).sum(axis=0),
            np.array(table.moves),
            np.array(table.seconds),
            actions,
        )


def _play_and_note(table: Lineup) -> list[Array]:
    """Each game's actions."""
    rows, actions = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    while len(live := (~table.batch.last.done).nonzero()[0]):
        rows.append(live)
        actions.append(table.choose(live))
        table.batch.step(actions[-1], live)
    games = np.concatenate(rows)
    ends = np.bincount(games, minlength=table.batch.size).cumsum()
    return np.split(np.concatenate(actions)[games.argsort(kind="stable")], ends[:-1])


def play_pieces(
    rules: Rules,
    bots: Sequence[Bot],
    lineup: ArrayLike,
    deals: Array,
    run: Runner = one_by_one,
    keep_actions: bool = False,
) -> Iterator[Outcome]:
    """`lineup` gives each seat's index in `bots` before rotation, for all deals or for each."""
    lineups = np.broadcast_to(lineup, (len(deals), rules.players))
    parts = [slice(start, start + DEALS_A_PIECE) for start in range(0, len(deals), DEALS_A_PIECE)]
    yield from run([Piece(rules, bots, lineups[part], deals[part], keep_actions) for part in parts])


def play_match(
    rules: Rules, bots: Sequence[Bot], lineup: ArrayLike, deals: Array, run: Runner = one_by_one
) -> Outcome:
    return Outcome.joined(list(play_pieces(rules, bots, lineup, deals, run)))


def lineup_of(rules: Rules, split: bool = False) -> list[int]:
    """One seat of bot 0 among bot 1, or every other seat; a team always takes every other seat."""
    if split and rules.players % 2:
        raise ParlourError(f"{rules.players} seats cannot be split evenly")
    if split or rules.option("teams"):
        return [0, 1] * (rules.players // 2)
    return [0] + [1] * (rules.players - 1)
