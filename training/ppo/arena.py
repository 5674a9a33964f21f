"""A batch of training games at one table size: who sits where, and what the learner did."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from parlour.envs import Batch, ParlourError, Rules, layout_of, lineup
from parlour.envs.engine.records import NOBODY, Array
from parlour.envs.layout import state_layout
from parlour.policies.choosing import new_stream, sampled_actions
from parlour.policies.loading import load_for
from parlour.training.networks.base import Network, features_of
from parlour.training.recipe import PAST, SELF, Recipe

from .advantages import assign_credit

LEARNER = -1
# The newest steps wait for the next rollout. Dropping the decisions that have no outcome yet
# would favour hits, whose outcome comes at once, over misses.
WAITING_STEPS = 16


@dataclass
class Decisions:
    """The learner's moves in one step. They come from different games, so they make a minibatch."""

    rows: Array
    features: Any
    state: Tensor | None
    masks: Array
    actions: Array
    log_chances: Array
    values: Array
    advantages: Array | None = None


@dataclass
class _Step:
    decisions: Decisions | None
    seats: Array
    rewards: Array
    done: Array


class Arena:
    def __init__(
        self,
        recipe: Recipe,
        tables: Sequence[tuple[Rules, float]],
        size: int,
        random: np.random.Generator,
    ) -> None:
        rules, shares = tables[0][0], np.array([weight for _, weight in tables])
        self._recipe, self._random = recipe, random
        self._layout = layout_of(rules, recipe.encoding, recipe.history_length)
        seeds = random.integers(2**63, size=3).tolist()
        self._stream = new_stream(seeds[0])
        self._names = [name for name, weight in recipe.opponents.items() if weight]
        self._bots = {
            name: load_for(name, rules, seeds[1])
            for name in self._names
            if name not in (SELF, PAST)
        }
        keep_events = any(map(lineup.needs_events, self._bots.values()))
        self._batch = Batch(
            rules,
            size,
            seeds[2],
            None,
            recipe.history_length,
            recipe.reward,
            keep_events=keep_events,
        )
        self._teams = np.zeros(size, bool)
        ends = (shares.cumsum() / shares.sum() * size).round().astype(int)
        for (variant, _), rows in zip(tables, np.split(np.arange(size), ends[:-1]), strict=True):
            for bot in self._bots.values():
                bot.check_fits(variant)
            self._batch.vary(variant, rows)
            self._teams[rows] = variant.option("teams")
        self._batch.reset()
        self._seated = np.zeros((size, rules.players), np.int64)
        self._reseat(np.arange(size))
        self._steps: list[_Step] = []

    def collect(self, network: Network, past: Network, steps: int) -> tuple[list[Decisions], int]:
        """Play on. Returns decisions with their advantages, and the number of moves made."""
        needed = steps + WAITING_STEPS - len(self._steps)
        self._steps += [self._step(network, past) for _ in range(needed)]
        deciders = np.full((len(self._steps), self._batch.size), NOBODY)
        values, advantages = np.zeros((2, *deciders.shape), np.float32)
        for index, step in enumerate(self._steps):
            if step.decisions:
                rows = step.decisions.rows
                deciders[index, rows], values[index, rows] = step.seats[rows], step.decisions.values
        rewards, done = (
            np.stack([s.rewards for s in self._steps]),
            np.stack([s.done for s in self._steps]),
        )
        assign_credit(deciders, values, rewards, done, self._recipe.gae_lambda, advantages)
        ready = []
        for index, step in enumerate(self._steps[:steps]):
            if step.decisions:
                step.decisions.advantages = advantages[index, step.decisions.rows]
                ready.append(step.decisions)
        del self._steps[:steps]
        return ready, needed * self._batch.size

    def _step(self, network: Network, past: Network) -> _Step:
        batch = self._batch
        seats, masks = batch.last.seat.copy(), batch.last.action_mask
        actions = batch.random_actions()  # Right already wherever there is only one legal move.
        choosing = np.flatnonzero(masks.sum(1, np.uint8) != 1)
        movers = self._seated[choosing, seats[choosing]]
        for index, name in enumerate(self._names):
            if len(rows := choosing[movers == index]):
                if name == PAST:
                    actions[rows] = self._decide(past, rows, learning=False).actions
                else:
                    actions[rows] = lineup.choose(self._bots[name], batch, rows)
        decisions = None
        if len(rows := choosing[movers == LEARNER]):
            decisions = self._decide(network, rows, learning=True)
            actions[rows] = decisions.actions
        step = batch.step(actions)
        if self._names != [SELF]:
            self._reseat(np.flatnonzero(step.done))
        return _Step(decisions, seats, step.rewards.copy(), step.done.copy())

    @torch.no_grad()
    def _decide(self, network: Network, rows: Array, learning: bool) -> Decisions:
        observations, masks = self._batch.observe(rows, self._layout)
        features, state = features_of(network, observations), None
        logits, values = network.think(features)
        if logits.shape != masks.shape:
            raise ParlourError(
                f"the network must give logits of shape {masks.shape}, not {tuple(logits.shape)}"
            )
        if learning and network.critic is not None:
            seen = self._batch.observe(rows, state_layout(self._batch.rules))[0]
            state = torch.from_numpy(seen).to(logits.device)
            values = network.critic(state)
        actions, log_chances = sampled_actions(
            logits.contiguous().cpu().numpy(), masks, 1.0, self._stream
        )
        return Decisions(rows, features, state, masks, actions, log_chances, values.cpu().numpy())

    def _reseat(self, rows: Array) -> None:
        """Each game gets one kind of opponent, in some of its seats or in all but one."""
        random, (size, players) = self._random, (len(rows), self._seated.shape[1])
        weights = np.array([self._recipe.opponents[name] for name in self._names])
        kinds = np.array(
            [LEARNER if name == SELF else index for index, name in enumerate(self._names)]
        )
        learners = 1 if self._recipe.alone else random.integers(1, players, (size, 1))
        learning = random.random((size, players)).argsort(1) < learners
        one_team = (np.arange(players) + random.integers(2, size=(size, 1))) % 2 == 0
        learning = np.where(self._teams[rows, None], one_team, learning)
        self._seated[rows] = np.where(
            learning, LEARNER, random.choice(kinds, (size, 1), p=weights / weights.sum())
        )
