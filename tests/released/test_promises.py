"""What each release promised, as its own commit recorded it. Never rewrite those records."""

import json
import re

import learners
import networks
import numpy as np
import pytest
import results
import surface
import torch
from fastapi.testclient import TestClient
from helpers import SAMPLES
from manual import ONLY_PARSED, run_page
from sb3_contrib import MaskablePPO

from parlour import envs, frontends

FIRST, SECOND, THIRD = (
    json.loads((SAMPLES / f"released_{commit}.json").read_bytes())
    for commit in ("3e4c5be", "6a923f8", "bb8ccf5")
)
# Three configurations list options that cannot affect play, and those options used to change the
# observations. They must now give what bb8ccf5 gave with those options left out.
CORRECTED = json.loads((SAMPLES / "released_bb8ccf5_idle_options.json").read_bytes())
PAGES = {
    f"{commit}-{page}": code
    for commit in ("6a923f8", "bb8ccf5")
    for page, code in re.findall(
        r"^# (\w+)\.md$(.*?)(?=^# \w+\.md$|\Z)",
        (SAMPLES / f"docs_{commit}.md").read_text(encoding="utf-8"),
        re.DOTALL | re.MULTILINE,
    )
}
# No released page showed these members, so they were free to change.
UNDOCUMENTED = {"policies.Bot.at", "frontends.TextBot.at"}
each_release = pytest.mark.parametrize("release", [SECOND, THIRD], ids=["6a923f8", "bb8ccf5"])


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


@each_release
def test_every_name_member_and_argument_stays(release):
    then = {name: old for name, old in release["names"].items() if name not in UNDOCUMENTED}
    now = surface.names()
    assert then.keys() - now.keys() == set()
    assert [name for name, old in then.items() if not accepts_old_calls(old, now[name])] == []


@each_release
def test_every_flag_stays(release):
    now = surface.flags()
    for command, flags in release["flags"].items():
        assert set(flags) <= set(now[command])


@pytest.mark.parametrize("page", PAGES)
def test_the_code_of_the_released_docs_runs(page, cli):
    trains = {"train"} if page.endswith("tutorial") else set()  # The rest of it plays that policy.
    run_page(PAGES[page], cli, ONLY_PARSED - trains)


def test_every_documented_route_stays():
    pages = "/v1/policies", "/v1/position.schema.json", "/health", "/", "/docs", "/openapi.json"
    with TestClient(frontends.create_app()) as client:
        assert {client.get(path).status_code for path in pages} == {200}
        position = json.loads((SAMPLES / "position_v1.json").read_bytes())
        assert "move" in client.post("/v1/move", json={"position": position}).json()


@pytest.mark.parametrize("face", networks.FACES, ids=lambda face: face.__name__)
def test_seeded_results_on_events_stay(face):
    now = {results.label(face, *table): results.digest(face(*table)) for table in networks.TABLES}
    assert now == {label: (SECOND["digests"] | CORRECTED)[label] for label in now}


@pytest.mark.parametrize("face", learners.FACES, ids=lambda face: face.__name__)
def test_seeded_results_in_the_canonical_order_and_of_the_levels_stay(face):
    now = {results.label(face, *table): results.digest(face(*table)) for table in learners.TABLES}
    assert now == {label: THIRD["digests"][label] for label in now}


@pytest.mark.parametrize("face", results.FACES, ids=lambda face: face.__name__)
@pytest.mark.parametrize("game", results.IDS)
def test_seeded_results_stay(game, face):
    now = {
        results.label(face, *table): results.digest(face(*table))
        for table in results.TABLES
        if table[0] == game
    }
    assert now == {label: (FIRST["digests"] | CORRECTED)[label] for label in now}


@pytest.mark.parametrize("game", ["happy_families", "sevens"])
def test_a_stable_baselines_zip_loads_and_plays_as_it_did(game):
    model = MaskablePPO.load(SAMPLES / f"shared_policy_{game}.zip")
    seen = torch.tensor(envs.batch(game, 2, seed=0).reset().observation)
    with torch.no_grad():
        logits = model.policy.get_distribution(seen).distribution.logits
    np.testing.assert_allclose(logits, FIRST["logits"][game], atol=1e-3)
