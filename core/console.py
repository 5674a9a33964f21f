"""Printing to consoles that lack Unicode, and keeping a bot's output apart from results."""

import codecs
import contextlib
import io
import os
import sys
from collections.abc import Iterator
from typing import Any, TextIO

_SUIT_LETTERS = str.maketrans("♥♦♣♠", "HDCS")
LEGIBLE = "parlour-legible"
"""An error handler for cp1252 and similar. It writes suit signs as letters and escapes the rest."""


def _spell_out(error: Any) -> tuple[str, int]:
    text = error.object[error.start : error.end].translate(_SUIT_LETTERS)
    return text.encode("ascii", "backslashreplace").decode(), error.end


codecs.register_error(LEGIBLE, _spell_out)


def make_legible(stream: TextIO) -> None:
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(errors=LEGIBLE)


def show(text: str) -> None:
    """Print text in any console encoding, without reconfiguring the caller's stdout."""
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, LEGIBLE).decode(encoding))


@contextlib.contextmanager
def reserved_stdout() -> Iterator[TextIO]:
    """Yield stdout for a command's results only, and send all other output to stderr."""
    with contextlib.ExitStack() as stack:
        results, encoding = sys.stdout, sys.stdout.encoding
        # A bot's compiled libraries and child processes write directly to file descriptor 1.
        if results is sys.__stdout__:
            results = stack.enter_context(
                os.fdopen(os.dup(1), "w", encoding=encoding, errors=LEGIBLE)
            )
            os.dup2(2, 1)  # Never undone, because C code flushes its buffer at exit.
        stack.enter_context(contextlib.redirect_stdout(sys.stderr))
        yield results
