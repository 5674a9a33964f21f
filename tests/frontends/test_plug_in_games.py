"""The front-ends with a user's game, which has no networks and no words for players."""

import json

import own_games
import pytest
from fastapi.testclient import TestClient

from parlour import envs, frontends


@pytest.fixture(params=["go_fish", "tricks"])
def game(request):
    with own_games.registered(request.param):
        yield envs.new_game(request.param, seed=0)


def test_the_service_starts_and_offers_only_what_the_game_has(game):
    name, client = game.rules.game, TestClient(frontends.create_app())
    assert name not in client.get("/table-api/games").json()
    listing = client.get("/v1/policies").json()["policies"]
    offered = [policy["name"] for policy in listing if name in policy["games"]]
    assert offered == ["random"] * game.rules.spec.reads_positions
    for policy in listing:
        asked = {"position": game.position(game.seat), "policy": policy["name"]}
        status = client.post("/v1/move", json=asked).status_code
        assert status == (200 if policy["name"] in offered else 422)
    for route in ("preview", "tables"):
        table = {"game": name} | ({"opponents": ["random"] * 3} if route == "tables" else {})
        assert "no text" in client.post(f"/table-api/{route}", json=table).json()["error"]


def test_each_command_says_in_one_line_what_the_game_lacks(game, cli, tmp_path):
    (tmp_path / "position.json").write_text(json.dumps(game.position(game.seat)))
    while not game.over:
        game.play(game.legal_moves()[-1])
    envs.save_record(game, "game.json")
    assert cli("replay", "game.json").out.count("deals.") == 1
    for command in (
        f"play {game.rules.game}",
        "replay game.json --review --policy random",
        "move position.json",
        *["move position.json --policy random --holders"] * (not game.rules.spec.samples_deals),
    ):
        result = cli(*command.split())
        assert (result.code, len(result.err.splitlines())) == (2, 1), result.err
        assert game.rules.game in result.err
