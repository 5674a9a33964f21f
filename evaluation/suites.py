"""The fixed benchmark. Nothing in a version may change: add a new version instead."""

from dataclasses import dataclass
from typing import Any

from parlour.envs import ParlourError, Rules, held_out_deals
from parlour.envs.errors import whole
from parlour.envs.rules import game_name
from parlour.policies.loading import load_for

from .cluster import runner
from .scoring import Score, score

VERSION = 1
DEALS, SEED = 2500, 0x7061726C6F757231
OPPONENTS = ("novice", "expert", "champion")
TABLES: dict[str, list[tuple[int, dict[str, Any]]]] = {
    "happy_families": [(4, {}), (3, {}), (6, {"teams": True}), (4, {"fishing_penalty": True})],
    "sept_familles": [(4, {}), (3, {}), (6, {}), (4, {"lucky_draw": True, "next_turn": "asked"})],
    "sevens": [(4, {}), (3, {}), (6, {}), (4, {"start": "domino", "hands": 3})],
}


@dataclass(frozen=True)
class SuiteResult:
    """`skipped` says why the policy did not sit at some tables."""

    version: int
    scores: list[Score]
    skipped: list[str]


def run_suite(
    game: str, policy: Any, *, version: int = VERSION, ray: str | None = None
) -> SuiteResult:
    """Score a policy at every table of the suite that it fits, against each of its opponents."""
    whole("the suite's version", version, 1, VERSION)
    deals, result = held_out_deals(SEED, DEALS), SuiteResult(version, [], [])
    with runner(ray) as run:
        for players, options in TABLES[game_name(game)]:
            rules = Rules.of(game, players, **options)
            try:
                bot = load_for(policy, rules)
            except ParlourError as error:
                result.skipped.append(str(error))
                continue
            result.scores.extend(
                score(rules, bot, load_for(name, rules), deals, run=run) for name in OPPONENTS
            )
    if not result.scores:
        raise ParlourError(result.skipped[0])
    return result
