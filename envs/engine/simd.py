"""Eight numbers worked on at once, which Numba has no type for. No card game lives here.

Lanes add, subtract, multiply and divide lane by lane. Bit `i` of a mask stands for lane `i`.
"""

import operator
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from .intrinsics import address_of, flags_of, repeated, stack_array

Lanes: TypeAlias = Any
LANES = 8
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


class _LanesType(types.Type):
    pass


_LANES = _LanesType("lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _define(instruction: str, *operators: Any) -> None:
    @intrinsic
    def apply(_typing: Any, left: Any, right: Any) -> Any:
        return _LANES(_LANES, _LANES), lambda _c, b, _s, args: getattr(b, instruction)(*args)

    def implement(left: Any, right: Any) -> Any:
        return (lambda left, right: apply(left, right)) if left == right == _LANES else None

    for symbol in operators:
        overload(symbol, jit_options={"forceinline": True}, strict=False)(implement)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub, operator.isub)
_define("fmul", operator.mul)
_define("fdiv", operator.truediv)


@intrinsic
def spread(_typing: Any, number: Any) -> Any:
    """The same number in every lane."""
    return _LANES(types.float64), lambda _c, builder, _s, args: repeated(builder, args[0], LANES)


@intrinsic
def choose(_typing: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.select(flags_of(builder, args[0], LANES), args[1], args[2])

    return _LANES(types.int64, _LANES, _LANES), generate


@intrinsic
def least(_typing: Any, left: Any, right: Any) -> Any:
    return _LANES(_LANES, _LANES), lambda _c, b, _s, args: b.select(
        b.fcmp_ordered("<", *args), *args
    )


@intrinsic
def product_of_others(_typing: Any, factors: Any) -> Any:
    """In each lane, the product of the other seven."""

    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        groups, others = args[0], _VECTOR([1.0] * LANES)
        for distance in (1, 2, 4):
            order = ir.VectorType(ir.IntType(32), LANES)([lane ^ distance for lane in range(LANES)])
            partners = builder.shuffle_vector(groups, groups, order)
            groups, others = builder.fmul(groups, partners), builder.fmul(others, partners)
        return others

    return _LANES(_LANES), generate


@intrinsic(prefer_literal=True)
def scratch_lanes(_typing: Any, length: Any) -> Any:
    """An uninitialised array of lanes, on the stack."""
    kind, generate = stack_array(_LANES, length)
    return kind(length), generate


@intrinsic
def load_lanes(_typing: Any, whole_numbers: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        address = address_of(context, builder, whole_numbers, args[0], args[1], LANES)
        return builder.sitofp(builder.load(address, align=1), _VECTOR)

    return _LANES(whole_numbers, types.int64), generate


@intrinsic
def store_lanes(_typing: Any, out: Any, at: Any, mask: Any, numbers: Any) -> Any:
    """Write the lanes in the mask to a float32 array, which the others may overhang."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        reach = builder.sub(args[2].type(64), builder.ctlz(args[2], cgutils.false_bit))
        address = address_of(context, builder, out, args[0], args[1], LANES, reach)
        values = builder.fptrunc(args[3], ir.VectorType(ir.FloatType(), LANES))
        operands = [values, address, cgutils.int32_t(4), flags_of(builder, args[2], LANES)]
        kind = ir.FunctionType(ir.VoidType(), [operand.type for operand in operands])
        name = f"llvm.masked.store.v{LANES}f32.p0"
        builder.call(cgutils.get_or_insert_function(builder.module, kind, name), operands)

    return types.none(out, types.int64, types.int64, _LANES), generate


@intrinsic
def greatest(_typing: Any, mask: Any, numbers: Any, steps: Any) -> Any:
    """Round the mask's lanes, as float32, to counts of steps: the most, and which lanes have it."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def call(name: str, result: Any, operand: Any) -> Any:
            kind = ir.FunctionType(result, [operand.type])
            return builder.call(
                cgutils.get_or_insert_function(builder.module, kind, name), [operand]
            )

        short, counts = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(cgutils.int32_t, LANES)
        scaled = builder.fmul(builder.fptrunc(args[1], short), repeated(builder, args[2], LANES))
        rounded = builder.fptosi(call(f"llvm.rint.v{LANES}f32", short, scaled), counts)
        rounded = builder.select(flags_of(builder, args[0], LANES), rounded, counts([-1] * LANES))
        most = call(f"llvm.vector.reduce.smax.v{LANES}i32", cgutils.int32_t, rounded)
        equal = builder.icmp_signed("==", rounded, repeated(builder, most, LANES))
        results = most, builder.bitcast(equal, ir.IntType(LANES))
        words = [builder.zext(result, ir.IntType(64)) for result in results]
        return context.make_tuple(builder, signature.return_type, words)

    return types.UniTuple(types.int64, 2)(types.int64, _LANES, types.float32), generate
