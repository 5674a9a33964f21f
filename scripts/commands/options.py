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
    str,
    typer.Argument(
        help="happy_families, sept_familles, sevens, or an installed plug-in game.",
        show_default=False,
    ),
]
Policy = Annotated[str, typer.Argument(help=POLICY_HELP, show_default=False)]
Players = Annotated[int, typer.Option(help="The number of players.")]
RuleList = Annotated[
    list[str] | None,
    typer.Option("--rule", metavar="NAME=VALUE", help="A rule option. Repeat for more."),
]
Deals = Annotated[int, typer.Option(help="The number of deals. Each is played from every seat.")]
Seed = Annotated[int, typer.Option(help="Seeds the deals and the bots' random choices.")]
AnyTable = Annotated[
    bool,
    typer.Option(
        "--any-table", help="Let a policy file play in any configuration that it can run in."
    ),
]
Illegal = Annotated[
    str | None,
    typer.Option(
        metavar="MODE", help="raise stops at an illegal move. forfeit counts it and continues."
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Ray = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Run on the Ray cluster at this address, or `local`."),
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
    bool, typer.Option("--overwrite", help="Replace Parlour's earlier results in --out.")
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
    """Parse JSON, or JSON from which the shell has removed the quotes."""
    try:
        return parse_json(text.lower() if text.lower() in ("true", "false") else text, "a rule")
    except ParlourError:
        if "," not in text and not text.startswith("["):
            return int(text) if text.isdecimal() and len(text) < 20 else text
        return [name.strip(" \"'") for name in text.strip("[]").split(",")]


def checked_rules(game: str, players: int, pairs: list[str] | None) -> dict[str, Any]:
    """The rule options, checked so that none can be mistaken for another keyword argument."""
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
