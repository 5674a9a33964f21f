"""Our PPO with its rollouts from `TensorBatch`: which recipes can use it, and how it runs.

The losses, the update and the schedules are those of `PPO`.
"""

import gc
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from parlour.envs import ParlourError, state_layout
from parlour.policies.graph import trial_positions
from parlour.policies.scripted import STYLES
from parlour.training.layers import naming
from parlour.training.networks.base import Network, replica
from parlour.training.recipe import SELF, Recipe
from parlour.training.tensors.launch import checked_device

from .capture import Captured, has_static_shapes
from .ppo import LOOKAHEAD, PPO, games_in
from .tensor_actor import TensorActor, is_mixed, minibatch_size

_TRIAL_ROWS = 64
_STACK_BYTES = 10_000  # The driver reserves the kernel's stack for every thread that a GPU can run.


class TensorPPO(PPO):
    actors: list[list[Any]]  # One thread's `TensorActor`s.

    def __init__(self, recipe: Recipe, network: Network, seed: int) -> None:
        self._play_graphs, update_graph = _graphs_for(recipe, network)
        super().__init__(recipe, network, seed, capturable=update_graph)
        self._mixed_precision = is_mixed(recipe, network)
        self._captured_update = Captured(self.update_on_minibatch, update_graph)

    def update_on_minibatch(self) -> dict[str, Tensor]:
        return self._update([[(actor, actor.minibatch) for actor in self.actors[0]]])

    def _new_actors(self) -> list[list[Any]]:
        shared = self.network, self.random, self._play_graphs
        return [[TensorActor(self.recipe, group, *shared) for group in self.recipe.batches()]]

    def _epoch(self) -> Iterator[dict[str, Tensor]]:
        if self.network.state_shape is not None:  # Its minibatches hold whole sequences.
            yield from super()._epoch()
            return
        if not all(map(len, self.actors[0])):  # A tiny batch may have no decision to learn from.
            return
        for minibatch in zip(*(actor.chosen_rows() for actor in self.actors[0]), strict=True):
            for actor, rows in zip(self.actors[0], minibatch, strict=True):
                actor.minibatch.copy_(rows)
            yield {name: value.clone() for name, value in self._captured_update().items()}


def collector_reason(recipe: Recipe) -> str | None:
    """Why a recipe's games are played by the `Collector`, or None if a `TensorBatch` plays them."""
    opponents = [name for name, weight in recipe.opponents.items() if weight]
    reasons = {
        "rollouts is collector": recipe.rollouts == "collector",
        "the device is the CPU": recipe.rollouts == "auto" and recipe.device == "cpu",
        "the algorithm is not ppo": recipe.algo != "ppo",
        "an opponent is not self, expert, novice or random": bool(recipe.population)
        or not all(isinstance(name, str) and name in (SELF, *STYLES) for name in opponents),
        "the recipe has a teacher": recipe.teacher is not None,
        "the reward is a function": callable(recipe.reward),
    }
    return next((reason for reason, holds in reasons.items() if holds), None)


def describe_rollouts(recipe: Recipe, network: Network) -> str:
    if reason := collector_reason(recipe):
        return "Collector on the CPU" + f", because {reason}" * (recipe.device == "cuda")
    graphs = ["no CUDA graphs", "a CUDA graph for play", "CUDA graphs for play and updates"]
    return f"TensorBatch on {recipe.device}, with {graphs[sum(_graphs_for(recipe, network))]}"


def check_rollouts(recipe: Recipe, network: Network) -> None:
    """Refuse a recipe whose `rollouts` setting is impossible, or that needs too much GPU memory."""
    reason = collector_reason(recipe)
    if reason and recipe.rollouts == "tensor_batch":
        raise ParlourError(f"recipe: rollouts must be auto or collector, because {reason}")
    if recipe.device != "cuda" or not torch.cuda.is_available():
        return
    needed = bytes_needed(recipe, network)
    if not reason:
        with naming("rollouts must be collector"):
            gpu = torch.cuda.get_device_properties(checked_device("cuda"))
        needed += gpu.multi_processor_count * gpu.max_threads_per_multi_processor * _STACK_BYTES
    gc.collect()  # An earlier run in this process may still hold its buffers.
    unused = torch.cuda.memory_reserved() - torch.cuda.memory_allocated()
    if needed > (free := torch.cuda.mem_get_info()[0] + unused):
        raise ParlourError(
            f"this recipe needs about {needed / 1e9:.1f} GB of GPU memory, and {free / 1e9:.1f} GB "
            "is free: lower games, rollout_steps or width"
        )


def bytes_needed(recipe: Recipe, network: Network) -> int:
    """An estimate of the memory that training takes on the recipe's device."""
    weights = sum(weight.nbytes for weight in network.parameters())
    total = 22 * weights  # With gradients, the optimiser's state and up to 16 snapshots.
    number = 2 if is_mixed(recipe, network) else 4
    for group in recipe.batches():
        rules, games = next(iter(group)), games_in(recipe, group)
        layout = recipe.layout(rules)
        # An update keeps activations and their gradients for a minibatch. Playing runs the network
        # on every game, but frees each activation early, so it counts for half.
        rows = 2 * minibatch_size(recipe, games) + games // 2
        total += rows * _activation_bytes(network.for_layout(layout)) * number // 4
        if collector_reason(recipe) is None:
            move = number * layout.width + rules.actions + 4 * rules.players + 40
            move += network.has_belief * rules.players * len(rules.deck.cards)
            move += network.has_critic * 4 * state_layout(rules).width
            move += 4 * torch.Size(network.state_shape or (0,)).numel()
            game = rules.spec.compiled.record.itemsize + 8 * layout.history_length
            total += games * ((recipe.rollout_steps + LOOKAHEAD) * move + game + 12 * layout.width)
    return total


def _activation_bytes(network: Network) -> int:
    """The bytes saved for the backward pass for each row, measured on real positions."""
    twin = replica(network).eval()
    inputs = [torch.from_numpy(trial_positions(network.layout, _TRIAL_ROWS)[0])]
    inputs += [torch.zeros(_TRIAL_ROWS, *network.state_shape)] if network.state_shape else []
    saved: dict[int, Tensor] = {}

    def note(tensor: Tensor) -> Tensor:
        saved[tensor.untyped_storage().data_ptr()] = kept = tensor.detach()
        return kept

    with torch.enable_grad(), torch.autograd.graph.saved_tensors_hooks(note, lambda kept: kept):
        twin(*(given.to(network.device) for given in inputs))
    for weight in network.parameters():
        saved.pop(weight.untyped_storage().data_ptr(), None)
    return sum(tensor.untyped_storage().nbytes() for tensor in saved.values()) // _TRIAL_ROWS


def _graphs_for(recipe: Recipe, network: Network) -> tuple[bool, bool]:
    """Whether to use CUDA graphs for (play, updates). SOAP and recurrent updates need the host."""
    play = recipe.device == "cuda" and recipe.cuda_graphs and has_static_shapes(network)
    return play, play and recipe.optimizer != "soap" and network.state_shape is None
