"""Seating a recipe's opponents at those of its tables that they fit."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from parlour.envs import ParlourError, Rules
from parlour.envs.engine.records import Array
from parlour.policies.loading import load_for
from parlour.policies.seating import CALLER
from parlour.training.collector.seating import SELF, Seating


class Fitted(NamedTuple):
    """A policy at some tables of one size and deck: its bot, if it fits any, and which it fits."""

    bot: Any
    fits: Array


def fitted(policy: Any, tables: Sequence[Rules], seed: int) -> Fitted:
    if policy == SELF:
        return Fitted(SELF, np.ones(len(tables), bool))
    bot, fits = None, np.zeros(len(tables), bool)
    for index, rules in enumerate(tables if policy else ()):
        with contextlib.suppress(ParlourError):
            bot = bot or load_for(policy, rules, seed)
            bot.check_fits(rules)
            fits[index] = True
    return Fitted(bot, fits)


class OneKindAGame(Seating):
    """Each game gets one kind of opponent: in some seats, in all but one, or as the other team.

    An opponent is left out at a table that it does not fit. Where none fits, it is self-play.
    """

    def __init__(
        self, opponents: Sequence[tuple[Fitted, float]], tables: Mapping[Rules, float], alone: float
    ) -> None:
        present = [(policy, weight) for policy, weight in opponents if policy.bot]
        super().__init__([*(policy.bot for policy, _ in present), SELF], tables)
        weights = np.array([policy.fits * weight for policy, weight in present])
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
