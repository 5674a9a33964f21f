"""The fixed benchmark. Nothing in a version may change: add a new version instead."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from parlour.core.errors import quote, whole
from parlour.core.version import __version__
from parlour.envs import ParlourError, Rules, held_out_deals
from parlour.envs.spec.catalog import game_name
from parlour.policies import Bot
from parlour.policies.loading import load_for

from .cluster import runner
from .matches import lineup_of, play_match
from .scoring import Score, score_of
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
    """A policy's results on one version of the suite.

    Attributes:
        version: The suite's version.
        scores: A score for each match that was played, policy by policy.
        skipped: Why the policy did not sit at some tables.
        headline: The mean win rate over all of the suite's matches. A skipped one counts as lost.
        interval: A 95% interval for `headline`: across deals for one policy, and across the
            policies for several.
        par: The headline of a policy among its equals.
        headlines: Each policy's own headline.
        parlour: The release that played the suite.
    """

    version: int
    scores: list[Score]
    skipped: list[str]
    headline: float
    interval: Interval
    par: float
    headlines: list[float]
    parlour: str = __version__


def run_suite(
    game: str, policy: Any, *, version: int = 1, any_table: bool = False, ray: str | None = None
) -> SuiteResult:
    """Score a policy at every table of the suite that it fits, against each of its opponents.

    Args:
        game: The game's name.
        policy: Anything that `policies.load` takes, or a list: one recipe, from several seeds.
        version: The suite's version.
        any_table: Seat policy files wherever their graphs can run.
        ray: A Ray cluster's address, or `"local"`, to spread the work.

    Returns:
        Every match's score, and the headline.
    """
    version = whole("the suite's version", version, 1, max(SUITES))
    policies = list(policy) if isinstance(policy, list | tuple) else [policy]
    if not policies:
        raise ParlourError("a suite takes one policy, or several")
    suite, game = SUITES[version], game_name(game)
    opponents = {
        Rules.of(game, players, **options): names for players, options, names in suite.tables[game]
    }
    seated, skipped = zip(
        *(_seat(policy, list(opponents), any_table) for policy in policies), strict=True
    )
    if any(bots.keys() != seated[0].keys() for bots in seated):
        raise ParlourError(f"the policies {quote(policies)} must all fit the same tables")

    deals, scores = held_out_deals(suite.seed, suite.deals), list[Score]()
    pars = [lineup_of(r).count(0) / r.players for r, names in opponents.items() for _ in names]
    rates = np.zeros((len(policies), len(deals)))
    with runner(ray) as run:
        for index, bots in enumerate(seated):
            for rules, bot in bots.items():
                for name in opponents[rules]:
                    pair = [bot, load_for(name, rules)]
                    outcome = play_match(rules, pair, lineup_of(rules), deals, run)
                    scores.append(score_of(outcome, rules, suite.seed, bot, name))
                    rates[index] += outcome.shares[:, 0]
    rates /= len(pars)
    headlines = rates.mean(axis=1)
    return SuiteResult(
        version,
        scores,
        skipped=[reason for reasons in skipped for reason in reasons],
        headline=float(headlines.mean()),
        interval=rate_interval(rates[0]) if len(policies) == 1 else mean_interval(headlines),
        par=float(np.mean(pars)),
        headlines=headlines.tolist(),
    )


def _seat(policy: Any, tables: list[Rules], any_table: bool) -> tuple[dict[Rules, Bot], list[str]]:
    """A bot for each table that the policy fits, and why it does not fit the others."""
    bots, reasons = {}, []
    for rules in tables:
        try:
            bots[rules] = load_for(policy, rules, any_table=any_table)
        except ParlourError as error:
            reasons.append(str(error))
    if not bots:
        raise ParlourError(reasons[0])
    return bots, reasons
