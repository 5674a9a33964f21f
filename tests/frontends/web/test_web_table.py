"""The web table in Chromium."""

import json
import re
from operator import itemgetter
from urllib.parse import urlsplit

import httpx
import pytest
from browsing import (
    DESKTOP,
    MY_TURN,
    MY_TURN_OR_RESULT,
    NEXT_MOVE,
    PHONE,
    check_accessibility,
    check_every_window,
    check_layout,
    new_table,
    play_on,
    serving,
    table_state,
)
from playwright.sync_api import expect

from parlour import envs

expect.set_options(timeout=30_000)
LONG_NAMES = {"families": ["W" * 40, "パン", "バン"], "roles": ["M" * 40, "b", "c"]}
LONGEST_WHY = "Hare asked for Miss Bones, and so may well hold it. " * 4
SMALL_SEVENS = {"suits": 2, "ranks": ["6", "7", "8"]}


def more_screens(*table):
    return pytest.param(*table, marks=pytest.mark.more_screens)


@pytest.fixture
def visit(browser):
    """Opens pages, which fail the test on any script error or request to another site."""
    contexts, problems = [], []

    def open_page(address, size=PHONE, pace=0):
        motion = "no-preference" if pace else "reduce"
        contexts.append(
            browser.new_context(viewport=size, has_touch=size == PHONE, reduced_motion=motion)
        )
        page, site = contexts[-1].new_page(), urlsplit(address).netloc
        page.set_default_timeout(120_000)  # The first review may have kernels to compile.
        page.on("pageerror", problems.append)
        page.on(
            "console",
            lambda message: (
                message.type == "error"
                and "Failed to load" not in message.text
                and problems.append(message.text)
            ),
        )
        page.on(
            "request", lambda sent: urlsplit(sent.url).netloc == site or problems.append(sent.url)
        )
        page.add_init_script(f"localStorage.pace ??= '{pace}'")
        page.goto(address)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert problems == []


@pytest.fixture
def sit(visit, server):
    return lambda *table, size=PHONE, pace=0, **rules: visit(
        f"{server}?seed=5#{new_table(server, *table, **rules)}", size, pace
    )


def record_changes(page, script):
    """Has the page note the script's value whenever it changes, in `noted`."""
    page.evaluate(f"""() => {{
      window.noted = [];
      new MutationObserver(() => {{
        const value = JSON.stringify({script});
        if (value !== JSON.stringify(noted.at(-1))) noted.push(JSON.parse(value));
      }}).observe(document.body, {{ subtree: true, childList: true }});
    }}""")


def hang(page, address):
    """Those requests get no answer, and the page gives up on them at once."""
    page.route(address, lambda route: None)
    page.evaluate(
        """(part) => {
          const usual = fetch;
          window.fetch = (path, { signal, ...rest }) => usual(path, {
            ...rest, signal: signal && path.includes(part) ? AbortSignal.timeout(50) : signal,
          });
        }""",
        address.strip("*"),
    )


def has_result(page):
    return page.wait_for_selector(MY_TURN_OR_RESULT).get_attribute("id") == "result"


def hinted_move(page):
    """The button that makes the hint's move."""
    page.click("#hint")
    return page.locator("#targets .picked, #hand .picked:has(.pips)")


def talk_of(state):
    return [
        f"{state['seats'][seat]['name']}: {words}"
        for event in state["events"]
        for seat, words in event["talk"]
    ]


def talk_on(page):
    return page.locator("#talk p:not(.ending)").all_text_contents()


def own_moves(page):
    return sum(
        event["seat"] == 0 and event["type"] in ("ask", "play")
        for event in table_state(page)["events"]
    )


@pytest.mark.parametrize("game", ["happy_families", more_screens("sept_familles"), "sevens"])
def test_a_whole_game_by_touch_on_a_phone(visit, server, game, tmp_path):
    page = visit(server + "?seed=5")
    page.check(f"input[value={game}]")
    page.tap("#deal")
    page.tap(MY_TURN)
    if game != "sevens":
        page.tap("#wanted button")
        check_accessibility(page)
        page.tap("#targets button")
    while not has_result(page):
        check_layout(page)
        move = hinted_move(page)
        move.wait_for()
        check_layout(page)
        move.tap()
    state = table_state(page)
    assert {seat["policy"] for seat in state["seats"]} == {None, "easy"}
    expect(page.locator("#prompt")).to_contain_text(state["seats"][state["winners"][0]]["name"])
    expect(page.locator("#result li")).to_have_count(4)
    assert talk_on(page) == talk_of(state)
    check_layout(page)
    check_accessibility(page)
    with page.expect_download() as download:
        page.tap("#record")
    download.value.save_as(tmp_path / "game.json")
    assert envs.load_record(tmp_path / "game.json").winners == state["winners"]


@pytest.mark.parametrize(
    ("game", "players", "rules"),
    [
        more_screens("happy_families", 8, {"teams": True, "families": 6}),
        ("sept_familles", 2, {"families": 3, "roles": 3, "hand_size": 2, "lucky_draw": True}),
        more_screens("sevens", 8, {"scoring": "pips"}),
    ],
)
def test_a_whole_game_by_keyboard_on_a_desktop(sit, game, players, rules):
    page = sit(game, players, size=DESKTOP, **rules)
    page.wait_for_selector(MY_TURN)
    check_accessibility(page)
    while not has_result(page):
        check_layout(page)
        assert page.evaluate("document.activeElement.matches('#hand button, #choices button')")
        page.keyboard.press("Enter")
        assert page.evaluate("document.activeElement !== document.body")
    expect(page.locator("#prompt")).to_be_focused()
    expect(page.locator("#result li")).to_have_count(2 if "teams" in rules else players)
    check_layout(page)


@pytest.mark.parametrize(
    ("game", "players", "turns", "rules"),
    [
        ("sept_familles", 2, 0, {"families": 10, "hand_size": 30, "seed": 0}),
        ("sept_familles", 8, 120, {"families": 10, "teams": True}),
        ("sevens", 2, 0, {}),
        ("sevens", 8, 12, {"hands": 2, "start": "domino"}),
        more_screens("happy_families", 2, 0, LONG_NAMES),
        more_screens("happy_families", 2, 0, {"families": 15, "hand_size": 30, "seed": 0}),
        more_screens("happy_families", 3, 0, {}),
        more_screens("happy_families", 6, 0, {}),
        more_screens("happy_families", 8, 60, {"families": 15, "open_memory": True}),
        more_screens("sept_familles", 6, 40, {}),
        more_screens("sevens", 5, 8, {}),
    ],
)
def test_the_next_move_is_in_view_in_every_window(visit, server, game, players, turns, rules):
    key = new_table(server, game, players, **rules)
    play_on(server, key, turns)
    page = visit(f"{server}#{key}")
    page.wait_for_selector(MY_TURN)
    check_every_window(page)
    assert page.locator(MY_TURN).first.bounding_box()["height"] >= 32
    if game != "sevens":
        page.tap(MY_TURN)
        check_every_window(page)
    page.route(
        "**/hint", lambda route: route.fulfill(json=route.fetch().json() | {"why": LONGEST_WHY})
    )
    hinted_move(page).wait_for()
    check_every_window(page)
    check_accessibility(page)


@pytest.mark.parametrize(
    ("game", "players"),
    [("sevens", 8), more_screens("sevens", 2), more_screens("sept_familles", 8)],
)
def test_the_result_and_the_review_fit_every_window(visit, server, game, players):
    key = new_table(server, game, players)
    play_on(server, key, 10_000)
    page = visit(f"{server}#{key}")
    page.wait_for_selector("#result")
    check_every_window(page)
    page.tap("text=Step through")
    expect(page.locator("#why")).to_contain_text("The review found")
    page.tap("#review-next")
    page.tap("#review-point", force=True)
    expect(page.locator("#prompt-text")).to_contain_text("Move")
    check_every_window(page, NEXT_MOVE + ", #review-turn")  # Many open hands scroll.
    check_accessibility(page)


@pytest.mark.parametrize("size", [(360, 560), (667, 331)])
def test_on_a_phone_the_map_stays_open_beside_the_move(sit, size):
    page = sit("happy_families", 6)
    page.wait_for_selector(MY_TURN)
    page.set_viewport_size(dict(zip(("width", "height"), size, strict=True)))
    page.tap("#show-holders")
    for _ in range(2):
        with page.expect_response("**/hint") as response:
            hinted_move(page).wait_for()
        hint = response.value.json()
        expect(page.locator("#prompt")).to_contain_text(f"{hint['words']} {hint['why']}")
        expect(page.locator("#chances tbody tr").nth(3)).to_be_in_viewport(ratio=1)
        check_layout(page, NEXT_MOVE)
        page.tap("#targets .picked")
        page.wait_for_selector(MY_TURN)
    check_accessibility(page)


def test_a_hint_agrees_with_the_map_beside_it(visit, server):
    key = new_table(server, "happy_families", 4, "beginner", seed=18)
    with httpx.Client(base_url=f"{server}table-api/tables/{key}") as table:
        hints = 0
        while hints < 12:  # The network first prefers an unlikely seat a little later.
            move = table.get("hint").json()["move"]
            table.post("turn", json={"move": move}).raise_for_status()
            hints += bool(move)
    page = visit(f"{server}#{key}", DESKTOP)
    page.wait_for_selector(MY_TURN)
    page.click("#show-holders")
    for _ in range(4):
        page.wait_for_selector(MY_TURN)
        (move := hinted_move(page)).wait_for()
        name, card = re.match(r"Try asking (\w+) for (.+?)\.", page.inner_text("#prompt")).groups()
        row = page.locator("#chances:not([aria-busy]) tr", has=page.get_by_text(card, exact=True))
        cells = map(int, row.inner_text().split("\t")[1:])
        chances = dict(zip(["Fox", "Hare", "Wren"], cells, strict=True))
        assert chances[name] >= max(chances.values()) - 10
        move.click()


def test_a_slow_hint_shows_that_it_is_busy_and_gives_way_to_the_player(sit):
    page, held = sit("happy_families"), []
    page.wait_for_selector(MY_TURN)
    page.route("**/hint", lambda route: held.append(route))
    with page.expect_request("**/hint"):
        page.tap("#hint")
    expect(page.locator("#hint[aria-busy=true]")).to_have_text("Thinking…")
    page.tap(MY_TURN)
    expect(page.locator("#hint[aria-busy=false]")).to_have_text("Hint")
    chosen = page.inner_text("#middle")
    held[0].continue_()
    page.wait_for_timeout(200)
    assert page.inner_text("#middle") == chosen


def test_a_watched_review_names_each_player_and_follows_one(visit, server):
    key = new_table(server, "sevens", 3, "random", watch=True, suits=2)
    play_on(server, key, 10_000)
    page = visit(f"{server}#{key}", DESKTOP)
    expect(page.locator("#pause")).to_be_disabled()
    with page.expect_response("**/review") as response:
        page.click("text=Step through")
    found = response.value.json()
    for seat, name in enumerate(["Owl", "Fox", "Hare"]):
        page.select_option("#followed", label=name)
        own = [verdict for verdict in found["verdicts"] if verdict["seat"] == seat]
        points = [f"Move {one['turn']}. {one['words']}" for one in own if one["turning_point"]]
        expect(page.locator("#point-list button")).to_have_text(points)
        assert all(f"For {name}," in words and "only move" not in words for words in points)
        expect(page.locator("#mistakes")).to_have_text(re.compile(f"mistakes? by {name}"))
        page.click("#review-next")
        expect(page.locator("#prompt-text")).to_contain_text(f"Move {seat + 1} of")
        expect(page.locator("#chart-title")).to_contain_text(name)
        expect(page.locator("#chart line:not([class])")).to_have_count(len(own))
    check_accessibility(page)


@pytest.mark.parametrize("watch", [False, more_screens(True)])
def test_a_review_of_five_players_shows_every_seat_on_a_small_phone(visit, server, watch):
    key = new_table(server, "happy_families", 5, watch=watch)
    play_on(server, key, 10_000)
    page = visit(f"{server}#{key}", {"width": 360, "height": 560})
    page.click("text=Step through")
    expect(page.locator("#why")).to_contain_text("The review found")
    for turn in range(1, 9):
        page.click("#review-next")
        expect(page.locator("#prompt-text")).to_contain_text(f"Move {turn} of")
        check_layout(page)


def test_the_review_charts_the_chance_and_goes_to_each_turning_point(visit, server):
    key = new_table(server, "happy_families", 3, families=4)
    turns = play_on(server, key, 10_000)["turn"]
    page = visit(f"{server}#{key}", DESKTOP)
    with page.expect_response("**/review") as response:
        page.click("text=Step through")
    verdicts = response.value.json()["verdicts"]
    points = [verdict for verdict in verdicts if verdict["turning_point"]]
    expect(page.locator("#chart circle")).to_have_count(len(points))
    heights = page.eval_on_selector_all(
        "#chart line:not([class])", "(lines) => lines.map((line) => line.getAttribute('y1'))"
    )
    assert [1 - float(height[:-1]) / 100 for height in heights] == pytest.approx(
        [verdict["before"] for verdict in verdicts]
    )
    for point in [*points, points[0]]:
        page.click("#review-point")
        expect(page.locator("#why")).to_have_text(point["words"])
        expect(page.locator("#prompt")).to_contain_text(f"Move {point['turn']} of {turns}")
    page.click("#point-list button >> nth=-1")
    expect(page.locator("#why")).to_have_text(points[-1]["words"])
    page.click("#review-done")
    expect(page.locator("#points")).to_be_hidden()


def test_the_prompt_names_whoever_is_speaking(sit):
    page = sit("sevens", 4, suits=1, size=DESKTOP)
    page.wait_for_selector(MY_TURN)
    page.evaluate("document.getElementById('pace').add(new Option('', 10, true, true))")
    record_changes(
        page,
        "['#speech p:last-child', '#prompt-text']"
        ".map((part) => document.querySelector(part)?.textContent)",
    )
    while not has_result(page):
        page.keyboard.press("Enter")
    noted = page.evaluate("noted")
    told = {line: prompt for line, prompt in reversed(noted) if line}
    assert any("Knock" in line and not line.startswith("You") for line in told)
    for line, prompt in told.items():
        name = line.partition(":")[0]
        assert prompt.startswith("One moment" if name == "You" else f"It is {name}")
    assert page.evaluate("getComputedStyle(document.activeElement).outlineStyle") == "solid"


def test_the_map_keeps_pace_with_the_talk(sit):
    page = sit("happy_families", size=DESKTOP)
    page.wait_for_selector(MY_TURN)
    page.click("#show-holders")
    page.wait_for_selector("#chances td")
    before = page.inner_text("#chances")
    page.click("#show-holders")
    page.evaluate("document.getElementById('pace').add(new Option('', 1e6, true, true))")
    hinted_move(page).click()
    expect(page.locator("#speech")).to_contain_text("do you have")
    with page.expect_response("**/holders*"):
        page.click("#show-holders")
    page.wait_for_selector("#chances:not([aria-busy])")
    assert (own_moves(page), page.inner_text("#chances")) == (1, before)


def test_a_request_that_hangs_times_out_and_says_so(sit):
    page = sit("sevens", 2, size=DESKTOP, **SMALL_SEVENS)
    page.wait_for_selector(MY_TURN)
    page.click("#show-holders")
    page.wait_for_selector("#chances td")
    hang(page, "**/holders*")
    page.click(MY_TURN)
    expect(page.locator("#chances")).to_have_text(re.compile("^Could not load the.*reached"))
    while not has_result(page):
        page.click(MY_TURN)
    hang(page, "**/record")
    page.click("#record")
    expect(page.locator("#notice")).to_contain_text("not saved")
    page.route("**/review", lambda route: route.abort())
    page.click("text=Step through")
    expect(page.locator("#chart-title")).to_contain_text("no chart")
    hang(page, "**/tables")
    page.click("#new")
    page.click("#deal")
    expect(page.locator("#setup-error")).to_contain_text("cannot be reached")
    expect(page.locator("#deal")).to_be_enabled()


def test_the_front_page_lists_the_games_of_every_tab_after_a_restart(visit, tmp_path):
    rules = {"start": "domino", "hands": 3, "scoring": "pips"}
    with serving(tmp_path / "tables") as address:
        match = new_table(address, "sevens", opponent="hard", **rules)
        page = visit(f"{address}#{match}")
        page.wait_for_selector(MY_TURN)
        expect(page.locator("#rules-in-force")).to_have_text("Domino · 3 hands · pips")
        page.goto(address)
        other = page.context.new_page()
        other.goto(f"{address}#{new_table(address, 'happy_families', 3, watch=True)}")
        other.click("#pause")
        other.goto(f"{address}#{new_table(address, 'sevens', 2, **SMALL_SEVENS)}")
        games = page.locator("#unfinished .primary")
        expect(games).to_have_count(3)
        other.evaluate("document.getElementById('pace').value = 0")
        while not has_result(other):
            other.click(MY_TURN)
    with serving(tmp_path / "tables", urlsplit(address).port):
        page.reload()
        expect(games).to_contain_text(
            [
                "Watching By the book · 3 players",
                "Against Hard · 4 players · Domino · 3 hands · pips",
            ]
        )
        expect(games.locator("b")).to_have_text(["Happy Families", "Sevens"])
        check_layout(page, "#lobby button")
        check_accessibility(page)
        page.tap("text=Remove")
        expect(games).to_have_count(1)
        games.tap()
        page.wait_for_selector(MY_TURN)
        assert page.url.endswith(match)


def test_the_front_page_reads_what_an_earlier_release_stored(visit, server):
    page = visit(server)
    expect(page.locator("#setup")).to_be_visible()
    for key, count in ((new_table(server, "sevens"), 1), ("gone", 0)):
        page.evaluate("(key) => (localStorage.unfinished = JSON.stringify(key))", key)
        page.reload()
        page.wait_for_selector("#lobby")
        expect(page.locator("#unfinished li")).to_have_count(count)
    assert page.evaluate("localStorage.unfinished") == "[]"


def test_a_reload_keeps_the_pause(sit):
    page = sit("sevens", watch=True, pace=600)
    page.wait_for_selector("#table")
    page.click("#pause")
    page.reload()
    expect(page.locator("#paused")).to_be_visible()
    with page.expect_response("**/turn"):
        page.click("text=Resume")


def test_an_error_gives_the_servers_reason_and_ends_when_the_server_recovers(sit):
    page = sit("sevens", 2, **SMALL_SEVENS)
    page.wait_for_selector(MY_TURN)

    def fail_once(address):
        page.route(
            address, lambda route: route.fulfill(status=500, json={"error": "oops"}), times=1
        )

    fail_once("**/turn")
    page.tap(MY_TURN)
    expect(page.locator("#offline")).to_contain_text("but oops")
    while not has_result(page):
        page.tap(MY_TURN)
    expect(page.locator("#offline")).to_be_hidden()
    fail_once("**/record")
    fail_once("**/preview")
    with page.expect_download():
        page.tap("#record")
        expect(page.locator("#notice")).to_contain_text("not saved yet: oops")
        page.tap("#new")
        expect(page.locator("#setup-error")).to_contain_text("oops")
    expect(page.locator("#notice")).to_be_empty()
    expect(page.locator("#setup-error")).to_be_empty()


def test_the_set_up_names_the_house_rules_and_says_why_an_opponent_is_replaced(visit, server):
    page = visit(server)
    page.check("input[value=sevens]")
    page.select_option("#opponent", label="Old hand")
    page.click("#house-rules summary")
    page.select_option("[name=start]", "domino")
    page.fill("[name=suits]", "3")
    page.keyboard.press("Tab")
    expect(page.locator("#in-force")).to_have_text("Domino · 3 suits")
    expect(page.locator("#opponent")).to_have_value("easy")
    expect(page.locator("#unfit")).to_have_text(re.compile("Old hand was not trained.* 3 suits"))
    check_every_window(page, "#deal, #in-force, #unfit")
    page.click("#usual-rules")
    expect(page.locator("#opponent")).to_have_value("champion")
    expect(page.locator("#unfit")).to_be_empty()


def test_each_event_is_shown_in_the_middle_and_announced(sit):
    page = sit("sept_familles", 3, families=3, roles=3, hand_size=2)
    page.wait_for_selector(MY_TURN)
    header = page.locator("nav").bounding_box()
    page.evaluate("""() => {
      window.staged = [];
      new MutationObserver((changes) => staged.push(
        ...changes.flatMap((change) => [...change.addedNodes].map((line) => line.textContent))
      )).observe(document.getElementById("speech"), { childList: true });
    }""")
    before = len(talk_on(page))
    while not has_result(page):
        hinted_move(page).click()
        assert page.locator("nav").bounding_box() == header
    assert page.evaluate("staged") == talk_of(table_state(page))[before:]
    assert page.get_by_role("log").locator("p:not(.ending)").all_text_contents() == talk_of(
        table_state(page)
    )


@pytest.mark.parametrize("game", ["happy_families", "sevens"])
def test_a_double_click_or_a_held_key_makes_one_move(sit, game):
    page = sit(game, 2, size=DESKTOP)
    page.wait_for_selector(MY_TURN)
    hinted_move(page).dblclick(delay=100)
    page.wait_for_selector(MY_TURN)
    assert own_moves(page) == 1
    hinted_move(page).wait_for()
    for _ in range(30):
        page.keyboard.down("Enter")
        page.wait_for_timeout(40)
    page.wait_for_selector(MY_TURN)
    assert own_moves(page) == 2


def test_a_match_shows_each_hand_and_a_double_tap_dismisses_no_result(sit):
    page = sit("sevens", 2, hands=2, scoring="pips", **SMALL_SEVENS)
    for hand, ending in ((1, "in hand 1"), (2, "the match")):
        expect(page.locator("#heading")).to_contain_text(f"hand {hand} of 2")
        while not has_result(page):
            page.tap(MY_TURN)
            assert page.locator("#felt button:not([id])").count() == 0
        page.locator("#result button").first.dispatch_event("click", {"detail": 2})
        expect(page.locator("#prompt")).to_contain_text(ending)
        expect(page.locator("#heading")).to_contain_text(f"hand {hand} of 2")
        page.reload()
        expect(page.locator("#prompt")).to_contain_text(ending)
        expect(page.locator("#heading")).to_contain_text(f"hand {hand} of 2")
        page.dblclick("text=/Next hand|Step through/")
        assert page.evaluate("getSelection().toString()") == ""

    state = table_state(page)
    turns = state["turn"]
    expect(page.locator("#seats .pips")).to_have_count(6)
    page.tap("#review-next")
    expect(page.locator("#prompt-text")).to_have_text(f"Move 1 of {turns}")
    expect(page.locator("#rows .pips")).to_have_count(1)
    expect(page.locator("#speech")).to_contain_text("I play 7♥")
    check_layout(page)
    check_accessibility(page)
    first = next(event for event in state["events"] if "result" in event)
    for hand, turn, result in ((1, first["turn"], first["result"]), (2, turns, state["result"])):
        page.fill("#review-turn", str(turn))
        expect(page.locator("#prompt")).to_contain_text(result["headline"])
        expect(page.locator("#heading")).to_contain_text(f"hand {hand} of 2")
        expect(page.locator("#seats")).to_contain_text("0 cards")
        totals = [int(note.split()[0]) for note in page.locator("#seats .note").all_inner_texts()]
        assert totals == [
            side["points"] for side in sorted(result["standings"], key=itemgetter("seats"))
        ]
    page.tap("#review-done")
    expect(page.locator("#result")).to_be_visible()
    expect(page.locator("#prompt")).to_be_focused()


def test_a_game_that_is_over_at_the_deal_shows_its_result(visit, server):
    rules = {"families": 2, "roles": 2, "hand_size": "all"}
    seed = next(
        seed for seed in range(99) if envs.new_game("happy_families", 2, seed, **rules).over
    )
    page = visit(f"{server}#{new_table(server, 'happy_families', 2, seed=seed, **rules)}")
    expect(page.locator("#prompt")).to_contain_text("It is a tie!")
    page.tap("text=Step through")
    expect(page.locator("#speech")).to_contain_text("family!")


def test_the_talk_is_whole_after_a_reload_and_stays_where_it_is_scrolled(visit, server):
    key = new_table(server, "happy_families", opponent="random")
    play_on(server, key, 110)
    page = visit(f"{server}#{key}", DESKTOP)
    page.wait_for_selector(MY_TURN)
    assert len(talk_on(page)) > 200
    assert talk_on(page) == talk_of(table_state(page))
    check_layout(page, "#talk p:last-child")
    page.evaluate("document.getElementById('talk').scrollTop = 50")
    hinted_move(page).click()
    page.wait_for_selector(MY_TURN)
    assert page.evaluate("document.getElementById('talk').scrollTop") == 50


def test_bots_wait_while_paused_or_behind_a_dialog(sit):
    page = sit("happy_families", watch=True, opponent="random", size=DESKTOP, pace=600)
    page.wait_for_selector("#talk p")
    for stop, go_on in [
        ("#pause", "#pause"),
        ("#show-rules", "#rules button"),
        ("#new", "#cancel"),
    ]:
        page.click(stop)
        page.evaluate("document.getElementById('pace').value = 0")
        page.wait_for_timeout(1500)  # A move that was under way may finish.
        turn = table_state(page)["turn"]
        page.wait_for_timeout(500)
        assert table_state(page)["turn"] == turn
        page.evaluate("document.getElementById('pace').value = 600")
        with page.expect_response("**/turn"):
            page.click(go_on)


@pytest.mark.parametrize("players", [more_screens(2), 4, more_screens(8)])
def test_the_whole_table_shows_when_watching_sevens(sit, players):
    page = sit("sevens", players, watch=True, size=DESKTOP, pace=600)
    page.wait_for_selector("#rows .pips")
    page.click("#pause")
    check_layout(page, ".seat, #felt .pips, .gap, #prompt, #speech p")
    if players == 4:
        check_accessibility(page)


def test_who_holds_what_is_live_and_a_new_game_starts_clean(sit):
    page = sit("sept_familles", size=DESKTOP)
    page.wait_for_selector(MY_TURN)
    page.click("#show-holders")
    expect(page.locator("#chances thead th")).to_have_text(["Card", "Fox", "Hare", "Wren", "Pile"])
    check_accessibility(page)
    before, first = page.inner_text("#chances"), page.url
    hinted_move(page).click()
    page.wait_for_selector(MY_TURN)
    page.wait_for_selector("#chances:not([aria-busy])")
    assert page.inner_text("#chances") != before
    for row in page.locator("#chances tbody tr").all_inner_texts():
        assert sum(map(int, row.split("\t")[1:])) == pytest.approx(100, abs=2)

    page.click("#new")
    page.check("input[value=sevens]")
    page.click("#deal")
    page.wait_for_selector("#hand button .pips")
    assert talk_on(page) == talk_of(table_state(page))
    expect(page.locator("#holders")).to_be_hidden()

    page.go_back()
    page.wait_for_selector("#hand button .person")
    assert (page.url, talk_on(page)) == (first, talk_of(table_state(page)))
    page.goto(first + "x")
    expect(page.locator("#lobby")).to_contain_text("no game at this address")
    expect(page.locator("#table")).to_be_hidden()
    check_accessibility(page)


def test_a_tab_that_is_out_of_date_is_refused_and_catches_up(sit, visit):
    first = sit("happy_families", 2)
    first.wait_for_selector(MY_TURN)
    second = visit(first.url)
    second.tap(MY_TURN + " >> nth=-1")
    second.tap("#wanted button")
    hinted_move(first).tap()
    first.wait_for_selector(MY_TURN)
    second.tap("#targets button")
    expect(second.locator("#notice")).to_contain_text("moved on")
    second.wait_for_selector(MY_TURN)
    assert own_moves(first) == 1
    assert (talk_on(second), second.inner_text("#hand")) == (
        talk_on(first),
        first.inner_text("#hand"),
    )

    hinted_move(second).tap()
    second.wait_for_selector(MY_TURN)
    first.tap("#hint")
    expect(first.locator("#notice")).to_contain_text("moved on")
    assert (own_moves(first), talk_on(first)) == (2, talk_on(second))


def test_a_game_goes_on_when_the_server_comes_back(visit, tmp_path):
    with serving(tmp_path / "tables") as address:
        page = visit(f"{address}#{new_table(address, 'sevens')}")
        page.wait_for_selector(MY_TURN)
    page.tap(MY_TURN)
    expect(page.locator("#offline")).to_be_visible()
    with serving(tmp_path / "tables", urlsplit(address).port):
        page.wait_for_selector(MY_TURN)
        expect(page.locator("#offline")).to_be_hidden()
        assert (own_moves(page), talk_on(page)) == (1, talk_of(table_state(page)))


def test_setting_up_is_in_plain_words_and_is_remembered(visit, server):
    page = visit(server + "?seed=5")
    expect(page.locator("#opponent")).to_have_value("easy")
    for summary in page.locator("summary").all():
        summary.click()
    for game in reversed(envs.GAMES):
        with page.expect_response("**/preview"):
            page.check(f"input[value={game}]")
        assert "_" not in page.inner_text("#setup").replace("policy_v1", "")
        check_layout(page, "#deal, #cancel")
    check_accessibility(page)

    lucky = page.get_by_role("checkbox", name="Drawing the card asked for")
    expect(lucky).to_have_accessible_name(re.compile("Needs a pile"))
    expect(lucky).to_be_disabled()
    page.check("[name=fishing_penalty]")
    expect(lucky).to_be_enabled()
    page.uncheck("[name=fishing_penalty]")

    page.select_option("#players", "3")
    page.check("[name=teams]")
    expect(page.locator("#setup-error")).to_contain_text("4, 6 or 8")
    page.click("#deal")
    page.select_option("#players", "6")
    page.select_option("#opponent", label="Hard")
    page.fill("[name=families]", "<img src=a>, <img src=b>, <img src=c>,")
    page.click("#deal")
    expect(page.locator("#table")).to_contain_text("<img src=")
    assert page.locator("img").count() == 0
    expect(page.locator(".seat.partner b")).to_have_text(["Hare", "Stag"])
    expect(page.locator("#summary")).to_contain_text("Your team")
    page.click("#show-rules")
    expect(page.locator("#rules")).to_contain_text("two teams")
    check_accessibility(page)

    page.reload()
    playing = page.url
    page.click("#new")
    expect(page.locator("#opponent")).to_have_value("hard")
    expect(page.locator("#players")).to_have_value("6")
    expect(page.locator("[name=teams]")).to_be_checked()
    expect(page.locator("#in-force")).to_have_text("3 named families · teams · Deal 5")
    check_every_window(page, "#deal, #cancel, #in-force")
    page.click("#cancel")
    expect(page.locator("#table")).to_contain_text("<img src=")
    assert page.url == playing


def test_no_control_is_offered_before_it_works(sit):
    page, held = sit("sevens"), []
    page.route("**/table-api/games", lambda route: held.append(route))
    page.reload()
    while not held:
        page.wait_for_timeout(20)
    assert page.locator("button:visible, select:visible").count() == 0
    held[0].continue_()
    page.click("#new")
    expect(page.locator("#opponent")).to_have_value("easy")


def test_each_bot_keeps_its_level_which_shows_and_is_text(visit, server):
    page, name = visit(server + "?seed=abc"), "<img src onerror>"
    page.check("input[value=sevens]")
    page.click("#seating summary")
    page.get_by_role("combobox", name="Fox").select_option(label="Hard")
    page.check("#watch")
    page.get_by_role("combobox", name="Owl").select_option(label=name)
    page.click("#deal")
    expect(page.locator("#seats .level")).to_have_text([name, "Hard", "Easy", "Easy"])
    assert [seat["policy"] for seat in table_state(page)["seats"]] == [name, "hard", "easy", "easy"]
    page.reload()
    page.click("#new")
    expect(page.locator("#in-force")).to_contain_text(
        f"You just watch · Owl: {name} · Fox: Hard · A random deal"
    )
    assert page.locator("img").count() == 0


def test_the_api_page_shows_only_the_latest_answer(visit, server):
    page = visit(server + "docs")
    page.click("text=Try it")
    expect(page.locator("pre")).to_contain_text('"probabilities"')
    check_layout(page)
    check_accessibility(page)
    page.fill("textarea", '{"position": ')
    page.click("text=Try it")
    expect(page.locator("pre")).to_contain_text("not valid JSON")
    expect(page.locator("[role=status] p")).to_contain_text("Status: 422")
    assert page.inner_text("pre").startswith('{\n  "error"')
    assert list(json.loads(page.inner_text("pre"))) == ["error"]
