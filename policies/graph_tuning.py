"""Changes to a graph, as it is loaded, that make it quicker and move no bit of its outputs."""

import onnx
from onnx import TensorProto, helper


def tuned(data: bytes) -> bytes:
    model = onnx.load_model_from_string(data)
    nodes = [part for node in model.graph.node for part in _one_axis_at_a_time(node)]
    if len(nodes) == len(model.graph.node):
        return data
    del model.graph.node[:]
    model.graph.node.extend(nodes)
    return model.SerializeToString()


def _one_axis_at_a_time(node: onnx.NodeProto) -> list[onnx.NodeProto]:
    """ONNX Runtime is quick at a transpose only if it moves one axis.

    This one took a quarter of the time of the asking games' champions, whose files cannot change.
    """
    if node.op_type != "Transpose" or [list(a.ints) for a in node.attribute] != [[0, 3, 2, 4, 1]]:
        return [node]
    half, same, apart = (f"{node.output[0]}/{name}" for name in ("half", "same", "apart"))
    zeros = helper.make_tensor(same, TensorProto.INT64, [5], [0] * 5)
    return [
        helper.make_node("Transpose", node.input, [half], perm=[0, 2, 3, 4, 1]),
        helper.make_node("Constant", [], [same], value=zeros),
        helper.make_node("Reshape", [half, same], [apart]),  # Or the runtime joins them again.
        helper.make_node("Transpose", [apart], node.output, perm=[0, 2, 1, 3, 4]),
    ]
