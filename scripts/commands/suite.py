"""`parlour suite`."""

import dataclasses
import json
from typing import Annotated

from typer import Argument, Option

from parlour.core.console import reserved_stdout

from .options import (
    POLICY_HELP,
    AnyTable,
    AsJson,
    Game,
    Illegal,
    Ray,
    Workers,
    print_result,
    print_table,
)


def command(
    game: Game,
    policies: Annotated[
        list[str],
        Argument(
            help=f"{POLICY_HELP} Give several for several training seeds.", show_default=False
        ),
    ],
    version: Annotated[int, Option(help="The suite's version: 1, 2 or 3.")] = 3,
    quick: Annotated[bool, Option("--quick", help="Play a tenth of the deals.")] = False,
    deals: Annotated[int | None, Option(help="The deals in each match of the headline.")] = None,
    seed: Annotated[int | None, Option(help="Play other deals than the suite's own.")] = None,
    any_table: AnyTable = False,
    illegal: Illegal = None,
    as_json: AsJson = False,
    workers: Workers = None,
    ray: Ray = None,
) -> None:
    """Evaluate a policy on the benchmark suite, whose results can be compared."""
    from parlour.evaluation import run_suite
    from parlour.evaluation.scoring import sheet_of

    with reserved_stdout() as output:
        try:
            result = run_suite(
                game,
                policies,
                version=version,
                quick=quick,
                deals=deals,
                seed=seed,
                any_table=any_table,
                illegal=illegal,
                workers=workers,
                ray=ray,
            )
        except BaseException as stop:
            if (scores := getattr(stop, "scores", None)) and as_json:
                print(json.dumps({"scores": list(map(dataclasses.asdict, scores))}), file=output)
            elif scores:
                print_table(*sheet_of("What was played before the suite stopped", scores), output)
            raise
        print_result(result, as_json, output)
