"""SIMD vectors of sixteen float32 lanes, with the operators of `engine.simd`."""

import math
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from parlour.envs.engine.intrinsics import (
    ARRAY,
    INT,
    WORD,
    Memory,
    first_bits,
    flags_of,
    instruction,
    llvm,
    stack_array,
)
from parlour.envs.engine.simd import VectorType

Vector: TypeAlias = Any
LANES = 16
FLOATS = ir.VectorType(ir.FloatType(), LANES)
_VECTOR = VectorType(types.float32, FLOATS)


@instruction(_VECTOR, _VECTOR)
def spread(_builder: Any, number: Any) -> Any:
    """The same number in every lane."""
    return number


@instruction(_VECTOR, INT)
def flags(builder: Any, bits: Any) -> Any:
    """One in the lanes whose bits are set, and zero in the others."""
    return builder.uitofp(flags_of(builder, bits, LANES), FLOATS)


@instruction(types.float32, _VECTOR, INT)
def lane(builder: Any, vector: Any, index: Any) -> Any:
    return builder.extract_element(vector, index)


@instruction(types.float32, _VECTOR)
def total(builder: Any, vector: Any) -> Any:
    name, zero = f"vector.reduce.fadd.v{LANES}f32", FLOATS.element(0)
    return llvm(builder, name, zero.type, zero, vector, fastmath=("reassoc",))


@instruction(_VECTOR, _VECTOR)
def exp(builder: Any, vector: Any) -> Any:
    """For numbers from -87 to 87. LLVM's `exp` would call the C library for each lane."""
    whole = ir.VectorType(cgutils.int32_t, LANES)
    exponent = builder.fmul(vector, FLOATS(1 / math.log(2)))
    rounded = llvm(builder, f"rint.v{LANES}f32", FLOATS, exponent)
    rest, series = builder.fsub(exponent, rounded), FLOATS(0.0)
    for power in reversed(range(7)):
        term = FLOATS(math.log(2) ** power / math.factorial(power))
        series = llvm(builder, f"fmuladd.v{LANES}f32", FLOATS, series, rest, term)
    scale = builder.shl(builder.add(builder.fptosi(rounded, whole), whole(127)), whole(23))
    return builder.fmul(series, builder.bitcast(scale, FLOATS))


@instruction(_VECTOR, ARRAY, INT, INT)
def load(builder: Any, row: Memory, start: Any, length: Any) -> Any:
    """`row[start : start + length]` in the first lanes, and zeros in the rest."""
    return row.load(start, LANES, first_bits(builder, length))


@instruction(types.none, ARRAY, INT, INT, _VECTOR)
def store(builder: Any, row: Memory, start: Any, length: Any, vector: Any) -> None:
    """Write the first lanes to `row[start : start + length]`."""
    row.store(start, vector, first_bits(builder, length))


@instruction(INT, INT, INT)
def mirrored(builder: Any, bits: Any, length: Any) -> Any:
    """The lowest `length` bits, in reverse order."""
    return builder.lshr(builder.bitreverse(bits), builder.sub(WORD(64), length))


@intrinsic(prefer_literal=True)
def scratch_vectors(_typing: Any, *shape: Any) -> Any:
    """An uninitialised array of vectors, on the stack."""
    return stack_array(_VECTOR, shape)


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
