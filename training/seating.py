"""Who sits where in each new training game."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from parlour.envs import Rules
from parlour.envs.engine.records import Array
from parlour.envs.errors import fold
from parlour.envs.lineup import CALLER, Opponents
from parlour.policies.loading import load_for

SELF = "self"


class Seating:
    """`members` are bots, or `SELF` for the learner."""

    def __init__(self, members: Sequence[Any], players: int) -> None:
        is_bot = np.array([member is not SELF for member in members])
        self.bots, self.players = [member for member in members if member is not SELF], players
        self._sitters = np.where(is_bot, is_bot.cumsum() - 1, CALLER)

    def draw(self, random: np.random.Generator, teams: Array) -> Array:
        """Games x seats: an index into `bots`, or `CALLER`. `teams` says which games have them."""
        raise NotImplementedError


class AroundLearner(Seating):
    """The learner takes a random seat, and `opponents` fills the others as it does in an env."""

    def __init__(self, opponents: Any, rules: Rules, random: np.random.Generator) -> None:
        def load(policy: Any) -> Any:
            if isinstance(policy, str) and fold(policy) == SELF:
                return SELF
            return load_for(policy, rules, int(random.integers(2**32)))

        self._others = Opponents(opponents, rules.players - 1, load)
        super().__init__(self._others.bots, rules.players)

    def draw(self, random: np.random.Generator, teams: Array) -> Array:
        size = len(teams)
        others = self._sitters[self._others.draw(random, size)]
        from_learner = np.column_stack([np.full(size, CALLER), others])
        steps = np.arange(self.players) - random.integers(self.players, size=(size, 1))
        return np.take_along_axis(from_learner, steps % self.players, 1)


class OneKindAGame(Seating):
    """Each game gets one kind of opponent: in some seats, in all but one, or as the other team."""

    def __init__(
        self, members: Sequence[Any], weights: Sequence[float], players: int, alone: bool
    ) -> None:
        super().__init__(members, players)
        self._chances, self._alone = np.array(weights) / sum(weights), alone

    def draw(self, random: np.random.Generator, teams: Array) -> Array:
        size, players = len(teams), self.players
        learners = 1 if self._alone else random.integers(1, players, (size, 1))
        learning = random.random((size, players)).argsort(1) < learners
        one_team = (np.arange(players) + random.integers(2, size=(size, 1))) % 2 == 0
        learning = np.where(teams[:, None], one_team, learning)
        return np.where(learning, CALLER, random.choice(self._sitters, (size, 1), p=self._chances))
