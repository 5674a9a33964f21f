"""Turning a torch module, or a Stable-Baselines3 model, into a policy file."""

import contextlib
import copy
import logging
import warnings
from collections.abc import Iterator
from typing import Any

import onnx
import torch
from torch import Tensor, nn

from parlour.envs import Batch, Layout, ParlourError, Rules
from parlour.envs.errors import quote
from parlour.envs.files import PathLike
from parlour.policies.policy_file import Metadata, write_policy


class _Graph(nn.Module):
    """Its one attribute prefixes the weights' names in the file."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, observation: Tensor) -> Any:
        return self.network(observation)


def export(
    module: nn.Module, path: PathLike, rules: Rules, layout: Layout, metadata: Metadata
) -> None:
    batch = Batch(rules, 8, 0, layout.encoding, layout.history_length)
    example = torch.tensor(batch.reset().observation)
    graph = _Graph(copy.deepcopy(module)).cpu().eval()
    try:
        outputs = graph(example)
    except RuntimeError as error:
        raise ParlourError(
            f"the network must take batch x {layout.width} observations: {quote(error)}"
        ) from error
    logits = outputs if torch.is_tensor(outputs) else outputs[0]
    if logits.shape != (8, rules.actions):
        raise ParlourError(
            f"the network must give {rules.actions} logits a row, not {tuple(logits.shape[1:])}"
        )
    shape: dict[int, Any] = {0: torch.export.Dim("batch")}
    if len(metadata.players) > 1:
        shape[1] = layout.seat_width * torch.export.Dim("seats", min=2, max=8) + layout.table_width
    with _quietly():
        program = torch.onnx.export(
            graph,
            (example,),
            input_names=["observation"],
            output_names=["logits"] if torch.is_tensor(outputs) else ["logits", "seat_value"],
            dynamic_shapes=(shape,),
            external_data=False,
            optimize=False,  # It would fold weights under new names; the runtime optimises anyway.
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    if metadata.network:  # Fine-tuning also wants the weights that only training uses.
        present = {tensor.name for tensor in model.graph.initializer}
        for name, weight in graph.named_parameters():
            if name not in present:
                model.graph.initializer.append(
                    onnx.numpy_helper.from_array(weight.detach().numpy(), name)
                )
    write_policy(path, model, metadata)


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)
