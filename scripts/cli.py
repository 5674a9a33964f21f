"""The `parlour` command. Each subcommand imports its heavy parts only when it runs."""

import sys
from pathlib import Path

import typer

from parlour.envs import ParlourError
from parlour.envs.errors import printable

from .commands import (
    evaluate,
    exploit,
    listing,
    move,
    play,
    replay,
    serve,
    suite,
    tournament,
    train,
)

app = typer.Typer(
    help="Train, score and play bots for Happy Families, 7 Familles and Sevens.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (train, evaluate, tournament, suite, exploit, move, serve, play, replay):
    app.command(module.__name__.rpartition(".")[2])(module.command)
app.command("list")(listing.command)


def main() -> None:
    sys.path.append(str(Path.cwd()))  # For module:object. Last, so that it shadows nothing.
    try:
        app(prog_name="parlour")
    except (ParlourError, OSError) as error:
        print(f"parlour: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)
