"""Muon (Jordan and others, 2024) for the hidden layers, and Adam for all other weights.

`torch.optim.Muon` reads the learning rate on the host, so a CUDA graph cannot capture it.
"""

from typing import Any

import torch
from torch import Tensor, nn

MOMENTUM, WEIGHT_DECAY = 0.9, 0.03
NARROWEST = 9  # A narrower layer is treated as an output head, such as the value head.


class Muon(torch.optim.Adam):
    def __init__(self, network: nn.Module, **options: Any) -> None:
        super().__init__(network.parameters(), betas=(0.9, 0.99), **options)
        layers = getattr(network, "module", network).modules()
        hidden = [layer.weight for layer in layers if isinstance(layer, nn.Linear)][:-1]
        self._matrices = [w for w in hidden if w.is_leaf and min(w.shape) >= NARROWEST]

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for weight in self._matrices:
            if weight.grad is None:
                continue
            state = self.state[weight]
            if not state:  # Adam needs a `step` in every state that it loads.
                state.update(step=torch.zeros(()), momentum=torch.zeros_like(weight))
            momentum = state["momentum"].lerp_(weight.grad, 1 - MOMENTUM)
            direction = _orthogonal(weight.grad.lerp(momentum, MOMENTUM))
            # This scale makes a step as large as Adam's, so that the two share a learning rate.
            change = 0.2 * max(weight.shape) ** 0.5 * direction + WEIGHT_DECAY * weight
            weight.sub_(self.param_groups[0]["lr"] * change)
            weight.grad = None  # So that Adam skips it.
        super().step()


def _orthogonal(matrix: Tensor) -> Tensor:
    """The matrix with all its singular values near 1, by Newton-Schulz iteration."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    x = matrix.bfloat16() if matrix.is_cuda else matrix
    x = x / (x.norm() + 1e-7)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x
