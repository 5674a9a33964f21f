import json
import mimetypes

import pytest
from fastapi.testclient import TestClient

from parlour import envs, frontends
from parlour.frontends.web import tables


@pytest.fixture(scope="module")
def client():
    with TestClient(frontends.create_app()) as client:
        yield client


def open_table(client, game="sept_familles"):
    table = {"game": game, "opponents": ["expert"] * 3, "seed": 1}
    return "/table-api/tables/" + client.post("/table-api/tables", json=table).json()["id"]


def test_the_browser_is_sent_no_hidden_card(client):
    path = open_table(client)
    state = client.get(path).json()
    while not state["winners"]:
        assert client.get(path + "/record").status_code == 409
        assert [seat["hand"] is None for seat in state["seats"]] == [False, True, True, True]
        assert not any(
            "card" in event
            for event in state["events"]
            if event["type"] == "draw" and event["seat"]
        )
        named = {
            card
            for card in envs.new_game("sept_familles").cards
            if f'"{card}"' in json.dumps(state, ensure_ascii=False)
        }
        assert named == {
            *state["seats"][0]["hand"],
            *(part["card"] for part in state["events"] + state["moves"] if "card" in part),
        }
        state = client.post(
            path + "/turn", json={"move": state["moves"][0] if state["moves"] else None}
        ).json()
    assert client.get(path + "/record").json()["scores"] == [
        seat["score"] for seat in state["seats"]
    ]


@pytest.mark.parametrize(
    ("limit", "value", "statuses"),
    [("MOST_TABLES", 2, [404, 200, 200]), ("IDLE_SECONDS", 0, [404] * 3)],
)
def test_tables_are_bounded_and_expire(monkeypatch, limit, value, statuses):
    monkeypatch.setattr(tables, limit, value)
    client = TestClient(frontends.create_app())
    assert [
        client.get(path).status_code for path in [open_table(client) for _ in range(3)]
    ] == statuses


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
