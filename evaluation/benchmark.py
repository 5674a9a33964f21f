"""Running the benchmark suite, and reporting its result."""

import itertools
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from parlour.core.errors import check_flag, fold, quote, whole
from parlour.core.version import __version__
from parlour.envs import ParlourError, Rules
from parlour.envs.dealing import check_seed
from parlour.envs.engine.records import Array
from parlour.envs.spec.catalog import game_name
from parlour.policies import Bot
from parlour.policies.loading import load_for
from parlour.policies.policy import BotFailed
from parlour.policies.trained import TrainedBot
from parlour.policies.user_bots import UserBot

from .matches import Match, entered, lineup_of, play, runner_for
from .scoring import MOST_DEALS, Score, deals_for, score_of
from .sheets import Sheet, Tabulated, rate_text
from .statistics import Interval, mean_interval, rate_interval
from .suites import SUITES, Table

BASELINES = Path(__file__).with_name("baselines.json")
QUICK = 0.1  # The share of the deals that a quick run plays.


@dataclass(frozen=True)
class Line:
    """The mean win rate over some matches. The rate and interval are None if none was played."""

    table: str
    against: str
    par: float
    win_rate: float | None
    interval: Interval | None


@dataclass(frozen=True)
class Summary:
    """Four summary win rates. `split` and `transfer` are means, or None if a match is missing."""

    policy: str
    headline: float | None
    worst: float | None
    split: float | None
    transfer: float | None


@dataclass(frozen=True)
class SuiteResult(Tabulated):
    """A policy's results on one version of the suite.

    Attributes:
        scores: A score for each match that was played, policy by policy.
        skipped: The reason for each configuration that was not played.
        headline: The mean win rate over `alone`, or None if no such match was played. In versions 1
            and 2, `alone` has several configurations, and a skipped one counts as lost.
        interval: A 95% interval for `headline`: across deals for one policy, and across the
            policies for several.
        par: The headline that a policy would have against equally strong opponents.
        headlines: Each policy's own headline.
        parlour: The release that played the suite.
        worst: The lowest win rate in `alone`.
        alone: For each match of the headline: `table`, `against`, `par`, `win_rate`, `interval`.
        split: The same fields for each match of two seats against two.
        transfer: The same fields for each transfer configuration, over all its opponents. If it was
            not played, `win_rate` and `interval` are None.
        illegal: How many of the policy's moves were illegal, and so forfeited.
        deals: The deals in each match of the headline.
        seed: The seed of the deals and of the bots' random choices.
        baselines: The published results of our own policies, on the whole suite.
        trained_against: The suite's held-out rivals that the policy's file names in its recipe.
            If there are any, the result is not comparable with the baselines.
    """

    version: int
    scores: list[Score]
    skipped: list[str]
    headline: float | None
    interval: Interval | None
    par: float
    headlines: list[float]
    parlour: str = __version__
    worst: float | None = None
    alone: list[Line] = field(default_factory=list)
    split: list[Line] = field(default_factory=list)
    transfer: list[Line] = field(default_factory=list)
    illegal: int = 0
    deals: int = 0
    seed: int = 0
    baselines: list[Summary] = field(default_factory=list)
    trained_against: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        suite, seeds = SUITES[self.version], len(self.headlines)
        name = f"Suite {self.version}"
        if (self.deals, self.seed) != (suite.deals, suite.seed):
            name += f", on {self.deals:,} {'of its' if self.seed == suite.seed else 'other'} deals"
        if self.trained_against:
            name += f" (not comparable: trained against {', '.join(self.trained_against)})"
        if self.interval is None:
            return f"{name}: no headline, as the policy does not fit the default configuration"
        across = f"{seeds} policies" if seeds > 1 else "deals"
        lost = any(line.win_rate is None for line in self.alone)
        return (
            f"{name}: headline {self.headline:.1%} (95% interval across {across} "
            f"{self.interval[0]:.1%} to {self.interval[1]:.1%}; par {self.par:.1%}"
            f"{'; a configuration not played counts as lost' * lost}), worst {self.worst:.1%}; "
            f"{sum(score.games for score in self.scores):,} games, "
            f"{sum(score.stalled for score in self.scores):,} stalled, "
            f"{self.illegal:,} illegal moves"
        )

    def _sheets(self) -> list[Sheet]:
        def rows(lines: list[Line]) -> list[list[str]]:
            return [[one.table, one.against, f"{one.par:.1%}", _wins(one)] for one in lines]

        header = ["configuration", "against", "par", "wins (95% interval)"]
        headline = Sheet("The headline's matches", header, rows(self.alone))
        if self.split:
            pairs = zip(self.alone, self.split, strict=True)
            headline = Sheet(
                f"{self.alone[0].table}: wins, with 95% intervals",
                ["against", "alone (par 25%)", "two against two (par 50%)"],
                [[alone.against, _wins(alone), _wins(split)] for alone, split in pairs],
            )
        label = "> this run" + " (trained against a rival)" * bool(self.trained_against)
        ranked = [summary_of(self, label), *self.baselines]
        ranked.sort(key=lambda one: -(one.headline or 0))
        return [
            headline,
            Sheet("Transfer (not part of the headline)", header, rows(self.transfer)),
            Sheet("Not played", ["reason"], [[reason] for reason in self.skipped]),
            Sheet(
                "Compared with the published baselines",
                ["policy", "headline", "worst", "two against two", "transfer"],
                [_summary_row(one) for one in ranked if self.baselines],
            ),
            Sheet("Result", [f"Parlour {self.parlour}"], [[str(self)]]),
        ]


def summary_of(result: SuiteResult, name: str) -> Summary:
    def mean(lines: list[Line]) -> float | None:
        rates = [line.win_rate for line in lines if line.win_rate is not None]
        return float(np.mean(rates)) if 0 < len(rates) == len(lines) else None

    return Summary(name, result.headline, result.worst, mean(result.split), mean(result.transfer))


def _summary_row(one: Summary) -> list[str]:
    rates = one.headline, one.worst, one.split, one.transfer
    return [one.policy, *("not all played" if rate is None else f"{rate:.1%}" for rate in rates)]


def _wins(line: Line) -> str:
    if line.win_rate is None or line.interval is None:
        return "not played"
    return rate_text(line.win_rate, line.interval)


class _Pairing(NamedTuple):
    """One opponent in one configuration, with a match for each policy, or none if not played."""

    table: Table
    rules: Rules
    against: str
    par: float
    matches: list[Match]


def run_suite(
    game: str,
    policy: Any,
    *,
    version: int = 3,
    quick: bool = False,
    deals: int | None = None,
    seed: int | None = None,
    any_table: bool = False,
    illegal: str | None = None,
    workers: int | None = None,
    ray: str | None = None,
) -> SuiteResult:
    """Evaluate a policy on the benchmark suite, in every configuration that it fits.

    The arguments that are not listed here are as for `evaluate`.

    Args:
        policy: Anything that `policies.load` takes, or a list with one for each training seed.
        quick: Play a tenth of the deals.
        deals: The deals in each match of the headline. Other matches change in proportion.
        seed: A seed for different deals. By default, the suite's own seed is used.

    Raises:
        BotFailed: A bot raised an exception or moved illegally. Any exception that stops the suite
            has a `scores` attribute, with the results of the deals that were finished.
    """
    version = whole("the suite's version", version, 1, max(SUITES))
    suite, game = SUITES[version], game_name(game)
    if game not in suite.tables:
        raise ParlourError(f"{game} has no benchmark suite: use evaluate or tournament instead")
    if check_flag("quick", quick) and deals is not None:
        raise ParlourError("choose either quick or a number of deals")
    usual = round(suite.deals * QUICK) if quick else suite.deals
    deals = whole("deals", usual if deals is None else deals, 1, MOST_DEALS)
    seed = suite.seed if seed is None else check_seed(seed)
    policies = list(policy) if isinstance(policy, list | tuple) else [policy]
    if not policies:
        raise ParlourError("the suite needs at least one policy")
    tables = [(one, Rules.of(game, one.players, **one.options)) for one in suite.tables[game]]
    configurations = [*dict.fromkeys(rules for _, rules in tables)]
    seated, reasons = zip(
        *(_seat(one, configurations, illegal, any_table) for one in policies), strict=True
    )
    firsts = [next(iter(bots.values())) for bots in seated]
    if len(set(map(_identity, policies, firsts))) < len(policies):
        raise ParlourError(
            "the same policy is given twice. The interval across policies needs a different "
            "policy from each training seed"
        )
    if any(bots.keys() != seated[0].keys() for bots in seated):
        raise ParlourError(f"the policies {quote(policies)} must all fit the same configurations")

    pairings = [one for table in tables for one in _pairings(*table, seated, deals, seed)]
    scores, failures = _play(pairings, seed, workers, ray)
    alone, split = ([p for p in pairings if p.table.part == part] for part in ("headline", "split"))
    headline, lines = _line(alone), [_line([pairing]) for pairing in alone]
    published = json.loads(BASELINES.read_bytes()).get(str(version), {}).get(game, [])
    return SuiteResult(
        version,
        scores,
        [*itertools.chain(*reasons), *failures],
        headline.win_rate,
        headline.interval,
        headline.par,
        [float(rates.mean()) for rates in _mean_rates(alone)],
        worst=min((line.win_rate for line in lines if line.win_rate is not None), default=None),
        alone=lines,
        split=[_line([pairing]) for pairing in split],
        transfer=[
            _line([pairing for pairing in pairings if pairing.table is table])
            for table, _ in tables
            if table.part == "transfer"
        ],
        illegal=sum(score.illegal for score in scores),
        deals=deals,
        seed=seed,
        baselines=[Summary(**row) for row in published],
        trained_against=[
            name for name in suite.rivals if any(_trained_against(bot, name) for bot in firsts)
        ],
    )


def _seat(
    policy: Any, tables: Iterable[Rules], illegal: str | None, any_table: bool
) -> tuple[dict[Rules, Bot], list[str]]:
    """A bot for each configuration that the policy fits, and why it does not fit the others."""
    bots, reasons = {}, []
    for rules in tables:
        try:
            bots[rules] = entered(policy, rules, illegal, any_table=any_table)
        except ParlourError as error:
            reasons.append(str(error))
    if not bots:
        raise ParlourError(reasons[0])
    return bots, reasons


def _identity(policy: Any, bot: Bot) -> object:
    """A value that is equal for two names, or two copies, of the same policy."""
    if type(bot) is TrainedBot:
        return bot.file.data, bot.temperature
    return bot.name if isinstance(policy, str) else id(policy)


def _trained_against(bot: Bot, rival: str) -> bool:
    """Whether the recipe in the bot's file names the rival, alone or in a path or a label."""
    names = _policies_in(bot.file.metadata.recipe) if isinstance(bot, TrainedBot) else ()
    return any(re.search(rf"\b{fold(rival)}\b", fold(str(name))) for name in names)


def _policies_in(recipe: Any) -> Iterator[Any]:
    """Yield the opponents, teachers and `init` policies of a recipe and its nested sections."""
    if isinstance(recipe, dict):
        yield from (recipe.get("teacher"), recipe.get("init"))
        if isinstance(opponents := recipe.get("opponents"), dict):
            yield from (name for name, weight in opponents.items() if weight)
        for section in recipe.values():
            yield from _policies_in(section)


def _pairings(
    table: Table, rules: Rules, seated: Sequence[dict[Rules, Bot]], deals: int, seed: int
) -> Iterator[_Pairing]:
    lineup = lineup_of(rules, table.part == "split")
    seeds = deals_for(seed, max(1, round(deals * table.share)))
    policies = [bots[rules] for bots in seated if rules in bots]
    for name in table.opponents:
        matches = [Match(rules, [bot, load_for(name, rules)], lineup, seeds) for bot in policies]
        yield _Pairing(table, rules, name, lineup.count(0) / rules.players, matches)


def _play(
    pairings: list[_Pairing], seed: int, workers: int | None, ray: str | None
) -> tuple[list[Score], list[str]]:
    """Play the pairings' `matches`. Returns the scores, and why configurations were skipped."""

    def matches() -> list[Match]:
        by_policy = zip(*(pairing.matches for pairing in pairings if pairing.matches), strict=True)
        return list(itertools.chain(*by_policy))

    def scores() -> list[Score]:
        return [score_of(match, seed, match.bots[1].name) for match in matches() if match.parts]

    failures = []
    try:
        with runner_for(matches(), workers, ray) as run:
            while waiting := [match for match in matches() if not match.finished]:
                try:
                    play(waiting, run)
                except BotFailed as failure:
                    failed = next(match for match in waiting if not match.finished)
                    if not _may_not_fit(failed.bots[failure.index], pairings[0].rules):
                        raise
                    failures.append(f"{failed.rules}: {failure}")
                    for pairing in pairings:
                        if pairing.rules == failed.rules:
                            pairing.matches.clear()
    except BaseException as stop:
        vars(stop)["scores"] = scores()
        raise
    return scores(), failures


def _may_not_fit(bot: Bot, default: Rules) -> bool:
    """A user's bot without `fits` is only assumed to fit the game's default configuration."""
    return isinstance(bot, UserBot) and not bot.declares_fit and bot.rules != default


def _mean_rates(pairings: list[_Pairing]) -> Array:
    """Mean win rates, policies x deals. Skipped pairings count as 0. Empty if all were skipped."""
    played = [[m.outcome.shares[:, 0] for m in one.matches] for one in pairings if one.matches]
    return np.sum(played, axis=0) / len(pairings) if played else np.empty((0, 0))


def _line(pairings: list[_Pairing]) -> Line:
    rates, first = _mean_rates(pairings), pairings[0]
    against = first.against if len(pairings) == 1 else f"{len(pairings)} opponents"
    par = float(np.mean([one.par for one in pairings]))
    if not len(rates):
        return Line(str(first.rules), against, par, None, None)
    interval = rate_interval(rates[0]) if len(rates) == 1 else mean_interval(rates.mean(axis=1))
    return Line(str(first.rules), against, par, float(rates.mean()), interval)
