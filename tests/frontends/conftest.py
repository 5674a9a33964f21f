import os
import shutil

import pytest

PROGRAMS = ("chromium-headless-shell", "chromium", "chromium-browser")  # The quickest first.


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright  # The service's tests also run without it.

    chromium = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, PROGRAMS)), None)
    if not chromium:
        pytest.fail(
            "install Chromium (on Debian: apt-get install chromium), or set CHROMIUM to its path"
        )
    quiet = [
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-gpu",  # Emulating one costs far more than drawing without.
        "--disable-quic",
        "--disable-sync",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=quiet)
