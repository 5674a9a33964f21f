"""The learners' bookkeeping, compiled: for one game, each NumPy call costs more than a move."""

import numpy as np

from parlour.envs.engine.jit import brief_kernel
from parlour.envs.engine.records import Array
from parlour.envs.lineup import CALLER

# The rows of an `outcome`, which has a column for each game.
OVER, ILLEGAL, STALLED, WON = range(4)


@brief_kernel
def sit_down(
    rows: Array, drawn: Array, opponents: Array, seats: Array, earned: Array, seated: Array
) -> None:
    """Put each learner in the seat drawn, with nothing earned and its opponents to its left."""
    players = seated.shape[1]
    for index, row in enumerate(rows):
        seat = seats[row] = drawn[index]
        earned[row, seat], seated[index, seat] = 0, CALLER
        for step in range(1, players):
            seated[index, (seat + step) % players] = opponents[index, step - 1]


@brief_kernel
def pay_for_moves(
    rows: Array,
    seats: Array,
    paid: Array,
    fouls: Array,
    penalty: float,
    earned: Array,
    outcome: Array,
) -> None:
    for row in rows:
        earned[row, seats[row]] += np.float64(paid[row, seats[row]]) - penalty * fouls[row]
        outcome[ILLEGAL, row] = fouls[row]


@brief_kernel
def settle(
    rows: Array, seats: Array, done: Array, stalled: Array, winners: Array, earned: Array,
    rewards: Array, outcome: Array,
) -> None:  # fmt: skip
    """Hand over what each learner has earned since its last step, and say how its game stands."""
    for row in rows:
        seat = seats[row]
        rewards[row], earned[row, seat] = earned[row, seat], 0
        outcome[OVER, row], outcome[STALLED, row] = done[row], stalled[row]
        outcome[WON, row] = done[row] and winners[row, seat]
