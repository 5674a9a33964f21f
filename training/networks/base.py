"""The interface that every network has, whether it is built in or a user's."""

import contextlib
import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Self, TypeAlias, TypeVar

import torch
from torch import Tensor, nn

from parlour.envs import Layout
from parlour.policies import networks

WIN_UNITS = 24
Module = TypeVar("Module", bound=nn.Module)
Parts: TypeAlias = dict[str, Tensor]


@dataclass
class Outputs:
    """A network's outputs for a batch. It also unpacks and indexes as `(logits, value)`.

    Attributes:
        logits: Batch x actions, unmasked.
        value: The return that each observer expects.
        belief: Batch x seats (observer first) x cards: the probability that a seat holds a card.
        win_chance: Each observer's probability of winning.
        next_state: The next state of a recurrent module.
        summary: Batch x features: a summary of the game, from which `win_chance` is predicted.
        belief_loss: It takes the true hands, shaped as `belief`, and returns the belief's loss. It
            is a function so that no hidden card is ever an input of the network.
    """

    logits: Tensor
    value: Any = None
    belief: Tensor | None = None
    win_chance: Tensor | None = None
    next_state: Tensor | None = None
    summary: Tensor | None = None
    belief_loss: Callable[[Tensor], Tensor] | None = None

    def __getitem__(self, index: Any) -> Any:
        return (self.logits, self.value)[index]

    def __iter__(self) -> Iterator[Tensor]:
        return iter(self[:])


class Network(nn.Module):
    """A torch module from observations to `Outputs`, with flags for its optional features.

    Attributes:
        layout: The layout of its observations.
        width: The size of its layers, or None if all its layers come from a user's module.
        sizes: The sizes that are needed to rebuild a built-in network from its policy file.
        has_belief: Its outputs have a `belief_loss`.
        has_summary: Its outputs have a `summary`, and a `win_chance` once it has a `win_head`.
        has_critic: Training takes values from `critic_value`, which sees every hand.
        fits_any_table: One set of weights works for any deck and number of players.
        state_shape: The shape of one seat's recurrent state, or None if it is not recurrent.
    """

    sizes: dict[str, int] | None = None
    state_shape: tuple[int, ...] | None = None
    has_belief = has_summary = has_critic = fits_any_table = False

    def __init__(self, layout: Layout, width: int | None) -> None:
        super().__init__()
        self.layout, self.width = layout, width

    def features(self, observations: Tensor) -> Any:
        """The inputs of the layers. Computing them uses no weights."""
        return observations

    def forward(self, observations: Tensor) -> Outputs:
        raise NotImplementedError

    def critic_value(self, states: Tensor) -> Tensor:
        """The value of each position to its mover. `states` are observations in `state_layout`."""
        raise NotImplementedError

    def for_layout(self, layout: Layout) -> Self:
        """This network, sharing its layers, for the observations of another configuration."""
        twin = copy.copy(self)
        twin.layout = layout
        return twin

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def compiled(self) -> networks.CompiledNetwork | None:
        """For a counting network, a compiled copy of its current weights, which plays faster."""
        return None


class SharedNetwork(Network):
    """A counting network. Its weights are shared across seats and cards, and it can be compiled.

    Attributes:
        features_type: The named tuple that its layers read.
        shape: The numbers of families and roles. In export they are symbols, like the layout sizes.
        is_graph: Whether it runs as its policy file does: only in torch, and with every output.
    """

    features_type: Callable[..., Any]
    fits_any_table, is_graph = True, False

    def __init__(self, layout: Layout, width: int) -> None:
        super().__init__(layout, width)
        self.shape: tuple[Any, Any] = layout.rules.deck.shape
        self.sizes = {"width": width}
        self.win_head: nn.Module | None = None

    def features(self, observations: Tensor) -> Any:
        """Use the much faster Numba code on a CPU, unless torch must export or differentiate it."""
        recorded = torch.compiler.is_exporting() or torch.jit.is_tracing()
        if self.is_graph or recorded or observations.requires_grad or not observations.is_cpu:
            return self.torch_features(parts_of(observations, self.layout))
        arrays = networks.features(self.layout, observations.numpy())
        return self.features_type(**{name: torch.from_numpy(a) for name, a in arrays.items()})

    def torch_features(self, parts: Parts) -> Any:
        """Compute the features in torch. This version defines them, and goes into policy files."""
        raise NotImplementedError

    def for_layout(self, layout: Layout) -> Self:
        twin = super().for_layout(layout)
        twin.shape = layout.rules.deck.shape
        return twin

    def compiled(self) -> networks.CompiledNetwork:
        weights = {name: weight.cpu().numpy() for name, weight in self.state_dict().items()}
        return networks.CompiledNetwork(self.layout, weights)

    def add_win_head(self) -> nn.Module:
        """Add layers that predict the log odds of winning from `summary`."""
        summary = self(torch.zeros(1, self.layout.width, device=self.device)).summary
        layers = nn.Linear(summary.shape[1], WIN_UNITS), nn.ReLU(), nn.Linear(WIN_UNITS, 1)
        self.win_head = nn.Sequential(*layers).to(self.device)
        return self.win_head

    def win_chance(self, summary: Tensor) -> Tensor | None:
        return None if self.win_head is None else self.win_head(summary)[:, 0].sigmoid()


def parts_of(observations: Tensor, layout: Layout) -> Parts:
    """Like `Layout.split`. It uses `narrow`, because the exporter cannot infer a slice's size."""
    seats = observations.narrow(1, layout.table_width, layout.players * layout.seat_width)
    seats = seats.unflatten(1, (layout.players, layout.seat_width))
    return {
        name: block.narrow(-1, part.start, part.stop - part.start)
        for block, parts in ((observations, layout.table), (seats, layout.seat))
        for name, part in parts.items()
    }


def divided(numbers: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """Like `divmod`. The exporter does not support a remainder by a symbolic size."""
    quotients = numbers // size
    return quotients, numbers - quotients * size


def summed(units: Tensor, groups: Tensor, count: int) -> Tensor:
    """From N x width to `count` x width: the sum of the units in each group."""
    blank = units.new_zeros(count, units.shape[1])
    if torch.compiler.is_exporting():  # In ONNX Runtime, `index_add` has a data race.
        return blank.scatter_add(0, groups[:, None].expand_as(units), units)
    return blank.index_add_(0, groups, units)


def replica(module: Module) -> Module:
    """A copy of a module that shares its tensors, but has its own attributes.

    `deepcopy` fails on a module that keeps a tensor from its last pass, as `weight_norm` does. To
    give the copy other weights, use `load_state_dict(weights, assign=True)`.
    """
    twin = object.__new__(type(module))
    for name, value in vars(module).items():
        vars(twin)[name] = copy.copy(value) if isinstance(value, dict | list) else value
    for name, child in module._modules.items():
        twin._modules[name] = None if child is None else replica(child)
    return twin


@contextlib.contextmanager
def modes_kept(module: nn.Module | None) -> Iterator[None]:
    """Restore each layer's training or evaluation mode at the end of the block."""
    modes = [(layer, layer.training) for layer in (() if module is None else module.modules())]
    try:
        yield
    finally:
        for layer, training in modes:
            layer.training = training
