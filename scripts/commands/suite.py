"""`parlour suite`."""

from typing import Annotated

from typer import Option

from parlour.envs import Rules
from parlour.envs.errors import printable

from .options import AsJson, Game, Policy, Ray, print_json, print_table


def command(
    game: Game,
    policy: Policy,
    version: Annotated[int, Option(help="The suite's version.")] = 1,
    as_json: AsJson = False,
    ray: Ray = None,
) -> None:
    """Score a policy on the fixed benchmark, so that others can compare."""
    from parlour.evaluation import reports, run_suite

    result = run_suite(game, policy, version=version, ray=ray)
    if as_json:
        print_json(result)
        return
    rows = [
        [
            str(Rules.of(s.game, s.players, **s.rules)),
            s.against,
            f"{s.par:.1%}",
            reports.rate_text(s),
            str(s.stalled),
        ]
        for s in result.scores
    ]
    print_table(
        f"Parlour suite, version {result.version}",
        ["table", "against", "par", "wins (95% interval)", "stalled"],
        rows,
    )
    for reason in result.skipped:
        print(f"Skipped: {printable(reason)}")
