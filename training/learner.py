"""What the training loop needs of an algorithm, and the state that a checkpoint holds."""

import numpy as np
import torch
from torch import Tensor

from parlour.envs.engine.records import Array

from .collector.collector import array_of
from .networks.base import Network
from .recipe import Recipe

MOST_SNAPSHOTS = 16


class Learner:
    """A subclass provides `optimizer` and `iterate`. This class keeps copies of past weights."""

    optimizer: torch.optim.Optimizer

    def __init__(self, recipe: Recipe, network: Network, seed: int) -> None:
        self.recipe, self.network = recipe, network
        self.random = np.random.default_rng([recipe.seed, seed])
        self._snapshots: list[dict[str, Tensor]] = []
        self.best_weights: dict[str, Tensor] = {}

    def iterate(self, progress: float) -> tuple[int, dict[str, float]]:
        """Play one rollout and learn from it. `progress` is the share of the budget used so far.

        Returns the number of steps made, and the metrics.
        """
        raise NotImplementedError

    def meet(self, population: list[Network]) -> None:
        """Play against these networks too, from now on."""
        raise NotImplementedError

    def close(self) -> None:
        """Stop any threads."""

    def take_snapshot(self) -> None:
        """Store a copy of the weights for the opponent `past`.

        When the list is full, a random snapshot is dropped, so it holds mostly recent ones.
        """
        if len(self._snapshots) == MOST_SNAPSHOTS:
            del self._snapshots[self.random.integers(MOST_SNAPSHOTS)]
        self._snapshots.append(self.copy_weights())

    def copy_weights(self) -> dict[str, Tensor]:
        return {name: weight.clone() for name, weight in self.network.state_dict().items()}

    def past_weights(self) -> dict[str, Tensor]:
        return self._snapshots[self.random.integers(len(self._snapshots))]

    def is_finite(self) -> bool:
        return all(weight.isfinite().all() for weight in self.network.parameters())

    def arrays(self) -> dict[str, Array]:
        groups = {"weights": self.network.state_dict(), "best": self.best_weights}
        groups |= {f"past{index}": weights for index, weights in enumerate(self._snapshots)}
        groups |= {
            f"adam{index}": moments
            for index, moments in self.optimizer.state_dict()["state"].items()
        }
        return {
            f"{group}/{name}": array_of(value)
            for group, values in groups.items()
            for name, value in values.items()
        }

    def restore(self, arrays: dict[str, Array]) -> None:
        last, *snapshots = weights_in(arrays)
        self.network.load_state_dict(last)

        def placed(weights: dict[str, Tensor]) -> dict[str, Tensor]:
            return {name: weights[name].to(own) for name, own in self.network.state_dict().items()}

        self._snapshots = list(map(placed, snapshots))
        if best := _groups(arrays, "best"):
            self.best_weights = placed(best[""])
        moments = {int(number): values for number, values in _groups(arrays, "adam").items()}
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": moments})


def weights_in(arrays: dict[str, Array]) -> list[dict[str, Tensor]]:
    """A checkpoint's latest weights, and then its snapshots, oldest first."""
    return [_groups(arrays, "weights")[""], *_groups(arrays, "past").values()]


def _groups(arrays: dict[str, Array], kind: str) -> dict[str, dict[str, Tensor]]:
    """The arrays named `{kind}{number}/{name}`, by number and then by name."""
    groups: dict[str, dict[str, Tensor]] = {}
    for key, value in arrays.items():
        if key.startswith(kind):
            number, name = key.removeprefix(kind).split("/", 1)
            groups.setdefault(number, {})[name] = torch.from_numpy(value)
    return groups
