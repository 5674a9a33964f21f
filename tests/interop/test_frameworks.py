"""Run by `make interop`, in a venv of its own."""

import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.wrappers import vector as wrappers
from helpers import ROOT
from tianshou.env import PettingZooEnv
from torchrl.envs import GymEnv, PettingZooWrapper

from parlour import envs


def test_this_is_the_gymnasium_that_rllib_pins():
    assert gymnasium.__version__ == "1.2.2"


@pytest.mark.parametrize("example", ["rllib_ppo.py", "torchrl_ppo.py"])
def test_an_example_trains_and_scores_a_policy(tmp_path, example):
    result = subprocess.run(
        [sys.executable, ROOT / "examples" / example, "8192"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert "95% interval" in result.stdout, result.stderr[-3000:]


@pytest.mark.parametrize("game", envs.GAMES)
def test_tianshou_plays_a_game(game):
    env = PettingZooEnv(envs.make(game))
    seen, done, random = env.reset(seed=0)[0], False, np.random.default_rng(0)
    while not done:
        seen, rewards, done, _, _ = env.step(random.choice(np.flatnonzero(seen["mask"])))
    assert np.flatnonzero(np.array(rewards) > 0).tolist() == env.env.game.winners


def test_torchrl_plays_every_seat():
    rollout = PettingZooWrapper(
        envs.make("sevens"), use_mask=True, categorical_actions=True, seed=0
    ).rollout(100)
    assert rollout["next", "done"][-1].item()


@pytest.mark.parametrize("name", ["parlour/Sevens-v0", "parlour.envs:parlour/Sevens-v0"])
def test_torchrl_makes_an_env_from_its_id(name):
    env = GymEnv(name)
    assert env.rollout(100)["next", "done"].any()


@pytest.mark.parametrize("wrap", [wrappers.RecordEpisodeStatistics, wrappers.NumpyToTorch])
def test_a_wrapper_that_needs_next_step_raises_without_it(wrap):
    env = wrap(gymnasium.make_vec("parlour/Sevens-v0", 4))
    seen = env.reset(seed=0)[0]
    with pytest.raises((ValueError, TypeError, BufferError)):
        for _ in range(14):
            seen = env.step(seen["action_mask"].argmax(1))[0]


def test_with_next_step_those_wrappers_count_rightly():
    env = gymnasium.make_vec("parlour/Sevens-v0", 4, autoreset_mode="next_step")
    statistics = wrappers.RecordEpisodeStatistics(env)
    env = wrappers.NumpyToTorch(statistics)
    seen, moves, lengths = env.reset(seed=0)[0], np.zeros(4), []
    for _ in range(45):
        moves += seen["action_mask"].any(1).numpy()
        seen, _, done, _, _ = env.step(seen["action_mask"].argmax(1))
        lengths += moves[done.numpy()].tolist()
        moves[done.numpy()] = 0
    assert len(lengths) >= 8
    assert list(statistics.length_queue) == lengths
