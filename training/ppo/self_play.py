"""Proximal policy optimisation, with one network in every seat that learns."""

import copy
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from torch import Tensor

from parlour.envs.engine.records import Array
from parlour.policies.loading import load_for
from parlour.training.learner import Learner
from parlour.training.networks.base import Network
from parlour.training.recipe import Recipe

from .actor import Actor, Minibatch

VALUE_WEIGHT = 0.5
# A rare table's games are old when they are learned from. PPO's clip leaves a bad move's ratio
# unbounded, and a few of those would swamp the gradient.
MOST_RATIO = 2.0


class SelfPlay(Learner):
    """Each thread plays its own games and takes gradients on them; the gradients are averaged."""

    def __init__(self, recipe: Recipe, network: Network, seed: int) -> None:
        super().__init__(recipe, network, seed)
        self.optimizer = torch.optim.Adam(network.parameters(), eps=1e-6, fused=True)
        self._weights = [weight for weight in network.parameters() if weight.requires_grad]
        self._past = copy.deepcopy(network).eval()
        self._pool = ThreadPoolExecutor(
            recipe.threads, initializer=torch.set_num_threads, initargs=(1,)
        )
        batches = recipe.batches()
        weights = np.array([sum(tables.values()) for tables in batches])
        self._steps_each = weights / weights.sum() * recipe.rollout_steps
        self._steps_owed = np.zeros(len(weights))
        self._actors = [
            [Actor(recipe, tables, network, self._past, random) for tables in batches]
            for random in self.random.spawn(recipe.threads)
        ]
        fitting = set().union(*(actor.fitting for actor in self._actors[0]))
        for name in (recipe.teacher, *filter(recipe.opponents.get, recipe.opponents)):
            if name and name not in fitting:
                load_for(name, next(iter(batches[0])))  # It fits no table, and this says why.

    def iterate(self, learning_rate: float, entropy_weight: float) -> tuple[int, dict[str, float]]:
        self._past.load_state_dict(self.past_weights())
        steps, moves_before = self._share_steps(), self._moves()
        rollouts = self._on_threads(lambda actors: self._collect(actors, steps), self._actors)
        for minibatches in rollouts:
            self.random.shuffle(minibatches)
        self.optimizer.param_groups[0]["lr"] = learning_rate
        metrics = defaultdict(list)
        for parts in itertools.zip_longest(*rollouts):
            results = self._on_threads(
                lambda part: self._gradient(part, entropy_weight), filter(None, parts)
            )
            gradient = torch.stack([flat for flat, _ in results]).mean(0)
            gradient /= gradient.norm().clamp(min=1)
            for weight, part in zip(
                self._weights, gradient.split([w.numel() for w in self._weights]), strict=True
            ):
                weight.grad = part.view_as(weight)
            self.optimizer.step()
            for _, measured in results:
                for name, value in measured.items():
                    metrics[name].append(value.detach())
        means = {name: torch.stack(values).mean().item() for name, values in metrics.items()}
        return self._moves() - moves_before, means

    def close(self) -> None:
        self._pool.shutdown()

    def _share_steps(self) -> Array:
        """Each actor's steps in this rollout. Fractions carry over, so the mix is as asked."""
        self._steps_owed += self._steps_each
        steps = np.zeros(len(self._steps_owed), int)
        for _ in range(self.recipe.rollout_steps):
            steps[(self._steps_owed - steps).argmax()] += 1
        self._steps_owed -= steps
        return steps

    def _moves(self) -> int:
        return sum(actor.collector.moves for actors in self._actors for actor in actors)

    def _on_threads(self, work: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
        first, *rest = items
        pending = [self._pool.submit(work, item) for item in rest]
        return [work(first), *(future.result() for future in pending)]

    def _collect(self, actors: list[Actor], steps: Iterable[int]) -> list[Minibatch]:
        return [
            minibatch
            for actor, count in zip(actors, steps, strict=True)
            if count
            for minibatch in actor.collect(count, self.copying > 0)
            if len(minibatch.actions) > 1  # One row has no spread to be normalised by.
        ]

    def _gradient(
        self, batch: Minibatch, entropy_weight: float
    ) -> tuple[Tensor, dict[str, Tensor]]:
        network, device = batch.network.train(), self._weights[0].device
        loss: Tensor | float = 0
        measured = {}
        if batch.hands is None:
            logits, values = network.think(batch.features)
        else:
            hands = torch.from_numpy(batch.hands).to(device)
            logits, values, measured["belief_loss"] = network.learn(batch.features, hands)
            loss = self.recipe.belief_weight * measured["belief_loss"]
        assert batch.advantages is not None
        known = ~np.isnan(batch.advantages)
        raw = np.where(known, batch.advantages, 0)
        scaled = (raw - raw.mean()) / (raw.std() + 1e-4) * known
        arrays = (
            batch.masks == 0,
            batch.actions,
            batch.log_chances,
            scaled,
            batch.values + raw,
            known,
        )
        barred, actions, old_log_chances, advantages, returns, counted = (
            torch.from_numpy(a).to(device) for a in arrays
        )

        log_chances = logits.masked_fill(barred, -1e4).log_softmax(1)
        ratio = (log_chances.gather(1, actions[:, None])[:, 0] - old_log_chances).exp()
        clipped = ratio.clamp(1 - self.recipe.clip, 1 + self.recipe.clip)
        gains = torch.minimum(ratio.clamp(max=MOST_RATIO) * advantages, clipped * advantages)
        # The floor keeps `exp` off its slow path for numbers that underflow.
        entropies = -(log_chances.clamp(min=-30).exp() * log_chances).sum(1)
        policy_losses = -gains - entropy_weight * entropies
        if batch.lessons is not None:
            lessons = torch.from_numpy(batch.lessons).to(device)
            divergences = (lessons.xlogy(lessons) - lessons * log_chances).sum(1)
            policy_losses = policy_losses.lerp(divergences, self.copying * lessons.sum(1))
            measured["teacher_loss"] = divergences.sum() / lessons.sum()
        value_loss = ((values - returns).square() * counted).mean()
        if network.critic is not None:
            value_loss = (
                value_loss + ((network.critic(batch.state) - returns).square() * counted).mean()
            )
        loss = loss + policy_losses.mean() + VALUE_WEIGHT * value_loss

        gradients = torch.autograd.grad(loss, self._weights, materialize_grads=True)
        measured |= {
            "policy_loss": -gains.mean(),
            "value_loss": value_loss,
            "entropy": entropies.mean(),
            "clip_fraction": (ratio != clipped).float().mean(),
        }
        return torch.cat([gradient.flatten() for gradient in gradients]), measured
