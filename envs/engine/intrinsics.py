"""Machine operations that Numba does not expose. No card game lives here."""

import math
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

_WORD, _FALSE = ir.IntType(64), cgutils.false_bit
CACHE_LINE = 64


@intrinsic
def count(_typing: Any, cards: Any) -> Any:
    """How many bits are set."""
    return types.int64(types.int64), lambda _c, builder, _s, args: builder.ctpop(args[0])


@intrinsic
def lowest(_typing: Any, cards: Any) -> Any:
    """The index of the lowest set bit, or 64 if there is none."""
    return types.int64(types.int64), lambda _c, b, _s, args: b.cttz(args[0], _FALSE)


@intrinsic
def highest(_typing: Any, cards: Any) -> Any:
    """The index of the highest set bit, or -1 if there is none."""

    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.sub(_WORD(63), builder.ctlz(args[0], _FALSE))

    return types.int64(types.int64), generate


@intrinsic
def nth_lowest(_typing: Any, cards: Any, skip: Any) -> Any:
    """The index of the set bit that has `skip` set bits under it."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        bits, skip = args
        if "+bmi2" in context.codegen().magic_tuple()[2]:
            kind = ir.FunctionType(_WORD, [_WORD, _WORD])
            deposit = cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.bmi.pdep.64")
            return builder.cttz(builder.call(deposit, [builder.shl(_WORD(1), skip), bits]), _FALSE)
        index = _WORD(0)
        for width in (32, 16, 8, 4, 2, 1):  # Halving, where a loop over bits would mispredict.
            further = builder.add(index, _WORD(width))
            under = builder.and_(bits, builder.sub(builder.shl(_WORD(1), further), _WORD(1)))
            fits = builder.icmp_signed("<=", builder.ctpop(under), skip)
            index = builder.select(fits, further, index)
        return index

    return types.int64(types.int64, types.int64), generate


def stack_array(item_type: Any, *sizes: Any) -> Any:
    """The type of an array of constant shape on the stack, and the code that makes it."""
    shape = [size.literal_value for size in sizes]
    kind = types.Array(item_type, len(shape), "C")

    def generate(context: Any, builder: Any, _signature: Any, _args: Any) -> Any:
        item = context.get_data_type(item_type)
        size = context.get_abi_sizeof(item)
        strides = [size * math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
        array = context.make_array(kind)(context, builder)
        data = cgutils.alloca_once(builder, item, math.prod(shape))
        populate_array(array, data, [*map(_WORD, shape)], [*map(_WORD, strides)], size, None)
        return array._getvalue()

    return kind, generate


@intrinsic(prefer_literal=True)
def scratch(_typing: Any, dtype: Any, length: Any) -> Any:
    """An uninitialised array of constant length, on the stack."""
    kind, generate = stack_array(dtype.instance_type, length)
    return kind(dtype, length), generate


@intrinsic(prefer_literal=True)
def scratch_grid(_typing: Any, dtype: Any, rows: Any, columns: Any) -> Any:
    kind, generate = stack_array(dtype.instance_type, rows, columns)
    return kind(dtype, rows, columns), generate


def flags_of(builder: Any, bits: Any, width: int) -> Any:
    """A word's lowest bits, as a vector."""
    flags = builder.trunc(bits, ir.IntType(width))
    return builder.bitcast(flags, ir.VectorType(ir.IntType(1), width))


def repeated(builder: Any, value: Any, width: int) -> Any:
    zeros, lane = ir.VectorType(value.type, width)(None), ir.IntType(32)
    first = builder.insert_element(zeros, value, lane(0))
    return builder.shuffle_vector(first, zeros, ir.VectorType(lane, width)(None))


def address_of(
    context: Any, builder: Any, kind: Any, value: Any, at: Any, width: int, reach: Any = None
) -> Any:
    """A pointer to a vector in an array. `reach` is how many of its items are touched."""
    array = context.make_array(kind)(context, builder, value)
    if context.enable_boundscheck:
        last = builder.add(at, builder.sub(reach or _WORD(width), _WORD(1)))
        cgutils.do_boundscheck(context, builder, last, array.nitems)
    vector = ir.VectorType(context.get_data_type(kind.dtype), width)
    return builder.bitcast(builder.gep(array.data, [at]), vector.as_pointer())


@intrinsic(prefer_literal=True)
def store_bits(_typing: Any, out: Any, at: Any, bits: Any, value: Any, lanes: Any) -> Any:
    """`out[at + i] = value if bit i is set else 0`, for a constant number of lanes at once."""
    width = lanes.literal_value

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        values = repeated(builder, args[3], width)
        values = builder.select(flags_of(builder, args[2], width), values, values.type(None))
        builder.store(values, address_of(context, builder, out, args[0], args[1], width), align=1)

    return types.none(out, types.int64, types.int64, out.dtype, lanes), generate


@intrinsic
def prefetch(_typing: Any, array: Any, row: Any, most: Any) -> Any:
    """Start to bring a row into the cache, or its first `most` bytes."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        rows = context.make_array(array)(context, builder, args[0])
        width = builder.extract_value(rows.strides, 0)
        start = builder.mul(args[1], width)
        size = builder.select(builder.icmp_signed("<", width, args[2]), width, args[2])
        hints = [cgutils.int32_t(hint) for hint in (0, 3, 1)]  # To be read, soon, as data.
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *(hint.type for hint in hints)])
        fetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        stop = builder.add(start, size)
        with cgutils.for_range_slice(builder, start, stop, _WORD(CACHE_LINE)) as (offset, _):
            address = cgutils.pointer_add(builder, rows.data, offset, cgutils.voidptr_t)
            builder.call(fetch, [address, *hints])

    return types.none(array, types.int64, types.int64), generate
