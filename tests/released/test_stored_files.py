"""The files that bb8ccf5 stored still open. Older files are tested beside their readers."""

import json
import shutil
import zipfile

import numpy as np
import pytest
import torch
from helpers import SAMPLES
from sb3_contrib import MaskablePPO

from parlour import envs, evaluation, policies, training

RECORDED = json.loads((SAMPLES / "released_bb8ccf5.json").read_bytes())


@pytest.mark.parametrize("name", RECORDED["moves"])
def test_a_policy_file_makes_the_same_moves(name):
    game = envs.new_game("happy_families", 3, 1, families=3)
    bot = policies.load(SAMPLES / name, "happy_families", 3, families=3, seed=0)
    while not game.over and len(game.moves) < 12:
        game.play(bot.move(game.position(game.seat)))
    assert game.moves == RECORDED["moves"][name]


@pytest.mark.parametrize(
    "network", ["mlp", "gru", pytest.param("transformer", marks=pytest.mark.slow)]
)
def test_a_checkpoint_resumes(network, tmp_path):
    shutil.copy(SAMPLES / f"checkpoint_v1_{network}.npz", tmp_path / "checkpoint.npz")
    run = training.train("happy_families", out=tmp_path, resume=True, steps=6144, quiet=True)
    assert run.recipe["network"] == network
    assert run.steps >= 6144


def test_a_run_with_a_population_resumes_and_keeps_its_members(tmp_path):
    with zipfile.ZipFile(SAMPLES / "run_with_population.zip") as archive:
        archive.extractall(tmp_path)
    members = {path: path.read_bytes() for path in tmp_path.glob("population/*/policy.onnx")}
    run = training.train("happy_families", out=tmp_path, resume=True, steps=12_288, quiet=True)
    assert run.steps >= 12_288
    assert len(members) == 2
    assert members == {path: path.read_bytes() for path in members}


def test_a_recipe_with_a_population_trains(tmp_path):
    recipe = SAMPLES / "recipe_v1_population.toml"
    run = training.train("happy_families", recipe, tmp_path, quiet=True)
    assert run.recipe["optimizer"] == "soap"
    assert {path.name for path in tmp_path.glob("population/*")} == {"seed1", "exploiter1"}


def test_a_stable_baselines_zip_from_a_v1_env_plays_as_it_did():
    model = MaskablePPO.load(SAMPLES / "mlp_policy_v1_env.zip")
    seen = torch.tensor(envs.batch("sevens", 2, seed=0, canonical=True).reset().observation)
    with torch.no_grad():
        logits = model.policy.get_distribution(seen).distribution.logits
    np.testing.assert_allclose(logits, RECORDED["logits"]["sevens"], atol=1e-3)


def test_a_results_file_is_recognised_and_replaced(tmp_path):
    results = shutil.copy(SAMPLES / "results_bb8ccf5.csv", tmp_path / "results.csv")
    evaluation.evaluate("sevens", "expert", "novice", deals=5, results=results)
    assert len(results.read_text(encoding="utf-8-sig").splitlines()) == 6
