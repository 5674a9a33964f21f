"""Any torch module as a `Network`."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import torch
from torch import Tensor, nn

from parlour.core.errors import quote
from parlour.envs import Layout, ParlourError

from .base import Network, Outputs, modes_kept

_IN_ORDER = ("logits", "value", "belief", "win_chance")


class ModuleNetwork(Network):
    """Wraps a torch module. If the module returns no value, an MLP of this `width` predicts one."""

    def __init__(self, layout: Layout, module: nn.Module, width: int) -> None:
        state_shape = getattr(module, "state_shape", None)
        try:
            state = [] if state_shape is None else [torch.zeros(2, *state_shape)]
            with modes_kept(module), torch.no_grad():
                given = module.cpu().eval()(torch.zeros(2, layout.width), *state)
            trial = named_outputs(given, bool(state))
        except ParlourError:
            raise
        except Exception as error:  # A user's module can raise anything.
            raise ParlourError(
                f"the network must map batch x {layout.width} to logits: {quote(error)}"
            ) from error
        if not any(weight.requires_grad for weight in module.parameters()):
            raise ParlourError("the network has no parameter that can be trained")
        if trial.belief is not None:
            _check_chances(trial.belief)
        super().__init__(layout, width if trial.value is None else None)
        self.has_belief = trial.belief is not None or trial.belief_loss is not None
        self.state_shape = state_shape
        self.module, self.value = module, perceptron(layout.width, width, 1)
        # Layers that the user put in evaluation mode, such as a pretrained batch norm, stay in it.
        self._held_in_evaluation = [
            name for name, layer in module.named_modules() if module.training > layer.training
        ]

    def forward(self, observations: Tensor, *state: Tensor) -> Outputs:
        outputs = named_outputs(self.module(observations, *state), bool(state))
        if outputs.belief is not None and outputs.belief_loss is None:
            outputs.belief_loss = functools.partial(_belief_loss, outputs.belief)
        if outputs.value is None:
            outputs.value = self.value(observations)[:, 0]
        return outputs

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for name in self._held_in_evaluation:
            self.module.get_submodule(name).training = False
        return self


def _check_chances(belief: Tensor) -> None:
    if belief.min() < 0 or belief.max() > 1:
        raise ParlourError("the network's belief must be chances from 0 to 1, not logits")


def _belief_loss(belief: Tensor, hands: Tensor) -> Tensor:
    """Binary cross-entropy, summed over the opponents. It suits a softmax or a sigmoid output."""
    if belief.is_cpu:  # On a GPU this check would synchronise, and torch checks the range anyway.
        _check_chances(belief)
    loss = nn.functional.binary_cross_entropy(belief[:, 1:].nan_to_num(), hands[:, 1:].float())
    return loss * (hands.shape[1] - 1)


def unrolled(
    network: Network, observations: Tensor, states: Tensor, sizes: Sequence[int]
) -> Outputs:
    """Run a recurrent network along packed sequences, so that gradients reach earlier moves.

    The first `sizes[0]` rows start the sequences, from their `states`. The next `sizes[1]` rows
    continue the first `sizes[1]` of those sequences, and so on.
    """
    steps: list[Any] = []
    state = states
    for part in observations.split(sizes):
        steps.append(network(part, state[: len(part)]))
        state = steps[-1].next_state

    def belief_loss(hands: Tensor) -> Tensor:
        return _belief_loss(torch.cat([step.belief for step in steps]), hands)

    logits, values = map(torch.cat, zip(*steps, strict=True))
    return Outputs(logits, values, belief_loss=belief_loss)


def named_outputs(given: Any, has_memory: bool = False) -> Outputs:
    """Convert any form that a module may return to `Outputs`, in float32."""
    if isinstance(given, Outputs):
        return replace(given)
    if torch.is_tensor(given):
        given = (given,)
    if isinstance(given, tuple | list):
        names = (*_IN_ORDER[: len(given) - 1], "next_state") if has_memory else _IN_ORDER
        given = dict(zip(names, given, strict=False))
    if not isinstance(given, Mapping) or not torch.is_tensor(given.get("logits")):
        raise ParlourError(
            "the network must return a tensor of logits, (logits, value), or a dict with 'logits'"
        )
    tensors: dict[str, Any] = {}
    for name, output in given.items():
        if name not in (*_IN_ORDER, "next_state"):
            raise ParlourError(
                f"the network's output {quote(name)} is none of {', '.join(_IN_ORDER)}, next_state"
            )
        if torch.is_tensor(output):
            one_a_row = name in ("value", "win_chance")
            tensors[name] = output.float().flatten() if one_a_row else output.float()
        elif output is not None:
            raise ParlourError(f"the network's {name} must be a tensor, not {quote(output)}")
    return Outputs(**tensors)


def perceptron(inputs: int, width: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(inputs, width),
        nn.ReLU(),
        nn.Linear(width, width),
        nn.ReLU(),
        nn.Linear(width, outputs),
    )
