"""The `parlour` command. Each subcommand imports its heavy parts only when it runs."""

import sys
import threading
from pathlib import Path
from typing import Annotated

import typer

from parlour.core.console import make_legible
from parlour.core.errors import ParlourError, printable
from parlour.core.version import __version__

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


def _print_version(asked: bool) -> None:
    if asked:
        print(f"parlour {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    make_legible(sys.stdout)
    make_legible(sys.stderr)
    sys.path.append(str(Path.cwd()))  # For `module:object` names. Last, so it shadows no package.
    threading.excepthook = _report_thread_error
    try:
        app(prog_name="parlour")
    except (ParlourError, OSError) as error:
        _say(str(error), *getattr(error, "__notes__", ()))
        sys.exit(2)
    except SystemExit as ending:
        _say(*_notes_of_ctrl_c(ending))
        raise


def _report_thread_error(failure: threading.ExceptHookArgs) -> None:
    """TensorBoard writes in a thread of its own, where a full disk would print a traceback."""
    if isinstance(failure.exc_value, OSError):
        _say(str(failure.exc_value))
    else:
        threading.__excepthook__(failure)


def _notes_of_ctrl_c(error: BaseException | None) -> list[str]:
    """Recover Ctrl-C's exception notes about saved results, which Typer's `SystemExit` hides."""
    while error and not isinstance(error, KeyboardInterrupt):
        error = error.__context__
    return getattr(error, "__notes__", [])


def _say(*phrases: str) -> None:
    if phrases:
        print(f"parlour: {printable('; '.join(phrases))}", file=sys.stderr)
