"""Trained opponents in the worker processes that frameworks make."""

import json
import subprocess
import sys

import pytest

# The parent plays first, so that a forked worker inherits whatever that has started.
PROGRAM = """
import json, os, sys
import gymnasium, numpy as np

def threads():
    return len(os.listdir("/proc/self/task"))

class CountingThreads(gymnasium.Wrapper):
    def threads_started(self):
        return threads() - self.before

def make():
    from parlour import envs, policies  # Some libraries start threads as they are imported.

    before, pool = threads(), envs.Pool(["grandmaster", "champion", "easy"])
    env = CountingThreads(gymnasium.make("parlour/Sevens-v0", opponents=pool, flat=True))
    env.before = before
    return env

def gymnasium_games(method):
    vector = gymnasium.vector
    env = vector.AsyncVectorEnv([make] * 2, context=method) if method else vector.SyncVectorEnv([make] * 2)
    env.reset(seed=0)
    seen = [env.step(np.argmax(env.call("action_masks"), 1))[0].tolist() for _ in range(20)]
    started = env.call("threads_started")
    env.close()
    return seen, started

def stable_baselines_games(method):
    from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv

    env = SubprocVecEnv([make] * 2, method) if method else DummyVecEnv([make] * 2)
    env.seed(0)
    env.reset()
    seen = [env.step(np.argmax(env.env_method("action_masks"), 1))[0].tolist() for _ in range(20)]
    started = env.env_method("threads_started")
    env.close()
    return seen, started

if __name__ == "__main__":
    play = globals()[sys.argv[1]]
    print(json.dumps([play(method) for method in (None, *sys.argv[2:])]))
"""


@pytest.mark.parametrize("play", ["gymnasium_games", "stable_baselines_games"])
def test_forked_and_spawned_workers_play_the_same_games_and_start_no_threads(tmp_path, play):
    (tmp_path / "program.py").write_text(PROGRAM)
    command = [sys.executable, tmp_path / "program.py", play, "fork", "spawn"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stderr[-3000:]
    alone, forked, spawned = json.loads(result.stdout)
    assert alone[0] == forked[0] == spawned[0]
    assert alone[1] == forked[1] == spawned[1] == [0, 0]
