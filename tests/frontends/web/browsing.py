"""Sitting at the web table in a test."""

import contextlib
import socket
import threading

import httpx
import uvicorn
from helpers import ROOT

from parlour import frontends

PHONE, DESKTOP = {"width": 360, "height": 640}, {"width": 1280, "height": 800}
WINDOWS = [(1366, 650), (1280, 610), (1024, 700), (375, 553), (360, 560), (667, 331)]
"""What is left of common screens, after the browser's own bars."""
NEXT_MOVE = "#prompt, #summary:not(:empty), #felt button, nav button"
WHOLE_TABLE = NEXT_MOVE + ", .seat, #rows > *, #hand .card, #speech p, #result li"
MY_TURN, MY_TURN_OR_RESULT = "#hand button", "#hand button, #result"
AXE = ROOT / "node_modules" / "axe-core" / "axe.min.js"

LAYOUT_FAULTS = """() => {
  const faults = [], page = document.documentElement;
  if (page.scrollWidth > page.clientWidth) faults.push("the page scrolls sideways");
  for (const node of document.querySelectorAll("body *")) {
    if (!node.checkVisibility() || node.closest("svg, h1")) continue;
    const style = getComputedStyle(node), name = () => node.outerHTML.slice(0, 90);
    const hasText = [...node.childNodes].some((child) => child.nodeType === 3 && child.data.trim());
    if (hasText && parseFloat(style.fontSize) < 12) faults.push(`small text: ${name()}`);
    const clips = style.overflowX !== "visible" && !node.matches("input, select");
    if (clips && node.scrollWidth > node.clientWidth + 1) faults.push(`too wide: ${name()}`);
  }
  return faults;
}"""
OUT_OF_SIGHT = """(selector) => [...document.querySelectorAll(selector)].filter((node) => {
  const { x, y, width, height } = node.getBoundingClientRect();
  return node.checkVisibility() &&
    !(x >= 0 && x + width <= innerWidth && [y + 3, y + height - 3].every((at) =>
      node.contains(document.elementFromPoint(x + width / 2, at))));
}).map((node) => node.textContent)"""


def new_table(server, game, players=4, opponent="expert", watch=False, seed=5, **rules):
    """Returns its id."""
    opponents = [opponent] * (players - (not watch))
    table = {"game": game, "players": players, "rules": rules, "opponents": opponents, "seed": seed}
    return httpx.post(server + "table-api/tables", json=table).raise_for_status().json()["id"]


def table_state(page):
    server, _, key = page.url.partition("#")
    return httpx.get(f"{server.partition('?')[0]}table-api/tables/{key}").json()


def play_on(server, key, turns):
    """Moves made elsewhere than on the page."""
    with httpx.Client(base_url=f"{server}table-api/tables/{key}") as client:
        state = httpx.get(f"{server}table-api/tables/{key}").json()
        while state["turn"] < turns and not state["result"]:
            move = state["moves"][-1] if state["moves"] else None
            state = client.post("turn", json={"move": move, "seen": state["seen"]}).json()
    return state


def check_layout(page, in_sight=WHOLE_TABLE):
    assert page.evaluate(LAYOUT_FAULTS) == [], page.viewport_size
    assert page.evaluate(OUT_OF_SIGHT, in_sight) == [], page.viewport_size


def check_every_window(page, in_sight=WHOLE_TABLE):
    for width, height in WINDOWS:
        page.set_viewport_size({"width": width, "height": height})
        page.evaluate("new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)))")
        assert page.evaluate("scrollY") == 0
        if width > 1000:  # On a phone, the talk lies below the window.
            assert page.evaluate("document.documentElement.scrollHeight") == height
        check_layout(page, in_sight)


def check_accessibility(page):
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE.read_text(encoding="utf-8"))
    violations = page.evaluate(
        "axe.run({resultTypes: ['violations']}).then((found) => found.violations)"
    )
    assert [(found["id"], found["nodes"][0]["html"]) for found in violations] == []


@contextlib.contextmanager
def serving(tables, port=0):
    """A server in this process, which a test can stop and start again."""
    listener = socket.create_server(("127.0.0.1", port))
    server = uvicorn.Server(uvicorn.Config(frontends.create_app(tables=tables), log_config=None))
    thread = threading.Thread(target=server.run, args=([listener],))
    thread.start()
    try:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
    finally:
        server.should_exit = True
        thread.join()
