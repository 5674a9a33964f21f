"""A run uses what it was given, records what it used, and replaces only its own policy."""

import errno
import os
import shutil
import subprocess
import sys
import types
import zipfile

import numpy as np
import onnx
import pytest
import torch
from helpers import PARLOUR, SAMPLES
from small_runs import SAMPLE, TINY, assert_same_weights, resume, train, weights_in

from parlour import envs, policies, training
from parlour.training.recipe import Recipe


class Lowest:
    encoding, moves = "hand", 0

    def act(self, observations, masks):
        self.moves += len(masks)
        return masks.argmax(1)


@pytest.mark.parametrize("place", ["", "stages/rival"], ids=["run", "stage"])
@pytest.mark.parametrize("released", [False, True])
def test_a_policy_copied_into_a_run_is_kept(tmp_path, place, released):
    if released:
        with zipfile.ZipFile(SAMPLES / "run_with_stage.zip") as archive:
            archive.extractall(tmp_path)
    else:
        train(tmp_path, opponents={"rival": 1}, stages={"rival": TINY})
    copy = tmp_path / place / "policy.onnx"
    shutil.copy(SAMPLE, copy)
    if place:
        assert resume(tmp_path, steps=3000).steps >= 3000
    else:
        with pytest.warns(UserWarning, match="not from this run"):
            resume(tmp_path)
        with pytest.raises(envs.ParlourError, match="from another run"):
            resume(tmp_path, steps=3000)
    assert copy.read_bytes() == SAMPLE.read_bytes()


def test_a_run_trains_and_resumes_on_a_mount_that_refuses_chmod(tmp_path, monkeypatch):
    def refuse(*_arguments, **_keywords):
        raise PermissionError(errno.EPERM, os.strerror(errno.EPERM))

    monkeypatch.setattr(os, "chmod", refuse)
    monkeypatch.setattr(os, "fchmod", refuse)
    train(tmp_path, checkpoint_seconds=0)
    assert resume(tmp_path, steps=2000).steps >= 2000
    assert train(tmp_path, overwrite=True).steps < 2000


def test_runs_that_name_one_module_all_start_from_its_untrained_weights(tmp_path, monkeypatch):
    net = torch.nn.Linear(envs.layout_of(envs.Rules.of("sevens"), "hand").width, 52)
    monkeypatch.setitem(sys.modules, "mine", types.SimpleNamespace(net=net))
    untrained = net.weight.detach().clone()
    training.sweep(
        "sevens", seeds=[1, 2], out=tmp_path, network="mine:net", encoding="hand", **TINY
    )
    train(tmp_path / "alone", network="mine:net", encoding="hand", seed=2)
    assert_same_weights(tmp_path / "alone", tmp_path / "default-seed2")
    assert torch.equal(net.weight, untrained)


def test_a_short_run_makes_its_checks_and_records_the_sizes_that_it_used(tmp_path):
    done = training.train("sevens", out=tmp_path / "a", steps=20_000, checks=4, check_deals=1)
    size = done.recipe["games"] * done.recipe["rollout_steps"]
    assert [check.steps for check in done.curve] == [size, 2 * size, 3 * size, 4 * size]
    again = training.train(out=tmp_path / "b", **done.recipe)
    assert again.recipe == done.recipe
    assert_same_weights(tmp_path / "a", tmp_path / "b")
    assert training.train(out=tmp_path / "a", resume=True, **done.recipe) == done
    longer = resume(tmp_path / "a", steps=21_000, checks=1)
    assert longer.recipe["games"] > done.recipe["games"]


def test_a_short_run_records_the_checks_that_it_had_room_for(tmp_path):
    done = training.train("sevens", out=tmp_path, steps=3000, check_deals=1)
    assert done.recipe["checks"] == len(done.curve) == 1


def test_a_short_run_trains_every_exploiter_or_is_refused(tmp_path):
    settings = {"population": {"exploiters": 2, "budget": 0.05}, "checks": 1, "check_deals": 1}
    training.train("sevens", out=tmp_path, steps=6000, **settings)
    assert len(list(tmp_path.glob("population/*/policy.onnx"))) == 2
    with pytest.raises(envs.ParlourError, match="too few for 2 exploiters"):
        training.train("sevens", out=tmp_path / "b", steps=40, **settings)
    with pytest.warns(UserWarning, match="budget ran out"):
        training.train(
            "sevens", out=tmp_path / "c", minutes=1e-9, **TINY | settings | {"steps": 600}
        )
    assert len(list(tmp_path.glob("c/population/*/policy.onnx"))) == 2


def test_float16_weights_can_be_fine_tuned(tmp_path):
    model = onnx.load(SAMPLE)
    for tensor in model.graph.initializer:
        if tensor.name.startswith("network."):
            half = onnx.numpy_helper.to_array(tensor).astype(np.float16)
            tensor.CopyFrom(onnx.numpy_helper.from_array(half, tensor.name))
    onnx.save(model, tmp_path / "half.onnx")
    train(tmp_path / "run", init=tmp_path / "half.onnx")
    assert {weight.dtype.name for weight in weights_in(tmp_path / "run").values()} == {"float32"}


def test_a_recipe_too_large_for_a_ulimit_is_refused_in_one_line(tmp_path):
    (tmp_path / "big.toml").write_text("games = 65536\nrollout_steps = 256")
    command = f'ulimit -v 4000000; exec "{PARLOUR}" train happy_families --config big.toml'
    done = subprocess.run(["sh", "-c", command], cwd=tmp_path, capture_output=True, text=True)
    assert "GB of memory" in done.stderr
    assert (done.returncode > 0, done.stderr.count("\n")) == (True, 1)
    assert not (tmp_path / "runs").exists()


def test_the_lowest_limit_of_a_cgroup_and_its_parents_counts(tmp_path, monkeypatch):
    from parlour.training import resources

    (tmp_path / "job/step").mkdir(parents=True)
    for folder, limit in (("", "9000"), ("job", "4000"), ("job/step", "max")):
        (tmp_path / folder / "memory.max").write_text(limit + "\n")
    (tmp_path / "own").write_text("0::/job/step\n")
    monkeypatch.setattr(resources, "_CGROUPS", [(tmp_path, "memory.max")])
    assert resources.cgroup_limit(tmp_path / "own") == 4000


def test_bot_objects_paths_and_runs_can_be_opponents(tmp_path):
    first, bots = train(tmp_path / "first"), [Lowest(), Lowest(), Lowest()]
    given = {"opponents": {bots[0]: 1, bots[1]: 1, first: 1, SAMPLE: 1}, "teacher": bots[2]}
    done = train(tmp_path / "run", **given)
    assert all(bot.moves for bot in bots)
    assert [*done.recipe["opponents"]] == [
        "<Lowest #1>",
        "<Lowest #2>",
        str(first.policy),
        str(SAMPLE),
    ]
    with pytest.raises(envs.ParlourError, match="pass it to train again"):
        resume(tmp_path / "run", steps=2000)
    assert resume(tmp_path / "run", steps=2000, **given).steps >= 2000


def test_a_loaded_bot_is_recorded_by_its_name():
    recipe = Recipe(game="sevens", opponents={policies.load("hunter-v1", "sevens"): 1})
    assert recipe.model_dump()["opponents"] == {"<hunter-v1 #1>": 1}


def test_a_sweep_takes_dicts_and_can_be_quiet(tmp_path, capsys):
    configs = [{"width": 8}, {"Width": 12}]
    spreads = training.sweep("sevens", configs, out=tmp_path, quiet=True, **TINY)
    assert [(one.recipe, one.settings["width"]) for one in spreads] == [
        ("config1", 8),
        ("config2", 12),
    ]
    assert "steps" not in capsys.readouterr().err
