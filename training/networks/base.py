"""What training needs of a network, and the adapter that gives it to any torch module."""

import copy
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_map

from parlour.envs import Layout, ParlourError
from parlour.envs.engine.records import MAX_SEATS, Array
from parlour.envs.spec.layout import state_layout
from parlour.policies.choosing import best_actions, new_stream, sampled_actions


class Network(nn.Module):
    """Training stores what `prepare` returns, so that part must have no weights."""

    sizes: dict[str, int] | None = None
    """What rebuilds one of our own networks from a policy file."""
    fits_any_table = False
    """Whether one set of weights plays any deck and table size, by `shape` and `parts` alone."""
    critic: "Network | None"
    """If set, training values a position by this function of `state()`, which sees every hand."""
    win_head: nn.Module | None
    """If set, it turns the summary that `judge` gives into the log odds of winning."""
    shape: tuple[Any, Any]
    """The deck's families and roles. While it is exported these are traced, as the layout is."""

    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self.layout, self.shape, self.critic = layout, layout.rules.deck.shape, None
        self.win_head = None

    def at(self, layout: Layout, shape: tuple[Any, Any] | None = None) -> Self:
        """This network, sharing its weights, for the observations of another table."""
        twin = copy.copy(self)
        twin.layout, twin.shape = layout, shape or layout.rules.deck.shape
        twin._modules = dict(self._modules)
        if self.critic is not None and shape is None:  # A policy file runs no critic.
            twin.critic = self.critic.at(state_layout(layout.rules))
        return twin

    def prepare(self, observation: Tensor) -> Any:
        return observation

    def prepare_quickly(self, observations: Array) -> Any:
        """The same from NumPy, by any faster means."""
        return torch.from_numpy(observations)

    def think(self, features: Any) -> tuple[Tensor, Tensor]:
        """Unmasked logits, and the value to the observer."""
        raise NotImplementedError

    def learn(self, features: Any, hands: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """`think`, and its belief's loss against `hands`: rows x seats from the mover x cards."""
        raise NotImplementedError

    @property
    def reads_hands(self) -> bool:
        return type(self).learn is not Network.learn

    def judge(self, features: Any) -> tuple[Tensor, Tensor, Tensor]:
        """`think`, and a summary of how the game stands: batch x features."""
        raise NotImplementedError

    @property
    def can_judge(self) -> bool:
        return type(self).judge is not Network.judge

    def win_chance(self, summary: Tensor) -> tuple[Tensor, ...]:
        """One more output of the graph, or none."""
        return () if self.win_head is None else (self.win_head(summary)[:, 0].sigmoid(),)

    def forward(self, observation: Tensor) -> tuple[Tensor, Tensor]:
        return self.think(self.prepare(observation))

    def outputs(self, observation: Tensor) -> tuple[Tensor, ...]:
        """The graph of a policy file: logits, the value, and any belief and chance of winning."""
        return self(observation)

    def parts(self, observation: Tensor) -> dict[str, Tensor]:
        """Views of each part, by name. A seat's part is batch x seats x its size."""
        layout = self.layout
        seats = observation[:, layout.table_width :].unflatten(1, (-1, layout.seat_width))
        table = {name: observation[:, part] for name, part in layout.table.items()}
        return table | {name: seats[:, :, part] for name, part in layout.seat.items()}

    def starts(self, names: tuple[str, ...]) -> list[int]:
        """For compiled code: where these parts start, in the table's block or in a seat's."""
        parts = self.layout.table | self.layout.seat
        return [parts[name].start for name in names]

    def seat_starts(self, observations: Array) -> Array:
        """For compiled code: where each seat's block starts, which it may then trust."""
        layout = self.layout
        seats, spare = divmod(observations.shape[-1] - layout.table_width, layout.seat_width)
        if observations.ndim != 2 or spare or not 2 <= seats <= MAX_SEATS:
            raise ParlourError(
                f"the network takes batch x {layout.width} observations, not {observations.shape}"
            )
        return layout.table_width + layout.seat_width * np.arange(seats)


def perceptron(inputs: int, width: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(inputs, width),
        nn.ReLU(),
        nn.Linear(width, width),
        nn.ReLU(),
        nn.Linear(width, outputs),
    )


class PlainNetwork(Network):
    """A module from observation to logits, or to logits and value. The first kind gets a critic."""

    def __init__(self, layout: Layout, module: nn.Module, width: int) -> None:
        super().__init__(layout)
        self.module, self.value = module, perceptron(layout.width, width, 1)

    def think(self, features: Tensor) -> tuple[Tensor, Tensor]:
        output = self.module(features)
        logits, value = (output, self.value(features)) if torch.is_tensor(output) else output
        return logits.float(), value.float().flatten()


def features_of(network: Network, observations: Array) -> Any:
    """Prepared features, on the network's device."""
    features, device = network.prepare_quickly(observations), next(network.parameters()).device
    return features if device.type == "cpu" else tree_map(lambda part: part.to(device), features)


class NetworkBot:
    """Seats a network that is still in torch."""

    def __init__(self, network: Network, temperature: float = 0) -> None:
        self.network, self.temperature = network, float(temperature)
        self.encoding, self.history_length = network.layout.encoding, network.layout.history_length

    def reseed(self, seed: int) -> None:
        self._stream = new_stream(seed)

    @torch.no_grad()
    def act(self, observations: Array, masks: Array) -> Array:
        logits, _ = self.network.eval().think(features_of(self.network, observations))
        scores = logits.contiguous().cpu().numpy()
        if self.temperature:
            return sampled_actions(scores, masks, self.temperature, self._stream)[0]
        return best_actions(scores, masks)
