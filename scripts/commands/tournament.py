"""`parlour tournament`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from parlour.core.console import reserved_stdout

from .options import (
    POLICY_HELP,
    AsJson,
    Deals,
    Game,
    Players,
    Ray,
    RuleList,
    Seed,
    checked_rules,
    print_json,
    print_table,
)


def command(
    game: Game,
    policies: Annotated[list[str], typer.Argument(help=POLICY_HELP, show_default=False)],
    players: Players = 4,
    rule: RuleList = None,
    deals: Deals = 1000,
    seed: Seed = 0,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write results.json, results.csv and report.html here."),
    ] = None,
    as_json: AsJson = False,
    ray: Ray = None,
) -> None:
    """Play two or more policies against each other on shared deals."""
    from parlour.evaluation import reports, tournament

    rules = checked_rules(game, players, rule)
    if out:
        reports.check_report_folder(out)
    with reserved_stdout() as output:
        results = tournament(game, policies, players, deals, seed, ray=ray, **rules)
        if as_json:
            print_json(results, output)
        else:
            for sheet in reports.sheets(results):
                print_table(*sheet, output)
    if out:
        reports.write_report(results, out)
    if not results.complete:
        print("parlour: some matches were not played; the finished ones are kept", file=sys.stderr)
        raise typer.Exit(1)
