"""parlour-bots as an app gets it: packed, and installed outside the checkout."""

import functools
import http.server
import json
import threading

import graphs
import parity
import pytest
from helpers import ROOT, after

from parlour import envs
from parlour.core.version import __version__
from parlour.scripts.checks import javascript

PACKAGE = ROOT / javascript.PACKAGE
IMPORTS = {
    "parlour-bots": "/node_modules/parlour-bots/src/index.js",
    "onnxruntime-web": "/node_modules/onnxruntime-web/dist/ort.wasm.min.mjs",
}
ANSWER = """async (requests) =>
  (await import("/answer.js")).answer(await import("parlour-bots"), requests, {})"""
PLAY_ON = """() => {
  document.querySelector("#hand button:enabled")?.click();
  return document.querySelector("#status").textContent.includes("win");
}"""


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    return parity.install(tmp_path_factory.mktemp("js"), ROOT / "node_modules/onnxruntime-web")


@pytest.fixture(scope="module")
def site(app):
    (app / "index.html").write_text(
        f'<script type="importmap">{json.dumps({"imports": IMPORTS})}</script>'
    )
    # As in the checkout, where the example finds the runtime under the package.
    (app / "node_modules/parlour-bots/node_modules").symlink_to(app / "node_modules")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=app)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def largest_gap(requests, answers):
    assert sum("move" in answer for answer in answers) > len(answers) / 2
    return max(parity.gap(*pair) for pair in zip(requests, answers, strict=True))


@pytest.mark.parametrize("file", javascript.FILES)
def test_what_python_generates_is_up_to_date(file):
    assert (PACKAGE / file).read_text(encoding="utf-8") == javascript.FILES[file]()


def test_the_package_has_the_librarys_version():
    package = json.loads((PACKAGE / "package.json").read_bytes())
    assert package["version"] == __version__


def test_its_own_tests_pass():
    assert "fail 0" in parity.run("npm", "test", cwd=PACKAGE)


def test_node_agrees_with_python(app):
    requests = parity.requests_for(150, every=8)
    assert largest_gap(requests, parity.in_node(app, requests)) < parity.TOLERANCE


@pytest.mark.parametrize("game", envs.GAMES)
def test_a_users_file_with_memory_agrees_too(app, tmp_path, game):
    path = str(graphs.remembering(tmp_path / "mine.onnx", envs.Rules.of(game)))
    games = [after(moves, game, seed=moves) for moves in range(1, 30, 4)]
    requests = [{"game": game, "policy": path, "position": g.position(g.seat)} for g in games]
    assert largest_gap(requests, parity.in_node(app, requests, [path])) < parity.TOLERANCE


def test_chromium_agrees_with_python(browser, site):
    requests = parity.requests_for(40, every=30)
    with browser.new_page() as page:
        page.goto(site)
        assert largest_gap(requests, page.evaluate(ANSWER, requests)) < parity.TOLERANCE


def test_the_example_page_plays_a_whole_game(browser, site):
    with browser.new_page() as page:
        page.goto(site + "node_modules/parlour-bots/example/")
        page.wait_for_function(PLAY_ON, polling=10, timeout=60_000)
        assert len(page.locator("#rows").inner_text().split()) >= 13
