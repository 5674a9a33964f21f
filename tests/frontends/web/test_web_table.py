import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from parlour import envs

MY_TURN_OR_END = "#own-seat button, #record"


@pytest.fixture(scope="module")
def browser():
    chromium = (
        os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    )
    if not chromium:
        pytest.fail(
            "install Chromium (on Debian: apt-get install chromium), or set CHROMIUM to its path"
        )
    quiet = [
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-quic",
        "--disable-sync",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=quiet)


@pytest.fixture
def page(browser, server):
    """A phone-sized page that fails its test on any console error or request to another site."""
    page, problems = browser.new_page(viewport={"width": 390, "height": 800}, has_touch=True), []
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("pageerror", problems.append)
    page.on(
        "request", lambda request: request.url.startswith(server) or problems.append(request.url)
    )
    page.add_init_script("localStorage.setItem('pace', '0')")
    page.goto(server + "?seed=5")
    yield page
    page.close()
    assert problems == []


def deal(page, game):
    page.check(f"input[value={game}]")
    page.click("#deal")


@pytest.mark.parametrize("game", envs.GAMES)
def test_a_game_is_played_to_its_end_by_touch_and_keyboard(page, game, tmp_path):
    deal(page, game)
    page.tap("#own-seat button")
    if game != "sevens":
        page.tap("#wanted button")
        page.click(".seat.askable")
    while page.wait_for_selector(MY_TURN_OR_END).get_attribute("id") != "record":
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        page.keyboard.press("Enter")
    expect(page.locator("#prompt")).to_contain_text("win")
    with page.expect_download() as download:
        page.click("#record")
    download.value.save_as(tmp_path / "game.json")
    assert envs.load_record(tmp_path / "game.json").over


def test_hint_heat_map_rules_and_reload(page):
    deal(page, "happy_families")
    page.click("#hint")
    expect(page.locator("#prompt")).to_contain_text("The champion would ask")
    page.select_option("#pace", "450")
    page.click("#targets .picked")
    page.wait_for_selector(".bubble")
    page.select_option("#pace", "0")
    page.wait_for_selector(MY_TURN_OR_END)
    page.click("#heat")
    expect(page.locator("#heat-map td").first).to_be_visible()
    hand, talk = page.inner_text("#own-seat"), page.inner_text("#talk")
    assert "at home?" in talk
    page.reload()
    page.wait_for_selector(MY_TURN_OR_END)
    assert (page.inner_text("#own-seat"), page.inner_text("#talk")) == (hand, talk)
    page.click("#show-rules")
    expect(page.locator("#rules article:visible")).to_contain_text("Mr, Mrs, Master and Miss")


def test_markup_in_a_family_name_is_text(page):
    page.check("input[value=sept_familles]")
    page.click("summary")
    page.fill("[name=families]", ",".join(f"<img src={letter}>" for letter in "abcdefg"))
    page.click("#deal")
    expect(page.locator("#own-seat")).to_contain_text("<img src=")
    assert page.locator("img").count() == 0


def test_bots_can_be_watched_and_markup_in_a_policy_name_is_text(page):
    page.check("input[value=sevens]")
    page.select_option("#watch", "watch")
    page.select_option("#opponents select >> nth=0", "<img src onerror>")
    page.click("#deal")
    page.wait_for_selector("#record")
    expect(page.locator("#seats")).to_contain_text("<img src onerror>")
    assert page.locator("img").count() == 0


def test_the_api_page_can_try_a_request(page, server):
    page.goto(server + "docs")
    page.click("text=Try it")
    expect(page.locator("pre").first).to_contain_text('"probabilities"')
