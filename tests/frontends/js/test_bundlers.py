"""The README's code, built by each bundler from the packed package, and run in Chromium."""

import json
import re
import shlex
import shutil

import parity
import pytest
from helpers import ROOT

README = (ROOT / "frontends/js/README.md").read_text(encoding="utf-8")
PLAIN, WITH_ADDRESSES = re.findall(r"```js\n(.*?)```", README, re.DOTALL)
FOR_ESBUILD = re.sub(r"const bot = .*", lambda _: WITH_ADDRESSES, PLAIN)
ESBUILD = shlex.split(re.search(r"^esbuild (.*)", README, re.MULTILINE)[1])
SIZES = [float(size) * 1e6 for size in re.findall(r"\| ([\d.]+) MB \| .*\|", README)]
OVERLAP = ROOT / "frontends/js/test/overlap.js"
# The app's own session is the same graph, which saves making another.
BESIDE = """
import * as ort from "onnxruntime-web%s";
import model from "parlour-bots/weights/grandmaster_sevens.onnx?url";
import { load } from "parlour-bots";
import { overlap } from "./overlap.js";
console.log(await overlap(ort, model, await load("sevens")));
"""


def build(app, bundler, source):
    """Returns the page's path. Each build has a folder of its own, in the app."""
    folder = app / f"{bundler}-{len([*app.iterdir()])}"
    folder.mkdir()
    (folder / "main.js").write_text(source, encoding="utf-8")
    shutil.copy(OVERLAP, folder)
    page = '<link rel="icon" href="data:,"><script type="module" src="%s"></script>'
    program, dist = ROOT / "node_modules/.bin" / bundler, f"{folder.name}/dist"
    (folder / "index.html").write_text(page % ("main.js" if bundler == "vite" else "dist/main.js"))
    if bundler == "vite":
        parity.run(program, "build", "--base=./", cwd=folder)
        return dist + "/"
    parity.run(program, *ESBUILD, f"--public-path=/{dist}", cwd=folder)
    return folder.name + "/"


def visit(browser, address):
    """What the page logs or throws first, and the size of each file that it fetches."""
    with browser.new_page() as page:
        sizes = {}
        page.on("response", lambda r: sizes.update({r.url: int(r.headers["content-length"])}))
        page.add_init_script("""
            console.log = (...values) => (window.said = values);
            onerror = (message) => (window.said = [message]);""")
        page.goto(address)
        said = page.wait_for_function("window.said", timeout=120_000).json_value()
        return said, sizes


@pytest.mark.parametrize(
    ("bundler", "source"), [("vite", PLAIN), ("esbuild", FOR_ESBUILD)], ids=["vite", "esbuild"]
)
def test_a_bundle_plays_a_move_at_the_documented_size(app, site, browser, bundler, source):
    (move, index), sizes = visit(browser, site + build(app, bundler, source))
    assert move == {"type": "play", "card": ["6H", "10H"][index], "id": 41 + index}
    for ending, documented in zip((".wasm", ".js", ".onnx"), SIZES, strict=True):
        fetched = sum(size for url, size in sizes.items() if url.endswith(ending))
        assert 0 < fetched <= documented, ending
    assert sum(sizes.values()) == pytest.approx(sum(SIZES), rel=0.03)


@pytest.mark.bundlers
@pytest.mark.parametrize("option", ["weights", "wasm"])
def test_a_file_that_is_not_found_names_its_option(app, site, browser, option):
    source = FOR_ESBUILD.replace(f", {option}", "")
    (error,), _ = visit(browser, site + build(app, "esbuild", source))
    assert f"pass its URL in load's option `{option}`" in error


@pytest.mark.bundlers
@pytest.mark.parametrize("own_build", ["", "/wasm"])
def test_it_moves_while_the_apps_own_session_runs(app, site, browser, own_build):
    assert visit(browser, site + build(app, "vite", BESIDE % own_build))[0] == [True]


@pytest.mark.bundlers
def test_it_moves_on_the_apps_own_default_build(app, site, browser):
    """That build fails where calls overlap, and an import map gives both the one copy."""
    imports = {
        "parlour-bots": "/node_modules/parlour-bots/src/index.js",
        "onnxruntime-web": "/node_modules/onnxruntime-web/dist/ort.min.mjs",
    }
    source = re.sub(r'import model from "(.*)\?url"', r'const model = "/node_modules/\1"', BESIDE)
    shutil.copy(OVERLAP, app)
    (app / "shared.html").write_text(
        f'<script type="importmap">{json.dumps({"imports": imports})}</script>'
        f'<script type="module">{source % ""}</script>'
    )
    assert visit(browser, site + "shared.html")[0] == [True]


def test_the_package_has_a_readme_and_runs_nothing_as_it_installs(app):
    installed = app / "node_modules/parlour-bots"
    scripts = json.loads((installed / "package.json").read_bytes())["scripts"]
    assert not scripts.keys() & {"preinstall", "install", "postinstall", "prepare"}
    assert (installed / "README.md").read_text(encoding="utf-8") == README
