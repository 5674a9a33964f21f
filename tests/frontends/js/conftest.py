import functools
import http.server
import threading

import parity
import pytest
from helpers import ROOT


@pytest.fixture(scope="session")
def app(tmp_path_factory):
    return parity.install(tmp_path_factory.mktemp("js"), ROOT / "node_modules/onnxruntime-web")


@pytest.fixture(scope="session")
def site(app):
    """The address of the app's folder."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=app)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()
