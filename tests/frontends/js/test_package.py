"""parlour-bots as an app gets it: packed, and installed outside the checkout."""

import itertools
import json
import re

import graphs
import onnx
import parity
import pytest
from helpers import ROOT, after, variants, walk
from idle_options import IDLE, file_listing
from odd_positions import FAULTY, lenient_forms, starting_on_the_table

from parlour import envs, policies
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


def test_the_types_name_every_game_and_option():
    types = (PACKAGE / "src/index.d.ts").read_text(encoding="utf-8")
    options = {name for game in envs.GAMES for name in envs.Rules.of(game).spec.options}
    for name, values in (("Game", envs.GAMES), ("RuleName", options)):
        assert set(re.findall(r'"(\w+)"', re.search(f"type {name} =[^;]+", types)[0])) == {*values}


@pytest.mark.parametrize("group", json.loads((PACKAGE / "test/refusals.json").read_bytes()))
def test_python_refuses_what_javascript_must(group):
    bot = policies.load("random", group["position"]["game"])
    assert "card" in bot.move(group["position"])
    for case in group["changes"]:
        change = {key: case[key] for key in case.keys() - {"fault", "event"}}
        with pytest.raises(envs.PositionError) as refusal:
            bot.move(group["position"] | change)
        assert "event" not in case or refusal.value.event == case["event"], case["fault"]


def test_a_version_1_file_fits_the_rules_that_it_does_in_python(app, tmp_path):
    changes = [{}, {"teams": True}, {"lucky_draw": True}, {"hand_size": 3}, {"hand_size": "all"}]
    changes += [{"start": start} for start in ("7D", "5S", "domino")] + [{"scoring": "pips"}]
    requests = []
    for game, players in itertools.product(envs.GAMES, (4, 6)):
        usual, path = envs.Rules.of(game, players), str(tmp_path / f"{game}{players}.onnx")
        model = onnx.load(graphs.remembering(path, usual))
        notes = {"game": game, "players": [players], "rules": None, "encoding": "hand"}
        onnx.helper.set_model_props(model, {"parlour": json.dumps(notes | {"version": 1})})
        onnx.save(model, path)
        for change in changes:
            if change.keys() <= usual.spec.options.keys():
                dealt = envs.new_game(game, players, 0, **change)
                position = dealt.position(dealt.seat)
                requests.append({"game": game, "policy": path, "position": position})
    answers = parity.in_node(app, requests, {request["policy"] for request in requests})
    assert any("error" in answer for answer in answers)
    assert largest_gap(requests, answers) < parity.TOLERANCE


def test_a_file_that_lists_an_option_with_no_effect_still_plays(app, tmp_path):
    requests = []
    for index, (game, players, plain, idle) in enumerate(IDLE):
        dealt = envs.new_game(game, players, 0, **plain)
        path = file_listing(tmp_path / f"{index}.onnx", dealt.rules, plain | idle)
        for rules in (plain, plain | idle):
            position = dealt.position(dealt.seat) | {"rules": rules}
            requests += [{"game": game, "policy": path, "position": position}]
        requests += [{"game": game, "policy": "grandmaster", "position": position}]
    answers = parity.in_node(app, requests, [*map(str, tmp_path.glob("*.onnx"))])
    assert [answer for answer in answers if "error" in answer] == []
    assert largest_gap(requests, answers) < parity.TOLERANCE


def test_the_allowed_forms_of_a_lenient_position_give_no_warning(app):
    games = [after(moves, game, players=5) for game in envs.GAMES for moves in (1, 7, 20)]
    positions = [position for game in games for position in lenient_forms(game)]
    requests = [
        {"game": position["game"], "policy": "grandmaster", "position": position}
        for position in [*positions, *starting_on_the_table(), *(one for one, _ in FAULTY)]
    ]
    answers = parity.in_node(app, requests)
    warnings = [answer["warnings"] for answer in answers]
    assert not any(warnings[: -len(FAULTY)])
    for (_, reason), found in zip(FAULTY, warnings[-len(FAULTY) :], strict=True):
        assert re.search(reason, found[0])
    assert largest_gap(requests, answers) < parity.TOLERANCE


def test_node_agrees_with_python(app):
    requests = parity.requests_for(150, every=8)
    assert largest_gap(requests, parity.in_node(app, requests)) < parity.TOLERANCE


@pytest.mark.parametrize("game", envs.GAMES)
def test_a_users_file_with_memory_agrees_too(app, tmp_path, game):
    path = str(graphs.remembering(tmp_path / "mine.onnx", envs.Rules.of(game)))
    games = [after(moves, game, seed=moves) for moves in range(1, 30, 4)]
    requests = [{"game": game, "policy": path, "position": g.position(g.seat)} for g in games]
    assert largest_gap(requests, parity.in_node(app, requests, [path])) < parity.TOLERANCE


def test_a_canonical_file_agrees_too(app, tmp_path):
    requests, bots = [], {}
    for game, players in itertools.product(envs.GAMES, (3, 4)):
        for rules, encoding in zip(
            variants(game, players, 3), ("events", "hand", "events"), strict=True
        ):
            layout = envs.layout_of(rules, encoding, canonical=True)
            path = str(graphs.linear(tmp_path / f"{len(requests)}.onnx", layout))
            bots[path] = policies.load(path, **rules.changed)
            for turn, played in enumerate(walk(rules, players, limit=150)):
                if turn % 11 == 0 and not played.over:
                    position = played.position(played.seat)
                    requests.append({"game": game, "policy": path, "position": position})
    answers = parity.in_node(app, requests, {request["policy"] for request in requests})
    assert largest_gap(requests, answers) < parity.TOLERANCE
    for request, answer in zip(requests, answers, strict=True):
        assert answer["move"] == bots[request["policy"]].move(request["position"])


def test_chromium_agrees_with_python(browser, app, site):
    imports = json.dumps({"imports": IMPORTS})
    (app / "index.html").write_text(f'<script type="importmap">{imports}</script>')
    requests = parity.requests_for(40, every=30)
    with browser.new_page() as page:
        page.goto(site)
        assert largest_gap(requests, page.evaluate(ANSWER, requests)) < parity.TOLERANCE


def test_the_example_page_plays_a_whole_game(browser, app, site):
    # As in the checkout, where the example finds the runtime under the package.
    (app / "node_modules/parlour-bots/node_modules").symlink_to(app / "node_modules")
    with browser.new_page() as page:
        page.goto(site + "node_modules/parlour-bots/example/")
        page.wait_for_function(PLAY_ON, polling=10, timeout=60_000)
        assert len(page.locator("#rows").inner_text().split()) >= 13
