"""Any number of policies, on shared deals: cross-tables, paired differences and ratings."""

import contextlib
import dataclasses
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from parlour.core.version import __version__
from parlour.envs import ParlourError, Rules
from parlour.envs.dealing import check_seed
from parlour.envs.engine.records import Array
from parlour.policies import Bot
from parlour.policies.policy import BotFailed

from . import rankings
from .cluster import Runner, runner
from .matches import Outcome, entered, lineup_of, play_pieces
from .scoring import Score, deals_for, score_of
from .sheets import Sheet, Tabulated, rate_text
from .statistics import Interval, difference_interval

MIXED_TABLES = 16


@dataclass
class Entrant:
    """`rating` is in Elo points, around a mean of 0. A policy that fails plays no further match.

    `rank` is 1 for those in a maximal lottery, 2 for those in one of the rest, and so on. `weight`
    is its share of that lottery.
    """

    name: str
    rating: float | None = None
    moves: int = 0
    seconds: float = 0
    games: int = 0
    stalled: int = 0
    illegal_moves: int = 0
    failure: str | None = None
    rating_interval: Interval | None = None
    rank: int | None = None
    weight: float | None = None


@dataclass(frozen=True)
class Difference:
    """How much more `first` wins than `second`, against all entrants, on the same deals."""

    first: str
    second: str
    difference: float
    interval: Interval


@dataclass
class Tournament(Tabulated):
    """The results of every policy against every other.

    Attributes:
        game: The game's name.
        players: The number of seats.
        rules: The options that differ from the defaults.
        deals: The number of deals in each match.
        seed: What fixed the deals and the bots' choices.
        entrants: Each policy's name, rank, Elo rating with its 95% interval, and conduct.
        alone: A score for each policy against a table of each other.
        split: The same at evenly split tables.
        differences: How much more one policy wins than another, against all entrants.
        complete: Whether every match was played.
        version: The version of this format.
        parlour: The release that played the tournament.
        cycles: Each three policies that, beyond chance, beat one another in a ring.
    """

    game: str
    players: int
    rules: dict[str, Any]
    deals: int
    seed: int
    entrants: list[Entrant]
    alone: list[Score] = field(default_factory=list)
    split: list[Score] = field(default_factory=list)
    differences: list[Difference] = field(default_factory=list)
    complete: bool = False
    version: int = 1
    parlour: str = __version__
    cycles: list[list[str]] = field(default_factory=list)

    def _sheets(self) -> list[Sheet]:
        ranked = sorted(self.entrants, key=lambda one: (one.rank or np.inf, -(one.rating or 0)))
        conduct = ["games", "stalled", "illegal", "µs a move"]
        gaps = [
            [gap.first, gap.second, _signed(100 * gap.difference, 100 * np.array(gap.interval), 1)]
            for gap in self.differences
        ]
        return [
            Sheet(
                "Ranks by maximal lotteries, and ratings from mixed tables",
                ["policy", "rank", "Elo (95% interval)", *conduct],
                list(map(_standing_row, ranked)),
            ),
            Sheet("Cycles", ["beyond chance"], [[" beats ".join(c + c[:1])] for c in self.cycles]),
            self._cross_table("Each row against a table of the column", self.alone),
            self._cross_table("Evenly split tables", self.split),
            Sheet(
                "Paired differences against the whole field",
                ["first", "second", "points (95% interval)"],
                gaps,
            ),
            Sheet(
                "Withdrawn",
                ["policy", "reason"],
                [[one.name, one.failure] for one in self.entrants if one.failure],
            ),
        ]

    def _cross_table(self, title: str, scores: Sequence[Score]) -> Sheet:
        if not scores:
            return Sheet(title, [], [])
        names = [entrant.name for entrant in self.entrants]
        cells = {(s.policy, s.against): rate_text(s.win_rate, s.interval) for s in scores}
        rows = [[row, *(cells.get((row, column), "") for column in names)] for row in names]
        return Sheet(f"{title} (par {scores[0].par:.1%}, 95% intervals)", ["", *names], rows)


def _standing_row(one: Entrant) -> list[str]:
    shared = f" ({one.weight:.0%})" if one.weight and one.weight < 0.995 else ""
    return [
        one.name,
        f"{one.rank or ''}{shared}",
        "" if one.rating is None else _signed(one.rating, one.rating_interval, 0),
        *(f"{count:,}" for count in (one.games, one.stalled, one.illegal_moves)),
        f"{1e6 * one.seconds / one.moves:,.1f}" if one.moves else "",
    ]


def _signed(value: float, interval: Any, digits: int) -> str:
    return "{} ({} to {})".format(*(f"{number:+.{digits}f}" for number in (value, *interval)))


def tournament(
    game: str,
    policies: Sequence[Any],
    players: int = 4,
    deals: int = 1000,
    seed: int = 0,
    *,
    any_table: bool = False,
    illegal: str | None = None,
    ray: str | None = None,
    **options: Any,
) -> Tournament:
    """Play every policy against every other, on shared deals.

    Args:
        game: The game's name.
        policies: Two or more of anything that `policies.load` takes.
        players: The number of seats.
        deals: The number of deals in each match.
        seed: Fixes the deals and the bots' choices.
        any_table: Seat policy files wherever their graphs can run.
        illegal: Whether an illegal move is to `raise` or to `forfeit`, as for `evaluate`.
        ray: A Ray cluster's address, or `"local"`, to spread the work.
        **options: The game's options.

    Returns:
        The results. After Ctrl-C or a bot's failure, they hold the deals that were finished.
    """
    rules, seed = Rules.of(game, players, **options), check_seed(seed)
    seeds = deals_for(seed, deals)
    if isinstance(policies, str) or len(policies) < 2:
        raise ParlourError("a tournament needs at least two policies")
    bots = [entered(policy, rules, illegal, any_table=any_table) for policy in policies]
    names = [bot.name for bot in bots]
    entrants = [
        Entrant(f"{name} #{index + 1}" if names.count(name) > 1 else name)
        for index, name in enumerate(names)
    ]
    results = Tournament(rules.game, rules.players, rules.changed, len(seeds), seed, entrants)
    with runner(ray) as run, contextlib.suppress(KeyboardInterrupt):
        organiser = _Organiser(rules, bots, results, run)
        organiser.cross_table(seeds)
        organiser.mixed_tables(seeds, np.random.default_rng(seed))
        results.complete = not (organiser.stopped or any(one.failure for one in entrants))
    return results


@dataclass
class _Organiser:
    rules: Rules
    bots: list[Bot]
    results: Tournament
    run: Runner
    stopped: bool = False

    def cross_table(self, deals: Array) -> None:
        rules, alone, count = self.rules, lineup_of(self.rules), len(self.bots)
        rates = np.full((count, count, len(deals)), alone.count(0) / rules.players)
        for pair in itertools.permutations(range(count), 2):
            if outcome := self._play(pair, alone, deals):
                rates[pair][: len(outcome.shares)] = outcome.shares[:, 0]
                self.results.alone.append(self._score(outcome, pair, 0))
        standing = self._standing()
        if len(standing) > 1 and not self.stopped:
            self._compare(standing, rates[np.ix_(standing, standing)])
        if rules.players % 2 or lineup_of(rules, split=True) == alone:
            return
        for pair in itertools.combinations(standing, 2):
            if outcome := self._play(pair, lineup_of(rules, split=True), deals, scored=2):
                self.results.split += [self._score(outcome, pair, side, True) for side in (0, 1)]

    def mixed_tables(self, deals: Array, random: np.random.Generator) -> None:
        count, tables = max(MIXED_TABLES, 2 * len(self.bots)), []
        for table, some_deals in enumerate(
            np.array_split(np.resize(deals, max(len(deals), count)), count)
        ):
            standing = self._standing()
            if len(standing) < 2:
                return
            first = standing[table % len(standing)]
            cycle = [first, *random.permutation([index for index in standing if index != first])]
            seated = np.resize(
                random.permutation(np.resize(cycle, self.rules.sides)), self.rules.players
            )
            present, lineup = np.unique(seated, return_inverse=True)
            if outcome := self._play(present.tolist(), lineup.tolist(), some_deals):
                shares = outcome.shares @ np.eye(len(self.bots))[present]
                tables.append(rankings.MixedTable(seated, shares, outcome.games))
        if self.stopped or len(standing := self._standing()) < 2:
            return
        for index, rating, margin in zip(
            standing, *rankings.ratings(tables, standing), strict=True
        ):
            entrant = self.results.entrants[index]
            entrant.rating = float(rating)
            entrant.rating_interval = float(rating - margin), float(rating + margin)

    def _compare(self, standing: list[int], rates: Array) -> None:
        """`rates[a, b]` has each deal's wins of one `standing` policy among a table of another."""
        entrants = [self.results.entrants[index] for index in standing]
        names, overall = [entrant.name for entrant in entrants], rates.mean(1)
        beats = np.zeros(rates.shape[:2], bool)
        for a, b in itertools.combinations(range(len(names)), 2):
            gap = float((overall[a] - overall[b]).mean())
            interval = difference_interval(overall[a], overall[b])
            self.results.differences.append(Difference(names[a], names[b], gap, interval))
            low, high = difference_interval(rates[a, b], rates[b, a])
            beats[a, b], beats[b, a] = low > 0, high < 0
        self.results.cycles = [[names[one] for one in ring] for ring in rankings.cycles(beats)]
        ranks, weights = rankings.lottery_ranks(rates.mean(2) - rates.mean(2).T)
        for entrant, rank, weight in zip(entrants, ranks.tolist(), weights.tolist(), strict=True):
            entrant.rank, entrant.weight = rank, weight

    def _score(
        self, outcome: Outcome, pair: Sequence[int], side: int, split: bool = False
    ) -> Score:
        ours, theirs = (self.results.entrants[pair[index]].name for index in (side, 1 - side))
        bot, seed = self.bots[pair[side]], self.results.seed
        score = score_of(outcome, self.rules, seed, bot, theirs, split, side)
        return dataclasses.replace(score, policy=ours)

    def _standing(self) -> list[int]:
        return [index for index, entrant in enumerate(self.results.entrants) if not entrant.failure]

    def _play(
        self, present: Sequence[int], lineup: list[int], deals: Array, scored: int = 1
    ) -> Outcome | None:
        """As much of a match as is played before a bot fails, or Ctrl-C."""
        entrants = [self.results.entrants[index] for index in present]
        if self.stopped or any(entrant.failure for entrant in entrants):
            return None
        bots, parts = [self.bots[index] for index in present], list[Outcome]()
        try:
            parts.extend(play_pieces(self.rules, bots, lineup, deals, self.run, scored=scored))
        except BotFailed as failure:
            entrants[failure.index].failure = str(failure)
            entrants[failure.index].illegal_moves += failure.illegal
        except KeyboardInterrupt:
            self.stopped = True
        if not parts:
            return None
        outcome = Outcome.joined(parts)
        for index, entrant in enumerate(entrants):
            entrant.moves += int(outcome.moves[index])
            entrant.illegal_moves += int(outcome.fouls[index])
            entrant.seconds += float(outcome.seconds[index])
            entrant.games += outcome.games
            entrant.stalled += outcome.stalled
        return outcome
