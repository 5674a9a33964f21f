"""Which table each training game is played at, and who sits where."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from parlour.core.errors import fold
from parlour.envs import ParlourError, Rules
from parlour.envs.engine.records import Array
from parlour.envs.lineup import CALLER, Opponents
from parlour.policies.loading import load_for

SELF = "self"


class Fitted(NamedTuple):
    """A policy at some tables of one size and deck: its bot, if it fits any, and which it fits."""

    bot: Any
    fits: Array

    @classmethod
    def of(cls, policy: Any, tables: Sequence[Rules], seed: int) -> "Fitted":
        bot: Any = None
        fits = np.zeros(len(tables), bool)
        for index, rules in enumerate(tables if policy else ()):
            try:
                if bot is None:
                    bot = SELF if policy == SELF else load_for(policy, rules, seed)
                elif bot is not SELF:
                    bot.check_fits(rules)
            except ParlourError:
                continue
            fits[index] = True
        return cls(bot, fits)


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


class OneKindAGame(Seating):
    """Each game gets one kind of opponent: in some seats, in all but one, or as the other team.

    An opponent is left out at a table that it does not fit. Where none fits, it is self-play.
    """

    def __init__(
        self, opponents: Sequence[tuple[Fitted, float]], tables: Mapping[Rules, float], alone: float
    ) -> None:
        present = [(fitted, weight) for fitted, weight in opponents if fitted.bot]
        super().__init__([*(fitted.bot for fitted, _ in present), SELF], tables)
        weights = np.array([fitted.fits * weight for fitted, weight in present])
        weights = weights.reshape(len(present), len(tables))
        ends = np.vstack([weights, ~weights.any(0)]).T.cumsum(1)
        self._thresholds, self._alone = ends / ends[:, -1:], alone
        self._sides = np.array([rules.sides for rules in tables])

    def draw(self, random: np.random.Generator, tables: Array) -> Array:
        size, players, sides = len(tables), self._players, self._sides[tables, None]
        learners = random.integers(1, players, (size, 1))
        learners[random.random(size) < self._alone] = 1
        learning = random.random((size, players)).argsort(1) < learners
        one_team = np.arange(players) % sides == random.integers(sides)
        kinds = (self._thresholds[tables] <= random.random((size, 1))).sum(1, keepdims=True)
        return np.where(np.where(sides < players, one_team, learning), CALLER, self._sitters[kinds])
