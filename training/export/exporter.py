"""The one call to torch's exporter, and the graph of a module for one configuration."""

import contextlib
import io
import logging
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import onnx
import torch
from torch import Tensor, nn

from parlour.training.networks.base import Outputs, replica
from parlour.training.networks.modules import named_outputs

OPSET = 18
_OUTPUTS = ("logits", "value", "belief", "win_chance", "next_state")


class FileModule(nn.Module):
    """Gives a module the inputs and outputs of a policy file.

    The module is stored as the attribute `network`, so each weight's name starts with `network.`.
    """

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.network = without_compile(replica(module))
        for layer in [*self.network.modules()]:
            layer._compiled_call_impl = None  # After `Module.compile`, it calls the original.
            for name, child in layer.named_children():
                setattr(layer, name, without_compile(child))
        self.state_shape = getattr(module, "state_shape", None)
        weights = {name: weight.cpu() for name, weight in self.network.state_dict().items()}
        self.network.load_state_dict(weights, assign=True)  # The original stays on its device.
        self.cpu().eval()

    def forward(self, observation: Tensor, state: Tensor | None = None) -> dict[str, Tensor]:
        inputs = (observation,) if state is None else (observation, state)
        outputs = file_outputs(named_outputs(self.network(*inputs), has_memory=state is not None))
        # In the graph, a bare `squeeze()` also drops the axis of a batch of one row.
        return {name: out.reshape(-1) if out.ndim == 1 else out for name, out in outputs.items()}


def without_compile(module: nn.Module) -> nn.Module:
    """The module that was passed to `torch.compile`, or else this one."""
    return getattr(module, "_orig_mod", module)


def file_outputs(outputs: Outputs) -> dict[str, Tensor]:
    named = {"seat_value" if name == "value" else name: getattr(outputs, name) for name in _OUTPUTS}
    return {name: output for name, output in named.items() if output is not None}


def graph_of_module(module: FileModule, inputs: Mapping[str, Tensor]) -> onnx.ModelProto:
    """A graph in which only the batch size is dynamic."""
    with torch.no_grad():
        outputs = module(**inputs)
    free = [{0: torch.export.Dim.DYNAMIC} for _ in inputs]
    model = exported(module, list(inputs.values()), free, list(inputs), list(outputs))
    tensors = {**inputs, **outputs}
    declare_shapes(model, {name: ["batch", *tensor.shape[1:]] for name, tensor in tensors.items()})
    return model


def exported(
    module: nn.Module,
    arguments: Sequence[Any],
    free_sizes: Sequence[Any],
    input_names: list[str],
    output_names: list[str],
    optimize: bool = False,
) -> onnx.ModelProto:
    """Export to ONNX. `optimize` folds constants, which renames weights that are not inputs."""
    with _quietly(), torch.no_grad():
        program = torch.onnx.export(
            module,
            tuple(arguments),
            dynamo=True,
            dynamic_shapes=tuple(free_sizes),
            input_names=input_names,
            output_names=output_names,
            opset_version=OPSET,
            optimize=optimize,
            verbose=False,
        )
    assert program is not None
    return program.model_proto


def declare_shapes(model: onnx.ModelProto, shapes: Mapping[str, Sequence[int | str]]) -> None:
    """Name the sizes of the inputs and outputs, in place of the exporter's symbols."""
    del model.graph.value_info[:]
    for value in (*model.graph.input, *model.graph.output):
        shape = shapes.get(value.name)
        value.CopyFrom(
            onnx.helper.make_tensor_value_info(value.name, onnx.TensorProto.FLOAT, shape)
        )


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """Silence the exporter, which logs missing packages and prints its whole graph on failure."""
    disabled = logging.root.manager.disable
    logging.disable(max(disabled, logging.ERROR))
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()):
            yield
    finally:
        logging.disable(disabled)
