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
    first_bits,
    instruction,
    llvm,
    repeated,
    scratch,
)
from parlour.envs.engine.jit import inlined, jit
from parlour.envs.engine.records import Array

WIDE, _REGISTER = 64, 16


@instruction(types.none, ARRAY, INT, INT, ARRAY)
def _permute_at_once(builder: Any, row: Memory, start: Any, length: Any, order: Memory) -> None:
    def lanes(first: int, size: int, *vectors: Any) -> Any:
        chosen = ir.VectorType(ir.IntType(32), size)([*range(first, first + size)])
        return builder.shuffle_vector(vectors[0], vectors[-1], chosen)

    mask, widen, narrow = first_bits(builder, length), builder.zext, builder.trunc
    if row.item == ir.FloatType():
        widen = narrow = builder.bitcast
    items, places = row.load(start, WIDE, mask), order.load(WORD(0), WIDE)
    firsts, name, parts = range(0, WIDE, _REGISTER), "x86.avx512.vpermi2var.d.512", []
    a, b, c, d = (lanes(first, _REGISTER, widen(items, places.type)) for first in firsts)
    for wanted in (lanes(first, _REGISTER, places) for first in firsts):
        low, high = (llvm(builder, name, a.type, x, wanted, y) for x, y in ((a, b), (c, d)))
        parts.append(builder.select(builder.icmp_signed("<", wanted, a.type(32)), low, high))
    picked = lanes(0, WIDE, lanes(0, 32, *parts[:2]), lanes(0, 32, *parts[2:]))
    row.store(start, narrow(picked, items.type), mask)


@jit
def _permute_by_items(row: Array, start: int, length: int, order: Array) -> None:
    items, moved = row[start:], scratch(row.dtype, WIDE)
    for place in range(np.uint64(length)):
        moved[place] = items[np.uint32(order[place])]
    for place in range(np.uint64(length)):
        items[place] = moved[place]


permute = _permute_at_once if AVX512 else _permute_by_items
"""`row[start + i] = row[start + order[i]]`, for float32 or int8. `order` is 64 int32."""


@inlined
def break_ties(scores: Array, salt: int) -> None:
    """Make 64 int32 scores of up to 15 bits all differ, by a hash of `salt` and their places.

    Were ties to go by name, asking for the first of equal cards would show who holds the others.
    """
    for index in range(WIDE):
        mixed = np.uint32((salt + index) * 0x9E3779B1)
        mixed = np.uint32((mixed ^ mixed >> 15) * 0x85EBCA6B)
        scores[index] = scores[index] << 16 | np.int64(mixed >> 22) << 6 | (index ^ salt) & 63


@instruction(INT, ARRAY, types.int32, INT)
def rank(builder: Any, scores: Memory, score: Any, among: Any) -> Any:
    """How many of a set of the 64 scores are higher than this one."""
    higher = builder.icmp_signed(">", scores.load(WORD(0), WIDE), repeated(builder, score, WIDE))
    return builder.ctpop(builder.and_(builder.bitcast(higher, WORD), among))
