"""Arguments and output that several subcommands share."""

import dataclasses
import json
from typing import Annotated, Any, TextIO

import typer
from rich.console import Console
from rich.table import Table
from rich.text import Text

from parlour.core.errors import printable, quote
from parlour.core.files import parse_json
from parlour.envs import ParlourError, Rules

POLICY_HELP = "A built-in name, a policy file, or module:object."
Game = Annotated[
    str, typer.Argument(help="happy_families, sept_familles or sevens.", show_default=False)
]
Policy = Annotated[str, typer.Argument(help=POLICY_HELP, show_default=False)]
Players = Annotated[int, typer.Option(help="Seats at the table.")]
RuleList = Annotated[
    list[str] | None,
    typer.Option("--rule", metavar="NAME=VALUE", help="A rule option; repeat for more."),
]
Deals = Annotated[int, typer.Option(help="Deals; each is played from every seat.")]
Seed = Annotated[int, typer.Option(help="Fixes the deals and the bots' choices.")]
AnyTable = Annotated[
    bool, typer.Option("--any-table", help="Seat a policy file wherever its graph can run.")
]
Illegal = Annotated[
    str | None,
    typer.Option(metavar="MODE", help="raise, or forfeit: count illegal moves, and play on."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Ray = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Spread the work over a Ray cluster, or `local`."),
]
Workers = Annotated[
    int | None,
    typer.Option(
        help="How many cores to use. The default is all of them, or one for a module:object bot.",
        show_default=False,
    ),
]
Minutes = Annotated[float | None, typer.Option(help="Train for this long.")]
Steps = Annotated[
    int | None, typer.Option(help="Train for this many steps, which makes a run repeatable.")
]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace our earlier results in --out.")
]


def parse_rules(pairs: list[str] | None) -> dict[str, Any]:
    rules: dict[str, Any] = {}
    for pair in pairs or []:
        name, equals, text = (part.strip() for part in pair.partition("="))
        if not equals:
            raise ParlourError(f"--rule takes name=value, not {quote(pair)}")
        if name in rules:
            raise ParlourError(f"the rule {quote(name)} is given twice")
        rules[name] = _rule_value(text)
    return rules


def _rule_value(text: str) -> Any:
    """JSON, or else what is left of it once a shell has taken its quotes."""
    try:
        return parse_json(text.lower() if text.lower() in ("true", "false") else text, "a rule")
    except ParlourError:
        if "," not in text and not text.startswith("["):
            return int(text) if text.isdecimal() and len(text) < 20 else text
        return [name.strip(" \"'") for name in text.strip("[]").split(",")]


def checked_rules(game: str, players: int, pairs: list[str] | None) -> dict[str, Any]:
    """Safe to pass on as keywords: a rule cannot pose as another argument."""
    return Rules.of(game, players, **parse_rules(pairs)).changed


def print_json(result: Any, file: TextIO | None = None) -> None:
    print(json.dumps(dataclasses.asdict(result)), file=file)


def print_result(result: Any, as_json: bool, file: TextIO) -> None:
    if as_json:
        print_json(result, file)
    else:
        for title, header, rows in result.sheets():
            print_table(title, header, rows, file)


def print_table(
    title: str, header: list[str], rows: list[list[str]], file: TextIO | None = None
) -> None:
    table = Table(title=Text(title, "bold"), title_justify="left", min_width=len(title))
    for name in header:
        table.add_column(Text(printable(name)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    Console(file=file).print(table)
