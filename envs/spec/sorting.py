"""Sorting and shuffling up to 64 numbers at once, in vector registers."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from parlour.envs.engine.intrinsics import (
    ARRAY,
    AVX512,
    INT,
    WORD,
    Memory,
    bits,
    first_bits,
    instruction,
    llvm,
    repeated,
    scratch,
)
from parlour.envs.engine.jit import inlined
from parlour.envs.engine.records import Array

WIDE, FEW = 64, 16


@instruction(types.none, ARRAY, INT, INT, ARRAY)
def _permute_at_once(builder: Any, row: Memory, start: Any, length: Any, order: Memory) -> None:
    def lanes(first: int, size: int, *vectors: Any) -> Any:
        chosen = ir.VectorType(ir.IntType(32), size)([*range(first, first + size)])
        return builder.shuffle_vector(vectors[0], vectors[-1], chosen)

    mask, widen, narrow = first_bits(builder, length), builder.zext, builder.trunc
    if row.item == ir.FloatType():
        widen = narrow = builder.bitcast
    items, places = row.load(start, WIDE, mask), order.load(WORD(0), WIDE)
    firsts, name, parts = range(0, WIDE, FEW), "x86.avx512.vpermi2var.d.512", []
    a, b, c, d = (lanes(first, FEW, widen(items, places.type)) for first in firsts)
    for wanted in (lanes(first, FEW, places) for first in firsts):
        low, high = (llvm(builder, name, a.type, x, wanted, y) for x, y in ((a, b), (c, d)))
        parts.append(builder.select(builder.icmp_signed("<", wanted, a.type(32)), low, high))
    picked = lanes(0, WIDE, lanes(0, 32, *parts[:2]), lanes(0, 32, *parts[2:]))
    row.store(start, narrow(picked, items.type), mask)


@instruction(types.boolean, ARRAY, INT)
def _eight_are_flags(builder: Any, row: Memory, start: Any) -> Any:
    items = row.load(start, 8)
    compare = builder.fcmp_ordered if row.item == ir.FloatType() else builder.icmp_signed
    flags = builder.or_(*(compare("==", items, items.type(value)) for value in (0, 1)))
    return llvm(builder, "vector.reduce.and.v8i1", ir.IntType(1), flags)


@instruction(types.none, ARRAY, INT, INT, ARRAY, INT)
def _put_eight_flags(
    builder: Any, row: Memory, start: Any, flags: Any, order: Memory, first: Any
) -> None:
    places = order.load(first, 8)
    words = places.type
    low, high = (
        repeated(builder, builder.trunc(half, words.element), 8)
        for half in (flags, builder.lshr(flags, WORD(32)))
    )
    halves = builder.select(builder.icmp_signed("<", places, words(32)), low, high)
    picked = builder.and_(builder.lshr(halves, builder.and_(places, words(31))), words(1))
    convert = builder.sitofp if row.item == ir.FloatType() else builder.trunc
    row.store(builder.add(start, first), convert(picked, ir.VectorType(row.item, 8)))


@inlined
def _permute_by_eights(row: Array, start: int, length: int, order: Array) -> None:
    if length >= 8:  # Most parts are all zeros and ones, which move far sooner as bits.
        only_flags = True
        for first in range(0, length, 8):
            only_flags &= _eight_are_flags(row, start + min(first, length - 8))
        if only_flags:
            flags = bits(row, start, length)
            for first in range(0, length, 8):
                _put_eight_flags(row, start, flags, order, min(first, length - 8))
            return
    items, moved = row[start:], scratch(row.dtype, WIDE)
    for place in range(np.uint64(length)):
        moved[place] = items[np.uint32(order[place])]
    for place in range(np.uint64(length)):
        items[place] = moved[place]


permute = _permute_at_once if AVX512 else _permute_by_eights
"""`row[start + i] = row[start + order[i]]`, for float32 or int8. `order` is 64 int32."""


@inlined
def break_ties(scores: Array, salt: int) -> None:
    """Make up to 64 int32 scores of up to 15 bits all differ, by a hash of `salt` and their places.

    Were ties to go by name, asking for the first of equal cards would show who holds the others.
    """
    for index in range(len(scores)):
        mixed = np.uint32((salt + index) * 0x9E3779B1)
        mixed = np.uint32((mixed ^ mixed >> 15) * 0x85EBCA6B)
        scores[index] = scores[index] << 16 | np.int64(mixed >> 22) << 6 | (index ^ salt) & 63


@instruction(INT, ARRAY, INT, INT, types.int32)
def rank(builder: Any, scores: Memory, start: Any, length: Any, score: Any) -> Any:
    """How many of `scores[start : start + length]` are higher. It reads `FEW` from `start`."""
    higher = builder.icmp_signed(">", scores.load(start, FEW), repeated(builder, score, FEW))
    found = builder.zext(builder.bitcast(higher, ir.IntType(FEW)), WORD)
    return builder.ctpop(builder.and_(found, first_bits(builder, length)))
