import json
import mimetypes
import re

import pytest
from fastapi.testclient import TestClient
from helpers import variants

from parlour import envs, evaluation, frontends, policies
from parlour.frontends.games import narrator_of
from parlour.frontends.service import requests
from parlour.frontends.web import choices, store


@pytest.fixture(scope="module")
def client():
    with TestClient(frontends.create_app()) as client:
        yield client


def open_table(client, game="sept_familles", opponent="expert", **rules):
    table = {"game": game, "opponents": [opponent] * 3, "seed": 1, "rules": rules}
    return "/table-api/tables/" + client.post("/table-api/tables", json=table).json()["id"]


def take_turn(client, path, state, **fields):
    move = state["moves"][0] if state["moves"] else None
    return client.post(path + "/turn", json={"move": move, **fields})


def play(client, path, turns):
    state = client.get(path).json()
    for _ in range(turns):
        state = take_turn(client, path, state).json()
    return state


def test_the_browser_is_sent_no_hidden_card(client):
    path = open_table(client)
    state, cards = client.get(path).json(), envs.new_game("sept_familles").cards
    while not state["winners"]:
        for end in ("/record", "/review", "/review/0"):
            assert client.get(path + end).status_code == 409
        assert [seat["hand"] is None for seat in state["seats"]] == [False, True, True, True]
        assert not any(
            "card" in event
            for event in state["events"]
            if event["type"] == "draw" and event["seat"]
        )
        text = json.dumps(state, ensure_ascii=False)
        named = {card for card in cards if f'"{card}"' in text or f" {card}" in text}
        assert named == {
            *state["seats"][0]["hand"],
            *(part["card"] for part in state["events"] + state["moves"] if "card" in part),
        }
        state = take_turn(client, path, state).json()
    assert client.get(path + "/record").json()["scores"] == [
        seat["score"] for seat in state["seats"]
    ]
    assert [len(seat["hand"]) for seat in client.get(path + "/review/0").json()["seats"]] == [6] * 4
    for turn in ("-1", "x", str(state["turn"] + 1)):
        assert "turn must be" in client.get(f"{path}/review/{turn}").json()["error"]


def test_pips_in_other_hands_are_not_sent(client):
    state = client.get(open_table(client, "sevens", scoring="pips", hands=2)).json()
    game = envs.new_game("sevens", seed=1, scoring="pips", hands=2)
    assert [seat["score"] for seat in state["seats"]] == [
        place.score for place in game.scene(0).places
    ]
    assert len({(seat["score"], seat["note"]) for seat in state["seats"][1:]}) == 1


def test_a_hint_holds_the_move_and_its_reason_alone(client):
    path = open_table(client)
    state = client.get(path).json()
    while not state["moves"]:
        state = take_turn(client, path, state).json()
    hint = client.get(path + "/hint").json()
    assert hint.keys() == {"move", "words", "why", "turn"}
    assert hint["move"] in state["moves"]


def test_a_bot_that_raises_is_named_and_the_game_stands(client, monkeypatch):
    table = {"game": "sevens", "opponents": ["expert"] * 4}
    path = "/table-api/tables/" + client.post("/table-api/tables", json=table).json()["id"]
    monkeypatch.setattr(type(policies.load("expert", "sevens")), "move", lambda *_: {}["oops"])
    refusal = client.post(path + "/turn", json={})
    assert (refusal.status_code, "'expert' raised" in refusal.json()["error"]) == (422, True)
    monkeypatch.undo()
    assert client.post(path + "/turn", json={}).json()["turn"] == 1


def test_a_move_for_an_earlier_turn_changes_nothing(client):
    path = open_table(client)
    state = play(client, path, 5)
    assert take_turn(client, path, state, turn=4).status_code == 409
    assert client.get(path).json() == state
    assert take_turn(client, path, state, turn=5).json()["turn"] == 6


def test_a_search_opponent_waits_in_the_line_of_searches(client, monkeypatch):
    monkeypatch.setattr(requests, "MOST_WAITING", 0)
    statuses = {}
    for opponent in ("search", "expert"):
        table = {"game": "sevens", "opponents": [opponent] * 4}
        key = client.post("/table-api/tables", json=table).json()["id"]
        statuses[opponent] = client.post(f"/table-api/tables/{key}/turn", json={}).status_code
    assert statuses == {"search": 429, "expert": 200}


def test_a_table_in_play_outlasts_unused_ones_and_both_are_bounded(client, monkeypatch):
    monkeypatch.setattr(store, "MOST_TABLES", 2)
    played = [open_table(client) for _ in range(2)]
    for path in played:
        play(client, path, 1)
    unused = [open_table(client) for _ in range(4)]
    assert [client.get(path).status_code for path in played + unused] == [
        200,
        200,
        404,
        404,
        200,
        200,
    ]
    play(client, played[0], 1)
    play(client, unused[-1], 1)
    open_table(client)
    assert [client.get(path).status_code for path in played] == [200, 404]


def test_a_restart_changes_nothing_in_a_game(client):
    steady, broken = (open_table(client, opponent="random") for _ in range(2))
    play(client, broken, 10)
    assert play(TestClient(frontends.create_app()), broken, 10) == play(client, steady, 20)


def preview(client, game, players=4, **rules):
    choice = {"game": game, "players": players, "rules": rules}
    return client.post("/table-api/preview", json=choice).json()


@pytest.mark.parametrize(
    ("game", "players", "rules", "words"),
    [
        ("happy_families", 3, {"teams": True}, "Playing in teams needs 4, 6 or 8"),
        ("happy_families", 4, {"hand_size": "40"}, "The cards dealt to each player must be"),
        ("happy_families", 4, {"hand_size": "lots"}, "needs a number that the deck allows"),
        ("happy_families", 4, {"roles": "9"}, "“Members of a family” needs a number from 2 to 6,"),
        ("happy_families", 4, {"families": "Cat, cat"}, "from 2 to 15, or as many different"),
        ("sept_familles", 4, {"stall_limit": "many"}, "a number from 1 to 1,000,000."),
        ("sept_familles", 4, {"families": "15"}, "Families and members make 90 cards"),
        ("sevens", 4, {"ranks": "A 2 Z"}, "“Ranks, from low to high” needs three or more"),
        (
            "sevens",
            4,
            {"ranks": "A 2 3"},
            "The first card is the seven of hearts, which these ranks",
        ),
        ("sevens", 4, {"ranks": "A 2 3", "start": "any_seven"}, "is any seven, which"),
        ("sevens", 8, {"ranks": "6 7 8", "suits": "1"}, "too few for 8 players"),
    ],
)
def test_choices_that_do_not_fit_are_explained_in_the_forms_words(
    client, game, players, rules, words
):
    answer = preview(client, game, players, **rules)
    assert words in answer["problem"]
    assert not set("_[]") & set(answer["problem"])
    assert answer["opponents"]


@pytest.mark.parametrize(
    ("game", "name", "typed", "read"),
    [
        ("sevens", "ranks", "1 2, 7  k", ["A", "2", "7", "K"]),
        ("sevens", "ranks", ["6", "7", "8"], ["6", "7", "8"]),
        ("sevens", "hands", " \N{FULLWIDTH DIGIT THREE} ", 3),
        ("sept_familles", "hand_size", "All", "all"),
        ("sept_familles", "stall_limit", "1,000", 1000),
        ("happy_families", "roles", "Cat Dog", ["Cat", "Dog"]),
        ("happy_families", "roles", "Big Cat; Dog,", ["Big Cat", "Dog"]),
        ("happy_families", "families", "5", 5),
    ],
)
def test_what_is_typed_is_accepted_where_it_is_clear(client, game, name, typed, read):
    assert preview(client, game, **{name: typed})["rules"] == {name: read}


@pytest.mark.parametrize(
    ("game", "players", "rules", "pile", "pile_is_fixed"),
    [
        ("happy_families", 4, {}, False, False),
        ("happy_families", 4, {"fishing_penalty": True}, True, False),
        ("happy_families", 4, {"fishing_penalty": True, "hand_size": "11"}, False, True),
        ("happy_families", 2, {}, True, True),
        ("sept_familles", 4, {}, True, True),
        ("sept_familles", 7, {}, False, True),
    ],
)
def test_a_box_shows_what_is_in_force(client, game, players, rules, pile, pile_is_fixed):
    answer = preview(client, game, players, lucky_draw=True, **rules)
    pile_box, lucky = answer["options"]["fishing_penalty"], answer["options"]["lucky_draw"]
    assert (pile_box["value"], pile_box["idle"]) == (pile, pile_is_fixed)
    assert (lucky["value"], "lucky_draw" in answer["rules"]) == (pile, pile)
    assert (lucky["idle"], lucky["advice"]) == ((False, "") if pile else (True, "Needs a pile"))


def test_the_review_is_of_the_persons_moves_or_of_all_when_watching(client):
    for opponents in (2, 3):
        table = {"game": "sevens", "players": 3, "opponents": ["novice"] * opponents, "seed": 1}
        table["rules"] = {"suits": 1}
        path = "/table-api/tables/" + client.post("/table-api/tables", json=table).json()["id"]
        state = client.get(path).json()
        while not state["result"]:
            state = take_turn(client, path, state).json()
        game = envs.new_game("sevens", 3, 1, suits=1)
        for move in client.get(path + "/record").json()["moves"]:
            game.play(move)
        found = evaluation.review(game, seat=state["viewer"])
        verdicts = client.get(path + "/review").json()["verdicts"]
        assert [(one["turn"] - 1, one["before"]) for one in verdicts] == [
            (one.index, one.win_chance) for one in found.decisions
        ]
        own = evaluation.review(game, seat=0).turning_points
        points = [one["turn"] - 1 for one in verdicts if one["turning_point"] and not one["seat"]]
        assert points == [one.index for one in own]
        assert len({one["seat"] for one in verdicts}) == (1 if opponents == 2 else 3)


@pytest.mark.parametrize("game", envs.GAMES)
def test_every_house_rule_has_a_plain_name(client, game):
    seen = set()
    for rules in variants(game, 4, 30):
        names = narrator_of(rules).house_rules(rules)
        assert len(set(names)) == len(rules.changed)
        assert not re.search(r"_|None|True|False|\[", " ".join(names))
        seen |= rules.changed.keys()
    assert seen >= rules.spec.options.keys() - {"fishing_penalty"}


def test_an_option_that_the_rules_drop_is_greyed_with_its_reason(client):
    answer = preview(client, "happy_families", 2, next_turn="asked", tiebreak="replay")
    assert answer["house_rules"] == []
    for name in ("next_turn", "tiebreak"):
        assert answer["options"][name]["idle"] and answer["options"][name]["advice"]


def test_only_opponents_that_fit_are_offered(client):
    usual, small = (
        dict(
            client.post("/table-api/preview", json={"game": "sevens", "rules": rules}).json()[
                "opponents"
            ]
        )
        for rules in ({}, {"suits": 2})
    )
    assert ("champion" in small, "easy" in small) == (False, True)
    assert usual == choices.OPPONENTS


def test_a_game_with_no_words_yet_is_left_off_the_page(client, monkeypatch):
    monkeypatch.setattr(type(envs.Rules.of("sevens").spec), "rule_set", "unwritten")
    assert list(client.get("/table-api/games").json()) == ["happy_families", "sept_familles"]
    refusal = client.post("/table-api/tables", json={"game": "sevens", "opponents": ["random"] * 3})
    assert "sevens has no text interface" in refusal.json()["error"]


def test_files_have_their_media_type_whatever_the_system_says(client, monkeypatch):
    mimetypes.init()
    for suffix in (".js", ".css", ".svg", ".html"):
        monkeypatch.setitem(mimetypes.types_map, suffix, "text/plain")
    assert mimetypes.guess_type("main.js")[0] == "text/plain"
    paths = ["/static/main.js", "/static/table.css", "/static/icon.svg", "/", "/docs"]
    assert [client.get(path).headers["content-type"].partition(";")[0] for path in paths] == [
        "text/javascript",
        "text/css",
        "image/svg+xml",
        "text/html",
        "text/html",
    ]
