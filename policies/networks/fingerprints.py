"""Telling a graph that Parlour exported from one that has been edited since.

Real positions cannot tell: an edit may act in one position of a million.
"""

from collections.abc import Iterator

import onnx
from onnx import numpy_helper

from parlour.envs.engine.cache import digest

# Releases up to 0.2.0 noted no fingerprint. These are the outlines of all that they exported.
_EARLIER_OUTLINES = {
    "4a707cbaa1d5e7329afdc53c", "e8d93afff748637edea3c4e2", "c7123b7f2047f0a7c13c1d2c",
    "e74697423973108d5f5bcfa7", "c049597dfc3621f70d1d66ad", "90c829f58e0719aee4620cae",
    "75cd7378448e996cafb252d6", "7b2954901af4c55b7a110551",
}  # fmt: skip


def fingerprint(graph: onnx.GraphProto) -> str:
    """A digest of all that a graph computes with, for `Metadata.fingerprint`.

    Args:
        graph: The graph as it was exported.

    Returns:
        Text that changes with any operator, constant or weight.
    """
    weights = [
        (tensor.name, numpy_helper.to_array(tensor).tobytes()) for tensor in graph.initializer
    ]
    nodes = [
        (node.op_type, [*node.input], [*node.output], [*map(_serialized, node.attribute)])
        for node in graph.node
    ]
    return digest(weights, nodes)


def is_as_exported(graph: onnx.GraphProto, noted: str | None) -> bool:
    return fingerprint(graph) == noted if noted else outline(graph) in _EARLIER_OUTLINES


def outline(graph: onnx.GraphProto) -> str:
    """A digest that leaves out weights and whole constants, which vary with a network's sizes."""
    places = {name: place for place, node in enumerate(graph.node) for name in node.output}
    nodes = [
        (node.op_type, [places.get(name, name) for name in node.input], [*_settings(node)])
        for node in graph.node
    ]
    return digest(nodes, [places.get(output.name) for output in graph.output])


def _settings(node: onnx.NodeProto) -> Iterator[bytes]:
    for attribute in node.attribute:
        if attribute.t.data_type != onnx.TensorProto.INT64:
            yield _serialized(attribute)


def _serialized(attribute: onnx.AttributeProto) -> bytes:
    return attribute.SerializeToString(deterministic=True)
