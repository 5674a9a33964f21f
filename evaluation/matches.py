"""Playing given deals between bots, in every rotation of the seats."""

import copy
import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from parlour.core.workers import Runner, in_threads, one_by_one, raise_if_cancelled, worker_count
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
# The sizes of pieces with a slow bot. They start small, so that an early failure loses little, and
# grow so that the bot can make many calls at once.
SLOW_PIECES = 2, 2, 4, 8, 16
# By default, smaller jobs use one worker. In a small piece, threads mostly wait for the GIL, and a
# process takes about as long to start as `hint` takes to play this many deals.
FEWEST_DEALS_A_THREAD, FEWEST_DEALS_FOR_PROCESSES = 100, 200


@dataclass(frozen=True)
class Outcome:
    """`shares[deal, bot]` is the share of the win that a bot's seats took, over all rotations.

    `fouls[deal, bot]` counts its forfeited moves. `moves`, `seconds` and `sure_misses` have a total
    for each bot, but sure misses are counted only for the bots that are being scored.
    `actions[rotation][deal]` has the actions of one game, if they were kept.
    """

    shares: Array
    games: int
    stalls: Array
    moves: Array
    fouls: Array
    seconds: Array
    sure_misses: Array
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
            np.concatenate([part.fouls for part in parts]),
            np.sum([part.seconds for part in parts], axis=0),
            np.sum([part.sure_misses for part in parts], axis=0),
        )


@dataclass(frozen=True)
class Piece:
    """A part of a match whose result does not depend on where or when it is played."""

    rules: Rules
    bots: Sequence[Bot]
    lineup: ArrayLike
    deals: Array
    keep_actions: bool = False
    scored: int = 1
    """How many of the first bots are being scored."""
    timed: bool = False
    """Whether to measure each bot's `seconds`, which the compiled loop cannot do."""

    def __call__(self) -> Outcome:
        size, players = len(self.deals), self.rules.players
        lineups = np.broadcast_to(self.lineup, (size, players))
        rolled = [np.roll(lineups, turn, axis=1) for turn in range(players)]
        rotations = list({seats.tobytes(): seats for seats in rolled}.values())
        seated = np.concatenate(rotations)
        kept = events_kept_for(self.bots)
        illegal = illegal_mode(self.bots)
        batch = Batch(self.rules, len(seated), 0, None, illegal=illegal, redeal=False, **kept)
        batch.reset(deals=np.tile(self.deals, len(rotations)))
        # Other threads use the same bots. A bot that is listed twice keeps one random stream.
        own = {id(bot): copy.copy(bot) for bot in self.bots if _releases_gil(bot)}
        bots = [own.get(id(bot), bot) for bot in self.bots]
        lineup = Lineup(batch, bots, seated, forfeits(illegal))
        lineup.seed_from_deal(int(self.deals[0]))
        watched = self.scored if counts_sure_misses(self.rules) else 0
        tallies, games = np.zeros((2, len(bots)), np.int64), []
        fouls = np.zeros((len(seated), len(bots)), np.int64)
        if lineup._compiled and not (self.keep_actions or self.timed):
            for rows in _unfinished(batch):
                play_rounds(lineup, rows, watched, tallies)
        else:
            games = self._play_in_python(lineup, watched, tallies, fouls)
        step = batch.last
        won = step.winners / step.winners.sum(axis=1, keepdims=True)
        shares = np.stack(
            [(won * (seated == index)).sum(axis=1) for index in range(len(self.bots))], 1
        )
        return Outcome(
            shares.reshape(len(rotations), size, -1).mean(axis=0),
            len(seated),
            step.stalled.reshape(len(rotations), size).sum(axis=0),
            tallies[0],
            fouls.reshape(len(rotations), size, -1).sum(axis=0),
            np.array(lineup.seconds),
            tallies[1],
            [games[start : start + size] for start in range(0, len(games), size)],
        )

    def _play_in_python(
        self, lineup: Lineup, watched: int, tallies: Array, fouls: Array
    ) -> list[Array]:
        """Fill in the `tallies`, as `play_rounds` does. Returns each game's actions, if kept."""
        batch, layout, played = lineup.batch, layout_of(self.rules, "knowledge"), []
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
            if self.keep_actions:
                played.append((rows, actions))
            batch.step(actions, rows)
        tallies[0] = lineup.moves
        return _by_game(played, batch.size) if self.keep_actions else []


def _unfinished(batch: Batch) -> Iterator[Array]:
    """Yield the rows of the unfinished games, again and again until there are none."""
    while len(rows := (~batch.last.done).nonzero()[0]):
        raise_if_cancelled()
        yield rows


def _by_game(played: list[tuple[Array, Array]], size: int) -> list[Array]:
    """Each game's actions, from each step's rows and actions."""
    nothing = np.empty(0, np.int64)
    rows, actions = map(np.concatenate, zip((nothing, nothing), *played, strict=True))
    return np.split(
        actions[rows.argsort(kind="stable")], np.bincount(rows, None, size).cumsum()[:-1]
    )


@dataclass
class Match:
    """Deals between the same bots. `parts` holds the outcome of each piece played so far.

    `lineup` gives each seat's index in `bots` before rotation, for all deals or for each deal.
    """

    rules: Rules
    bots: Sequence[Bot]
    lineup: ArrayLike
    deals: Array
    scored: int = 1
    timed: bool = False
    parts: list[Outcome] = field(default_factory=list)

    @property
    def outcome(self) -> Outcome:
        return Outcome.joined(self.parts)

    @property
    def finished(self) -> bool:
        return sum(len(part.shares) for part in self.parts) == len(self.deals)

    def pieces(self, keep_actions: bool) -> Iterator[Piece]:
        lineups = np.broadcast_to(self.lineup, (len(self.deals), self.rules.players))
        sizes = SLOW_PIECES if any(bot.is_slow for bot in self.bots) else (DEALS_A_PIECE,)
        ends = itertools.accumulate(itertools.chain(sizes, itertools.repeat(sizes[-1])), initial=0)
        for start, end in itertools.pairwise(ends):
            if start >= len(self.deals):
                return
            seats, deals = lineups[start:end], self.deals[start:end]
            yield Piece(self.rules, self.bots, seats, deals, keep_actions, self.scored, self.timed)


def play(
    matches: Sequence[Match],
    run: Runner = one_by_one,
    record: Callable[[Piece, Outcome], None] | None = None,
) -> None:
    """Fill in the `parts` of the matches, in order. `record` is given each piece's actions.

    After an error or Ctrl-C, the matches keep every earlier piece. The first match that is not
    `finished` is the one that was stopped.
    """
    jobs = [(match, piece) for match in matches for piece in match.pieces(record is not None)]
    for (match, piece), outcome in zip(jobs, run([piece for _, piece in jobs]), strict=True):
        if record:
            record(piece, outcome)
        match.parts.append(replace(outcome, actions=[]))


def runner_for(
    matches: Sequence[Match], workers: int | None, ray: str | None
) -> AbstractContextManager[Runner]:
    """Choose where to play these matches. Their results are the same wherever they are played."""
    if ray is not None and workers is not None:
        raise ParlourError("choose either workers or ray")
    sizes = [len(piece.deals) for match in matches for piece in match.pieces(False)]
    count, chosen = min(worker_count(workers), len(sizes)), workers is not None
    in_python = [bot for match in matches for bot in match.bots if not _releases_gil(bot)]
    if ray is not None or count < 2:
        return runner(ray)
    if not in_python:
        worthwhile = sum(sizes) / len(sizes) >= FEWEST_DEALS_A_THREAD
        return in_threads(count) if chosen or worthwhile else runner(None)
    if matches[0].rules.game not in INSTALLED:  # Only this process has registered the game.
        return runner(None)
    # A user's bot may keep state or hold a connection, so it is copied only if they ask.
    built_in = all(type(bot) in (SearchBot, HintBot) for bot in in_python)
    worthwhile = built_in and sum(sizes) >= FEWEST_DEALS_FOR_PROCESSES
    return runner(None, workers=count if chosen or worthwhile else 1)


def _releases_gil(bot: Bot) -> bool:
    """Whether it plays in compiled code or ONNX Runtime, with a random stream as its only state."""
    return bot.compiled is not None or type(bot) is TrainedBot


def entered(policy: Any, rules: Rules, illegal: str | None, **settings: Any) -> Bot:
    """`load_for`, and set what the bot's illegal moves do. None keeps the bot's own default."""
    bot = load_for(policy, rules, **settings)
    if illegal is not None:
        bot = copy.copy(bot)
        bot.illegal = "forfeit" if forfeits(illegal) else "raise"
    return bot


def illegal_mode(bots: Sequence[Bot]) -> str:
    """The `illegal` mode for games between these bots. A bot that cannot forfeit checks itself."""
    return "forfeit" if any(bot.illegal == "forfeit" for bot in bots) else "raise"


def lineup_of(rules: Rules, split: bool = False) -> list[int]:
    """The bot at each seat. Bot 0 takes one seat, or alternate seats if split or in teams."""
    if split and rules.players % 2:
        raise ParlourError(f"{rules.players} seats cannot be split evenly")
    if split or rules.option("teams"):
        return [0, 1] * (rules.players // 2)
    return [0] + [1] * (rules.players - 1)
