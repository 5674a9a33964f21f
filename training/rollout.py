"""What a `Collector` hands to a learner."""

import functools
from typing import NamedTuple

import numpy as np

from parlour.envs.engine.records import Array

from .ledger import advantages_of


class Sights(NamedTuple):
    """How things stood at some decisions."""

    observations: Array
    masks: Array
    hands: Array


class Rollout:
    """One row a decision, oldest first, each paid up to the same seat's next decision.

    `done` marks a seat's last decision of a game. `games` numbers each game from its deal, and
    `values` is what `act` gave, or zeros.
    """

    def __init__(self, decisions: Array, sights: Sights, given: Array) -> None:
        """The decisions that are not `given` come in a later rollout, and bootstrap this one."""
        self._decisions, self._sights, self._given = decisions, sights, given
        self.observations, self.masks = sights.observations[given], sights.masks[given]
        self.games, self.seats, self.actions, self.values, self.rewards, self.done = (
            decisions[name][given] for name in ("game", "seat", "action", "value", "reward", "done")
        )

    def __len__(self) -> int:
        return len(self.actions)

    def advantages(self, gamma: float = 1.0, lam: float = 0.95) -> Array:
        """Generalised advantage estimates. `gamma` discounts from one decision to the next."""
        return advantages_of(self._decisions, gamma, lam)[self._given]

    def returns(self, gamma: float = 1.0, lam: float = 1.0) -> Array:
        """λ-returns: the targets for a critic."""
        return self.advantages(gamma, lam) + self.values

    @functools.cached_property
    def hands(self) -> Array:
        """Every hidden hand, for a loss or a critic: rows x seats from the mover x cards."""
        return self._sights.hands[self._given]

    @functools.cached_property
    def next_observations(self) -> Array:
        """What the same seat saw at its next decision, or zeros where `done`."""
        return self._next(self._sights.observations)

    @functools.cached_property
    def next_masks(self) -> Array:
        return self._next(self._sights.masks)

    def _next(self, seen: Array) -> Array:
        return np.where(self.done[:, None], 0, seen[self._decisions["following"][self._given]])
