"""Playing given deals between bots, in every rotation of the seats."""

import copy
import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from parlour.core.workers import Runner, in_threads, raise_if_cancelled, worker_count
from parlour.envs import Batch, ParlourError, Rules, layout_of
from parlour.envs.dealing import forfeits
from parlour.envs.engine.records import Array
from parlour.envs.spec.catalog import INSTALLED
from parlour.policies import Bot
from parlour.policies.hint import HintBot
from parlour.policies.loading import load_for
from parlour.policies.search import SearchBot
from parlour.policies.seating import Lineup, events_kept_for
from parlour.policies.trained import TrainedBot

from .cluster import runner
from .kernels import counts_sure_misses, play_rounds, sure_to_miss

DEALS_A_PIECE = 500
# The deals in each successive piece if a bot is slow. Pieces start small, so that an early failure
# loses little work, and grow so that the bot can make many calls at once.
SLOW_PIECES = 2, 2, 4, 8, 16
# By default, smaller jobs use one worker. In a small piece, threads mostly wait for the GIL, and a
# process takes about as long to start as `hint` takes to play this many deals.
FEWEST_DEALS_A_THREAD, FEWEST_DEALS_FOR_PROCESSES = 100, 200


class Outcome(NamedTuple):
    """The results of one or more `Piece` jobs. Outcomes are joined by concatenating each field."""

    shares: Array  # Deals x bots: each bot's share of the win, averaged over the rotations.
    fouls: Array  # Deals x bots: each bot's forfeited moves.
    games: Array  # For each deal, the rotations that were played,
    stalls: Array  # and how many of them stalled.
    moves: Array  # Pieces x bots, like the next two.
    sure_misses: Array
    seconds: Array


Steps = list[tuple[Array, Array]]
"""The rows that moved at each step, and their actions. A row is `rotation * deals + deal`."""


@dataclass(frozen=True)
class Piece:
    """One job: some deals between the same bots. The result is the same on any worker.

    `lineup` gives each seat's index in `bots` before rotation, for all deals or for each deal.
    """

    rules: Rules
    bots: Sequence[Bot]
    lineup: ArrayLike
    deals: Array
    scored: int = 1  # Sure misses are counted only for this many of the first bots.
    timed: bool = False  # Measure `seconds`. This and `keep_steps` each force the Python loop.
    keep_steps: bool = False

    @property
    def lineups(self) -> Array:
        return np.broadcast_to(self.lineup, (len(self.deals), self.rules.players))

    @property
    def rotations(self) -> list[Array]:
        """The `lineups` in each distinct rotation of the seats."""
        rolled = [np.roll(self.lineups, turn, axis=1) for turn in range(self.rules.players)]
        return list({seats.tobytes(): seats for seats in rolled}.values())

    def __call__(self) -> tuple[Outcome, Steps]:
        rotations = self.rotations
        seated = np.concatenate(rotations)
        kept = events_kept_for(self.bots)
        illegal = illegal_mode(self.bots)
        batch = Batch(self.rules, len(seated), 0, None, illegal=illegal, redeal=False, **kept)
        batch.reset(deals=np.tile(self.deals, len(rotations)))
        # Copy the bots that threads share. A bot listed twice gets one copy, so one random stream.
        own = {id(bot): copy.copy(bot) for bot in self.bots if _releases_gil(bot)}
        bots = [own.get(id(bot), bot) for bot in self.bots]
        lineup = Lineup(batch, bots, seated, forfeits(illegal))
        lineup.seed_from_deal(int(self.deals[0]))
        watched = self.scored if counts_sure_misses(self.rules) else 0
        tallies, steps = np.zeros((2, len(bots)), np.int64), Steps()
        fouls = np.zeros((len(seated), len(bots)), np.int64)
        if lineup._compiled and not (self.keep_steps or self.timed):
            for rows in _unfinished(batch):
                play_rounds(lineup, rows, watched, tallies)
        else:
            steps = self._play_in_python(lineup, watched, tallies, fouls)
        won = batch.last.winners / batch.last.winners.sum(axis=1, keepdims=True)
        shares = np.stack([(won * (seated == index)).sum(axis=1) for index in range(len(bots))], 1)
        by_deal = len(rotations), len(self.deals)
        outcome = Outcome(
            shares.reshape(*by_deal, -1).mean(axis=0),
            fouls.reshape(*by_deal, -1).sum(axis=0),
            np.full(len(self.deals), len(rotations)),
            batch.last.stalled.reshape(by_deal).sum(axis=0),
            tallies[:1],
            tallies[1:],
            np.array([lineup.seconds]),
        )
        return outcome, steps

    def _play_in_python(self, lineup: Lineup, watched: int, tallies: Array, fouls: Array) -> Steps:
        """Fill in the `tallies`, as `play_rounds` does, and each game's `fouls`."""
        batch, layout, steps = lineup.batch, layout_of(self.rules, "knowledge"), Steps()
        quick = np.array([not bot.is_slow for bot in self.bots])
        forfeiting = forfeits(illegal_mode(self.bots))
        for rows in _unfinished(batch):
            movers = lineup.seated[rows, batch.last.seat[rows]]
            # Quick bots move first, so that a slow bot gets as many games as possible in one call.
            if not quick.all() and (first := quick[movers]).any():
                rows, movers = rows[first], movers[first]
            actions = lineup.choose(rows)
            for index in range(watched):
                seen, masks = batch.observe(rows[theirs := movers == index], layout)
                tallies[1, index] += sure_to_miss(layout, seen, masks, actions[theirs]).sum()
            if forfeiting:
                fouls[rows, movers] += batch.last.action_mask[rows, actions] == 0
            if self.keep_steps:
                steps.append((rows, actions))
            batch.step(actions, rows)
        tallies[0] = lineup.moves
        return steps


def _unfinished(batch: Batch) -> Iterator[Array]:
    """Yield the rows of the unfinished games, again and again until there are none."""
    while len(rows := (~batch.last.done).nonzero()[0]):
        raise_if_cancelled()
        yield rows


@dataclass(frozen=True)
class Match(Piece):
    """Deals that are played in several pieces. `parts` has each finished piece's outcome."""

    parts: list[Outcome] = field(default_factory=list)

    @property
    def outcome(self) -> Outcome:
        return Outcome(*map(np.concatenate, zip(*self.parts, strict=True)))

    @property
    def finished(self) -> bool:
        return sum(len(part.shares) for part in self.parts) == len(self.deals)

    def pieces(self) -> Iterator[Piece]:
        sizes = SLOW_PIECES if any(bot.is_slow for bot in self.bots) else (DEALS_A_PIECE,)
        ends = itertools.accumulate(itertools.chain(sizes, itertools.repeat(sizes[-1])), initial=0)
        for start, end in itertools.pairwise(ends):
            if not len(deals := self.deals[start:end]):
                return
            yield replace(self, lineup=self.lineups[start:end], deals=deals, parts=[])


def play(
    matches: Sequence[Match], run: Runner, record: Callable[[Piece, Steps], None] | None = None
) -> None:
    """Fill in the `parts` of the matches, in order. `record` is called after each piece.

    After an error or Ctrl-C, the matches keep every earlier piece. The first match that is not
    `finished` is the one that was stopped.
    """
    jobs = [(match, piece) for match in matches for piece in match.pieces()]
    results = run([piece for _, piece in jobs])
    for (match, piece), (outcome, steps) in zip(jobs, results, strict=True):
        if record:
            record(piece, steps)
        match.parts.append(outcome)


def runner_for(
    matches: Sequence[Match], workers: int | None, ray: str | None
) -> AbstractContextManager[Runner]:
    """Choose where to play these matches. Their results are the same wherever they are played."""
    if ray is not None and workers is not None:
        raise ParlourError("choose either workers or ray")
    sizes = [len(piece.deals) for match in matches for piece in match.pieces()]
    count, chosen = min(worker_count(workers), len(sizes)), workers is not None
    in_python = [bot for match in matches for bot in match.bots if not _releases_gil(bot)]
    if ray is not None or count < 2:
        return runner(ray)
    if not in_python:
        worthwhile = sum(sizes) / len(sizes) >= FEWEST_DEALS_A_THREAD
        return in_threads(count) if chosen or worthwhile else runner(None)
    if matches[0].rules.game not in INSTALLED:  # Only this process has registered the game.
        return runner(None)
    # A user's bot may keep state or hold a connection, so copy it only if `workers` is given.
    built_in = all(type(bot) in (SearchBot, HintBot) for bot in in_python)
    worthwhile = built_in and sum(sizes) >= FEWEST_DEALS_FOR_PROCESSES
    return runner(None, workers=count if chosen or worthwhile else 1)


def _releases_gil(bot: Bot) -> bool:
    """Whether the bot runs in compiled code or ONNX Runtime, with no state but a random stream."""
    return bot.compiled is not None or type(bot) is TrainedBot


def entered(policy: Any, rules: Rules, illegal: str | None, **settings: Any) -> Bot:
    """Load a bot with `load_for`, and set its `illegal` mode. None keeps the bot's own mode."""
    bot = load_for(policy, rules, **settings)
    if illegal is not None:
        bot = copy.copy(bot)
        bot.illegal = "forfeit" if forfeits(illegal) else "raise"
    return bot


def illegal_mode(bots: Sequence[Bot]) -> str:
    """The games' `illegal` mode. A bot in `raise` mode still raises, as it checks its own moves."""
    return "forfeit" if any(bot.illegal == "forfeit" for bot in bots) else "raise"


def lineup_of(rules: Rules, split: bool = False) -> list[int]:
    """The bot at each seat. Bot 0 takes one seat, or alternate seats if split or in teams."""
    if split and rules.players % 2:
        raise ParlourError(f"{rules.players} seats cannot be split evenly")
    if split or rules.option("teams"):
        return [0, 1] * (rules.players // 2)
    return [0] + [1] * (rules.players - 1)
