"""Linear layers in compiled code, and writing their input features.

Layers read and write arrays of groups x units x features. There is one group per opponent, and
one unit per family or other item that uses the same weights (a unit is not a neuron). An axis of
length 1 broadcasts, as in NumPy.
"""

import math
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from parlour.envs.engine.intrinsics import WORD, keep_loops_rolled
from parlour.envs.engine.jit import inlined, jit
from parlour.envs.engine.records import MAX_CARDS, Array, Record

from .products import TALLEST, WIDEST, Rows, multiply
from .vectors import LANES, load, spread, store

# `weights` is the address of a matrix with a row for the bias, a row for each input, and a row of
# zeros. Each row is padded to `vectors` whole SIMD vectors. The largest tile (see `products`) is
# `across` vectors wide and `down` units tall.
_LAYER = "weights inputs outputs vectors across down"
LAYER = np.dtype([(name, "i8") for name in _LAYER.split()], align=True)
MOST_UNITS = 2 * MAX_CARDS
_BYTES = 4 * LANES


def aligned_zeros(*shape: int) -> Array:
    """Zeros aligned to a cache line. A vector that spans two lines takes twice as long to load."""
    spare = np.zeros(math.prod(shape) + LANES, np.float32)
    return spare[-spare.ctypes.data // 4 % LANES :][: math.prod(shape)].reshape(shape)


def packed(weight: Array, bias: Array | float) -> tuple[tuple[int, ...], Array]:
    """A `LAYER` for a weight of outputs x inputs, and the array that the caller must keep alive."""
    outputs, inputs = weight.shape
    vectors = math.ceil(outputs / LANES)
    rows, across = aligned_zeros(inputs + 2, vectors * LANES), min(max(vectors, 1), WIDEST)
    rows[0, :outputs], rows[1:-1, :outputs] = bias, weight.T
    return (rows.ctypes.data, inputs, outputs, vectors, across, TALLEST[across]), rows


@inlined
def dense(out: Array, layer: Record, x: Array, plus: Any = None, relu: bool = False) -> None:
    """`out = layer(x) + plus`. `out` may alias `plus`, but not `x`.

    The last axis of `out` must be padded to a whole number of SIMD vectors.
    """
    inputs, line = min(layer.inputs, x.shape[2]), layer.vectors * _BYTES
    floor, unit = np.float32(0 if relu else -np.inf), 0
    while unit < out.shape[1]:
        left = out.shape[1] - unit
        height, first = left if left <= layer.down else min((left + 1) >> 1, layer.down), 0
        while first < layer.vectors:
            column, width = first * _BYTES, min(layer.vectors - first, layer.across)
            weights = Rows(layer.weights + column, 0, line)
            if plus is None:
                added = Rows(weights.address + line * (layer.inputs + 1), 0, 0)
            else:
                added = _rows(plus, unit, column)
            # `multiply` has no bounds checks, so check its farthest read and write here.
            _ = x[len(out) - 1, unit + height - 1, inputs - 1], out[0, 0, line // 4 - 1]
            given, sums = _rows(x, unit, 0), _rows(out, unit, column)
            multiply(
                len(out), height, width, inputs, x.strides[2], weights, given, added, sums, floor
            )
            first += width
        unit += height


@inlined
def _rows(units: Array, unit: int, column: int) -> Rows:
    group_bytes = units.strides[0] if units.shape[0] > 1 else 0
    unit_bytes = units.strides[1] if units.shape[1] > 1 else 0
    address = int(np.int64(units.ctypes.data)) + unit * unit_bytes + column
    return Rows(address, group_bytes, unit_bytes)


@jit
def add_up(out: Array, start: int, units: Array, width: int, scale: float) -> None:
    """`out[start:] = scale * units.sum(0)`, for as many whole vectors as `width` needs."""
    keep_loops_rolled()
    for column in range(0, width, LANES):
        sums = spread(0)
        for unit in range(len(units)):
            sums += load(units[unit], column, LANES)
        store(out, start + column, LANES, sums * scale)


def width_of(*groups: Any) -> int:
    """How many features these named tuples hold together."""
    return sum(len(group._fields) for group in groups)


@intrinsic
def put(_typing: Any, out: Any, features: Any) -> Any:
    """Write a tuple of features, which may hold nested tuples, to the start of a row."""

    def leaves(builder: Any, kind: Any, value: Any) -> list[tuple[Any, Any]]:
        if not isinstance(kind, types.BaseTuple):
            return [(value, kind)]
        parts = zip(kind, cgutils.unpack_tuple(builder, value), strict=True)
        return [leaf for part in parts for leaf in leaves(builder, *part)]

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        row = context.make_array(out)(context, builder, args[0])
        for index, (value, kind) in enumerate(leaves(builder, features, args[1])):
            address = cgutils.get_item_pointer(
                context, builder, out, row, [WORD(index)], boundscheck=context.enable_boundscheck
            )
            builder.store(context.cast(builder, value, kind, out.dtype), address)

    return types.none(out, features), generate


@jit
def estimate(net: Record, value: float, features: int, work: Array, estimates: Array) -> None:
    """Write the value to `estimates`, followed by the win chance if the network has a win head.

    `work[0, 0]` must hold the shared features, and `work[0, 1]` the outputs of `net.table_in`, the
    layer that reads a summary of the whole game.
    """
    summary, hidden, odds = work[1:2, :1], work[2:3, :1], work[3:4, :1]
    estimates[0] = summary[0, 0, 0] = value
    if net.win_head_0.outputs:
        add_up(summary[0, 0], 1, work[0, :1], features, 1.0)
        add_up(summary[0, 0], 1 + features, work[0, 1:2], net.table_in.outputs, 1.0)
        dense(hidden, net.win_head_0, summary, relu=True)
        dense(odds, net.win_head_2, hidden)
        estimates[1] = 1 / (1 + math.exp(-odds[0, 0, 0]))
