"""A residual MLP that knows nothing about cards. It needs many steps, so it suits a GPU."""

from torch import Tensor, nn

from parlour.envs import Layout

from .base import Network, Outputs

ALIGNMENT = 8  # A GPU's tensor cores are fastest when every size is a multiple of this.


class ResidualNetwork(Network):
    """It predicts the opponents' cards only as an auxiliary loss: its policy file has no belief."""

    has_belief = True

    def __init__(self, layout: Layout, width: int, depth: int) -> None:
        super().__init__(layout, width)
        self.sizes = {"width": width, "depth": depth}
        outputs = [layout.rules.actions, 1, (layout.players - 1) * len(layout.rules.deck.cards)]
        self._outputs = [*outputs, -sum(outputs) % ALIGNMENT]
        self._padding = -layout.width % ALIGNMENT
        self.first = nn.Linear(layout.width + self._padding, width)
        self.layers = nn.ModuleList(nn.Linear(width, width) for _ in range(depth - 1))
        self.last = nn.Linear(width, sum(self._outputs))
        nn.init.zeros_(self.last.weight)

    def forward(self, observations: Tensor) -> Outputs:
        units = self.first(nn.functional.pad(observations, (0, self._padding))).relu()
        for layer in self.layers:
            units = units + layer(units).relu()
        logits, value, belief, _ = self.last(units).float().split(self._outputs, 1)

        def belief_loss(hands: Tensor) -> Tensor:
            truth = hands[:, 1:].flatten(1).float()
            return nn.functional.binary_cross_entropy_with_logits(belief, truth)

        return Outputs(logits, value[:, 0], belief_loss=belief_loss)
