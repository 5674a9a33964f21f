"""Tournaments between policies on shared deals: cross-tables, paired differences and ratings."""

import contextlib
import dataclasses
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from parlour.core.version import __version__
from parlour.core.workers import Runner, WorkerDied
from parlour.envs import ParlourError, Rules
from parlour.envs.dealing import check_seed
from parlour.envs.engine.records import Array
from parlour.policies import Bot
from parlour.policies.policy import BotFailed

from . import rankings
from .matches import Match, entered, lineup_of, play, runner_for
from .scoring import Score, deals_for, score_of
from .sheets import Sheet, Tabulated, rate_text
from .statistics import Interval, difference_interval

MIXED_TABLES = 16


@dataclass
class Entrant:
    """`rating` is in Elo points, around a mean of 0. A policy that fails plays no further match.

    `rank` is 1 for the policies in a maximal lottery, 2 for those in a maximal lottery of the
    remaining policies, and so on. `weight` is the policy's probability in its lottery.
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
        rules: The options that differ from the defaults.
        deals: The number of deals in each match.
        seed: The seed of the deals and of the bots' random choices.
        entrants: Each policy's name, rank, Elo rating with its 95% interval, and counts.
        alone: A score for each policy against copies of each other policy.
        split: The same scores, with the seats split evenly between the two policies.
        differences: How much more one policy wins than another, against all entrants.
        complete: Whether every match was played.
        version: The version of this format.
        parlour: The release that played the tournament.
        cycles: Sets of three policies that beat one another in a cycle, with 95% confidence.
        failure: Why the tournament stopped, if a worker died.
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
    failure: str | None = None

    def _sheets(self) -> list[Sheet]:
        ranked = sorted(self.entrants, key=lambda one: (one.rank or np.inf, -(one.rating or 0)))
        counts = ["games", "stalled", "illegal", "µs per move"]
        gaps = [
            [gap.first, gap.second, _signed(100 * gap.difference, 100 * np.array(gap.interval), 1)]
            for gap in self.differences
        ]
        return [
            Sheet(
                "Ranks by maximal lotteries, and ratings from games with mixed opponents",
                ["policy", "rank", "Elo (95% interval)", *counts],
                list(map(_standing_row, ranked)),
            ),
            Sheet(
                "Cycles",
                ["with 95% confidence"],
                [[" beats ".join(c + c[:1])] for c in self.cycles],
            ),
            self._cross_table("Each row against copies of the column", self.alone),
            self._cross_table("Seats split evenly", self.split),
            Sheet(
                "Paired differences against all entrants",
                ["first", "second", "points (95% interval)"],
                gaps,
            ),
            Sheet(
                "Withdrawn",
                ["policy", "reason"],
                [[one.name, one.failure] for one in self.entrants if one.failure],
            ),
            Sheet("Stopped", ["reason"], [[self.failure]] if self.failure else []),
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
    workers: int | None = None,
    ray: str | None = None,
    **options: Any,
) -> Tournament:
    """Play each of two or more `policies` against every other, on shared deals.

    `deals` is the number in each match, and the other arguments are as for `evaluate`. After
    Ctrl-C or a failure, the results hold the deals that were finished.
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
    pairs = [Match(rules, two, lineup_of(rules), seeds) for two in itertools.permutations(bots, 2)]
    with runner_for(pairs, workers, ray) as run, contextlib.suppress(KeyboardInterrupt):
        organiser = _Organiser(rules, bots, results, run)
        organiser.cross_table(seeds)
        organiser.mixed_tables(seeds)
        results.complete = not (organiser.stopped or any(one.failure for one in entrants))
    return results


@dataclass(frozen=True)
class _Match(Match):
    entrants: Sequence[int] = ()  # The tournament's index for each of `bots`.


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
        for match in self._play_pairs(itertools.permutations(range(count), 2), alone, deals):
            wins = match.outcome.shares[:, 0]
            rates[tuple(match.entrants)][: len(wins)] = wins
            self.results.alone.append(self._score(match, 0))
        active = self._active()
        if len(active) > 1 and not self.stopped:
            self._compare(active, rates[np.ix_(active, active)])
        if rules.players % 2 or (split := lineup_of(rules, split=True)) == alone:
            return
        for match in self._play_pairs(itertools.combinations(active, 2), split, deals, scored=2):
            self.results.split += [self._score(match, side) for side in (0, 1)]

    def mixed_tables(self, deals: Array) -> None:
        count = max(MIXED_TABLES, 2 * len(self.bots))
        lots = np.array_split(np.resize(deals, max(len(deals), count)), count)
        played, candidates = list[_Match](), list[list[int]]()
        # After a bot fails, the seats of the remaining matches are drawn again without it.
        while len(active := self._active()) > 1 and not self.stopped and len(played) < count:
            candidates[len(played) :] = [active] * (count - len(played))
            matches = list(self._mixed_matches(candidates, lots))[len(played) :]
            self._play(matches)
            played += matches[: 1 + sum(match.finished for match in matches)]
        if self.stopped or len(active) < 2:
            return
        tables = [
            rankings.MixedTable(
                np.array(match.entrants)[match.lineups[0]],
                match.outcome.shares @ np.eye(len(self.bots))[match.entrants],
                int(match.outcome.games.sum()),
            )
            for match in played
            if match.parts
        ]
        for index, rating, margin in zip(active, *rankings.ratings(tables, active), strict=True):
            entrant = self.results.entrants[index]
            entrant.rating = float(rating)
            entrant.rating_interval = float(rating - margin), float(rating + margin)

    def _mixed_matches(self, candidates: list[list[int]], lots: list[Array]) -> Iterator[_Match]:
        """Yield a match for each group of deals in `lots`, seated at random from `candidates`."""
        random = np.random.default_rng(self.results.seed)
        for number, (active, deals) in enumerate(zip(candidates, lots, strict=True)):
            first = active[number % len(active)]
            cycle = [first, *random.permutation([index for index in active if index != first])]
            sides = random.permutation(np.resize(cycle, self.rules.sides))
            present, lineup = np.unique(np.resize(sides, self.rules.players), return_inverse=True)
            yield self._match(present.tolist(), lineup.tolist(), deals, scored=0)

    def _compare(self, active: list[int], rates: Array) -> None:
        """`rates[a, b]` has a's win rate in each deal against copies of b. Both index `active`."""
        entrants = [self.results.entrants[index] for index in active]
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

    def _score(self, match: _Match, side: int) -> Score:
        names = [self.results.entrants[index].name for index in match.entrants]
        score = score_of(match, self.results.seed, names[1 - side], side)
        return dataclasses.replace(score, policy=names[side])

    def _active(self) -> list[int]:
        return [index for index, entrant in enumerate(self.results.entrants) if not entrant.failure]

    def _match(
        self, entrants: Sequence[int], lineup: list[int], deals: Array, scored: int
    ) -> _Match:
        bots = [self.bots[index] for index in entrants]
        return _Match(self.rules, bots, lineup, deals, scored, timed=True, entrants=entrants)

    def _play_pairs(
        self, pairs: Iterable[Sequence[int]], lineup: list[int], deals: Array, scored: int = 1
    ) -> list[_Match]:
        """Play the pairs, and return the matches with any result. A bot that fails is withdrawn."""
        waiting = matches = [self._match(pair, lineup, deals, scored) for pair in pairs]
        while waiting and not self.stopped:
            self._play(waiting)
            waiting = [m for m in waiting if not m.parts and {*m.entrants} <= {*self._active()}]
        return [match for match in matches if match.parts]

    def _play(self, matches: list[_Match]) -> None:
        """Play until a bot fails or Ctrl-C is pressed, and add to each entrant's totals."""
        try:
            play(matches, self.run)
        except BotFailed as failure:
            failed = next(match for match in matches if not match.finished)
            entrant = self.results.entrants[failed.entrants[failure.index]]
            entrant.failure = str(failure)
            entrant.illegal_moves += failure.illegal
        except KeyboardInterrupt:
            self.stopped = True
        except WorkerDied as error:
            self.stopped, self.results.failure = True, str(error)
        for match in (match for match in matches if match.parts):
            outcome = match.outcome
            for place, entrant in enumerate(self.results.entrants[one] for one in match.entrants):
                entrant.moves += int(outcome.moves[:, place].sum())
                entrant.illegal_moves += int(outcome.fouls[:, place].sum())
                entrant.seconds += float(outcome.seconds[:, place].sum())
                entrant.games += int(outcome.games.sum())
                entrant.stalled += int(outcome.stalls.sum())
