"""`parlour suite`."""

from typing import TYPE_CHECKING, Annotated, TextIO

from typer import Argument, Option

from parlour.core.console import reserved_stdout
from parlour.core.errors import printable
from parlour.envs import Rules

from .options import POLICY_HELP, AnyTable, AsJson, Game, Ray, print_json, print_table

if TYPE_CHECKING:
    from parlour.evaluation import SuiteResult


def command(
    game: Game,
    policies: Annotated[
        list[str],
        Argument(help=f"{POLICY_HELP} Or a file for each seed.", show_default=False),
    ],
    version: Annotated[int, Option(help="The suite's version: 1 or 2.")] = 1,
    any_table: AnyTable = False,
    as_json: AsJson = False,
    ray: Ray = None,
) -> None:
    """Score a policy on the fixed benchmark, so that others can compare."""
    from parlour.evaluation import run_suite

    with reserved_stdout() as output:
        result = run_suite(game, policies, version=version, any_table=any_table, ray=ray)
        (print_json if as_json else _print_result)(result, output)


def _print_result(result: "SuiteResult", output: TextIO) -> None:
    from parlour.evaluation.sheets import rate_text

    seeds = len(result.headlines)
    first = 0 if seeds > 1 else 1  # One policy needs no column for its name.
    rows = [
        [
            s.policy,
            str(Rules.of(s.game, s.players, **s.rules)),
            s.against,
            f"{s.par:.1%}",
            rate_text(s.win_rate, s.interval),
            str(s.stalled),
        ][first:]
        for s in result.scores
    ]
    print_table(
        f"Parlour suite, version {result.version} (parlour {result.parlour})",
        ["policy", "table", "against", "par", "wins (95% interval)", "stalled"][first:],
        rows,
        output,
    )
    for reason in result.skipped:
        print(f"Skipped: {printable(reason)}", file=output)
    low, high = result.interval
    across = f"across {seeds} policies" if seeds > 1 else "across deals"
    print(
        f"Headline: {result.headline:.1%} (95% interval {across} {low:.1%} to {high:.1%}; "
        f"par {result.par:.1%}){'; skipped tables count as lost' * bool(result.skipped)}",
        file=output,
    )
