"""`parlour tournament`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from parlour.core.console import reserved_stdout
from parlour.core.errors import ParlourError, quote

from .options import (
    POLICY_HELP,
    AnyTable,
    AsJson,
    Deals,
    Game,
    Illegal,
    Overwrite,
    Players,
    Ray,
    RuleList,
    Seed,
    Workers,
    checked_rules,
    print_result,
)


def command(
    game: Game,
    policies: Annotated[list[str], typer.Argument(help=POLICY_HELP, show_default=False)],
    players: Players = 4,
    rule: RuleList = None,
    deals: Deals = 1000,
    seed: Seed = 0,
    any_table: AnyTable = False,
    illegal: Illegal = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write results.json, results.csv and report.html here."),
    ] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
    workers: Workers = None,
    ray: Ray = None,
) -> None:
    """Play two or more policies against each other on shared deals."""
    from parlour.evaluation import reports, tournament

    rules = checked_rules(game, players, rule)
    if out:
        reports.check_report_folder(out, overwrite)
    elif overwrite:
        raise ParlourError("--overwrite needs --out")
    with reserved_stdout() as output:
        results = tournament(
            game,
            policies,
            players,
            deals,
            seed,
            any_table=any_table,
            illegal=illegal,
            workers=workers,
            ray=ray,
            **rules,
        )
        print_result(results, as_json, output)
    has_news = results.alone or any(entrant.failure for entrant in results.entrants)
    written = reports.write_report(results, out, overwrite) if out and has_news else None
    if not results.complete:
        kept = f"; the finished ones are in {quote(str(written))}" if written else ""
        print(f"parlour: some matches were not played{kept}", file=sys.stderr)
        raise typer.Exit(1)
