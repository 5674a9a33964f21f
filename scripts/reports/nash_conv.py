"""NashConv in small configurations: python -m parlour.scripts.reports.nash_conv [COLUMN…].

A column is a policy, `cfr` or `self-play`.
"""

import sys
import tempfile
from typing import Any

import pyspiel

from parlour.envs import Rules
from parlour.evaluation.exact import count_histories, nash_conv, native_copy

CFR_ITERATIONS, STEPS = 300, 500_000
TABLES = [
    Rules.of("sevens", 2, suits=2, ranks=list("6789")),
    Rules.of("sevens", 3, suits=2, ranks=list("6789")),
    Rules.of("sevens", 3, suits=1, ranks=list("23456789"), start="domino"),
    Rules.of("sept_familles", 2, families=3, roles=2, hand_size=1),
    Rules.of("happy_families", 3, families=3, roles=2, stall_limit=2),
    Rules.of("happy_families", 3, families=2, roles=3, stall_limit=2),
]


def of_policy(rules: Rules, policy: object, temperature: float = 0) -> float:
    return nash_conv(rules.game, policy, rules.players, temperature=temperature, **rules.changed)


def of_cfr(rules: Rules) -> float:
    game = native_copy(rules)[0]
    solver = pyspiel.CFRPlusSolver(game)
    for _ in range(CFR_ITERATIONS):
        solver.evaluate_and_update_policy()
    return pyspiel.nash_conv(game, solver.average_policy())


def of_self_play(rules: Rules) -> float:
    """NashConv of a greedy policy from the default recipe, with pure self-play and `win` reward."""
    from parlour.training import train

    table = {"players": rules.players, "rules": rules.changed, "opponents": {"self": 1}}
    budget = {"steps": STEPS, "games": 256, "threads": 1, "checks": 1}
    settings: dict[str, Any] = table | budget | {"score_reward": 0, "win_reward": 1}
    with tempfile.TemporaryDirectory() as folder:
        return of_policy(rules, train(rules.game, out=folder, quiet=True, **settings).policy)


def main(columns: list[str]) -> None:
    solvers = {"cfr": of_cfr, "self-play": of_self_play}
    names = (name if name in solvers else f"`{name}`" for name in columns)
    header = ["Configuration", "Nodes in the game tree", *names]
    print(f"| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for rules in TABLES:
        figures = [
            solvers[name](rules) if name in solvers else of_policy(rules, name) for name in columns
        ]
        cells = [f"{count_histories(rules):,}", *(f"{figure:.4f}" for figure in figures)]
        label = str(rules).replace("', '", ",").replace("['", "").replace("']", "")
        print(f"| {label} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or ["random", "expert", "cfr", "self-play", "grandmaster"])
