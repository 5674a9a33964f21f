"""SOAP (Vyas and others, 2024), which torch lacks.

It is Adam, run along the principal axes of each weight matrix's gradients. A layer's inputs are
strongly correlated in these games, which makes plain Adam slow.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

MOMENTUM, DECAY, EPSILON = 0.9, 0.99, 1e-6
REFRESH_EVERY = 10
LONGEST_SIDE = 256  # For a larger matrix, computing the axes would cost more time than it saves.


class Soap(torch.optim.Optimizer):
    def __init__(self, weights: Iterable[Tensor], lr: float = 1e-3) -> None:
        super().__init__(weights, {"lr": lr})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for weight in group["params"]:
            if weight.grad is not None:
                weight.sub_(_direction(weight.grad, self.state[weight]), alpha=group["lr"])


def _direction(gradient: Tensor, state: dict[str, Any]) -> Tensor:
    if not state:
        zeros = torch.zeros_like(gradient)
        state.update(step=torch.tensor(0), mean=zeros, square=zeros.clone())
    step = int(state["step"].add_(1))
    mean = state["mean"].lerp_(gradient, 1 - MOMENTUM) / (1 - MOMENTUM**step)
    rotated = gradient.ndim == 2 and max(gradient.shape) <= LONGEST_SIDE
    if rotated:
        left, right = _axes("left", gradient, state), _axes("right", gradient.T, state)
        gradient, mean = left.T @ gradient @ right, left.T @ mean @ right
    square = state["square"].lerp_(gradient.square(), 1 - DECAY) / (1 - DECAY**step)
    direction = mean / (square.sqrt() + EPSILON)
    return left @ direction @ right.T if rotated else direction


def _axes(side: str, gradient: Tensor, state: dict[str, Any]) -> Tensor:
    """The eigenvectors of a decaying sum of `gradient @ gradient.T`, sorted by eigenvalue."""
    products = state[f"{side}_products"] = (
        DECAY * state.get(f"{side}_products", 0) + gradient @ gradient.T
    )
    if state["step"] < REFRESH_EVERY or state["step"] % REFRESH_EVERY == 0:
        finite = products.nan_to_num().double()  # The run loop reports a non-finite loss.
        state[f"{side}_axes"] = torch.linalg.eigh(finite).eigenvectors.to(gradient)
    return state[f"{side}_axes"]
