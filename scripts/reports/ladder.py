"""Each level against the one below: python -m parlour.scripts.reports.ladder [GAME…]."""

import itertools
import sys

from parlour.envs import GAMES, Rules, held_out_deals
from parlour.envs.spec.catalog import game_name
from parlour.evaluation import evaluate
from parlour.evaluation.matches import play_match
from parlour.policies.levels import LEVELS
from parlour.policies.loading import load_for

SEED, GAMES_AMONG_EQUALS = 15, 1500
DEALS = {"happy_families": 750, "sept_familles": 750, "sevens": 5000}


def split_table(game: str, policy: str, against: str) -> str:
    result = evaluate(game, policy, against, deals=DEALS[game], seed=SEED, split=True)
    return f"{100 * result.win_rate:.1f} ± {50 * (result.interval[1] - result.interval[0]):.1f}"


def stalls(game: str, level: str) -> int:
    rules, deals = Rules.of(game), held_out_deals(SEED, GAMES_AMONG_EQUALS)
    return play_match(rules, [load_for(level, rules)], [0] * rules.players, deals).stalled


def main(games: list[str]) -> None:
    print("| Two against two |", *(f"{GAMES[game]} |" for game in games))
    print("|---" * (1 + len(games)) + "|")
    for against, policy in [*itertools.pairwise([*LEVELS, "grandmaster"]), ("expert", "medium")]:
        cells = (f"{split_table(game, policy, against)} |" for game in games)
        print(f"| `{policy}` against `{against}` |", *cells, flush=True)
    for game in games:
        counts = {level: stalls(game, level) for level in LEVELS}
        print(f"\n{game}: stalls in {GAMES_AMONG_EQUALS:,} games among equals: {counts}")


if __name__ == "__main__":
    main([game_name(name) for name in sys.argv[1:] or GAMES])
