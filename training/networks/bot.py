"""A seat for a network that is still being trained."""

from parlour.envs.engine.records import Array
from parlour.policies.policy import State
from parlour.policies.trained import NetworkBot

from .base import Network, Predictor


class TorchBot(NetworkBot):
    """It plays the network's weights as they are at each move, unless `predict` is replaced."""

    def __init__(self, network: Network, temperature: float = 0) -> None:
        super().__init__("network", network.layout, 0, temperature)
        self.predict: Predictor = network.predict

    def logits(self, observations: Array, masks: Array, state: State) -> tuple[Array, State]:
        return self.predict(observations, masks)[0], None
