"""Trained opponents in the worker processes that frameworks make."""

import json
import os
import subprocess
import sys

# The parent plays first, so that a forked worker inherits whatever that has started.
PROGRAM = """
import json, os
import gymnasium, numpy as np
from parlour import envs, policies

class CountingThreads(gymnasium.Wrapper):
    def __init__(self):
        envs.new_game("sevens")  # Numba loads SciPy's BLAS, which starts a pool of its own.
        self.before = len(os.listdir("/proc/self/task"))
        pool = envs.Pool(["grandmaster", "champion", "easy"])
        super().__init__(gymnasium.make("parlour/Sevens-v0", opponents=pool, flat=True))

    def threads_started(self):
        return len(os.listdir("/proc/self/task")) - self.before

def play(env, call):
    seen = [env.step(np.argmax(call("action_masks"), 1))[0].tolist() for _ in range(30)]
    started = call("threads_started")
    env.close()
    return seen, started

def in_gymnasium(env):
    env.reset(seed=0)
    return play(env, env.call)

def in_stable_baselines(env):
    env.seed(0)
    env.reset()
    return play(env, env.env_method)

if __name__ == "__main__":
    from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv
    from stable_baselines3.common.vec_env import SubprocVecEnv

    one, same_step = [CountingThreads], {"autoreset_mode": "SameStep"}
    games = [in_gymnasium(SyncVectorEnv(one, **same_step))]
    for method in ("fork", "spawn"):
        games.append(in_gymnasium(AsyncVectorEnv(one, context=method, **same_step)))
        games.append(in_stable_baselines(SubprocVecEnv(one, method)))
    print(json.dumps(games))
"""


def test_forked_and_spawned_workers_play_the_same_games_and_start_no_threads(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    unlimited = {name: value for name, value in os.environ.items() if "NUM_THREADS" not in name}
    command = [sys.executable, tmp_path / "program.py"]
    result = subprocess.run(command, env=unlimited, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stderr[-3000:]
    games, threads = zip(*json.loads(result.stdout), strict=True)
    assert games == (games[0],) * 5
    assert threads == ([0],) * 5
