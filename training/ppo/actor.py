"""The network at play at one table size and deck, with what learning will need of each move."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from parlour.envs import ParlourError, Rules
from parlour.envs.engine.records import Array
from parlour.envs.spec.layout import state_layout
from parlour.policies.bots import probabilities
from parlour.policies.choosing import new_stream, sampled_actions
from parlour.training.collector import Collector
from parlour.training.networks.base import Network, NetworkBot, features_of
from parlour.training.recipe import PAST, Recipe
from parlour.training.seating import Fitted, OneKindAGame

from .histories import damage


@dataclass
class Minibatch:
    """The learner's moves in one step, which come from different games."""

    network: Network
    features: Any
    masks: Array
    actions: Array
    log_chances: Array
    values: Array
    state: Tensor | None
    hands: Array | None
    lessons: Array | None
    """The teacher's probabilities, or zeros in a row that it cannot teach."""
    advantages: Array | None = None


class Actor:
    def __init__(
        self,
        recipe: Recipe,
        tables: Mapping[Rules, float],
        network: Network,
        past: Network,
        random: np.random.Generator,
    ) -> None:
        rules, seeds = next(iter(tables)), random.integers(2**63, size=4).tolist()
        self._recipe, self._random, self._stream = recipe, random, new_stream(seeds[0])
        layout = recipe.layout(rules)
        self._network = network.at(layout)
        policies = {PAST: NetworkBot(past.at(layout), temperature=1)}
        weights = {name: weight for name, weight in recipe.opponents.items() if weight}
        opponents = {
            name: Fitted.of(policies.get(name, name), list(tables), seeds[1]) for name in weights
        }
        self._teacher = Fitted.of(recipe.teacher, list(tables), seeds[2])
        named = (*opponents.items(), (recipe.teacher, self._teacher))
        self.fitting = {name for name, fitted in named if fitted.bot}
        """The recipe's policies that fit any of these tables."""
        self.collector = Collector(
            rules.game,
            recipe.games // recipe.threads,
            recipe.encoding,
            OneKindAGame(
                [(opponents[name], weights[name]) for name in weights], tables, recipe.alone
            ),
            recipe.reward,
            seeds[3],
            players=rules.players,
            history_length=layout.history_length,
            skip_forced=True,
            onlookers=[self._teacher.bot] if self._teacher.bot else [],
            **rules.changed,
        )

    def collect(self, steps: int, copying: bool) -> list[Minibatch]:
        played = self.collector.collect_steps(
            lambda rows: self._decide(rows, copying), steps, self._recipe.gae_lambda
        )
        for minibatch, advantages in played:
            minibatch.advantages = advantages
        return [minibatch for minibatch, _ in played]

    @torch.no_grad()
    def _decide(self, rows: Array, copying: bool) -> tuple[Array, Array, Minibatch]:
        batch, network = self.collector.batch, self._network.eval()
        observations, masks = batch.observe(rows, network.layout)
        damage(observations, network.layout, self._recipe.damaged_histories, self._random)
        features, state, lessons = features_of(network, observations), None, None
        logits, values = network.think(features)
        if logits.shape != masks.shape:
            raise ParlourError(
                f"the network must give logits of shape {masks.shape}, not {tuple(logits.shape)}"
            )
        if network.critic is not None:
            seen = batch.observe(rows, state_layout(batch.rules))[0]
            state = torch.from_numpy(seen).to(logits.device)
            values = network.critic(state)
        if copying and (taught := self._teacher.fits[self.collector.tables[rows]]).any():
            lessons = np.zeros(masks.shape, np.float32)
            lessons[taught] = probabilities(self._teacher.bot, batch, rows[taught])
        actions, log_chances = sampled_actions(
            logits.contiguous().cpu().numpy(), masks, 1.0, self._stream
        )
        hands = batch.hands(rows) if network.reads_hands else None
        minibatch = Minibatch(
            network,
            features,
            masks,
            actions,
            log_chances,
            values.cpu().numpy(),
            state,
            hands,
            lessons,
        )
        return actions, minibatch.values, minibatch
