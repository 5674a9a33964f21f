import errno
import json
import os
import random
import shutil
import zipfile

import numpy as np
import pytest
import torch
from helpers import ROOT, SAMPLES
from small_runs import SAMPLE, TINY, assert_same_weights, resume, train, weights_in
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from parlour import envs, evaluation, policies, training
from parlour.core.version import __version__
from parlour.training.checkpoint import load_checkpoint
from parlour.training.layers import asked_settings, with_defaults
from parlour.training.networks.factory import network_for
from parlour.training.ppo.ppo import PPO

SMALL = {"games": 128, "rollout_steps": 16, "checks": 1, "check_deals": 5, "quiet": True}


def test_training_improves_a_policy_whose_file_fits_every_table_it_met(tmp_path):
    tables = [{"players": 4, "weight": 8}, {"players": 2}, {"players": 6, "rules": {"teams": True}}]
    settings = SMALL | {
        "games": 512,
        "width": 16,
        "checks": 50,  # The first is after one rollout.
        "check_deals": 40,
        "learning_rate": 6e-3,
        "tables": tables,
    }
    done = training.train(
        "happy_families",
        out=tmp_path,
        steps=350_000,
        opponents={"self": 4, "past": 1, "expert": 1},
        **settings,
    )
    assert (
        evaluation.evaluate("happy_families", done.policy, deals=300).interval[0]
        > done.curve[0].interval[1] + 0.05
    )
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")
    assert len(
        EventAccumulator(str(tmp_path / "tensorboard")).Reload().Scalars("strength/against_expert")
    ) == len(done.curve)
    assert str(ROOT).encode() not in done.policy.read_bytes()
    for table in tables:
        bot = policies.load(done, players=table["players"], **table.get("rules", {}))
        network = training.network_of(envs.layout_of(bot.rules), 16)
        network.load_state_dict(
            {key[8:]: torch.tensor(value) for key, value in weights_in(tmp_path).items()}
        )
        batch = envs.Batch(bot.rules, 64, 0)
        batch.reset()
        for _ in range(40):
            step = batch.step(batch.random_actions())
        np.testing.assert_allclose(
            bot.outputs(["logits"], step.observation)[0],
            network(torch.tensor(step.observation))[0].detach(),
            atol=1e-3,
        )


@pytest.mark.parametrize(("algo", "threads"), [("ppo", 2), ("maskable-ppo", 1)])
def test_a_seed_and_steps_fix_the_policy_and_spare_global_generators(tmp_path, algo, threads):
    def generators():
        return random.getstate(), np.random.get_state()[1].tobytes(), torch.get_rng_state().tolist()

    before = generators()
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        opponents = {"past": 1, str(SAMPLES / "policy_v1.onnx"): 1}
        training.train(
            "sevens",
            out=tmp_path / name,
            algo=algo,
            threads=threads,
            steps=4000,
            seed=seed,
            opponents=opponents,
            **SMALL,
        )
    np.testing.assert_equal(weights_in(tmp_path / "a"), weights_in(tmp_path / "b"))
    assert not np.array_equal(
        *(weights_in(tmp_path / name)["weights/half_in.weight"] for name in "ac")
    )
    assert generators() == before


def test_a_run_is_kept_unless_asked_and_a_version_1_checkpoint_resumes(tmp_path):
    shutil.copy(SAMPLES / "checkpoint_v1.npz", tmp_path / "checkpoint.npz")
    before = weights_in(tmp_path)
    with pytest.raises(envs.ParlourError, match="already holds a run"):
        training.train("sevens", out=tmp_path, steps=1, **SMALL)
    with pytest.raises(envs.ParlourError, match="has width = 8"):
        training.train("sevens", out=tmp_path, resume=True, width=9)
    assert training.train(
        "sevens", SAMPLES / "recipe_v1.toml", tmp_path, resume=True, steps=320_000, quiet=True
    ).steps in range(320_000, 340_000)
    for name, weight in weights_in(tmp_path).items():
        np.testing.assert_allclose(weight, before[name], atol=0.05)
    assert training.train("sevens", out=tmp_path, steps=1, overwrite=True, **SMALL).steps < 10_000


def test_init_starts_from_a_policy_files_weights(tmp_path):
    training.train(
        "sevens",
        out=tmp_path,
        init=SAMPLES / "policy_v1.onnx",
        steps=1,
        learning_rate=1e-9,
        **SMALL,
    )
    for name, weight in load_checkpoint(SAMPLES / "checkpoint_v1.npz")[1].items():
        if name.startswith("weights"):
            np.testing.assert_allclose(weights_in(tmp_path)[name], weight, atol=1e-6)


def test_a_released_perceptron_resumes_and_is_fine_tuned(tmp_path):
    shutil.copy(SAMPLES / "checkpoint_v1_perceptron.npz", tmp_path / "checkpoint.npz")
    before = weights_in(tmp_path)
    resumed = training.train("sevens", out=tmp_path, resume=True, steps=5000, quiet=True)
    assert resumed.steps >= 5000
    start, tuned = SAMPLES / "policy_v1_perceptron.onnx", tmp_path / "tuned"
    training.train("sevens", out=tuned, init=start, steps=1, learning_rate=1e-9, **SMALL)
    for name, weight in before.items():
        np.testing.assert_allclose(weights_in(tuned)[name], weight, atol=1e-6)


@pytest.mark.parametrize("game", envs.GAMES)
def test_the_champions_weights_give_its_logits_in_torch(game):
    recipe = with_defaults(asked_settings(game, None, {"init": "champion"}))
    batch = envs.batch(game, 32, seed=0)
    step = batch.reset()
    for _ in range(25):
        step = batch.step(batch.random_actions())
    np.testing.assert_allclose(
        network_for(recipe, None)(torch.tensor(step.observation))[0].detach(),
        policies.load("champion", game).outputs(["logits"], step.observation)[0],
        atol=1e-3,
    )


def test_a_users_own_network_trains_on_any_encoding(tmp_path):
    rules = {"lucky_draw": True}
    layout = envs.layout_of(envs.Rules.of("sept_familles", 3, **rules), "history", 4)
    module = torch.nn.Linear(layout.width, 84)
    before = module.weight.clone()
    done = training.train(
        "sept_familles",
        out=tmp_path,
        network=module,
        players=3,
        rules=rules,
        encoding="history",
        history_length=4,
        steps=3000,
        **SMALL,
    )
    assert not torch.equal(module.weight, before)
    assert evaluation.evaluate("sept_familles", done, players=3, deals=5, **rules).games == 15


def test_a_users_own_network_is_resumed_with_it_alone_and_gets_its_weights_back(tmp_path):
    width = envs.layout_of(envs.Rules.of("sevens"), "hand").width
    first, second = torch.nn.Linear(width, 52), torch.nn.Linear(width, 52)
    train(tmp_path, network=first, encoding="hand")
    with pytest.raises(envs.ParlourError, match="a network of your own"):
        resume(tmp_path, steps=2000)
    resume(tmp_path, network=second)
    assert torch.equal(first.weight, second.weight)


class Regularised(torch.nn.Sequential):
    def __init__(self, width):
        layers = torch.nn.Linear(width, 8), torch.nn.BatchNorm1d(8), torch.nn.Dropout(0.5)
        super().__init__(*layers, torch.nn.Linear(8, 52))

    def forward(self, observations):
        if not torch.compiler.is_exporting() and len(observations) > 2:
            MODES.add((torch.is_grad_enabled(), self.training))
        return super().forward(observations)


MODES = set()


@pytest.mark.parametrize("algo", ["ppo", "maskable-ppo"])
def test_a_module_acts_in_evaluation_mode_and_learns_in_training_mode(tmp_path, algo):
    MODES.clear()
    module = Regularised(envs.layout_of(envs.Rules.of("sevens"), "hand").width)
    settings = SMALL | {"opponents": {"self": 1, "past": 1}, "encoding": "hand", "algo": algo}
    training.train("sevens", out=tmp_path, network=module, steps=7000, threads=1, **settings)
    assert {(False, False), (True, True)} == MODES
    assert all(layer.training for layer in module.modules())


def test_a_checkpoint_is_written_and_read_as_numpy_2_0_would(tmp_path, monkeypatch):
    """There `savez` has no `allow_pickle`, and stores any keyword as an array."""
    savez, names = np.savez, set()

    def old_savez(file, **arrays):
        names.update(arrays)
        savez(file, **arrays)

    monkeypatch.setattr(np, "savez", old_savez)
    training.train("sevens", out=tmp_path, steps=1, **SMALL)
    assert "progress" in names and "allow_pickle" not in names
    with (
        zipfile.ZipFile(tmp_path / "checkpoint.npz", "a") as archive,
        archive.open("allow_pickle.npy", "w") as stray,
    ):
        np.save(stray, False)
    assert training.train("sevens", out=tmp_path, resume=True, steps=9000).steps >= 9000


def test_what_training_writes_names_the_release(tmp_path):
    done, version = training.train("sevens", out=tmp_path, steps=1, **SMALL), __version__
    assert policies.load(done).file.metadata.parlour == version
    assert load_checkpoint(tmp_path / "checkpoint.npz")[0].parlour == version
    assert f"Parlour {version}".encode() in (tmp_path / "curve.png").read_bytes()


@pytest.mark.parametrize("blocked", ["policy.onnx", "curve.png", "tensorboard"])
def test_a_place_that_cannot_be_written_is_refused_before_any_work(tmp_path, monkeypatch, blocked):
    shutil.copy(SAMPLES / "checkpoint_v1.npz", tmp_path / "checkpoint.npz")
    (tmp_path / blocked).touch() if blocked == "tensorboard" else (tmp_path / blocked).mkdir()
    monkeypatch.setattr(PPO, "iterate", lambda *_: pytest.fail("it began to train"))
    with pytest.raises(envs.ParlourError, match="cannot write"):
        training.train("sevens", out=tmp_path, resume=True, steps=10**6)


def break_the_disk(monkeypatch, _learner):
    def full(_file):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)


def break_the_loss(_monkeypatch, learner):
    learner.network.half_out.bias.data[:] = torch.nan


@pytest.mark.parametrize(
    ("fault", "reason"), [(break_the_disk, "No space left"), (break_the_loss, "no longer finite")]
)
def test_a_fault_stops_the_run_and_spares_the_last_checkpoint(tmp_path, monkeypatch, fault, reason):
    iterate, good = PPO.iterate, []

    def faulty(learner, *schedule):
        good.append((tmp_path / "checkpoint.npz").read_bytes())
        if len(good) == 3:
            fault(monkeypatch, learner)
        return iterate(learner, *schedule)

    monkeypatch.setattr(PPO, "iterate", faulty)
    with pytest.raises(envs.ParlourError, match=reason):
        training.train("sevens", out=tmp_path, steps=10**6, checkpoint_seconds=0, **SMALL)
    assert (tmp_path / "checkpoint.npz").read_bytes() == good[2]
    assert load_checkpoint(tmp_path / "checkpoint.npz")[0].iterations == 2
    assert not list(tmp_path.glob("*.partial"))


@pytest.mark.parametrize("algo", ["ppo", "maskable-ppo"])
def test_a_run_makes_about_the_steps_that_were_asked(tmp_path, algo):
    settings = {"algo": algo, "threads": 1, "checks": 1, "check_deals": 1, "quiet": True}
    assert 1000 <= training.train("sevens", out=tmp_path, steps=1000, **settings).steps < 1100
    assert 1500 <= resume(tmp_path, steps=1500).steps < 1600


def test_stages_give_what_separate_commands_do_and_a_result_remakes_its_run(tmp_path):
    first = str(train(tmp_path / "first", seed=1).policy)
    rival = str(train(tmp_path / "rival", seed=2, opponents={first: 1}).policy)
    train(tmp_path / "last", init=first, opponents={rival: 1})
    stages = {
        "First try": TINY | {"seed": 1},
        "rival": TINY | {"seed": 2, "opponents": {"first-try": 1}},
    }
    whole = train(tmp_path / "whole", init="first_try", opponents={"RIVAL": 1}, stages=stages)
    assert (whole.recipe["init"], whole.recipe["stages"]["rival"]["seed"]) == ("first_try", 2)
    training.train(out=tmp_path / "again", quiet=True, **whole.recipe)
    for name in ("whole", "again"):
        assert_same_weights(tmp_path / name, tmp_path / "last")
        assert_same_weights(tmp_path / name / "stages" / "rival", tmp_path / "rival")
    moved = (tmp_path / "whole").rename(tmp_path / "moved")
    assert resume(moved, steps=2000).steps >= 2000


def test_exploit_admits_when_it_finds_no_weakness_and_says_how_it_looked():
    found = training.exploit("sevens", SAMPLE, deals=20, seed=3, quiet=True, **TINY)
    assert found.warm_start
    assert not found.conclusive
    assert str(found).startswith("inconclusive")
    assert (found.score.seed, found.recipe["seed"], found.recipe["init"]) == (3, 3, str(SAMPLE))


def test_exploit_finds_a_weak_policys_weakness():
    found = training.exploit("sevens", "random", deals=200, steps=60_000, width=16, **SMALL)
    assert found.conclusive
    assert 0 < found.interval[0] < found.gain


def test_a_sweep_gathers_seeds_and_their_spread_and_can_be_remade(tmp_path):
    (spread,) = training.sweep("sevens", seeds=[1, 2], out=tmp_path, init=SAMPLE, **TINY)
    assert spread.deviation == pytest.approx(np.std(spread.win_rates, ddof=1))
    recipes = [policies.load(path).file.metadata.recipe for path in spread.policies]
    assert [(one["seed"], one["init"]) for one in recipes] == [(1, str(SAMPLE)), (2, str(SAMPLE))]
    (stored,) = json.loads((tmp_path / "summary.json").read_text())
    assert stored["win_rates"] == spread.win_rates
    training.sweep(seeds=[2], out=tmp_path / "again", **stored["settings"])
    assert_same_weights(tmp_path / "again" / "default-seed2", tmp_path / "default-seed2")


def test_a_sweep_without_seeds_takes_each_configs_own(tmp_path):
    (tmp_path / "own.toml").write_text("seed = 7")
    spreads = training.sweep("sevens", [None, tmp_path / "own.toml"], out=tmp_path, **TINY)
    assert [spread.seeds for spread in spreads] == [[0], [7]]
