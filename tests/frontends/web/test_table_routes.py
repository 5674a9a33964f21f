import json
import mimetypes

import pytest
from fastapi.testclient import TestClient

from parlour import envs, frontends, policies
from parlour.frontends.service import requests
from parlour.frontends.web import store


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
        assert [client.get(path + end).status_code for end in ("/record", "/review/0")] == [409] * 2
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


@pytest.mark.parametrize(
    ("game", "players", "rules"),
    [
        ("happy_families", 3, {"teams": True}),
        ("happy_families", 4, {"hand_size": 40}),
        ("sept_familles", 4, {"stall_limit": "many"}),
        ("sept_familles", 4, {"families": 15}),
        ("sevens", 4, {"ranks": ["A", "2", "3"]}),
        ("sevens", 8, {"ranks": ["6", "7", "8"], "suits": 1}),
    ],
)
def test_choices_that_do_not_fit_are_explained_in_plain_words(client, game, players, rules):
    choice = {"game": game, "players": players, "rules": rules}
    preview = client.post("/table-api/preview", json=choice).json()
    assert preview["problem"]
    assert "_" not in preview["problem"]
    assert preview["opponents"]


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
    assert set(usual) == {
        policy["name"] for policy in client.get("/v1/policies").json()["policies"]
    }


def test_a_game_with_no_words_yet_is_left_off_the_page(client, monkeypatch):
    monkeypatch.setattr(type(envs.Rules.of("sevens").spec), "rule_set", "unwritten")
    assert list(client.get("/table-api/games").json()) == ["happy_families", "sept_familles"]
    refusal = client.post("/table-api/tables", json={"game": "sevens", "opponents": ["random"] * 3})
    assert "add 'unwritten' to NARRATORS" in refusal.json()["error"]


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
