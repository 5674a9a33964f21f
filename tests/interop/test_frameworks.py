"""Run by `make interop`, in a venv of its own."""

import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from helpers import ROOT
from tianshou.env import PettingZooEnv
from torchrl.envs import PettingZooWrapper

from parlour import envs


def test_this_is_the_gymnasium_that_rllib_pins():
    assert gymnasium.__version__ == "1.2.2"


@pytest.mark.parametrize("example", ["rllib_ppo.py", "torchrl_ppo.py"])
def test_examples_run_for_a_few_updates(tmp_path, example):
    result = subprocess.run(
        [sys.executable, ROOT / "examples" / example, "3"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert result.stdout.count("mean re") == 3, result.stderr[-3000:]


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
