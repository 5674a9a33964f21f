import functools
import json
import subprocess
import sys
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from fastapi.testclient import TestClient
from helpers import ROOT, SAMPLES, after

from parlour import envs, frontends, policies

POSITION = json.loads((SAMPLES / "position_v1.json").read_bytes())
HUGE = "x" * 3_800_000


@pytest.fixture(scope="module")
def client():
    with TestClient(
        frontends.create_app([str(SAMPLES / "policy_v1.onnx")], ["https://cards.example"])
    ) as client:
        yield client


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


@pytest.mark.parametrize("request_id", [7, "é\ud800", None, {"table": [1]}])
@pytest.mark.parametrize(
    ("change", "key"),
    [({}, "move"), ({"position": {}}, "error"), ({"seed": "x"}, "error"), ({"polcy": 1}, "error")],
)
def test_an_id_comes_back_on_an_answer_and_on_an_error(client, request_id, change, key):
    body = json.dumps({"position": POSITION, "id": request_id} | change)
    answer = client.post("/v1/move", content=body).json()
    assert (answer["id"], key in answer) == (request_id, True)


@pytest.mark.parametrize(
    "change",
    [
        {"policy": HUGE},
        {HUGE: 1},
        {"position": POSITION | {"game": HUGE}},
        {"position": POSITION | {"rules": {"next_turn": HUGE}}},
        {"position": POSITION | {"rules": {"families": [HUGE, *"abcdef"]}}},
        {"position": POSITION | {"events": [{"type": HUGE, "seat": 0}]}},
    ],
    ids=["policy", "key", "game", "option", "family", "event"],
)
def test_a_huge_name_is_refused_unread(client, monkeypatch, change):
    longest, normalize = [0], unicodedata.normalize
    monkeypatch.setattr(
        unicodedata,
        "normalize",
        lambda form, text: longest.append(len(text)) or normalize(form, text),
    )
    response = client.post("/v1/move", json={"position": POSITION} | change)
    assert (response.status_code, len(response.content) < 1000, max(longest) < 10_000) == (
        422,
        True,
        True,
    )


def test_the_javascript_client_gets_a_move(server):
    printed = subprocess.run(
        ["node", ROOT / "examples" / "client.mjs", server], capture_output=True, check=True
    ).stdout
    assert json.loads(printed)["card"] in ("8H", "7D", "7C")


def test_it_explains_and_takes_an_apps_word(client):
    cut = POSITION | {"events": POSITION["events"][1:], "strict": False}
    answer = client.post("/v1/move", json={"position": cut, "explain": True}).json()
    assert answer["warnings"]
    assert answer["why"].startswith("This is a guess")


def test_a_setting_in_the_address_is_refused_and_not_ignored(client):
    answer = client.post("/v1/move?policy=easy", json={"position": POSITION})
    assert (answer.status_code, "`policy` goes in" in answer.json()["error"]) == (422, True)


def test_an_origin_is_matched_however_it_was_typed_or_is_refused():
    client = TestClient(frontends.create_app(origins=["HTTPS://Cards.example:443/"]))
    assert client.get("/health", headers={"origin": "https://cards.example"}).status_code == 200
    for origin in ("localhost:3000", "https://cards.example/play", "https://*.example"):
        with pytest.raises(envs.ParlourError, match="an origin is like"):
            frontends.create_app(origins=[origin])


@pytest.mark.parametrize(
    ("broken", "status", "words"),
    [("advise", 422, "'expert' raised"), ("holders", 500, "KeyError")],
)
def test_whatever_raises_is_answered_in_json(client, monkeypatch, broken, status, words):
    owner = envs.View if broken == "holders" else type(policies.load("expert", "sevens"))
    monkeypatch.setattr(owner, broken, lambda *_: {}["oops"])
    body = {"position": POSITION, "policy": "expert", "holders": True, "id": 7}
    answer = TestClient(client.app, raise_server_exceptions=False).post("/v1/move", json=body)
    assert (answer.status_code, answer.json()["id"]) == (status, 7)
    assert words in answer.json()["error"]


def test_trained_bots_answer_from_many_threads_as_they_do_from_one(client, request):
    games = [after(moves, name, seed=moves) for name in envs.GAMES for moves in (3, 14, 25)]
    bodies = [
        {"position": game.position(game.seat), "policy": policy}
        for game in games
        for policy in ("grandmaster", "champion", "easy")
    ]
    unshared = TestClient(client.app)  # Outside `with`, each request has a thread of its own.

    def answer(body):
        return unshared.post("/v1/move", json=body).raise_for_status().json()

    alone = list(map(answer, bodies))
    request.addfinalizer(functools.partial(sys.setswitchinterval, sys.getswitchinterval()))
    sys.setswitchinterval(1e-5)  # So that threads meet inside a move.
    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(answer, bodies * 4)) == alone * 4
