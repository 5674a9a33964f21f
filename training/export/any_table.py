"""ONNX graphs of the counting networks, for any deck, player count, width and history length.

Exporting one takes up to a minute, so each is stored in graphs/ with its weights as inputs.
After changing a network, export them again: `python -m parlour.training.export.any_table`.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import torch
from onnxscript.optimizer import remove_unused_nodes
from torch import Tensor, nn

from parlour.envs import ENCODINGS, GAMES, Batch, Rules, layout_of
from parlour.envs.spec.layout import resized
from parlour.training.networks.base import SharedNetwork
from parlour.training.networks.factory import network_of

from .exporter import declare_shapes, exported, file_outputs

GRAPHS = Path(__file__).parent / "graphs"
_SHAPES = {
    "observation": ["batch", "width"],
    "deck": ["families", "roles"],
    "logits": ["batch", "actions"],
    "seat_value": ["batch"],
    "belief": ["batch", "seats", "cards"],
    "win_chance": ["batch"],
}


def graph_of_network(network: SharedNetwork) -> onnx.ModelProto:
    """The network's graph, with its weights inserted by name."""
    path = _path_of(network)
    model = onnx.load(path) if path.exists() else weightless_graph(network)
    if network.win_head is None:
        outputs = [output for output in model.graph.output if output.name != "win_chance"]
        del model.graph.output[:]
        model.graph.output.extend(outputs)
        remove_unused_nodes(model)
        del model.graph.value_info[:]  # `remove_unused_nodes` adds the constants' types here.
    constants = {name: weight.cpu().numpy() for name, weight in _weights_of(network).items()}
    constants["history"] = np.zeros(network.layout.history_length, np.float32)
    used = {name for node in model.graph.node for name in node.input}
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(constants[given.name], given.name)
        for given in model.graph.input[2:]
        if given.name in used
    )
    del model.graph.input[2:]
    return model


def weightless_graph(network: SharedNetwork) -> onnx.ModelProto:
    """Export with `observation`, `deck`, `history` and the weights as inputs of dynamic shape."""
    layout, weights = network.layout, _weights_of(network)
    batch = Batch(layout.rules, 5, 0, layout.encoding, layout.history_length)
    inputs = {
        "observation": torch.tensor(batch.reset().observation),
        "deck": torch.zeros(network.shape),
        "history": torch.zeros(layout.history_length),
        **weights,
    }
    module, arguments = _Weightless(network), [list(inputs.values())]
    free = [  # A size of 1 stays fixed, so that it broadcasts.
        {axis: torch.export.Dim.AUTO for axis, size in enumerate(given.shape) if size > 1}
        for given in inputs.values()
    ]
    model = exported(
        module, arguments, [free], list(inputs), list(module(*arguments)), optimize=True
    )
    declare_shapes(model, _SHAPES)
    for part in (model.graph, *model.graph.node, *model.graph.initializer):
        part.ClearField("metadata_props")  # They hold the paths of local source files.
    return model


class _Weightless(nn.Module):
    """The network with its weights as inputs. It derives the layout from the inputs' shapes."""

    def __init__(self, network: SharedNetwork) -> None:
        super().__init__()
        self.layout, self.network_for = network.layout, network.for_layout
        self.weight_names = list(network.state_dict())
        self.eval()

    def forward(self, inputs: list[Tensor]) -> dict[str, Tensor]:
        observation, deck, history, *weights = inputs
        (batch, width), (families, roles), (length,) = observation.shape, deck.shape, history.shape
        for size, least in ((batch, 1), (families, 1), (roles, 2), (length, 1)):
            torch._check(size >= least)  # Bounds keep the exporter's formulas simple.
        layout = resized(replace(self.layout, history_length=length), families, roles)
        # Going through a tensor makes the player count one symbol, not a formula in every shape.
        seats = (width - layout.table_width) // layout.seat_width
        players = torch.scalar_tensor(seats, dtype=torch.int64).item()
        torch._check(players >= 2)
        network = self.network_for(replace(layout, players=players))  # type: ignore[arg-type]
        network.shape, network.is_graph = (families, roles), True
        named = dict(zip(self.weight_names, weights, strict=True))
        return file_outputs(torch.func.functional_call(network, named, observation))


def _weights_of(network: SharedNetwork) -> dict[str, Tensor]:
    return network.state_dict(prefix="network.")


def _path_of(network: SharedNetwork) -> Path:
    return GRAPHS / f"{type(network).__name__}-{network.layout.encoding}.onnx"


def _export_all() -> None:
    layouts = (layout_of(Rules.of(game), encoding) for game in GAMES for encoding in ENCODINGS)
    for path, network in {_path_of(one): one for one in map(network_of, layouts)}.items():
        if network.has_summary:
            network.add_win_head()
        onnx.save(weightless_graph(network), path)


if __name__ == "__main__":
    _export_all()
