"""Any number of policies, on shared deals: cross-tables, paired differences and ratings."""

import contextlib
import dataclasses
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from parlour.core.version import __version__
from parlour.envs import ParlourError, Rules
from parlour.envs.dealing import check_seed
from parlour.envs.engine.records import Array
from parlour.policies import Bot
from parlour.policies.loading import load_for
from parlour.policies.policy import BotFailed

from .cluster import Runner, runner
from .matches import Outcome, lineup_of, play_match
from .scoring import Score, deals_for, score_of
from .statistics import Interval, difference_interval

MIXED_TABLES = 16
RATED_WINS = 20_000  # The rating library takes wins one by one, so more are scaled down to this.


@dataclass
class Entrant:
    """`rating` is in Elo points, around a mean of 0. A policy that fails plays no further match."""

    name: str
    rating: float | None = None
    moves: int = 0
    seconds: float = 0
    games: int = 0
    stalled: int = 0
    illegal_moves: int = 0
    failure: str | None = None


@dataclass(frozen=True)
class Difference:
    """How much more `first` wins than `second`, against all entrants, on the same deals."""

    first: str
    second: str
    difference: float
    interval: Interval


@dataclass
class Tournament:
    """The results of every policy against every other.

    Attributes:
        game: The game's name.
        players: The number of seats.
        rules: The options that differ from the defaults.
        deals: The number of deals in each match.
        seed: What fixed the deals and the bots' choices.
        entrants: Each policy's name, Elo rating and conduct.
        alone: A score for each policy against a table of each other.
        split: The same at evenly split tables.
        differences: How much more one policy wins than another, against all entrants.
        complete: Whether every match was played.
        version: The version of this format.
        parlour: The release that played the tournament.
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


def tournament(
    game: str,
    policies: Sequence[Any],
    players: int = 4,
    deals: int = 1000,
    seed: int = 0,
    *,
    any_table: bool = False,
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
        ray: A Ray cluster's address, or `"local"`, to spread the work.
        **options: The game's options.

    Returns:
        The results. After Ctrl-C or a bot's failure, they hold the matches that were finished.
    """
    rules, seed = Rules.of(game, players, **options), check_seed(seed)
    seeds = deals_for(seed, deals)
    if isinstance(policies, str) or len(policies) < 2:
        raise ParlourError("a tournament needs at least two policies")
    bots = [load_for(policy, rules, any_table=any_table) for policy in policies]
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
        results.complete = not any(entrant.failure for entrant in entrants)
    return results


@dataclass
class _Organiser:
    rules: Rules
    bots: list[Bot]
    results: Tournament
    run: Runner

    def cross_table(self, deals: Array) -> None:
        rules, alone = self.rules, lineup_of(self.rules)
        names = [entrant.name for entrant in self.results.entrants]
        rates = np.full((len(names), len(names), len(deals)), alone.count(0) / rules.players)
        for pair in itertools.permutations(range(len(names)), 2):
            if outcome := self._play(pair, alone, deals):
                rates[pair] = outcome.shares[:, 0]
                self.results.alone.append(self._score(outcome, pair, 0))
        standing = self._standing()
        for first, second in itertools.combinations(standing, 2):
            ours, theirs = rates[first, standing].mean(0), rates[second, standing].mean(0)
            gap = float((ours - theirs).mean())
            self.results.differences.append(
                Difference(names[first], names[second], gap, difference_interval(ours, theirs))
            )
        if rules.players % 2 or lineup_of(rules, split=True) == alone:
            return
        for pair in itertools.combinations(standing, 2):
            if outcome := self._play(pair, lineup_of(rules, split=True), deals, scored=2):
                self.results.split += [self._score(outcome, pair, side, True) for side in (0, 1)]

    def mixed_tables(self, deals: Array, random: np.random.Generator) -> None:
        """Fit Luce's model, in which a seat wins in proportion to its policy's strength."""
        import choix  # It loads much of SciPy.

        tables, sides = max(MIXED_TABLES, 2 * len(self.bots)), self.rules.sides
        wins: list[tuple[int, tuple[int, ...]]] = []
        for table, some_deals in enumerate(
            np.array_split(np.resize(deals, max(len(deals), tables)), tables)
        ):
            standing = self._standing()
            if len(standing) < 2:
                return
            first = standing[table % len(standing)]
            cycle = [first, *random.permutation([index for index in standing if index != first])]
            seated = np.resize(random.permutation(np.resize(cycle, sides)), self.rules.players)
            present, lineup = np.unique(seated, return_inverse=True)
            if outcome := self._play(present.tolist(), lineup.tolist(), some_deals):
                counts = outcome.shares.mean(0) * min(outcome.games, RATED_WINS / tables)
                for winner, count in zip(present.tolist(), counts, strict=True):
                    losers = seated.tolist()
                    losers.remove(winner)
                    wins += [(winner, tuple(losers))] * round(count)
        strengths = choix.ilsr_top1(len(self.bots), wins, alpha=0.1, max_iter=1000, tol=1e-4)
        standing = self._standing()
        for index in standing:
            self.results.entrants[index].rating = (
                float(strengths[index] - strengths[standing].mean()) * 400 / math.log(10)
            )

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
        entrants = [self.results.entrants[index] for index in present]
        if any(entrant.failure for entrant in entrants):
            return None
        try:
            outcome = play_match(
                self.rules, [self.bots[index] for index in present], lineup, deals, self.run, scored
            )
        except BotFailed as failure:
            entrants[failure.index].failure = str(failure)
            entrants[failure.index].illegal_moves += failure.illegal
            return None
        for entrant, moves, seconds in zip(
            entrants, outcome.moves.tolist(), outcome.seconds.tolist(), strict=True
        ):
            entrant.moves += moves
            entrant.seconds += seconds
            entrant.games += outcome.games
            entrant.stalled += outcome.stalled
        return outcome
