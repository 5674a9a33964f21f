"""A SIMD vector type for Numba, and operations on vectors of eight float64 lanes.

Arithmetic, `min` and `max` work lane by lane, and a comparison gives zeros and ones. A scalar is
broadcast to every lane. Bit `i` of a mask selects lane `i`.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typeconv import Conversion
from numba.extending import intrinsic, lower_builtin, lower_cast, models, type_callable

from .intrinsics import ARRAY, INT, WORD, Memory, flags_of, instruction, llvm, repeated, stack_array


class VectorType(types.Type):
    """Any processor can run this type, since LLVM splits a vector that is too wide for it."""

    def __init__(self, item: Any, in_llvm: ir.VectorType) -> None:
        super().__init__(f"{item}x{in_llvm.count}")
        self.item, self.in_llvm = item, in_llvm

    def can_convert_from(self, _context: Any, other: Any) -> Any:
        return Conversion.safe if isinstance(other, types.Number | types.Boolean) else None


@models.register_default(VectorType)
def _model(owner: Any, kind: VectorType) -> Any:
    return models.PrimitiveModel(owner, kind, kind.in_llvm)


@lower_cast(types.Boolean, VectorType)
@lower_cast(types.Number, VectorType)
def _cast(context: Any, builder: Any, kind: Any, vector: VectorType, number: Any) -> Any:
    return repeated(builder, context.cast(builder, number, kind, vector.item), vector.in_llvm.count)


def _define(build: Callable[..., Any], *operations: Any) -> None:
    def signature(left: Any, right: Any) -> Any:
        vector = left if isinstance(left, VectorType) else right
        return vector(vector, vector) if isinstance(vector, VectorType) else None

    for operation in operations:
        type_callable(operation)(lambda _context: signature)
        lower_builtin(operation, VectorType, VectorType)(lambda _c, b, _s, args: build(b, *args))


_define(ir.IRBuilder.fadd, operator.add, operator.iadd)
_define(ir.IRBuilder.fsub, operator.sub, operator.isub)
_define(ir.IRBuilder.fmul, operator.mul, operator.imul)
_define(ir.IRBuilder.fdiv, operator.truediv)
_define(lambda b, x, y: b.uitofp(b.fcmp_ordered("==", x, y), x.type), operator.eq)
_define(lambda b, x, y: b.uitofp(b.fcmp_ordered("<", x, y), x.type), operator.lt)
_define(lambda b, x, y: b.uitofp(b.fcmp_ordered(">", x, y), x.type), operator.gt)
_define(lambda b, x, y: b.select(b.fcmp_ordered("<", x, y), x, y), min)
_define(lambda b, x, y: b.select(b.fcmp_ordered(">", x, y), x, y), max)

LANES = 8
_DOUBLES, _FLOATS = ir.VectorType(ir.DoubleType(), LANES), ir.VectorType(ir.FloatType(), LANES)
_WHOLE = ir.VectorType(cgutils.int32_t, LANES)
_VECTOR = VectorType(types.float64, _DOUBLES)


@instruction(_VECTOR, INT, _VECTOR, _VECTOR)
def choose(builder: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    return builder.select(flags_of(builder, mask, LANES), chosen, otherwise)


@instruction(_VECTOR, _VECTOR)
def product_of_others(builder: Any, factors: Any) -> Any:
    """In each lane, the product of the other seven."""
    others = _DOUBLES([1.0] * LANES)
    for distance in (1, 2, 4):
        order = _WHOLE([lane ^ distance for lane in range(LANES)])
        partners = builder.shuffle_vector(factors, factors, order)
        factors, others = builder.fmul(factors, partners), builder.fmul(others, partners)
    return others


@intrinsic(prefer_literal=True)
def scratch_lanes(_typing: Any, *shape: Any) -> Any:
    """An uninitialised array of vectors, on the stack."""
    return stack_array(_VECTOR, shape)


@instruction(_VECTOR, ARRAY, INT)
def load_lanes(builder: Any, whole_numbers: Memory, start: Any) -> Any:
    return builder.sitofp(whole_numbers.load(start, LANES), _DOUBLES)


@instruction(types.none, ARRAY, INT, INT, _VECTOR)
def store_lanes(builder: Any, out: Memory, start: Any, mask: Any, numbers: Any) -> None:
    """Write the lanes in the mask to a float32 array."""
    out.store(start, builder.fptrunc(numbers, _FLOATS), mask)


@instruction(types.UniTuple(INT, 2), INT, _VECTOR, types.float32)
def greatest(builder: Any, mask: Any, numbers: Any, steps: Any) -> Any:
    """Round `numbers * steps` in the mask's lanes. Returns the maximum, and the lanes with it."""
    scaled = builder.fmul(builder.fptrunc(numbers, _FLOATS), repeated(builder, steps, LANES))
    rounded = builder.fptosi(llvm(builder, f"rint.v{LANES}f32", _FLOATS, scaled), _WHOLE)
    rounded = builder.select(flags_of(builder, mask, LANES), rounded, _WHOLE([-1] * LANES))
    most = llvm(builder, f"vector.reduce.smax.v{LANES}i32", _WHOLE.element, rounded)
    equal = builder.icmp_signed("==", rounded, repeated(builder, most, LANES))
    results = most, builder.bitcast(equal, ir.IntType(LANES))
    return cgutils.pack_array(builder, [builder.zext(result, WORD) for result in results])
