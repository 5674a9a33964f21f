"""Ways to meet the bots: a line protocol, an HTTP service, a web table and a terminal table."""

from collections.abc import Sequence
from typing import Any

from parlour.core.errors import require_extra
from parlour.core.files import PathLike

__all__ = ["create_app"]


def create_app(
    policies: Sequence[str] = (), origins: Sequence[str] = (), tables: PathLike | None = None
) -> Any:
    """The ASGI app of `parlour serve`. Each policy is `FILE` or `NAME=FILE`.

    `tables` is the SQLite file that keeps the web tables.
    """
    require_extra("serve", "fastapi")
    from .service.app import build_app

    return build_app(policies, origins, tables)
