"""What a `Collector` hands to a learner."""

import functools
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from parlour.core.errors import ParlourError
from parlour.envs.engine.jit import kernel
from parlour.envs.engine.records import Array

NO_ROW = -1
DECISION = np.dtype(
    [
        ("game", np.int64),
        ("seat", np.int64),
        ("action", np.int64),
        ("following", np.int64),  # The row of the same seat's next decision in that game.
        ("value", np.float32),
        ("reward", np.float32),
        ("done", bool),
    ],
    align=True,
)
Columns: TypeAlias = dict[str, Array]


class Rollout:
    """One row for each decision, oldest first. A transition ends at its seat's next decision.

    Attributes:
        actions: What `act` chose.
        values: The values that `act` gave, or zeros.
        rewards: The sum of the seat's rewards until its next decision.
        done: Whether it was the seat's last decision of the game.
        games: The number of the decision's game, which is unique in this collector.
        seats: The seat that decided.
    """

    def __init__(self, columns: Columns, extras: Columns, rows: Array) -> None:
        # The columns also hold decisions for a later rollout. Their values bootstrap these rows.
        self._columns, self._extras, self._rows = columns, extras, rows
        self.games, self.seats, self.actions, self.values, self.rewards, self.done = (
            columns["decisions"][name][rows]
            for name in ("game", "seat", "action", "value", "reward", "done")
        )

    def __len__(self) -> int:
        return len(self.actions)

    def take(self, rows: ArrayLike) -> "Rollout":
        """A rollout of some rows, given as indices or a mask, such as a minibatch."""
        return Rollout(self._columns, self._extras, self._rows[np.asarray(rows)])

    def advantages(self, gamma: float = 1.0, lam: float = 0.95) -> Array:
        """GAE for each row. `gamma` discounts from one decision of a seat to its next decision."""
        advantages = np.empty(len(self._columns["decisions"]), np.float32)
        _estimate(self._columns["decisions"], float(gamma), float(lam), advantages)
        return advantages[self._rows]

    def returns(self, gamma: float = 1.0, lam: float = 1.0) -> Array:
        """The target for a critic: the advantages plus the values."""
        return self.advantages(gamma, lam) + self.values

    @functools.cached_property
    def observations(self) -> Array:
        """What the seat saw."""
        return self._columns["observations"].take(self._rows, 0)

    @functools.cached_property
    def masks(self) -> Array:
        """The seat's legal actions."""
        return self._columns["masks"].take(self._rows, 0)

    @functools.cached_property
    def hands(self) -> Array:
        """Every hand, for a loss or a critic: rows x seats (starting with the mover) x cards."""
        return self._columns["hands"].take(self._rows, 0)

    @functools.cached_property
    def states(self) -> Array:
        """The global state, with the seats and the cards in the same order as `observations`."""
        if "states" not in self._columns:
            raise ParlourError("this rollout has no states: make its Collector with states=True")
        return self._columns["states"].take(self._rows, 0)

    @functools.cached_property
    def extras(self) -> dict[str, Array]:
        """The further arrays that `act` gave, by name."""
        return {name: extra.take(self._rows, 0) for name, extra in self._extras.items()}

    @functools.cached_property
    def next_observations(self) -> Array:
        """What the same seat saw at its next decision, or zeros where `done`."""
        return self._next("observations")

    @functools.cached_property
    def next_masks(self) -> Array:
        """The legal actions at the same seat's next decision, or zeros where `done`."""
        return self._next("masks")

    def _next(self, name: str) -> Array:
        following = self._columns["decisions"]["following"][self._rows]
        return np.where(self.done[:, None], 0, self._columns[name][following])


@kernel
def _estimate(decisions: Array, gamma: float, lam: float, advantages: Array) -> None:
    for row in range(len(decisions) - 1, -1, -1):
        decision = decisions[row]
        if decision.following != NO_ROW:
            ahead = decisions[decision.following].value + lam * advantages[decision.following]
            advantages[row] = decision.reward + gamma * ahead - decision.value
        else:  # If its transition is not complete yet, only its value is known.
            advantages[row] = decision.reward - decision.value if decision.done else 0
