"""Advantages in a turn-based game: a transition runs from a seat's decision to its own next one."""

import numpy as np

from parlour.envs.engine.intrinsics import scratch
from parlour.envs.engine.jit import kernel
from parlour.envs.engine.records import MAX_SEATS, NOBODY, Array


@kernel
def assign_credit(
    deciders: Array, values: Array, rewards: Array, done: Array, decay: float, advantages: Array
) -> None:
    """Generalised advantage estimates, undiscounted, for arrays of steps x games.

    `deciders` is the seat whose decision is learned from, or NOBODY. A decision whose outcome
    lies beyond the last step gets NaN.
    """
    ahead = scratch(np.float64, MAX_SEATS)  # The λ-return that each seat's earlier decision sees.
    for game in range(deciders.shape[1]):
        for seat in range(MAX_SEATS):
            ahead[seat] = np.nan
        for step in range(len(deciders) - 1, -1, -1):
            for seat in range(rewards.shape[2]):
                ahead[seat] = rewards[step, game, seat] + (0.0 if done[step, game] else ahead[seat])
            seat = deciders[step, game]
            if seat != NOBODY:
                advantage = advantages[step, game] = ahead[seat] - values[step, game]
                ahead[seat] = values[step, game] + (
                    0.0 if np.isnan(advantage) else decay * advantage
                )
