"""Sixteen float32 lanes worked on at once, which Numba has no type for.

Arithmetic, `min` and `max` work lane by lane, and a comparison gives zeros and ones. A plain
number stands for itself in every lane. LLVM splits a vector where registers are narrower.
"""

import inspect
import math
import operator
import sys
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typeconv import Conversion
from numba.extending import (
    intrinsic,
    lower_builtin,
    lower_cast,
    models,
    register_model,
    type_callable,
)
from numba.np.arrayobj import populate_array

from parlour.envs.engine.cache import digest
from parlour.envs.engine.intrinsics import address_of, flags_of, repeated, stack_array

Vector: TypeAlias = Any
LANES = 16
FLOATS, WORD = ir.VectorType(ir.FloatType(), LANES), ir.IntType(64)


class _VectorType(types.Type):
    def can_convert_from(self, _context: Any, other: Any) -> Any:
        return Conversion.safe if isinstance(other, types.Number | types.Boolean) else None


# Kernels use the operators below without naming them, so the cache learns of an edit by this name.
_VECTOR = _VectorType(f"vector_{digest(inspect.getsource(sys.modules[__name__]))}")
register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, FLOATS))


@lower_cast(types.Boolean, _VectorType)
@lower_cast(types.Number, _VectorType)
def _cast(context: Any, builder: Any, kind: Any, _vector: Any, number: Any) -> Any:
    return repeated(builder, context.cast(builder, number, kind, types.float32), LANES)


def _define(build: Callable[..., Any], *operations: Any) -> None:
    def result(left: Any, right: Any) -> Any:
        return _VECTOR(_VECTOR, _VECTOR) if _VECTOR in (left, right) else None

    for operation in operations:
        type_callable(operation)(lambda _context: result)
        lower_builtin(operation, _VECTOR, _VECTOR)(lambda _c, b, _s, args: build(b, *args))


_define(ir.IRBuilder.fadd, operator.add, operator.iadd)
_define(ir.IRBuilder.fsub, operator.sub, operator.isub)
_define(ir.IRBuilder.fmul, operator.mul, operator.imul)
_define(ir.IRBuilder.fdiv, operator.truediv)
_define(lambda b, x, y: b.uitofp(b.fcmp_ordered("==", x, y), FLOATS), operator.eq)
_define(lambda b, x, y: b.uitofp(b.fcmp_ordered("<", x, y), FLOATS), operator.lt)
_define(lambda b, x, y: b.uitofp(b.fcmp_ordered(">", x, y), FLOATS), operator.gt)
_define(lambda b, x, y: b.select(b.fcmp_ordered("<", x, y), x, y), min)
_define(lambda b, x, y: b.select(b.fcmp_ordered(">", x, y), x, y), max)


def llvm(builder: Any, name: str, result: Any, *operands: Any, **flags: Any) -> Any:
    """Call one of LLVM's own functions."""
    kind = ir.FunctionType(result, [operand.type for operand in operands])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}")
    return builder.call(function, operands, **flags)


@intrinsic
def spread(_typing: Any, number: Any) -> Any:
    """The same number in every lane."""
    return _VECTOR(_VECTOR), lambda _c, _b, _s, args: args[0]


@intrinsic
def flags(_typing: Any, bits: Any) -> Any:
    """One in the lanes whose bits are set, and zero in the others."""
    return _VECTOR(types.int64), lambda _c, b, _s, a: b.uitofp(flags_of(b, a[0], LANES), FLOATS)


@intrinsic
def lane(_typing: Any, vector: Any, index: Any) -> Any:
    return types.float32(_VECTOR, types.int64), lambda _c, b, _s, args: b.extract_element(*args)


@intrinsic
def total(_typing: Any, vector: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        name, zero = f"vector.reduce.fadd.v{LANES}f32", FLOATS.element(0)
        return llvm(builder, name, zero.type, zero, args[0], fastmath=("reassoc",))

    return types.float32(_VECTOR), generate


@intrinsic
def exp(_typing: Any, vector: Any) -> Any:
    """For lanes from -87 to 87. LLVM's own would call the C library for each lane."""

    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        whole = ir.VectorType(cgutils.int32_t, LANES)
        exponent = builder.fmul(args[0], FLOATS(1 / math.log(2)))
        rounded = llvm(builder, f"rint.v{LANES}f32", FLOATS, exponent)
        rest, series = builder.fsub(exponent, rounded), FLOATS(0.0)
        for power in reversed(range(7)):
            term = FLOATS(math.log(2) ** power / math.factorial(power))
            series = llvm(builder, f"fmuladd.v{LANES}f32", FLOATS, series, rest, term)
        scale = builder.shl(builder.add(builder.fptosi(rounded, whole), whole(127)), whole(23))
        return builder.fmul(series, builder.bitcast(scale, FLOATS))

    return _VECTOR(_VECTOR), generate


def _span(context: Any, builder: Any, kind: Any, args: Any, width: int) -> tuple[Any, ...]:
    """For a masked load or store of `array[start : start + length]`: where, and which lanes."""
    array, start, length = args[:3]
    address = address_of(context, builder, kind, array, start, width, length)
    lanes = builder.sub(builder.shl(WORD(1), length), WORD(1))
    return address, cgutils.int32_t(1), flags_of(builder, lanes, width)


@intrinsic
def load(_typing: Any, row: Any, start: Any, length: Any) -> Any:
    """`row[start : start + length]` in the first lanes, and zeros in the rest."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        span = _span(context, builder, row, args, LANES)
        return llvm(builder, f"masked.load.v{LANES}f32.p0", FLOATS, *span, FLOATS(None))

    return _VECTOR(row, types.int64, types.int64), generate


@intrinsic
def store(_typing: Any, row: Any, start: Any, length: Any, vector: Any) -> Any:
    """Write the first lanes to `row[start : start + length]`."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        span = _span(context, builder, row, args, LANES)
        llvm(builder, f"masked.store.v{LANES}f32.p0", ir.VoidType(), args[3], *span)

    return types.none(row, types.int64, types.int64, _VECTOR), generate


@intrinsic
def bits(_typing: Any, row: Any, start: Any, length: Any) -> Any:
    """The set of places in `row[start : start + length]` that are not zero. There are under 64."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        is_float, size = row.dtype == types.float32, WORD.width
        zeros = ir.VectorType(context.get_data_type(row.dtype), size)(None)
        name = f"masked.load.v{size}{'f' if is_float else 'i'}{row.dtype.bitwidth}.p0"
        items = llvm(builder, name, zeros.type, *_span(context, builder, row, args, size), zeros)
        compare = builder.fcmp_unordered if is_float else builder.icmp_signed
        return builder.bitcast(compare("!=", items, zeros), WORD)

    return types.int64(row, types.int64, types.int64), generate


@intrinsic
def mirrored(_typing: Any, bits: Any, length: Any) -> Any:
    """The lowest `length` bits, in reverse order."""

    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.lshr(builder.bitreverse(args[0]), builder.sub(WORD(64), args[1]))

    return types.int64(types.int64, types.int64), generate


@intrinsic(prefer_literal=True)
def scratch_vectors(_typing: Any, *shape: Any) -> Any:
    """An uninitialised array of vectors, of constant shape, on the stack."""
    kind, generate = stack_array(_VECTOR, *shape)
    return kind(types.StarArgTuple.from_types(shape)), generate


@intrinsic(prefer_literal=True)
def lanes_of(_typing: Any, vectors: Any, axis: Any) -> Any:
    """A view of an array of vectors as numbers, with the lanes along a new axis."""
    kind = types.Array(types.float32, vectors.ndim + 1, "A")

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        source = context.make_array(vectors)(context, builder, args[0])
        shape, strides = (cgutils.unpack_tuple(builder, x) for x in (source.shape, source.strides))
        shape.insert(axis.literal_value, WORD(LANES))
        strides.insert(axis.literal_value, WORD(4))
        view = context.make_array(kind)(context, builder)
        populate_array(view, builder.bitcast(source.data, view.data.type), shape, strides, 4, None)
        return view._getvalue()

    return kind(vectors, axis), generate
