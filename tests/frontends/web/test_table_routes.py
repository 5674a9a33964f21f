import contextlib
import json
import mimetypes
import shutil
import sqlite3

import pytest
from fastapi.testclient import TestClient
from helpers import SAMPLES

from parlour import envs, frontends
from parlour.frontends.service import queues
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


def test_the_released_fields_stay(client):
    listed = client.get("/table-api/games").json()["happy_families"]
    assert (listed["title"], listed["roles"][1], listed["families"][2]) == (
        "Happy Families",
        "Mrs",
        "Bun",
    )
    assert (listed["trades"]["Bun"], 4 in listed["players"]) == ("Baker", True)
    path = open_table(client)
    state = play(client, path, 3)
    assert {"game", "rules", "families", "viewer", "seats", "mover", "pile", "rows"} <= set(state)
    assert {"hand_number", "winners", "stalled", "moves", "seen", "events"} <= set(state)
    assert {"name", "policy", "size", "score", "hand", "families"} <= set(state["seats"][1])
    assert {"holders", "move"} <= set(client.get(path + "/hint").json())
    assert take_turn(client, path, state, seen=0).json()["turn"] == 4


def test_a_move_for_an_earlier_turn_changes_nothing(client):
    path = open_table(client)
    state = play(client, path, 5)
    assert take_turn(client, path, state, turn=4).status_code == 409
    assert client.get(path).json() == state
    assert take_turn(client, path, state, turn=5).json()["turn"] == 6


def test_of_two_moves_for_one_turn_only_the_first_is_kept(tmp_path):
    tables = store.TableStore(tmp_path / "tables")
    key = tables.add(store.Seating("sevens", {}, [None, "expert"], 2**64 - 1))
    assert [tables.add_move(key, [6]), tables.add_move(key, [7])] == [True, False]
    assert tables.load(key) == (store.Seating("sevens", {}, [None, "expert"], 2**64 - 1), [6])


def test_a_search_opponent_waits_in_the_line_of_searches(client, monkeypatch):
    monkeypatch.setattr(queues, "MOST_WAITING", 0)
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


def test_a_version_1_file_of_tables_opens(tmp_path):
    path = shutil.copy(SAMPLES / "tables_v1.sqlite", tmp_path)
    state = TestClient(frontends.create_app(tables=path)).get("/table-api/tables/sample").json()
    assert (state["turn"], state["rules"]) == (12, {"lucky_draw": True})
    assert state["seats"][0]["hand"] == [
        "fils Boulanger",
        "grand-père Fermier",
        "grand-père Jardinier",
        "grand-mère Jardinier",
        "grand-mère Marin",
        "père Musicien",
        "grand-père Musicien",
        "père Pêcheur",
    ]


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        ("PRAGMA user_version = 2", "later Parlour"),
        ("PRAGMA application_id = 0", "another program"),
    ],
)
def test_a_database_that_is_not_ours_is_refused_and_left_alone(tmp_path, spoil, reason):
    path = store.TableStore(tmp_path / "tables").path
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.execute(spoil)
    before = path.read_bytes()
    with pytest.raises(envs.ParlourError, match=reason):
        frontends.create_app(tables=path)
    assert path.read_bytes() == before


def test_a_file_that_cannot_be_used_is_named(cli, tmp_path):
    (tmp_path / "notes.txt").write_text("not a database, but somebody's notes")
    for name in ("notes.txt", "notes.txt/tables", "."):
        result = cli("serve", "--port", 0, "--tables", name)
        assert (result.code, "cannot keep tables in" in result.err) == (2, True)


def test_the_server_starts_without_a_data_folder_and_outlives_a_broken_file(
    monkeypatch, tmp_path, caplog
):
    (tmp_path / "file").touch()
    monkeypatch.delenv("PARLOUR_TABLES")
    monkeypatch.setattr(store.platformdirs, "user_data_path", lambda name: tmp_path / "file" / name)
    homeless = TestClient(frontends.create_app())
    assert homeless.get(open_table(homeless)).status_code == 200
    assert "will end with this server" in caplog.text

    client = TestClient(frontends.create_app(tables=tmp_path / "tables"))
    path = open_table(client)
    (tmp_path / "tables").write_text("overwritten")
    assert (client.get(path).status_code, "error" in client.get(path).json()) == (503, True)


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
    assert "frontends/games/unwritten.py" in refusal.json()["error"]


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
