"""A bot that plays a network which is still being trained."""

import numpy as np
import torch

from parlour.envs.engine.records import Array
from parlour.policies.policy import State
from parlour.policies.trained import NetworkBot

from .base import Network


class TorchBot(NetworkBot):
    """Plays with a network's current weights, or with a faster compiled copy after `freeze`."""

    def __init__(self, module: Network, temperature: float = 0) -> None:
        super().__init__("network", module.layout, 0, temperature)
        self.module, self.has_memory = module, module.state_shape is not None

    def freeze(self) -> None:
        """Play with a compiled copy, if there can be one. Call this again if the weights change."""
        self.network = self.module.compiled()

    def initial_state(self, count: int) -> State:
        shape = self.module.state_shape
        return None if shape is None else np.zeros((count, *shape), np.float32)

    def logits(self, observations: Array, masks: Array, state: State) -> tuple[Array, State]:
        logits, _, state = self.predict(observations, masks, state)
        return logits, state

    @torch.no_grad()
    def predict(
        self, observations: Array, masks: Array, state: State = None
    ) -> tuple[Array, Array, State]:
        """Logits, values and the next state."""
        if self.network is not None:
            return *self.network.outputs(observations, masks)[:2], None
        inputs = [observations] if state is None else [observations, state]
        outputs = self.module.eval()(*(torch.from_numpy(x).to(self.module.device) for x in inputs))
        state = None if state is None else outputs.next_state.cpu().numpy()
        return outputs.logits.contiguous().cpu().numpy(), outputs.value.cpu().numpy(), state
