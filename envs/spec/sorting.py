"""Sorting and shuffling up to 64 numbers at once, in vector registers."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from parlour.envs.engine.intrinsics import address_of, count, flags_of, repeated
from parlour.envs.engine.jit import inlined
from parlour.envs.engine.records import Array

WIDE, _REGISTER = 64, 16
_WORD, _INDEX = ir.IntType(64), ir.IntType(32)
_INDICES = ir.VectorType(_INDEX, WIDE)


def _call(builder: Any, name: str, result: Any, *operands: Any) -> Any:
    kind = ir.FunctionType(result, [operand.type for operand in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), operands)


def _load(context: Any, builder: Any, kind: Any, array: Any, start: Any, length: Any) -> Any:
    """`array[start : start + length]` as a vector, and a function that stores another there."""
    address = address_of(context, builder, kind, array, start, WIDE, length)
    lanes = flags_of(builder, builder.lshr(_WORD(-1), builder.sub(_WORD(WIDE), length)), WIDE)
    span, vector = (
        (address, _INDEX(1), lanes),
        ir.VectorType(context.get_data_type(kind.dtype), WIDE),
    )
    name = f"v{WIDE}{vector.element.intrinsic_name}.p0"
    return (
        _call(builder, f"llvm.masked.load.{name}", vector, *span, vector(None)),
        lambda items: _call(builder, f"llvm.masked.store.{name}", ir.VoidType(), items, *span),
    )


@intrinsic
def above(_typing: Any, array: Any, start: Any, length: Any, bound: Any) -> Any:
    """The set of places in `array[start : start + length]` that exceed a bound of 0 or more."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        items, _ = _load(context, builder, array, *args[:3])
        compare = builder.fcmp_ordered if array.dtype == types.float32 else builder.icmp_signed
        return builder.bitcast(compare(">", items, repeated(builder, args[3], WIDE)), _WORD)

    return types.int64(array, types.int64, types.int64, array.dtype), generate


def _picked(context: Any, builder: Any, items: Any, order: Any) -> Any:
    """`items[order]`, for vectors of 32-bit numbers."""

    def lanes(start: int, size: int, *vectors: Any) -> Any:
        chosen = ir.VectorType(_INDEX, size)([*range(start, start + size)])
        return builder.shuffle_vector(vectors[0], vectors[-1], chosen)

    if "+avx512f" not in context.codegen().magic_tuple()[2]:
        picked = items
        for lane in map(_INDEX, range(WIDE)):
            item = builder.extract_element(items, builder.extract_element(order, lane))
            picked = builder.insert_element(picked, item, lane)
        return picked
    starts, name, parts = range(0, WIDE, _REGISTER), "llvm.x86.avx512.vpermi2var.d.512", []
    a, b, c, d = (lanes(start, _REGISTER, items) for start in starts)
    for wanted in (lanes(start, _REGISTER, order) for start in starts):
        low, high = (_call(builder, name, a.type, x, wanted, y) for x, y in ((a, b), (c, d)))
        parts.append(builder.select(builder.icmp_signed("<", wanted, a.type(32)), low, high))
    return lanes(0, WIDE, lanes(0, 32, *parts[:2]), lanes(0, 32, *parts[2:]))


@intrinsic
def permute(_typing: Any, array: Any, start: Any, length: Any, order: Any) -> Any:
    """`array[start + i] = array[start + order[i]]`, for float32 or int8. `order` is 64 int32."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        items, store = _load(context, builder, array, *args[:3])
        wanted, _ = _load(context, builder, order, args[3], _WORD(0), _WORD(WIDE))
        widen, narrow = builder.zext, builder.trunc
        if array.dtype == types.float32:
            widen = narrow = builder.bitcast
        store(narrow(_picked(context, builder, widen(items, _INDICES), wanted), items.type))

    return types.none(array, types.int64, types.int64, order), generate


@inlined
def break_ties(scores: Array, salt: int) -> None:
    """Make 64 int32 scores of up to 15 bits all differ, by a hash of `salt` and their places.

    Were ties to go by name, asking for the first of equal cards would show who holds the others.
    """
    for index in range(WIDE):
        mixed = np.uint32((salt + index) * 0x9E3779B1)
        mixed = np.uint32((mixed ^ mixed >> 15) * 0x85EBCA6B)
        scores[index] = scores[index] << 16 | np.int64(mixed >> 22) << 6 | (index ^ salt) & 63


@inlined
def rank(scores: Array, index: int, among: int) -> int:
    """How many of a set of the 64 scores are higher than one."""
    return count(above(scores, 0, WIDE, scores[np.uint64(index)]) & among)
