"""Small matrix products, computed in tiles. BLAS is not used, because a fork breaks its threads.

A tile covers a few units and a few vectors of outputs. Each size of tile has its own code, which
keeps all of its sums in registers.
"""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from parlour.envs.engine.intrinsics import AVX512, WORD, keep_loops_rolled, llvm, repeated
from parlour.envs.engine.jit import jit

from .vectors import FLOATS, LANES

# For each tile width in vectors, the largest number of units whose sums fit in registers.
TALLEST = {1: 8, 2: 8, 3: 8, 4: 6} if AVX512 else {1: 6}
WIDEST = max(TALLEST)
_RUN = ir.VectorType(cgutils.int32_t, WORD.width)  # The inputs that are tested for zero at once.


class Rows(NamedTuple):
    """The address of a tile's first unit, and the strides of its groups and units in bytes."""

    address: int
    group: int
    unit: int


@jit
def multiply(
    groups: int, height: int, width: int, inputs: int, stride: int,
    weights: Rows, x: Rows, plus: Rows, out: Rows, floor: np.float32,
) -> None:  # fmt: skip
    """`out = max(bias + x @ weights + plus, floor)`, where a unit's inputs are `stride` apart.

    The first row of `weights` is the bias, and a row for each input follows. Contiguous inputs are
    read one `_RUN` at a time, so a whole `_RUN` of memory after them must be readable.
    """
    keep_loops_rolled()
    # After a ReLU, most inputs are zero in every unit. A wide layer is faster if it skips them.
    sparse = (stride == 4) & (inputs > 32)
    _tile(height * WIDEST + width, (groups, inputs, stride, weights, x, plus, out, floor, sparse))


@intrinsic
def _tile(_typing: Any, size: Any, operands: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        groups, *others = cgutils.unpack_tuple(builder, args[1])
        end = builder.append_basic_block()
        switch = builder.switch(args[0], end)
        for width, tallest in TALLEST.items():
            for height in range(1, tallest + 1):
                builder.position_at_end(builder.append_basic_block())
                switch.add_case(height * WIDEST + width, builder.block)
                with cgutils.for_range(builder, groups) as loop:
                    _build_tile(builder, height, width, loop.index, *others)
                builder.branch(end)
        builder.position_at_end(end)

    return types.none(types.int64, operands), generate


def _build_tile(
    builder: Any, height: int, width: int, group: Any, inputs: Any, stride: Any,
    weights: Any, x: Any, plus: Any, out: Any, floor: Any, sparse: Any,
) -> None:  # fmt: skip
    def pointer(rows: Any, unit: Any, offset: Any, kind: Any = FLOATS) -> Any:
        start, group_bytes, unit_bytes = cgutils.unpack_tuple(builder, rows)
        for part in (builder.mul(group, group_bytes), builder.mul(unit, unit_bytes), offset):
            start = builder.add(start, part)
        return builder.inttoptr(start, kind.as_pointer())

    tile = [
        (WORD(unit), WORD(4 * LANES * column)) for unit in range(height) for column in range(width)
    ]
    sums = [
        cgutils.alloca_once_value(builder, builder.load(pointer(weights, WORD(0), column)))
        for _, column in tile
    ]
    with cgutils.for_range_slice(builder, WORD(0), inputs, WORD(WORD.width)) as (first, _):
        spare = builder.sub(builder.add(first, WORD(WORD.width)), inputs)
        active = builder.lshr(WORD(-1), llvm(builder, "smax.i64", WORD, spare, WORD(0)))
        variable = cgutils.alloca_once_value(builder, active)
        with builder.if_then(sparse):
            offset = builder.mul(first, stride)
            rows = [pointer(x, WORD(unit), offset, _RUN) for unit in range(height)]
            merged = functools.reduce(builder.or_, [builder.load(row, align=4) for row in rows])
            used = builder.bitcast(builder.icmp_signed("!=", merged, _RUN(None)), WORD)
            builder.store(builder.and_(active, used), variable)
        with _each_bit(builder, variable) as bit:
            index = builder.add(first, bit)
            line, place = builder.add(index, WORD(1)), builder.mul(index, stride)
            for (unit, column), total in zip(tile, sums, strict=True):
                number = builder.load(pointer(x, unit, place, FLOATS.element))
                weight = builder.load(pointer(weights, line, column))
                operands = repeated(builder, number, LANES), weight, builder.load(total)
                builder.store(llvm(builder, f"fmuladd.v{LANES}f32", FLOATS, *operands), total)
    floor = repeated(builder, floor, LANES)
    for (unit, column), total in zip(tile, sums, strict=True):
        result = builder.fadd(builder.load(total), builder.load(pointer(plus, unit, column)))
        result = builder.select(builder.fcmp_ordered("<", result, floor), floor, result)
        builder.store(result, pointer(out, unit, column))


@contextlib.contextmanager
def _each_bit(builder: Any, variable: Any) -> Iterator[Any]:
    """Emit a loop that clears each set bit of a word, lowest first, and yields the bit's index."""
    test = builder.append_basic_block()
    builder.branch(test)
    builder.position_at_end(test)
    left = builder.load(variable)
    with builder.if_then(builder.icmp_signed("!=", left, WORD(0))):
        builder.store(builder.and_(left, builder.sub(left, WORD(1))), variable)
        yield builder.cttz(left, cgutils.true_bit)
        builder.branch(test)
