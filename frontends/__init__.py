"""Ways to meet the bots: a line protocol, an HTTP service, a web table and a terminal table."""

from collections.abc import Sequence
from typing import Any

from parlour.envs.errors import require_extra

__all__ = ["create_app"]


def create_app(policies: Sequence[str] = (), origins: Sequence[str] = ()) -> Any:
    """The ASGI app of `parlour serve`. Each policy is `FILE` or `NAME=FILE`."""
    require_extra("serve", "fastapi")
    from .service.app import build_app

    return build_app(policies, origins)
