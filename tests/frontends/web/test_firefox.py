"""A game in Firefox, over WebDriver BiDi. Playwright drives only its own build of Firefox."""

import json
import os
import shutil
import subprocess
import time

import pytest
from browsing import LAYOUT_FAULTS, MY_TURN_OR_RESULT, PHONE
from websockets.sync.client import connect


class Firefox:
    def __init__(self, connection):
        self.connection = connection
        self.send("session.new", capabilities={})
        self.tab = self.send("browsingContext.create", type="tab")["context"]

    def send(self, method, **params):
        self.connection.send(json.dumps({"id": 1, "method": method, "params": params}))
        answer = json.loads(self.connection.recv(60))
        assert answer["type"] == "success", answer
        return answer["result"]

    def evaluate(self, script):
        answer = self.send(
            "script.evaluate",
            expression=f"JSON.stringify({script})",
            target={"context": self.tab},
            awaitPromise=False,
        )
        assert answer["type"] == "success", answer
        return json.loads(answer["result"].get("value", "null"))

    def wait_for(self, selector):
        """The box of the first element that fits."""
        script, deadline = (
            f"document.querySelector({selector!r})?.getBoundingClientRect()",
            time.monotonic() + 60,
        )
        while not (box := self.evaluate(script)):
            assert time.monotonic() < deadline, selector
            time.sleep(0.1)
        return box

    def click(self, selector):
        box = self.wait_for(selector)
        x, y = int(box["x"] + box["width"] / 2), int(box["y"] + box["height"] / 2)
        actions = [
            {"type": "pointerMove", "x": x, "y": y},
            {"type": "pointerDown", "button": 0},
            {"type": "pointerUp", "button": 0},
        ]
        self.send(
            "input.performActions",
            context=self.tab,
            actions=[{"type": "pointer", "id": "mouse", "actions": actions}],
        )
        self.send(
            "input.releaseActions", context=self.tab
        )  # Or the next click could count as a double.


@pytest.fixture
def firefox(tmp_path):
    program = os.environ.get("FIREFOX") or shutil.which("firefox-esr") or shutil.which("firefox")
    if not program:
        pytest.fail(
            "install Firefox (on Debian: apt-get install firefox-esr), or set FIREFOX to its path"
        )
    command = [
        program,
        "--headless",
        "--no-remote",
        "--profile",
        tmp_path,
        "--remote-debugging-port=0",
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(line for line in process.stderr if "BiDi listening" in line).split()[-1]
            with connect(address + "/session", proxy=None, max_size=None) as connection:
                yield Firefox(connection)
        finally:
            process.terminate()


def test_a_whole_game_in_firefox(firefox, server):
    firefox.send("browsingContext.setViewport", context=firefox.tab, viewport=PHONE)
    firefox.send(
        "browsingContext.navigate", context=firefox.tab, url=server + "?seed=5", wait="complete"
    )
    firefox.wait_for("#opponent option")
    firefox.evaluate("document.getElementById('pace').value = 0")
    firefox.evaluate(
        "Object.assign(document.querySelector('[name=families]'), {value: 5})"
        ".dispatchEvent(new Event('change'))"
    )
    firefox.click("#deal")
    while firefox.wait_for(MY_TURN_OR_RESULT) and not firefox.evaluate(
        "!!document.getElementById('result')"
    ):
        firefox.click("#hint")
        firefox.wait_for("#targets .picked")
        assert firefox.evaluate(f"({LAYOUT_FAULTS})()") == []
        firefox.click("#targets .picked")
    scores = firefox.evaluate(
        "[...document.querySelectorAll('#result li > :last-child')].map((node) => node.textContent)"
    )
    assert (len(scores), sum(int(score.split()[0]) for score in scores)) == (4, 5)
