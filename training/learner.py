"""What the training loop needs of an algorithm, and the state that outlives a process."""

import numpy as np
import torch
from torch import Tensor

from parlour.envs.engine.records import Array

from .collector.collector import array_of
from .networks.base import Network
from .recipe import Recipe

MOST_SNAPSHOTS = 16


class Learner:
    """A subclass gives `optimizer` and `iterate`. This keeps past selves, and all that resumes."""

    optimizer: torch.optim.Optimizer

    def __init__(self, recipe: Recipe, network: Network, seed: int) -> None:
        self.recipe, self.network = recipe, network
        self.random = np.random.default_rng([recipe.seed, seed])
        self._snapshots: list[dict[str, Tensor]] = []

    def iterate(self, spent: float) -> tuple[int, dict[str, float]]:
        """Play one rollout and learn from it, with this share of the budget spent.

        Returns the steps made, and metrics.
        """
        raise NotImplementedError

    def close(self) -> None:
        """Let go of any threads."""

    def take_snapshot(self) -> None:
        """Dropping a random snapshot keeps some old ones, and more of the recent."""
        if len(self._snapshots) == MOST_SNAPSHOTS:
            del self._snapshots[self.random.integers(MOST_SNAPSHOTS)]
        self._snapshots.append(
            {name: weight.clone() for name, weight in self.network.state_dict().items()}
        )

    def past_weights(self) -> dict[str, Tensor]:
        return self._snapshots[self.random.integers(len(self._snapshots))]

    def is_finite(self) -> bool:
        return all(weight.isfinite().all() for weight in self.network.parameters())

    def arrays(self) -> dict[str, Array]:
        groups = {"weights": self.network.state_dict()}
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
        groups: dict[str, dict[str, Tensor]] = {}
        for key, value in arrays.items():
            group, name = key.split("/", 1)
            groups.setdefault(group, {})[name] = torch.from_numpy(value)
        self.network.load_state_dict(groups["weights"])
        self._snapshots = [
            {name: values[name].to(like) for name, like in self.network.state_dict().items()}
            for group, values in groups.items()
            if group.startswith("past")
        ]
        moments = {
            int(group[4:]): values for group, values in groups.items() if group.startswith("adam")
        }
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": moments})
