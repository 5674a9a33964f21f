"""What commit 3e4c5be released, as that commit itself recorded it. Never rewrite those files."""

import json

import numpy as np
import pytest
import results
import surface
import torch
from fastapi.testclient import TestClient
from helpers import SAMPLES
from sb3_contrib import MaskablePPO

from parlour import envs, frontends, policies

RELEASED = json.loads((SAMPLES / "released_3e4c5be.json").read_bytes())


def accepts_old_calls(old, new):
    def bare(argument):
        return argument.strip("*?")

    def positional(arguments):
        return [bare(argument) for argument in arguments if argument[0] not in "*."]

    optional = {bare(argument) for argument in new if argument[-1] == "?" or argument[:2] == "**"}
    optional |= {argument for argument in new if argument[0] == "."}
    required = {bare(argument) for argument in old if argument[-1] != "?"}
    return (
        positional(new)[: len(positional(old))] == positional(old)
        and {*map(bare, old)} <= {*map(bare, new)}
        and {*map(bare, new)} <= optional | required
    )


@pytest.mark.parametrize("new", [["b?", "a"], ["a", "b"], ["a", "*b?"], ["a", "b?", "c"], ["a"]])
def test_a_changed_signature_would_be_noticed(new):
    assert not accepts_old_calls(["a", "b?"], new)


def test_every_name_member_and_argument_stays():
    now = surface.names()
    assert RELEASED["names"].keys() - now.keys() == set()
    assert [
        name for name, old in RELEASED["names"].items() if not accepts_old_calls(old, now[name])
    ] == []


def test_every_attribute_stays():
    game, batch = envs.new_game("sevens"), envs.batch("sevens", 1)
    view = envs.read_position(game.position(0))
    made = (game, batch, view, view.sample_deals(1), policies.load("champion", "sevens"))
    for thing, names in zip(made, RELEASED["attributes"], strict=True):
        assert [name for name in names if not hasattr(thing, name)] == []


def test_every_flag_stays():
    now = surface.flags()
    for command, flags in RELEASED["flags"].items():
        assert set(flags) <= set(now[command])


def test_every_route_stays():
    with TestClient(frontends.create_app()) as client:
        table = {"game": "sevens", "opponents": ["expert"] * 3}
        key = client.post("/table-api/tables", json=table).json()["id"]
        for method, path in RELEASED["routes"]:
            answer = client.request(method, path.format(key=key), json={})
            assert answer.status_code in (200, 409, 422), path


@pytest.mark.parametrize("face", results.FACES, ids=lambda face: face.__name__)
@pytest.mark.parametrize("game", results.IDS)
def test_seeded_results_stay(game, face):
    now = {
        results.label(face, *table): results.digest(face(*table))
        for table in results.TABLES
        if table[0] == game
    }
    assert now == {label: RELEASED["digests"][label] for label in now}


@pytest.mark.parametrize("game", ["happy_families", "sevens"])
def test_a_stable_baselines_zip_loads_and_plays_as_it_did(game):
    model = MaskablePPO.load(SAMPLES / f"shared_policy_{game}.zip")
    seen = torch.tensor(envs.batch(game, 2, seed=0).reset().observation)
    with torch.no_grad():
        logits = model.policy.get_distribution(seen).distribution.logits
    np.testing.assert_allclose(logits, RELEASED["logits"][game], atol=1e-3)
