"""Detecting whether a graph was edited after Parlour exported it.

Comparing outputs is not enough, because an edit may affect only one position in a million.
"""

import hashlib

import onnx
from onnx import numpy_helper

# Releases up to 0.2.0 stored no fingerprint. This is `_outline` of each graph that they exported.
_EARLIER_OUTLINES = {
    # `asking`: the graph that training exported, then the first and current `champion` files.
    "257fc3ab9b1d5d54", "6c235d48db0e98cb", "474bf440615aeabe", "cbba8d5b2ceb76e4",
    "c1e7eae340072038",
    # `sevens`: the graph that training exported in each release, and the `champion` file.
    "583930668177506b", "89bf6097411b647d", "669ea83d3177a950",
    # `belief_asking`, then `belief_sevens`: `events`, `history` and `hand`, with a win head or not.
    "c1f237fa833504c8", "e28cf687fb2b401b", "13ed4a5af2aab46b", "adb40c2066360127",
    "330a76a71ec26bbe", "f6613fbf4b7bd9b5",
    "7f4df01e6d536216", "5f28dd7f30d46608", "91977ed926b0817a", "fcc95ed70c5962ce",
    "abbe66b67f1317e5", "3731e1a3f7e808b7",
}  # fmt: skip


def fingerprint(graph: onnx.GraphProto) -> str:
    """The hash for `Metadata.fingerprint`. Editing any operator, constant or weight changes it."""
    weights = [
        (tensor.name, numpy_helper.to_array(tensor).tobytes()) for tensor in graph.initializer
    ]
    nodes = [
        (node.op_type, [*node.input], [*node.output], [*map(_serialized, node.attribute)])
        for node in graph.node
    ]
    return _digest(weights, nodes)


def is_as_exported(graph: onnx.GraphProto, stored: str | None) -> bool:
    return fingerprint(graph) == stored if stored else _outline(graph) in _EARLIER_OUTLINES


def _outline(graph: onnx.GraphProto) -> str:
    """A digest that leaves out weights and integer constants, which vary with a network's sizes."""
    nodes, places = list[tuple[object, ...]](), dict[str, int]()
    for node in graph.node:
        if node.op_type != "Constant" or node.attribute[0].t.data_type != onnx.TensorProto.INT64:
            inputs = [places.get(name) for name in node.input]
            nodes.append((node.op_type, inputs, [*map(_serialized, node.attribute)]))
            places |= dict.fromkeys(node.output, len(nodes))
    return _digest(nodes, [places.get(output.name) for output in graph.output])


def _serialized(attribute: onnx.AttributeProto) -> bytes:
    return attribute.SerializeToString(deterministic=True)


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
