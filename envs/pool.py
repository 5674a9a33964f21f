"""A pool from which the opponents are sampled again for every game."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from parlour.core.errors import ParlourError

from .engine.records import Array


@dataclass(frozen=True)
class Pool:
    """A set of opponents. For every game, one is sampled for each opponent's seat.

    Attributes:
        members: Policies, each as `policies.load` takes it.
        weights: How often each is drawn, on any scale. By default, all are equally likely.
    """

    members: Sequence[Any]
    weights: Sequence[float] | None = None

    def chances(self) -> Array:
        """The probability that each member is drawn. A malformed pool is refused."""
        try:
            given = np.ones(len(self.members)) if self.weights is None else self.weights
            weights = np.array(given, float).reshape(len(self.members))
        except (TypeError, ValueError):
            weights = np.zeros(1)
        if isinstance(self.members, str) or not 0 < weights.sum() < math.inf or weights.min() < 0:
            raise ParlourError("a pool needs a list of members, and a weight of 0 or more for each")
        return weights / weights.sum()
