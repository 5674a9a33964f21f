"""The fixed benchmark. Nothing in a version may change: add a new version instead."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from parlour.core.errors import quote, whole
from parlour.core.version import __version__
from parlour.envs import ParlourError, Rules, held_out_deals
from parlour.envs.engine.records import Array
from parlour.envs.spec.catalog import game_name
from parlour.policies.loading import load_for

from .cluster import runner
from .matches import Runner, lineup_of, play_match
from .scoring import Score
from .statistics import Interval, mean_interval, rate_interval


class Table(NamedTuple):
    players: int
    options: dict[str, Any]
    opponents: tuple[str, ...]


class Suite(NamedTuple):
    deals: int
    seed: int
    tables: dict[str, list[Table]]


_FIRST_TABLES: dict[str, list[tuple[int, dict[str, Any]]]] = {
    "happy_families": [(4, {}), (3, {}), (6, {"teams": True}), (4, {"fishing_penalty": True})],
    "sept_familles": [(4, {}), (3, {}), (6, {}), (4, {"lucky_draw": True, "next_turn": "asked"})],
    "sevens": [(4, {}), (3, {}), (6, {}), (4, {"start": "domino", "hands": 3})],
}
_FIRST_OPPONENTS = ("novice", "expert", "champion")
_ALL, _ANY_TABLE = (*_FIRST_OPPONENTS, "grandmaster"), ("novice", "expert", "grandmaster")
# Two players, and a deck that no shipped bot may train on.
_ADDED_TABLES = {
    "happy_families": [Table(2, {}, _ALL), Table(4, {"families": 9, "roles": 5}, _ANY_TABLE)],
    "sept_familles": [Table(2, {}, _ANY_TABLE), Table(4, {"families": 9, "roles": 5}, _ANY_TABLE)],
    "sevens": [
        Table(2, {}, _ANY_TABLE),
        Table(4, {"suits": 3, "ranks": [*map(str, range(2, 11)), "J", "Q"]}, _ANY_TABLE),
    ],
}
SUITES = {
    1: Suite(
        2500,
        0x7061726C6F757231,
        {
            game: [Table(*table, _FIRST_OPPONENTS) for table in tables]
            for game, tables in _FIRST_TABLES.items()
        },
    ),
    2: Suite(
        1000,
        0x7061726C6F757232,
        {
            game: [Table(*table, _ALL) for table in tables] + _ADDED_TABLES[game]
            for game, tables in _FIRST_TABLES.items()
        },
    ),
}


@dataclass(frozen=True)
class SuiteResult:
    """`skipped` says why a policy did not sit at some tables.

    From version 2, `headline` is the mean win rate over all of the suite's matches, in which a
    skipped one counts as lost, and `headlines` has each policy's own. `interval` is across deals
    for one policy, and across the policies for several.
    """

    version: int
    scores: list[Score]
    skipped: list[str]
    headline: float | None = None
    interval: Interval | None = None
    par: float | None = None
    headlines: list[float] = field(default_factory=list)
    parlour: str = __version__


def run_suite(game: str, policy: Any, *, version: int = 1, ray: str | None = None) -> SuiteResult:
    """Score a policy at every table of the suite that it fits, against each of its opponents.

    From version 2, `policy` may be a list: one recipe, trained from several seeds.
    """
    version = whole("the suite's version", version, 1, max(SUITES))
    policies = list(policy) if isinstance(policy, list | tuple) else [policy]
    if not policies or (version == 1 and len(policies) > 1):
        raise ParlourError("a suite takes one policy or, from version 2, several")
    suite, game = SUITES[version], game_name(game)
    tables = [
        (Rules.of(game, players, **options), opponents)
        for players, options, opponents in suite.tables[game]
    ]
    deals, result = held_out_deals(suite.seed, suite.deals), SuiteResult(version, [], [])
    fitted = [_fit(policy, [rules for rules, _ in tables], result.skipped) for policy in policies]
    if len({tuple(bot is None for bot in bots) for bots in fitted}) > 1:
        raise ParlourError(f"the policies {quote(policies)} must all fit the same tables")
    with runner(ray) as run:
        rates = np.zeros((len(policies), len(deals)))
        for index, bots in enumerate(fitted):
            for bot, (rules, opponents) in zip(bots, tables, strict=True):
                for name in opponents if bot else ():
                    rates[index] += _match(rules, bot, name, deals, run, result.scores)
    if version == 1:
        return result
    pars = [lineup_of(rules).count(0) / rules.players for rules, names in tables for _ in names]
    rates /= len(pars)
    headlines = rates.mean(axis=1)
    interval = rate_interval(rates[0]) if len(policies) == 1 else mean_interval(headlines)
    summary = float(headlines.mean()), interval, float(np.mean(pars)), headlines.tolist()
    return SuiteResult(version, result.scores, result.skipped, *summary)


def _fit(policy: Any, tables: list[Rules], skipped: list[str]) -> list[Any]:
    """A bot for each table, or None where the policy does not fit."""
    bots, reasons = list[Any](), []
    for rules in tables:
        try:
            bots.append(load_for(policy, rules))
        except ParlourError as error:
            bots.append(None)
            reasons.append(str(error))
    if len(reasons) == len(tables):
        raise ParlourError(reasons[0])
    skipped += reasons
    return bots


def _match(
    rules: Rules, bot: Any, against: str, deals: Array, run: Runner, scores: list[Score]
) -> Array:
    """Adds the match to `scores`, and returns each deal's win rate."""
    lineup = lineup_of(rules)
    outcome = play_match(rules, [bot, load_for(against, rules)], lineup, deals, run)
    scores.append(Score.of(rules, bot.name, against, lineup.count(0), outcome))
    return outcome.shares[:, 0]
