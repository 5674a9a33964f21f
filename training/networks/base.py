"""What training needs of a network, and the adapter that gives it to any torch module."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_map

from parlour.envs import Layout
from parlour.envs.engine.records import Array
from parlour.policies.choosing import best_actions, new_stream, sampled_actions


class Network(nn.Module):
    """Training stores what `prepare` returns, so that part must have no weights."""

    sizes: dict[str, int] | None = None
    """What rebuilds one of our own networks from a policy file."""
    critic: nn.Module | None
    """If set, training values a position by this function of `state()`, which sees every hand."""

    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self.layout, self.critic = layout, None

    def prepare(self, observation: Tensor) -> Any:
        return observation

    def prepare_quickly(self, observations: Array) -> Any:
        """The same from NumPy, by any faster means."""
        return torch.from_numpy(observations)

    def think(self, features: Any) -> tuple[Tensor, Tensor]:
        """Unmasked logits, and the value to the observer."""
        raise NotImplementedError

    def forward(self, observation: Tensor) -> tuple[Tensor, Tensor]:
        return self.think(self.prepare(observation))

    def blocks(self, observation: Tensor) -> tuple[Tensor, Tensor]:
        """The table's block, and batch x seats x block, at any table size."""
        split = self.layout.table_width
        return observation[:, :split], observation[:, split:].unflatten(
            1, (-1, self.layout.seat_width)
        )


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
        logits, _ = self.network.think(features_of(self.network, observations))
        scores = logits.contiguous().cpu().numpy()
        if self.temperature:
            return sampled_actions(scores, masks, self.temperature, self._stream)[0]
        return best_actions(scores, masks)
