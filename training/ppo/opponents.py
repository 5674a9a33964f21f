"""Seating a recipe's opponents. Each one plays only in the configurations that it supports."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from parlour.envs import ParlourError, Pool, Rules, layout_of
from parlour.envs.engine.records import Array
from parlour.policies.loading import load_for
from parlour.policies.policy import Bot
from parlour.policies.seating import CALLER, SELF, Seating
from parlour.training.networks.base import Network, replica
from parlour.training.networks.bot import TorchBot

# A population member's priority is (par / the learner's wins against it) ** SHARPNESS, where par is
# the wins expected between equal players. So 10% more wins halves how often that member is drawn.
SHARPNESS = 7
RECENT_GAMES, PRIOR_WINS = 4000, 50


class Fitted(NamedTuple):
    """A policy's bot, or None if it fits no configuration, and which configurations it fits."""

    bot: Any
    fits: Array


def fitted(policy: Any, configurations: Sequence[Rules], seed: int) -> Fitted:
    if policy == SELF:
        return Fitted(SELF, np.ones(len(configurations), bool))
    bot, fits = None, np.zeros(len(configurations), bool)
    for index, rules in enumerate(configurations if policy else ()):
        with contextlib.suppress(ParlourError):
            bot = bot or load_for(policy, rules, seed)
            bot.check_fits(rules)
            fits[index] = True
    return Fitted(bot, fits)


def seated(member: Network, rules: Rules, seed: int) -> Bot:
    """A population member as a bot. It samples its moves, so the learner cannot memorise them."""
    own = member.layout
    layout = layout_of(rules, own.encoding, own.history_length, own.canonical)
    bot = TorchBot(replica(member).for_layout(layout), temperature=1)
    bot.freeze()
    bot.reseed(seed)
    return bot


class RecipeSeating(Seating):
    """Each game has one opponent policy, which plays every seat that the learner does not.

    With teams, the learner plays one team. Otherwise it plays one seat with probability `alone`,
    and else a random number of seats.

    An opponent is left out in a configuration that it does not fit. Where none fits, the game is
    self-play. The `population` plays a `share` of all games, and its hardest members play most.
    """

    def __init__(
        self,
        opponents: Sequence[tuple[Fitted, float]],
        configurations: Mapping[Rules, float],
        alone: float,
        population: Sequence[Bot] = (),
        share: float = 0,
    ) -> None:
        present = [(policy, weight) for policy, weight in opponents if policy.bot]
        pool = Pool([*population, *(policy.bot for policy, _ in present), SELF])
        self.configurations, self._players = configurations, next(iter(configurations)).players
        super().__init__(pool, self._players - 1, lambda bot: bot)
        weights = np.array([policy.fits * weight for policy, weight in present])
        weights = weights.reshape(len(present), len(configurations))
        ends = np.vstack([weights, ~weights.any(0)]).T.cumsum(1)
        self._thresholds_by_rules, self._alone = ends / ends[:, -1:], alone
        self._sides = np.array([rules.sides for rules in configurations])
        self._share = share * bool(population)
        # Against each member, the learner's recent wins, and the par for those games.
        self._wins, self._par = np.zeros((2, len(population)))

    def finished(self, seated: Array, winners: Array) -> None:
        members, learning = len(self._wins), seated == CALLER
        if members:
            wins = (winners * learning).sum(1) / winners.sum(1).clip(1)
            met = seated.max(1)[:, None] == np.arange(members)
            kept = (1 - 1 / RECENT_GAMES) ** met.sum(0)
            self._wins = kept * self._wins + wins @ met
            self._par = kept * self._par + learning.mean(1) @ met

    def chances(self) -> Array:
        """Each member's share of the population's games."""
        priorities = ((self._par + PRIOR_WINS) / (self._wins + PRIOR_WINS)) ** SHARPNESS
        return priorities / priorities.sum()

    def draw(self, random: np.random.Generator, games: Array, seats: Any = None) -> Array:
        size, players, sides = len(games), self._players, self._sides[games, None]
        learners = random.integers(1, players, (size, 1))
        learners[random.random(size) < self._alone] = 1
        learning = random.random((size, players)).argsort(1) < learners
        one_team = np.arange(players) % sides == random.integers(sides)
        kinds = len(self._wins) + (
            self._thresholds_by_rules[games] <= random.random((size, 1))
        ).sum(1)
        if self._share:
            members = random.choice(len(self._wins), size, p=self.chances())
            kinds = np.where(random.random(size) < self._share, members, kinds)
        learning = np.where(sides < players, one_team, learning)
        return np.where(learning, CALLER, self._members[0][kinds, None])
