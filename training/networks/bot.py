"""A seat for a network that is still being trained."""

import torch

from parlour.envs.engine.records import Array
from parlour.policies.policy import State
from parlour.policies.trained import NetworkBot

from .base import Network


class TorchBot(NetworkBot):
    """It plays the weights as they are at each move or, sooner, as they were at `freeze`."""

    def __init__(self, module: Network, temperature: float = 0) -> None:
        super().__init__("network", module.layout, 0, temperature)
        self.module = module

    def freeze(self) -> None:
        """Play in compiled code, if the network can. Call it again when the weights change."""
        self.network = self.module.compiled()

    def logits(self, observations: Array, masks: Array, state: State) -> tuple[Array, State]:
        return self.predict(observations, masks)[0], None

    @torch.no_grad()
    def predict(self, observations: Array, masks: Array) -> tuple[Array, Array]:
        """Logits and values."""
        if self.network is not None:
            return self.network.outputs(observations, masks)[:2]
        logits, value = self.module.eval()(torch.from_numpy(observations).to(self.module.device))
        return logits.contiguous().cpu().numpy(), value.cpu().numpy()
