"""Other libraries' card games, for `make bench`. This runs in their venv, without Parlour.

For each line of input, "SECONDS NAME", it prints the steps a second and the observation's size.
"""

import functools
import os
import random
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

Burst = Callable[[], int]


def open_spiel(name: str, **parameters: int) -> tuple[Burst, int]:
    import pyspiel

    game = pyspiel.load_game(name, parameters)

    def burst() -> int:
        state, steps = game.new_initial_state(), 0
        while not state.is_terminal():
            if not state.is_chance_node():
                state.observation_tensor()
                steps += 1
            state.apply_action(random.choice(state.legal_actions()))
        return steps

    return burst, game.observation_tensor_size()


def rlcard_uno() -> tuple[Burst, int]:
    import rlcard

    env = rlcard.make("uno", {"seed": 0})

    def burst() -> int:
        state, steps = env.reset()[0], 0
        while not env.is_over():
            state, steps = env.step(random.choice(list(state["legal_actions"])))[0], steps + 1
        return steps

    return burst, env.reset()[0]["obs"].size


def play_turn_env(env: Any) -> int:
    """Play one game of a PettingZoo AEC env. Parlour's env is timed with this same loop."""
    env.reset()
    steps = 0
    for _ in env.agent_iter():
        seen, _, terminated, truncated, _ = env.last()
        if terminated or truncated:
            env.step(None)
        else:
            env.step(random.choice(seen["action_mask"].nonzero()[0]))
            steps += 1
    return steps


def pettingzoo_holdem() -> tuple[Burst, int]:
    import pettingzoo

    env = pettingzoo.make("aec", "classic/texas_holdem-v4", num_players=4)
    env.reset()
    return functools.partial(play_turn_env, env), env.last()[0]["observation"].size


def pgx_leduc(size: int = 1024) -> tuple[Burst, int]:
    import jax
    import pgx
    from pgx.experimental import act_randomly, auto_reset

    env = pgx.make("leduc_holdem")
    step = jax.vmap(auto_reset(env.step, env.init))

    @jax.jit
    def advance(state: Any, key: Any) -> tuple[Any, Any]:
        key, choosing, dealing = jax.random.split(key, 3)
        actions = act_randomly(choosing, state.legal_action_mask)
        return step(state, actions, jax.random.split(dealing, size)), key

    key = jax.random.key(0)
    carried = [jax.vmap(env.init)(jax.random.split(key, size)), key]

    def burst() -> int:
        carried[:] = jax.block_until_ready(advance(*carried))
        return size

    return burst, int(np.prod(env.observation_shape))


UNIT = "OpenSpiel go_fish, 4 players"
PEERS: dict[str, Callable[[], tuple[Burst, int]]] = {
    UNIT: functools.partial(open_spiel, "go_fish", players=4),
    "OpenSpiel crazy_eights, 4 players": functools.partial(open_spiel, "crazy_eights", players=4),
    "RLCard UNO": rlcard_uno,
    "PettingZoo Texas hold'em, 4 players": pettingzoo_holdem,
    "Pgx Leduc hold'em, 1,024 games": pgx_leduc,
}


def steps_a_second(burst: Burst, seconds: float) -> float:
    burst()
    steps, started = 0, time.perf_counter()
    while (spent := time.perf_counter() - started) < seconds:
        steps += burst()
    return steps / spent


if __name__ == "__main__":
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # Some peers print as they load.
    made = functools.cache(lambda name: PEERS[name]())
    for line in sys.stdin:
        seconds, name = line.strip().split(" ", 1)
        print(steps_a_second(made(name)[0], float(seconds)), made(name)[1], file=answers)
