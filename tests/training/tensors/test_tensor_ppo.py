import contextlib
import inspect
import shutil
import subprocess
import time
import warnings
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from helpers import PARLOUR, SAMPLES
from torch import nn
from torch.fx.experimental import _config as shape_config

from parlour import envs, evaluation, policies, training
from parlour.training.checkpoint import load_checkpoint
from parlour.training.networks.factory import network_for
from parlour.training.ppo import tensor_actor, tensor_ppo
from parlour.training.ppo.capture import Captured, has_static_shapes
from parlour.training.ppo.ppo import PPO
from parlour.training.ppo.tensor_ppo import TensorPPO
from parlour.training.recipe import Recipe
from parlour.training.tensors import launch

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]
RESIDUAL = {"network": "residual", "depth": 2, "canonical": True, "optimizer": "muon"}
SMALL = {"games": 64, "width": 16, "rollout_steps": 8, "threads": 1}
HAND = envs.layout_of(envs.Rules.of("sevens"), "hand")


class Recurrent(nn.Module):
    state_shape = (8,)

    def __init__(self):
        super().__init__()
        self.cell, self.head = nn.GRUCell(HAND.width, 8), nn.Linear(8, 52)

    def forward(self, observations, state):
        state = self.cell(observations, state)
        return 5 * self.head(state), state


class Reading(nn.Linear):
    def forward(self, observations):
        return super().forward(observations) / max(observations.max().item(), 1)


def parts_for(game, module=None, **settings):
    torch.manual_seed(0)
    recipe = Recipe.model_validate({"game": game, "rollouts": "tensor_batch"} | SMALL | settings)
    return recipe, network_for(recipe, module)


def learner_of(game, module=None, **settings):
    recipe, network = parts_for(game, module, **settings)
    learner = TensorPPO(recipe, network.to(recipe.device), 0)
    learner.take_snapshot()
    return contextlib.closing(learner)


RECIPES = {
    "residual": ("happy_families", RESIDUAL | {"keep_fraction": 0.5}),
    "counting": ("happy_families", {"optimizer": "soap"}),
    "critic": ("sevens", {"tables": [{"players": [3, 4], "vary": {"scoring": ["cards", "pips"]}}]}),
    "damaged": ("sept_familles", {"encoding": "events", "damaged_histories": 0.5}),
    "belief": ("sevens", {"encoding": "history"}),
    "gru": ("happy_families", {"encoding": "events", "network": "gru"}),
    "recurrent": ("sevens", {"encoding": "hand", "module": Recurrent()}),
    "reading": ("sevens", {"encoding": "hand", "module": Reading(HAND.width, 52)}),
}


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", RECIPES)
def test_an_update_sees_the_policy_that_played(name, device):
    game, settings = RECIPES[name]
    mixed = {"opponents": {"self": 1, "expert": 1}, "learning_rate": 1e-9, "device": device}
    with learner_of(game, **settings | mixed) as learner:
        for _ in range(3):
            steps, metrics = learner.iterate(0)
            assert steps == 64 * 8
            assert abs(metrics["approx_kl"]) < 1e-5 < metrics["entropy"]
        assert not any(actor.games.last.illegal.any() for actor in learner.actors[0])


@pytest.mark.parametrize("name", ["residual", "gru", "recurrent", "reading"])
def test_mixed_precision_plays_and_learns_from_the_same_rounded_inputs(name, monkeypatch):
    """The CPU's autocast stands in for the GPU's."""
    real, (game, settings) = torch.autocast, RECIPES[name]
    monkeypatch.setattr(torch, "autocast", lambda _, *more, **named: real("cpu", *more, **named))
    for module in (tensor_ppo, tensor_actor):
        monkeypatch.setattr(module, "is_mixed", lambda *_: True)
    with learner_of(game, **settings | {"learning_rate": 1e-9, "rollout_steps": 4}) as learner:
        assert abs(learner.iterate(0)[1]["approx_kl"]) < 1e-4
    assert learner.actors[0][0].buffer["observations"].dtype == torch.bfloat16


def test_returns_are_those_of_gae_over_each_seats_own_decisions():
    settings = {"opponents": {"self": 1, "novice": 1}, "win_reward": 2, "gae_lambda": 0.7}
    with learner_of("happy_families", rollout_steps=20, **settings) as learner:
        for _ in range(4):
            learner.iterate(0)
        buffer = {name: moves.numpy() for name, moves in learner.actors[0][0].buffer.items()}

    def advantage(start, game):
        """None if the buffer ends before the seat decides again."""
        seat, earned = buffer["seats"][start, game], -buffer["values"][start, game]
        for move in range(start, len(buffer["seats"])):
            if move > start and buffer["seats"][move, game] == seat:
                return earned + buffer["values"][move, game] + 0.7 * (advantage(move, game) or 0)
            earned += buffer["rewards"][move, game, seat]
            if buffer["done"][move, game]:
                return earned
        return None

    assert buffer["done"][:20].any()
    assert not buffer["settled"][:20].all()
    for move, game in np.ndindex(20, 64):
        wanted = advantage(move, game)
        assert buffer["settled"][move, game] == (wanted is not None)
        found = buffer["returns"][move, game] - buffer["values"][move, game]
        assert found == pytest.approx(wanted or 0, abs=1e-4)


def test_only_the_largest_advantages_are_kept():
    with learner_of("happy_families", keep_fraction=0.25) as learner:
        learner.iterate(0)
        (actor,) = learner.actors[0]
    rows, sizes = actor.chosen_rows(), actor.buffer["advantages"][:8].flatten().abs()
    assert rows.shape == (8, 16)
    assert set(rows.flatten().tolist()) == set(sizes.topk(128).indices.tolist())


def test_opponents_and_configurations_are_drawn_as_the_recipe_asks():
    tables = [{"weight": 3}, {"rules": {"teams": True}}]
    settings = {"opponents": {"self": 3, "expert": 1}, "alone": 1, "games": 4000, "tables": tables}
    with learner_of("sept_familles", encoding="hand", **settings) as learner:
        games = learner.actors[0][0].games
    teams = games.layout.split(games.last.observation)["partner"].sum((1, 2)) > 0
    learners = (games._tensors.seated < 0).sum(1)
    assert teams.tolist() == [False] * 3000 + [True] * 1000
    assert (set(learners[~teams].tolist()), set(learners[teams].tolist())) == ({1, 4}, {2, 4})
    assert (learners < 4).float().mean() == pytest.approx(0.25, abs=0.04)


@pytest.fixture
def meta(monkeypatch):
    """torch's meta device has no data, so it fails on a host read or a data-dependent shape."""

    class Idle(launch.CudaLaunch):
        def __init__(self, *_):
            pass

        def __call__(self, _settings):
            pass

    monkeypatch.setitem(launch.LAUNCHES, "meta", Idle)
    adam = inspect.getmodule(torch.optim.Adam)  # It lists the devices that it may be captured on.
    monkeypatch.setattr(adam, "_get_capturable_supported_devices", lambda **_: ["meta"])
    monkeypatch.setattr(tensor_ppo, "Captured", lambda work, _: work)

    def learner_on_meta(game, settings):
        recipe, network = parts_for(game, **settings | {"device": "cuda", "rollout_steps": 2})
        learner = TensorPPO(recipe, network.to("meta"), 0)
        learner.optimizer.param_groups[0]["fused"] = False  # It has no kernel for this device.
        return learner

    return learner_on_meta


@pytest.mark.parametrize(
    ("game", "settings"),
    [
        RECIPES["residual"],
        ("sevens", {"network": "mlp", "encoding": "events", "damaged_histories": 0.1}),
        ("sevens", {}),
    ],
)
def test_the_captured_parts_read_nothing_on_the_host(game, settings, meta):
    learner = meta(game, settings)
    (actor,) = learner.actors[0]
    actor.play()
    tensors = dict(actor.buffer)
    actor.play()
    learner._follow_schedules(0.5)
    assert learner.update_on_minibatch()["value_loss"].is_meta
    assert learner.optimizer.param_groups[0]["lr"].is_meta
    assert len(learner.optimizer.state) == len(list(learner.network.parameters()))
    assert all(actor.buffer[name] is tensor for name, tensor in tensors.items())


@pytest.mark.parametrize("name", ["counting", "damaged", "belief", "gru"])
def test_our_networks_compute_their_features_on_the_device(name):
    game, settings = RECIPES[name]
    network = parts_for(game, **settings)[1]
    assert has_static_shapes(network) == (name == "damaged")
    with shape_config.patch(meta_nonzero_assume_all_nonzero=True):  # Their only wait is for that.
        assert has_static_shapes(network)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (RESIDUAL, "TensorBatch on cuda, with CUDA graphs for play and updates"),
        (RESIDUAL | {"cuda_graphs": False}, "no CUDA graphs"),
        (RESIDUAL | {"device": "cpu"}, "Collector on the CPU"),
        ({"optimizer": "soap"}, "a CUDA graph for play"),
        (RECIPES["recurrent"][1], "a CUDA graph for play"),
        (RECIPES["reading"][1], "TensorBatch on cuda, with no CUDA graphs"),
        ({"opponents": {"novice": 1, "random": 1, "past": 0}}, "TensorBatch"),
        ({"opponents": {"past": 1}}, "Collector on the CPU, because an opponent"),
        ({"population": {"seeds": 1}}, "because an opponent"),
        ({"teacher": "expert"}, "because the recipe has a teacher"),
        ({"algo": "maskable-ppo"}, "because the algorithm"),
    ],
)
def test_a_recipe_says_which_path_it_takes(settings, words):
    parts = parts_for("sevens", **{"device": "cuda", "rollouts": "auto"} | settings)
    assert words in tensor_ppo.describe_rollouts(*parts)


@pytest.mark.parametrize("synchronises", [False, True])
def test_work_is_done_once_a_call_with_or_without_a_graph(synchronises, monkeypatch):
    calls, stream = [], SimpleNamespace(wait_stream=lambda _: None)

    @contextlib.contextmanager
    def capturing(_graph):
        yield
        calls[-1] = "recorded"

    def work():
        calls.append("ran")
        if synchronises and len(calls) == 1:
            warnings.warn("called a synchronizing CUDA operation", stacklevel=1)
        return len(calls)

    stand_ins = {
        "Stream": lambda: stream,
        "current_stream": lambda: stream,
        "stream": contextlib.nullcontext,
        "graph": capturing,
        "CUDAGraph": lambda: SimpleNamespace(replay=lambda: calls.append("replayed")),
        "get_sync_debug_mode": lambda: 0,
        "set_sync_debug_mode": lambda _: None,
    }
    for name, stand_in in stand_ins.items():
        monkeypatch.setattr(torch.cuda, name, stand_in)
    captured = Captured(work, True)
    assert [captured(), captured()] == [1, 2]
    assert calls == (["ran", "ran"] if synchronises else ["ran", "recorded", "replayed"])


@pytest.mark.parametrize("name", ["residual", "critic", "recurrent"])
def test_the_memory_estimate_covers_the_buffer(name):
    game, settings = RECIPES[name]
    with learner_of(game, **settings | {"games": 512, "width": 8}) as learner:
        learner.iterate(0)
    used = sum(moves.nbytes for actor in learner.actors[0] for moves in actor.buffer.values())
    assert used < tensor_ppo.bytes_needed(learner.recipe, learner.network) < 2 * used


def test_a_recipe_that_will_not_fit_the_gpu_is_refused_before_training(monkeypatch, tmp_path):
    gpu = SimpleNamespace(multi_processor_count=40, max_threads_per_multi_processor=1024)
    stand_ins = {
        "is_available": True,
        "get_device_properties": gpu,
        "mem_get_info": (4e9, 4e9),
        "memory_reserved": 0,
        "memory_allocated": 0,
    }
    for name, answer in stand_ins.items():
        monkeypatch.setattr(torch.cuda, name, lambda *_, answer=answer: answer)
    monkeypatch.setattr(tensor_ppo, "checked_device", torch.device)
    with pytest.raises(envs.ParlourError, match=r"about \d+\.\d GB of GPU memory, and 4.0 GB"):
        training.train("happy_families", "gpu", tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_path_that_the_recipe_cannot_take_is_refused(tmp_path):
    with pytest.raises(envs.ParlourError, match="auto or collector, because an opponent"):
        training.train("sevens", out=tmp_path, rollouts="tensor_batch", opponents={"past": 1})


@pytest.mark.parametrize("device", DEVICES)
def test_the_preset_learns_and_its_policy_can_be_fine_tuned(device, tmp_path, monkeypatch):
    monkeypatch.setattr(PPO, "_new_actors", lambda _: pytest.fail("it used the Collector"))
    small = {"games": 256, "width": 32, "depth": 2, "checks": 1, "quiet": True, "device": device}
    settings = small | {"learning_rate": 1e-2, "opponents": {"random": 1}, "check_deals": 1}
    run = training.train("happy_families", "gpu_small", tmp_path / "a", steps=150_000, **settings)
    score = evaluation.evaluate("happy_families", run, "random", deals=100)
    assert score.win_rate > 0.6
    tuned = training.train(
        "happy_families", "gpu_small", tmp_path / "b", steps=1, init=run, **settings
    )
    first, second = (policies.load(one).file.weights() for one in (run, tuned))
    np.testing.assert_allclose(*(w["network.layers.0.weight"] for w in (first, second)), atol=0.02)


@pytest.mark.parametrize(
    "devices",
    [
        pytest.param(("cpu", "cpu"), marks=pytest.mark.slow),
        pytest.param(("cuda", "cpu"), marks=pytest.mark.gpu),
        pytest.param(("cpu", "cuda"), marks=pytest.mark.gpu),
    ],
)
def test_a_killed_run_resumes_on_either_device(devices, tmp_path):
    command = [PARLOUR, "train", "sevens", "--config", "gpu", "--out", tmp_path]
    for setting in ("games=64", "width=16", "checkpoint_seconds=0", "checks=1", "check_deals=1"):
        command += ["--set", setting]
    checkpoint = tmp_path / "checkpoint.npz"
    with subprocess.Popen([*command, "--device", devices[0]]) as process:
        while not (checkpoint.exists() and load_checkpoint(checkpoint)[0].iterations > 2):
            assert process.poll() is None
            time.sleep(0.1)
        process.kill()
    progress, before = load_checkpoint(checkpoint)
    steps = progress.steps + 2 * 64 * 16
    run = training.train("sevens", out=tmp_path, resume=True, device=devices[1], steps=steps)
    after = load_checkpoint(checkpoint)[1]
    assert run.steps == steps
    assert after["adam1/step"] == before["adam1/step"] + 2 * 16
    assert not np.array_equal(after["weights/first.weight"], before["weights/first.weight"])


def test_a_checkpoint_holds_the_same_arrays_on_either_path():
    with learner_of("sevens", **RESIDUAL) as learner:
        learner.iterate(0)
        arrays = {name: array.copy() for name, array in learner.arrays().items()}
    with contextlib.closing(PPO(*parts_for("sevens", **RESIDUAL), 1)) as other:
        other.restore(arrays)
        np.testing.assert_equal(other.arrays(), learner.arrays())
        assert np.isfinite(other.iterate(0.5)[1]["value_loss"])


@pytest.mark.gpu
def test_graphs_are_used_and_follow_the_schedule():
    with learner_of("happy_families", device="cuda", mixed_precision=True, **RESIDUAL) as learner:
        for progress in (0, 0.5, 1):
            before = learner.network.first.weight.clone()
            learner.iterate(progress)
            assert torch.equal(before, learner.network.first.weight) == (progress == 1)
        assert learner._captured_update.graph is not None
        assert learner.actors[0][0]._play.graph is not None


@pytest.mark.slow
def test_a_stored_checkpoint_of_this_path_resumes(tmp_path):
    shutil.copy(SAMPLES / "checkpoint_v1_residual.npz", tmp_path / "checkpoint.npz")
    progress, before = load_checkpoint(tmp_path / "checkpoint.npz")
    training.train("sevens", out=tmp_path, resume=True, steps=progress.steps + 500, quiet=True)
    after = load_checkpoint(tmp_path / "checkpoint.npz")[1]
    assert after["adam1/step"] > before["adam1/step"]
    for name in (name for name in before if name.startswith("weights")):
        np.testing.assert_allclose(after[name], before[name], atol=0.05)
