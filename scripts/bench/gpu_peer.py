"""Pgx on a GPU, for `make bench`. This runs in the peers' venv, without Parlour.

Its arguments are a game, a batch size and a number of steps. It prints JAX's platform, the steps a
second and the observation's size.
"""

import math
import sys
import time
from typing import Any

import jax
import pgx
from pgx.experimental import act_randomly, auto_reset

name, size, steps = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
env = pgx.make(name)
step = jax.vmap(auto_reset(env.step, env.init))


@jax.jit
def play(state: Any, key: Any) -> Any:
    """Run all the steps in one call, just as Parlour runs them in one CUDA graph."""

    def advance(state: Any, key: Any) -> tuple[Any, None]:
        choosing, dealing = jax.random.split(key)
        actions = act_randomly(choosing, state.legal_action_mask)
        return step(state, actions, jax.random.split(dealing, size)), None

    return jax.lax.scan(advance, state, jax.random.split(key, steps))[0]


states = jax.jit(jax.vmap(env.init))(jax.random.split(jax.random.key(0), size))
seconds = []
for seed in range(4):  # The first call compiles.
    started = time.perf_counter()
    states = jax.block_until_ready(play(states, jax.random.key(seed)))
    seconds.append(time.perf_counter() - started)
print(jax.default_backend(), size * steps / min(seconds), math.prod(env.observation_shape))
