"""Which table each of a collector's games is played at, and who sits where."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from parlour.core.errors import fold
from parlour.envs import Rules
from parlour.envs.engine.records import Array
from parlour.policies.loading import load_for
from parlour.policies.seating import CALLER, Opponents

SELF = "self"


class Seating:
    """`members` are bots, or `SELF` for the learner. `tables` have one size and deck."""

    def __init__(self, members: Sequence[Any], tables: Mapping[Rules, float]) -> None:
        is_bot = np.array([member is not SELF for member in members])
        self.bots = [member for member in members if member is not SELF]
        self.tables, self._players = tables, next(iter(tables)).players
        self._sitters = np.where(is_bot, is_bot.cumsum() - 1, CALLER)

    def share_out(self, games: int) -> Array:
        """For each game, an index into `tables`, as near to their weights as whole games allow."""
        ends = np.cumsum(list(self.tables.values()))
        return ends.searchsorted((np.arange(games) + 0.5) * ends[-1] / games)

    def draw(self, random: np.random.Generator, tables: Array) -> Array:
        """For new games at these tables, games x seats: an index into `bots`, or `CALLER`."""
        raise NotImplementedError

    def finished(self, seated: Array, winners: Array) -> None:
        """Take note of who won some games. Both are games x seats."""


class AroundLearner(Seating):
    """The learner takes a random seat, and `opponents` fills the others as it does in an env."""

    def __init__(self, opponents: Any, rules: Rules, random: np.random.Generator) -> None:
        def load(policy: Any) -> Any:
            if isinstance(policy, str) and fold(policy) == SELF:
                return SELF
            return load_for(policy, rules, int(random.integers(2**32)))

        self._others = Opponents(opponents, rules.players - 1, load)
        super().__init__(self._others.bots, {rules: 1})

    def draw(self, random: np.random.Generator, tables: Array) -> Array:
        size = len(tables)
        others = self._sitters[self._others.draw(random, size)]
        from_learner = np.column_stack([np.full(size, CALLER), others])
        steps = np.arange(self._players) - random.integers(self._players, size=(size, 1))
        return np.take_along_axis(from_learner, steps % self._players, 1)
