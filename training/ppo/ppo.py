"""Proximal policy optimisation, with one network in every seat that learns.

`PPO.iterate` is the loop. Each thread plays its own games and computes gradients on them, and
the gradients are averaged. A thread has an `Actor` for each number of players and deck in use.
"""

import contextlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from parlour.envs import Rules, state_layout
from parlour.envs.engine.records import Array
from parlour.envs.spec.order import in_order
from parlour.policies.choosing import new_stream, sampled_actions
from parlour.training.collector import Collector, Rollout
from parlour.training.learner import Learner
from parlour.training.networks.base import Network, replica
from parlour.training.networks.bot import TorchBot
from parlour.training.networks.modules import unrolled
from parlour.training.recipe import PAST, Recipe

from .histories import corrupt
from .muon import Muon
from .opponents import RecipeSeating, fitted, seated
from .sequences import episodes_in, packed
from .soap import Soap

VALUE_WEIGHT, MAX_GRAD_NORM = 0.5, 1.0
# PPO's clip leaves a bad move's ratio unbounded, and a few of those would swamp the gradient.
MAX_RATIO = 2.0
ILLEGAL_LOGIT = -1e4
# Moves played beyond a rollout's end. Truncating GAE there would bias the advantages after hits
# and misses differently, which degrades a strong policy.
LOOKAHEAD = 16

Numbers = TypeVar("Numbers", Array, Tensor)
Minibatch: TypeAlias = list[tuple[Any, Any]]
"""Pairs of an actor and some rows of its latest rollout."""


class PPO(Learner):
    _mixed_precision = False

    def __init__(
        self, recipe: Recipe, network: Network, seed: int, capturable: bool = False
    ) -> None:
        """A `capturable` update keeps its step count and its learning rate on the GPU."""
        super().__init__(recipe, network, seed)
        self._weights = [weight for weight in network.parameters() if weight.requires_grad]
        # Fused Adam reads each tensor in the order of its memory, whatever its strides.
        fused = all(w.is_contiguous() and w.is_floating_point() for w in self._weights)
        options: dict[str, Any] = {"fused": fused, "capturable": capturable}
        if recipe.optimizer == "soap":
            self.optimizer = Soap(network.parameters())
        elif recipe.optimizer == "muon":
            self.optimizer = Muon(network, **options)
        else:
            self.optimizer = torch.optim.Adam(network.parameters(), eps=1e-6, **options)
        if capturable:
            self.optimizer.param_groups[0]["lr"] = torch.zeros((), device=network.device)
        self._entropy_weight, self._distillation = torch.zeros((), device=network.device), 0.0
        self._pool = ThreadPoolExecutor(
            recipe.threads, initializer=torch.set_num_threads, initargs=(1,)
        )
        # A module may keep tensors in its attributes, so no two threads run the same one.
        self._replicas = [network, *(replica(network) for _ in range(recipe.threads - 1))]
        self._past, self._population = replica(network), list[Network]()
        self.actors = self._new_actors()

    def meet(self, population: list[Network]) -> None:
        self._population += population
        self.actors = self._new_actors()

    def _new_actors(self) -> list[list["Actor"]]:
        recipe, mix = self.recipe, self.recipe.batches()
        return [
            [Actor(recipe, group, own, self._past, self._population, random) for group in mix]
            for own, random in zip(self._replicas, self.random.spawn(recipe.threads), strict=True)
        ]

    def iterate(self, progress: float) -> tuple[int, dict[str, float]]:
        self._follow_schedules(progress)

        # Play, and estimate the advantages.
        self._past.load_state_dict(self.past_weights(), assign=True)
        self._on_threads(lambda actors: [actor.collect(progress) for actor in actors], self.actors)

        # Learn for one epoch.
        metrics = {name: mean.item() for name, mean in _means(list(self._epoch())).items()}
        self.optimizer.zero_grad()

        actors = [actor for actors in self.actors for actor in actors]
        returns = torch.cat([torch.as_tensor(actor.returns) for actor in actors])
        values = torch.cat([torch.as_tensor(actor.values) for actor in actors])
        if len(returns) > 1 and returns.var() > 0:
            metrics["explained_variance"] = float(1 - (returns - values).var() / returns.var())
        return sum(actor.steps for actor in actors), metrics

    def _follow_schedules(self, progress: float) -> None:
        """A captured update reads these values from tensors, which are changed in place."""
        recipe, (group,) = self.recipe, self.optimizer.param_groups
        if torch.is_tensor(group["lr"]):
            group["lr"].fill_(recipe.learning_rate_at(progress))
        else:
            group["lr"] = recipe.learning_rate_at(progress)
        self._entropy_weight.fill_(recipe.entropy_weight(progress))
        self._distillation = recipe.distillation_weight(progress)

    def _epoch(self) -> Iterator[dict[str, Tensor]]:
        """Make the updates, each with a minibatch from each thread, and yield what is logged."""
        for minibatches in zip(*map(self._minibatches, self.actors), strict=True):
            if any(minibatches):
                yield self._update(minibatches)

    def _update(self, minibatches: Sequence[Minibatch]) -> dict[str, Tensor]:
        results = self._on_threads(self._gradient, minibatches)
        gradient = torch.stack([flat for flat, _ in results]).mean(0)
        gradient /= (gradient.norm() / MAX_GRAD_NORM).clamp(min=1)
        parts = gradient.split([weight.numel() for weight in self._weights])
        for weight, part in zip(self._weights, parts, strict=True):
            weight.grad = part.view_as(weight).to(weight.dtype)
        self.optimizer.step()
        return _means([logged for _, logged in results])

    def close(self) -> None:
        self._pool.shutdown()

    def _minibatches(self, actors: list["Actor"]) -> list[Minibatch]:
        """One for each step of the rollout. Most hold one actor's rows, which is quickest."""
        sizes = [len(actor) for actor in actors]
        owners = np.repeat(np.arange(len(actors)), sizes)
        rows = np.concatenate([actor.shuffled(self.random) for actor in actors])
        minibatches = []
        for places in np.array_split(np.arange(len(rows)), self.recipe.rollout_steps):
            parts = [
                (actors[i], rows[places[owners[places] == i]]) for i in np.unique(owners[places])
            ]
            # Drop a part with a single row, because batch norm cannot train on one row.
            minibatches.append([part for part in parts if len(part[1]) > 1])
        return [minibatches[index] for index in self.random.permutation(len(minibatches))]

    def _gradient(self, minibatch: Minibatch) -> tuple[Tensor, dict[str, Tensor]]:
        """The loss's gradient as one vector, and what is logged."""
        size = sum(len(rows) for _, rows in minibatch)
        means: dict[str, Any] = defaultdict(float)
        for actor, rows in minibatch:
            for name, mean in self._losses(actor.network.train(), actor.batch(rows)).items():
                means[name] += mean * (len(rows) / size)
        gradients = torch.autograd.grad(means.pop("loss"), self._weights, materialize_grads=True)
        flat = torch.cat([gradient.to_dense().flatten() for gradient in gradients])
        return flat, {name: mean.detach() for name, mean in means.items()}

    def _losses(self, network: Network, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        """The `loss` to descend, and what is logged."""
        recipe, seen = self.recipe, batch["observations"]
        with autocast(self._mixed_precision):
            if network.state_shape is None:
                outputs = network(seen)
            else:
                outputs = unrolled(network, seen, batch["memory"], batch["packing"].tolist())
        policy = clipped_objective(outputs.logits, batch, recipe.clip)
        policy_losses = policy.losses - self._entropy_weight * policy.entropies
        logged = {
            "policy_loss": policy.losses.mean(),
            "entropy": policy.entropies.mean(),
            "approx_kl": policy.approx_kl,
            "clip_fraction": policy.clip_fraction,
        }

        if self._distillation and "teacher_probs" in batch:
            teacher_probs = batch["teacher_probs"]
            taught = teacher_probs.sum(1)  # 0 in a configuration that the teacher does not fit.
            kl = (teacher_probs.xlogy(teacher_probs) - teacher_probs * policy.log_probs).sum(1)
            policy_losses = policy_losses.lerp(kl, self._distillation * taught)
            logged["teacher_loss"] = kl.sum() / taught.sum().clamp(min=1)

        value_loss = nn.functional.mse_loss(outputs.value.float(), batch["returns"])
        if network.has_critic:
            critic_values = network.critic_value(batch["states"])
            value_loss = value_loss + nn.functional.mse_loss(critic_values, batch["returns"])
        loss = policy_losses.mean() + VALUE_WEIGHT * value_loss

        if network.has_belief:
            logged["belief_loss"] = outputs.belief_loss(batch["hands"])
            loss = loss + recipe.belief_weight * logged["belief_loss"]
        return logged | {"value_loss": value_loss, "loss": loss}

    def _on_threads(self, work: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
        first, *rest = filter(None, items)
        pending = [self._pool.submit(work, item) for item in rest]
        return [work(first), *(future.result() for future in pending)]


def _means(logs: Sequence[Mapping[str, Tensor]]) -> dict[str, Tensor]:
    """Each name's mean over the logs that have it."""
    names = dict.fromkeys(name for log in logs for name in log)
    return {name: torch.stack([log[name] for log in logs if name in log]).mean() for name in names}


def autocast(mixed_precision: bool) -> contextlib.AbstractContextManager[Any]:
    if not mixed_precision:
        return contextlib.nullcontext()
    # A CUDA graph cannot be captured while autocast caches the converted weights.
    return torch.autocast("cuda", torch.bfloat16, cache_enabled=False)


class Objective(NamedTuple):
    losses: Tensor  # For each row.
    entropies: Tensor  # For each row.
    log_probs: Tensor  # Rows x actions.
    approx_kl: Tensor
    clip_fraction: Tensor


def clipped_objective(logits: Tensor, batch: Mapping[str, Tensor], clip: float) -> Objective:
    """`batch` has the `masks`, the `actions`, their old `log_probs` and their `advantages`."""
    illegal, advantages = batch["masks"] == 0, batch["advantages"]
    logits = logits.masked_fill(illegal, ILLEGAL_LOGIT)
    log_probs = logits.log_softmax(1)
    log_ratio = log_probs.gather(1, batch["actions"][:, None])[:, 0] - batch["log_probs"]
    ratio = log_ratio.exp()
    clipped = ratio.clamp(1 - clip, 1 + clip)
    losses = -torch.minimum(ratio.clamp(max=MAX_RATIO) * advantages, clipped * advantages)
    entropies = -(logits.softmax(1) * log_probs).sum(1)
    with torch.no_grad():
        approx_kl, clip_fraction = (ratio - 1 - log_ratio).mean(), (ratio != clipped).float().mean()
    return Objective(losses, entropies, log_probs, approx_kl, clip_fraction)


def games_in(recipe: Recipe, configurations: Mapping[Rules, float], threads: int = 1) -> int:
    """How many of one thread's games have these configurations."""
    share = sum(configurations.values()) / sum(weight for _, weight in recipe.mix())
    return max(1, round(share * recipe.games / threads))


def normalised(advantages: Numbers) -> Numbers:
    if len(advantages) < 2:
        return 0 * advantages
    return (advantages - advantages.mean()) / (advantages.std() + 1e-4)


class Actor:
    """One thread's games in some configurations with the same number of players and deck."""

    rollout: Rollout
    values: Array
    returns: Array
    advantages: Array

    def __init__(
        self,
        recipe: Recipe,
        configurations: Mapping[Rules, float],
        network: Network,
        past: Network,
        population: Sequence[Network],
        random: np.random.Generator,
    ) -> None:
        rules, seeds = next(iter(configurations)), random.integers(2**63, size=4).tolist()
        layout = recipe.layout(rules)
        size = games_in(recipe, configurations, recipe.threads)
        self._recipe, self._stream = recipe, new_stream(seeds[0])
        self._generator = torch.Generator().manual_seed(seeds[0])
        self.steps = size * recipe.rollout_steps
        self.network = network.for_layout(layout)
        self._player = TorchBot(self.network)
        self._corrupted = recipe.damaged_histories * (layout.encoding == "events")

        selves = {PAST: TorchBot(past.for_layout(layout), temperature=1)}
        self._opponents = {
            name: fitted(selves.get(name, name), list(configurations), seeds[1])
            for name, weight in recipe.opponents.items()
            if weight
        }
        weighted = [(policy, recipe.opponents[name]) for name, policy in self._opponents.items()]
        members = [seated(member, rules, int(random.integers(2**63))) for member in population]
        seating = RecipeSeating(
            weighted, configurations, recipe.alone, members, recipe.population.share
        )
        self._teacher, teacher_fits = fitted(recipe.teacher, list(configurations), seeds[2])
        self._taught = teacher_fits[seating.share_out(size)]
        self.collector = Collector(
            rules.game,
            size,
            recipe.encoding,
            seating,
            recipe.reward,
            seeds[3],
            players=rules.players,
            history_length=layout.history_length,
            canonical=layout.canonical,
            skip_forced=not self._player.has_memory,
            onlookers=[self._teacher.for_rules(rules)] if self._teacher else [],
            **rules.changed,
        )
        self._memory = self._player.initial_state(size * rules.players)

    def __len__(self) -> int:
        return len(self.rollout)

    def collect(self, progress: float) -> None:
        """Play the next `rollout`, and estimate its `returns` and `advantages`."""
        self._player.freeze()
        if PAST in self._opponents:
            self._opponents[PAST].bot.freeze()
        self._distilling = self._recipe.distillation_weight(progress) > 0
        vars(self).pop("rollout", None)  # So that the collector can use its memory again.
        self.rollout = self.collector.collect(
            self._act, self._recipe.rollout_steps, lookahead=LOOKAHEAD
        )
        advantages = self.rollout.advantages(gamma=1, lam=self._recipe.gae_lambda)
        self.values, self.advantages = self.rollout.values, normalised(advantages)
        self.returns = self.values + advantages
        if self._memory is not None:
            self._episodes = episodes_in(
                self.rollout.games, self.rollout.seats, self.rollout.extras["starts"]
            )

    def shuffled(self, random: np.random.Generator) -> Array:
        """The rollout's rows. For a recurrent network, a seat's moves in a hand stay together."""
        order = random.permutation(len(self.rollout))
        return order if self._memory is None else order[self._episodes].argsort(kind="stable")

    def batch(self, rows: Array) -> dict[str, Tensor]:
        """The tensors that the losses need, for some rows of the rollout."""
        arrays: dict[str, Array] = {}
        if self._memory is not None:
            rows, arrays["packing"] = packed(rows, self._episodes[rows])
        part = self.rollout.take(rows)
        if self._corrupted:
            part.observations[:, self.network.layout.table["events"]] = part.extras.pop("events")
        arrays |= part.extras | {
            "observations": part.observations,
            "masks": part.masks,
            "actions": part.actions,
            "hands": part.hands,
            "returns": self.returns[rows],
            "advantages": self.advantages[rows],
        }
        device = self.network.device
        return {name: torch.from_numpy(array).to(device) for name, array in arrays.items()}

    @torch.no_grad()
    def _act(self, observations: Array, masks: Array) -> tuple[Array, Any, dict[str, Array]]:
        network, batch, rows = self.network, self.collector.batch, self.collector.rows
        extras = {}
        if self._corrupted:
            corrupt(
                torch.from_numpy(observations), network.layout, self._corrupted, self._generator
            )
            extras["events"] = observations[:, network.layout.table["events"]].astype(np.int8)
        values: Array | Tensor
        if self._memory is None:
            logits, values, _ = self._player.predict(observations, masks)
        else:
            seats, starts = rows * batch.rules.players + self.collector.seats, self.collector.starts
            self._memory[seats[starts]] = 0
            extras |= {"memory": (memory := self._memory[seats]), "starts": starts}
            logits, values, self._memory[seats] = self._player.predict(observations, masks, memory)
        actions, extras["log_probs"] = sampled_actions(logits, masks, 1.0, self._stream)
        if network.has_critic:
            extras["states"] = batch.observe(rows, state_layout(batch.rules))[0]
            values = network.critic_value(torch.from_numpy(extras["states"]).to(network.device))
        if self._teacher:
            extras["teacher_probs"], taught = np.zeros(masks.shape, np.float32), self._taught[rows]
            if self._distilling and taught.any():
                extras["teacher_probs"][taught] = self._teacher.probabilities(batch, rows[taught])
                extras["teacher_probs"] = in_order(self.collector.orders, extras["teacher_probs"])
        return actions, values, extras
