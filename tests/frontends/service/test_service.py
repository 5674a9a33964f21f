import json
import subprocess
import threading

import httpx
import pytest
from fastapi.testclient import TestClient
from helpers import ROOT, SAMPLES, after

from parlour import envs, frontends
from parlour.frontends.web import tables
from parlour.policies.search import SearchBot

POSITION = json.loads((SAMPLES / "position_v1.json").read_bytes())


@pytest.fixture(scope="module")
def client():
    with TestClient(
        frontends.create_app([str(SAMPLES / "policy_v1.onnx")], ["https://cards.example"])
    ) as client:
        yield client


def open_table(client, game="sept_familles"):
    table = {"game": game, "opponents": ["expert"] * 3, "seed": 1}
    return "/table-api/tables/" + client.post("/table-api/tables", json=table).json()["id"]


@pytest.mark.parametrize("policy", ["champion", "random", "search"])
def test_it_answers_as_the_command_does_and_holds_no_state(client, cli, policy):
    expected = json.loads(cli("move", SAMPLES / "position_v1.json", "--policy", policy).out)
    assert [
        client.post("/v1/move", json={"position": POSITION, "policy": policy}).json()
        for _ in range(3)
    ] == [expected] * 3


def test_it_lists_its_policies_and_documents_itself(client):
    assert client.get("/health").json() == {"status": "ok"}
    assert client.get("/v1/policies").json()["policies"][-1]["name"] == "policy_v1"
    assert "Ask" in client.get("/openapi.json").json()["components"]["schemas"]
    game = after(4, "sevens")
    assert (
        client.post(
            "/v1/move", json={"position": game.position(game.seat), "policy": "policy_v1"}
        ).json()["move"]
        in game.legal_moves()
    )


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ({"position": POSITION, "policy": str(SAMPLES / "policy_v1.onnx")}, "unknown policy"),
        ({"position": POSITION, "policy": "bots:Lowest"}, "unknown policy"),
        ({"position": POSITION, "policy": "policy_v1"}, "is for 'sevens'"),
        ({"position": POSITION, "policy": "search", "playouts": 10**6}, "playouts"),
        ({"position": POSITION, "temperature": float("nan")}, "temperature"),
        ({"position": POSITION, "seed": -1}, "seed"),
        ({"position": POSITION | {"hand": ["\ud800"]}}, "card"),
        ({"position": POSITION | {"dealer": (POSITION["dealer"] + 1) % 4}}, "events[0]: seat"),
        ({"positon": POSITION}, "did you mean 'position'"),
        ([], "dictionary"),
    ],
)
def test_bad_input_gets_a_4xx_that_names_the_cause(client, body, reason):
    response = client.post("/v1/move", content=json.dumps(body))
    assert response.status_code == 422
    assert reason in response.json()["error"]


def test_a_huge_body_is_refused_with_or_without_a_length(client):
    assert client.post("/v1/move", content=b" " * 4_000_001).status_code == 413
    assert client.post("/v1/move", content=iter([b" " * 10**6] * 5)).status_code == 413


def test_only_named_origins_get_in(client, server):
    allowed = client.get("/health", headers={"origin": "https://cards.example"})
    assert (allowed.status_code, allowed.headers["access-control-allow-origin"]) == (
        200,
        "https://cards.example",
    )
    refused = httpx.post(
        server + "v1/move", json={"position": POSITION}, headers={"origin": "https://cards.example"}
    )
    assert (refused.status_code, refused.headers.get("access-control-allow-origin")) == (403, None)


def test_a_search_does_not_hold_up_other_requests(client, monkeypatch):
    started, release, weigh = threading.Event(), threading.Event(), SearchBot.weigh
    monkeypatch.setattr(
        SearchBot, "weigh", lambda *given: (started.set(), release.wait(30), weigh(*given))[-1]
    )
    search = threading.Thread(
        target=lambda: client.post("/v1/move", json={"position": POSITION, "policy": "search"})
    )
    search.start()
    assert started.wait(30)
    assert client.post("/v1/move", json={"position": POSITION}).status_code == 200
    assert search.is_alive()
    release.set()
    search.join()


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


def test_the_javascript_client_gets_a_move(server):
    printed = subprocess.run(
        ["node", ROOT / "examples" / "client.mjs", server], capture_output=True, check=True
    ).stdout
    assert json.loads(printed)["card"] in ("8H", "7D", "7C")
