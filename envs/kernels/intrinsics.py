"""Machine operations that Numba does not expose. Portable LLVM; no card game lives here."""

import math
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

_WORD = ir.IntType(64)


@intrinsic
def count(_typing: Any, cards: Any) -> Any:
    """How many bits are set."""
    return types.int64(types.int64), lambda _c, builder, _s, args: builder.ctpop(args[0])


@intrinsic
def lowest(_typing: Any, cards: Any) -> Any:
    """The index of the lowest set bit, or 64 if there is none."""
    zero_is_defined = ir.Constant(ir.IntType(1), 0)
    return types.int64(types.int64), lambda _c, b, _s, args: b.cttz(args[0], zero_is_defined)


@intrinsic
def highest(_typing: Any, cards: Any) -> Any:
    """The index of the highest set bit, or -1 if there is none."""

    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.sub(_WORD(63), builder.ctlz(args[0], ir.Constant(ir.IntType(1), 0)))

    return types.int64(types.int64), generate


def _stack_array(dtype: Any, *sizes: Any) -> Any:
    shape = [size.literal_value for size in sizes]
    kind = types.Array(dtype.instance_type, len(shape), "C")

    def generate(context: Any, builder: Any, _signature: Any, _args: Any) -> Any:
        item = context.get_data_type(kind.dtype)
        size = context.get_abi_sizeof(item)
        strides = [size * math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
        array = context.make_array(kind)(context, builder)
        data = cgutils.alloca_once(builder, item, math.prod(shape))
        populate_array(array, data, [*map(_WORD, shape)], [*map(_WORD, strides)], size, None)
        return array._getvalue()

    return kind(dtype, *sizes), generate


@intrinsic(prefer_literal=True)
def scratch(_typing: Any, dtype: Any, length: Any) -> Any:
    """An uninitialised array of constant length, on the stack."""
    return _stack_array(dtype, length)


@intrinsic(prefer_literal=True)
def scratch_grid(_typing: Any, dtype: Any, rows: Any, columns: Any) -> Any:
    return _stack_array(dtype, rows, columns)


@intrinsic(prefer_literal=True)
def store_bits(_typing: Any, out: Any, at: Any, bits: Any, value: Any, lanes: Any) -> Any:
    """`out[at + i] = value if bit i is set else 0`, for a constant number of lanes at once."""
    width = lanes.literal_value

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        array = context.make_array(out)(context, builder, args[0])
        if context.enable_boundscheck:
            last = builder.add(args[1], _WORD(width - 1))
            cgutils.do_boundscheck(context, builder, last, array.nitems)
        vector = ir.VectorType(context.get_data_type(out.dtype), width)
        flags = builder.trunc(args[2], ir.IntType(width))
        flags = builder.bitcast(flags, ir.VectorType(ir.IntType(1), width))
        zeros, lane = ir.Constant(vector, None), ir.IntType(32)
        first = builder.insert_element(zeros, args[3], lane(0))
        values = builder.shuffle_vector(first, zeros, ir.Constant(ir.VectorType(lane, width), None))
        address = builder.bitcast(builder.gep(array.data, [args[1]]), vector.as_pointer())
        builder.store(builder.select(flags, values, zeros), address, align=1)

    return types.none(out, types.int64, types.int64, out.dtype, lanes), generate


@intrinsic
def peek(_typing: Any, cell: Any) -> Any:
    """Read `cell[0]` as other threads last left it."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        array = context.make_array(cell)(context, builder, args[0])
        return builder.load_atomic(array.data, "acquire", 8, typ=_WORD)

    return types.int64(cell), generate


@intrinsic
def swap_if(_typing: Any, cell: Any, expected: Any, new: Any) -> Any:
    """Atomically set `cell[0]` if it holds what is expected, and say whether it did."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        array = context.make_array(cell)(context, builder, args[0])
        return builder.extract_value(builder.cmpxchg(array.data, args[1], args[2], "seq_cst"), 1)

    return types.boolean(cell, types.int64, types.int64), generate
