"""What a run gives a researcher: callbacks, its best policy, its metrics and its recipe."""

import csv
import dataclasses
import itertools
import json
import socket

import numpy as np
import pytest
import torch
from scipy import stats
from small_runs import TINY, assert_same_weights, resume, train, weights_in

from parlour import envs, policies, training
from parlour.training import loop
from parlour.training.checkpoint import Check
from parlour.training.monitor import mean_curve


def notes(path):
    return policies.load(path).file.metadata.recipe


def rows(folder):
    return list(csv.DictReader((folder / "metrics.csv").read_text().splitlines()))


@pytest.mark.parametrize("more", [{}, {"population": {"exploiters": 1}}, {"algo": "maskable-ppo"}])
def test_a_callback_gets_each_check_and_can_stop_the_run_which_can_then_resume(tmp_path, more):
    seen = []

    def callback(check):
        seen.append(check)
        return np.False_ if len(seen) == 2 else None

    stopped = train(tmp_path, steps=3072, checks=6, callback=callback, **more)
    assert stopped.curve == seen
    assert stopped.steps == notes(stopped.policy)["steps_trained"] == 1024
    assert {"value_loss", "entropy", "steps_per_second"} <= seen[0].metrics.keys()
    done = resume(tmp_path)
    assert [int(row["steps"]) for row in rows(tmp_path)] == list(range(512, 3073, 512))
    for row, check in zip(rows(tmp_path), done.curve, strict=True):
        assert float(row["win_rate"]) == check.win_rate
        assert float(row["value_loss"]) == check.metrics["value_loss"]


def test_best_has_the_weights_of_the_best_check_even_across_a_resume(tmp_path, monkeypatch):
    evaluate, rates = loop.evaluate, itertools.chain([0.2, 0.6], itertools.repeat(0.3))

    def scripted(*arguments, **keywords):
        return dataclasses.replace(evaluate(*arguments, **keywords), win_rate=next(rates))

    monkeypatch.setattr(loop, "evaluate", scripted)
    train(tmp_path, steps=2048, checks=4, callback=lambda check: check.steps < 1024)
    best = weights_in(tmp_path)
    resume(tmp_path)
    assert notes(tmp_path / "best.onnx")["steps_trained"] == 1024
    saved, last = (
        policies.load(tmp_path / name).file.weights() for name in ("best.onnx", "policy.onnx")
    )
    for name, weight in best.items():
        np.testing.assert_array_equal(saved[name.replace("weights/", "network.")], weight)
    assert any(not np.array_equal(saved[name], last[name]) for name in saved)


@pytest.mark.parametrize(
    "flags",
    [
        "--steps 3000 --set checks=2 --set learning_rate=1e-3 --seed 4",
        "--steps 2000 --threads 1 --encoding events --teacher expert --rule start=domino",
        "--steps 2000 --set population.exploiters=1 --set init=a --set stages={a={steps=500}}",
    ],
)
def test_a_run_says_its_settings_and_its_recipe_file_remakes_it(cli, tmp_path, flags):
    first = cli("train", "sevens", "--out", "a", "--set", "check_deals=1", *flags.split())
    assert "learning_rate = " in first.err or "--teacher" in flags
    assert 'network = "counting"' in first.err
    assert not cli("train", "sevens", "--out", "b", "--config", "a/recipe.toml").code
    assert_same_weights(tmp_path / "a", tmp_path / "b")
    again = cli("train", "sevens", "--out", "a", "--config", "a/recipe.toml", "--resume")
    assert again.err == "'a' is already finished"


def test_a_recipe_that_the_user_saved_from_a_dry_run_is_not_replaced(cli, tmp_path):
    saved = cli("train", "sevens", "--steps", 500, "--dry-run").out + "# My notes."
    (tmp_path / "recipe.toml").write_text(saved)
    assert cli("train", "sevens", "--config", "recipe.toml", "--out", ".", "--overwrite").code
    assert (tmp_path / "recipe.toml").read_text() == saved


def test_the_recipe_file_of_a_module_needs_the_module(tmp_path):
    module = torch.nn.Linear(envs.layout_of(envs.Rules.of("sevens"), "hand").width, 52)
    train(tmp_path / "a", network=module, encoding="hand")
    with pytest.raises(envs.ParlourError, match="<module>"):
        training.train("sevens", tmp_path / "a/recipe.toml", tmp_path / "b")
    assert training.train(
        "sevens", tmp_path / "a/recipe.toml", tmp_path / "b", network=module
    ).steps


def test_a_log_is_named_as_trackers_expect(tmp_path):
    """Weights & Biases follows only event files that have this host's name in theirs."""
    train(tmp_path)
    (log,) = (tmp_path / "tensorboard").iterdir()
    assert log.name.split(".", 4)[4].startswith(socket.gethostname())


def test_a_sweep_gives_an_interval_across_seeds(tmp_path):
    (spread,) = training.sweep("sevens", seeds=[1, 2, 3], out=tmp_path, quiet=True, **TINY)
    expected = stats.t.interval(0.95, 2, spread.mean, stats.sem(spread.win_rates))
    assert spread.interval == pytest.approx(expected)
    assert json.loads((tmp_path / "summary.json").read_text())[0]["interval"] == [*spread.interval]


def test_the_plot_averages_seeds_that_were_checked_at_different_steps():
    def curve(start, *steps):
        return [Check(step, 0, start + step / 1000, (0, 1), 0.25) for step in steps]

    steps, mean, low, high = mean_curve([curve(0.3, 10, 20, 30), curve(0.31, 12, 25)]).T
    assert steps.tolist() == [12, 20, 25]
    np.testing.assert_allclose(mean, 0.305 + steps / 1000)
    np.testing.assert_allclose([mean - low, high - mean], 12.706 * 0.005, rtol=1e-3)
