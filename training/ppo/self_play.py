"""Proximal policy optimisation, with one network in every seat that learns."""

import copy
import itertools
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from torch import Tensor

from parlour.training.learner import Learner
from parlour.training.networks.base import Network
from parlour.training.recipe import Recipe

from .arena import Arena, Decisions

VALUE_WEIGHT = 0.5
METRICS = ("policy_loss", "value_loss", "entropy", "clip_fraction")


class SelfPlay(Learner):
    """Each thread plays its own games and takes gradients on them; the gradients are averaged."""

    def __init__(self, recipe: Recipe, network: Network, seed: int) -> None:
        super().__init__(recipe, network, seed)
        self.optimizer = torch.optim.Adam(network.parameters(), eps=1e-6, fused=True)
        self._weights = [weight for weight in network.parameters() if weight.requires_grad]
        self._past = copy.deepcopy(network)
        self._pool = ThreadPoolExecutor(
            recipe.threads, initializer=torch.set_num_threads, initargs=(1,)
        )
        mix = recipe.mix()
        by_size = [
            [table for table in mix if table[0].players == size]
            for size in sorted({rules.players for rules, _ in mix})
        ]
        shares = np.array([sum(weight for _, weight in tables) for tables in by_size])
        self._steps = np.ceil(shares / shares.sum() * recipe.rollout_steps).astype(int).tolist()
        self._arenas = [
            [Arena(recipe, tables, recipe.games // recipe.threads, random) for tables in by_size]
            for random in self.random.spawn(recipe.threads)
        ]

    def iterate(self, learning_rate: float, entropy_weight: float) -> tuple[int, dict[str, float]]:
        self._past.load_state_dict(self.past_weights())
        rollouts = self._on_threads(self._collect, self._arenas)
        for minibatches, _ in rollouts:
            self.random.shuffle(minibatches)
        self.optimizer.param_groups[0]["lr"] = learning_rate
        metrics = []
        for parts in itertools.zip_longest(*(minibatches for minibatches, _ in rollouts)):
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
            metrics += [measured for _, measured in results]
        means = torch.stack(metrics).mean(0).tolist() if metrics else []
        return sum(moves for _, moves in rollouts), dict(zip(METRICS, means, strict=False))

    def close(self) -> None:
        self._pool.shutdown()

    def _on_threads(self, work: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
        first, *rest = items
        pending = [self._pool.submit(work, item) for item in rest]
        return [work(first), *(future.result() for future in pending)]

    def _collect(self, arenas: list[Arena]) -> tuple[list[Decisions], int]:
        played = [
            arena.collect(self.network, self._past, steps)
            for arena, steps in zip(arenas, self._steps, strict=True)
        ]
        return [part for parts, _ in played for part in parts], sum(moves for _, moves in played)

    def _gradient(self, batch: Decisions, entropy_weight: float) -> tuple[Tensor, Tensor]:
        logits, values = self.network.think(batch.features)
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
            torch.from_numpy(a).to(logits.device) for a in arrays
        )

        log_chances = logits.masked_fill(barred, -1e4).log_softmax(1)
        ratio = (log_chances.gather(1, actions[:, None])[:, 0] - old_log_chances).exp()
        clipped = ratio.clamp(1 - self.recipe.clip, 1 + self.recipe.clip)
        policy_loss = -torch.minimum(ratio * advantages, clipped * advantages).mean()
        # The floor keeps `exp` off its slow path for numbers that underflow.
        entropy = -(log_chances.clamp(min=-30).exp() * log_chances).sum() / len(logits)
        value_loss = ((values - returns).square() * counted).mean()
        if self.network.critic is not None:
            value_loss = (
                value_loss
                + ((self.network.critic(batch.state) - returns).square() * counted).mean()
            )
        loss = policy_loss + VALUE_WEIGHT * value_loss - entropy_weight * entropy

        gradients = torch.autograd.grad(loss, self._weights, materialize_grads=True)
        measured = torch.stack(
            [policy_loss, value_loss, entropy, (ratio != clipped).float().mean()]
        )
        return torch.cat([gradient.flatten() for gradient in gradients]), measured.detach()
