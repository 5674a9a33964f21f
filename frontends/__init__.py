"""Front-ends: a line protocol, HTTP, a web page, a terminal, and text for language models."""

from collections.abc import Sequence
from typing import Any

from parlour.core.errors import require_extra
from parlour.core.files import PathLike

from .prompts import prompt
from .replies import parse_move
from .text_bot import TextBot

__all__ = ["TextBot", "create_app", "parse_move", "prompt"]


def create_app(
    policies: Sequence[str] = (), origins: Sequence[str] = (), tables: PathLike | None = None
) -> Any:
    """Make the app that `parlour serve` runs: the bots' routes, and the web table.

    Args:
        policies: Policy files to offer beside the built-in bots, each as `FILE` or `NAME=FILE`.
        origins: Other sites whose pages may call the app, such as `https://cards.example`.
        tables: The SQLite file that keeps the web tables. The default is `$PARLOUR_TABLES`, or
            else a file in the user's data folder.

    Returns:
        An ASGI app, for uvicorn or any other server.
    """
    require_extra("serve", "fastapi")
    from .app import build_app

    return build_app(policies, origins, tables)
