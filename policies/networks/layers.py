"""Linear layers in compiled code. BLAS would bring threads, which do not survive a fork.

Layers read and write arrays of groups x units x features: a group is an opponent, and a unit a
family, or whatever else shares the weights. One group or unit broadcasts, as in NumPy.
"""

import math
from typing import Any

import numpy as np
from numba import from_dtype, types
from numba.core import cgutils
from numba.extending import intrinsic

from parlour.envs.engine.intrinsics import repeated, scratch_grid
from parlour.envs.engine.jit import inlined, jit, kernel
from parlour.envs.engine.records import MAX_CARDS, MAX_SEATS, Array, Record, divide

from .pointers import address_of_kernel, call
from .vectors import FLOATS, LANES, WORD, llvm, load, spread, store

# `weights` is the address of the bias and then a row for each input, each padded to whole vectors.
LAYER = np.dtype([(name, "i8") for name in ("kernel", "weights", "inputs", "outputs")], align=True)
MOST_UNITS = 2 * MAX_CARDS
_MOST_ROWS = MAX_SEATS * MOST_UNITS
_MULTIPLY = from_dtype(LAYER), *3 * [types.float32[:, :, :]], types.float32


def aligned_zeros(*shape: int) -> Array:
    """A vector that straddles two cache lines takes twice as long to load."""
    spare = np.zeros(math.prod(shape) + LANES, np.float32)
    return spare[-spare.ctypes.data // 4 % LANES :][: math.prod(shape)].reshape(shape)


def packed(weight: Array, bias: Array | float) -> tuple[tuple[int, ...], Array]:
    """A `LAYER` for torch's outputs x inputs, and the array that must outlive it."""
    outputs, inputs = weight.shape
    rows = aligned_zeros(1 + inputs, outputs + -outputs % LANES)
    rows[0, :outputs], rows[1:, :outputs] = bias, weight.T
    address = address_of_kernel(_multiply, *_MULTIPLY)
    return (address, rows.ctypes.data, inputs, outputs), rows


@inlined
def dense(out: Array, layer: Record, x: Array, plus: Any = None, relu: bool = False) -> None:
    """`out = layer(x) + plus`. `out` has room for whole vectors, and may be `plus` but not `x`."""
    floor = np.float32(0 if relu else -np.inf)
    call(layer.kernel, (layer, out, x, out[:0] if plus is None else plus, floor))


@jit
def add_up(out: Array, start: int, units: Array, width: int, scale: float) -> None:
    """`out[start : start + width] = scale * units[:, :width].sum(0)`."""
    for column in range(0, width, LANES):
        length, sums = min(width - column, LANES), spread(0)
        for unit in range(len(units)):
            sums += load(units[unit], column, length)
        store(out, start + column, length, sums * scale)


def width_of(*groups: Any) -> int:
    """How many features these named tuples hold together."""
    return sum(len(group._fields) for group in groups)


@intrinsic
def put(_typing: Any, out: Any, features: Any) -> Any:
    """Write a tuple of features, or of such tuples, to the start of a row."""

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


@kernel
def _multiply(layer: Record, out: Array, x: Array, plus: Array, floor: float) -> None:
    """It is called by address, so that all networks share one compiled copy."""
    rows, size = scratch_grid(np.int64, _MOST_ROWS, 3), 0
    for group in range(out.shape[0]):
        for unit in range(out.shape[1]):
            added = _address(plus, min(group, len(plus) - 1), min(unit, plus.shape[1] - 1))
            put(rows[size], (_address(x, group, unit), added, _address(out, group, unit)))
            size += 1
    vectors, inputs = (layer.outputs + LANES - 1) // LANES, min(layer.inputs, x.shape[2])
    widest, registers = _tile_limits()
    for first in range(0, vectors, widest):
        width, done = min(vectors - first, widest), 0
        tallest = min(divide(registers, width)[0], _TALLEST)
        while done < size:
            left = size - done
            height = left if left <= tallest else min((left + 1) // 2, tallest)
            steps = inputs, x.strides[2], vectors, first, len(plus)
            _tile(height, width, rows[done:], layer.weights, steps, floor)
            done += height


@inlined
def _address(units: Array, group: int, unit: int) -> int:
    return int(np.int64(units.ctypes.data)) + group * units.strides[0] + unit * units.strides[1]


_TALLEST = 8  # Each row of a tile needs a register for its address.


def _limits(context: Any) -> tuple[int, int]:
    """The most vectors across a tile, and in all of it, that the processor's registers hold."""
    return (4, 24) if "+avx512f" in context.codegen().magic_tuple()[2] else (1, 6)


@intrinsic
def _tile_limits(_typing: Any) -> Any:
    pair = types.UniTuple(types.int64, 2)
    return pair(), lambda c, b, _s, _args: c.make_tuple(b, pair, [*map(WORD, _limits(c))])


@intrinsic
def _tile(
    _typing: Any, height: Any, width: Any, rows: Any, weights: Any, steps: Any, floor: Any
) -> Any:
    """Some rows' sums for some vectors of outputs, by code that keeps just that many at hand."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        widest, registers = _limits(context)
        table = context.make_array(rows)(context, builder, args[2]).data
        end = builder.append_basic_block()
        switch = builder.switch(builder.add(builder.mul(args[0], WORD(widest)), args[1]), end)
        for across in range(1, widest + 1):
            for down in range(1, min(registers // across, _TALLEST) + 1):
                builder.position_at_end(builder.append_basic_block())
                switch.add_case(down * widest + across, builder.block)
                _build_tile(builder, down, across, table, *args[3:])
                builder.branch(end)
        builder.position_at_end(end)

    return types.none(types.int64, types.int64, rows, types.int64, steps, types.float32), generate


def _build_tile(
    builder: Any, height: int, width: int, table: Any, weights: Any, steps: Any, floor: Any
) -> None:
    inputs, stride, vectors, first, adds = cgutils.unpack_tuple(builder, steps)
    tile = [(row, column) for row in range(height) for column in range(width)]

    def address(row: int, which: int) -> Any:
        return builder.load(builder.gep(table, [WORD(3 * row + which)]))

    def vector_at(start: Any, index: Any, column: int) -> Any:
        pointer = builder.inttoptr(start, FLOATS.as_pointer())
        return builder.gep(pointer, [builder.add(index, WORD(column))])

    sums = {
        (row, column): cgutils.alloca_once_value(
            builder, builder.load(vector_at(weights, first, column))
        )
        for row, column in tile
    }
    with cgutils.for_range(builder, inputs) as loop:
        line = builder.add(first, builder.mul(vectors, builder.add(loop.index, WORD(1))))
        for row, column in tile:
            place = builder.add(address(row, 0), builder.mul(loop.index, stride))
            number = builder.load(builder.inttoptr(place, FLOATS.element.as_pointer()))
            factors = (
                repeated(builder, number, LANES),
                builder.load(vector_at(weights, line, column)),
            )
            before = builder.load(sums[row, column])
            after = llvm(builder, f"fmuladd.v{LANES}f32", FLOATS, *factors, before)
            builder.store(after, sums[row, column])
    with builder.if_then(builder.icmp_signed("!=", adds, WORD(0))):
        for row, column in tile:
            added = builder.load(vector_at(address(row, 1), first, column))
            builder.store(builder.fadd(builder.load(sums[row, column]), added), sums[row, column])
    floor, outs = repeated(builder, floor, LANES), [address(row, 2) for row in range(height)]
    for row, column in tile:
        result = builder.load(sums[row, column])
        result = builder.select(builder.fcmp_ordered("<", result, floor), floor, result)
        builder.store(result, vector_at(outs[row], first, column))


@inlined
def win_chance(net: Record, value: float, features: int, work: Array) -> float:
    """From the value and the first two rows of `work`: the table's features, and its units."""
    if not net.win_head_0.outputs:
        return np.nan
    summary, hidden, odds = work[1:2, :1], work[2:3, :1], work[3:4, :1]
    summary[0, 0, 0] = value
    add_up(summary[0, 0], 1, work[0, :1], features, 1.0)
    add_up(summary[0, 0], 1 + features, work[0, 1:2], net.table_in.outputs, 1.0)
    dense(hidden, net.win_head_0, summary, relu=True)
    dense(odds, net.win_head_2, hidden)
    return 1 / (1 + math.exp(-odds[0, 0, 0]))
