"""The only patch of Ray's private code. It keeps a local cluster off the network."""

import contextlib
import importlib
import os
from collections.abc import Iterator
from typing import Any
from unittest import mock

from parlour.core.errors import require_extra


@contextlib.contextmanager
def loopback_only() -> Iterator[None]:
    """Ray nodes that start inside this block bind to 127.0.0.1, and contact no other address."""
    require_extra("ray", "ray")
    # Import Ray first: it reads the second setting on import, and would keep it after this block.
    importlib.import_module("ray")
    settings = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    with (
        mock.patch.dict(os.environ, settings),
        mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        # Even with the dashboard and usage reports off, Ray's API server queries the cloud
        # providers' metadata addresses. Ray has no setting that stops it from starting.
        mock.patch("ray._private.node.Node.start_api_server", _no_dashboard),
    ):
        yield


def _no_dashboard(node: Any, **_options: Any) -> None:
    node._webui_url = ""
