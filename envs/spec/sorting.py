"""Sorting and permuting up to 64 numbers in vector registers.

`permute` is a plain loop, except with AVX-512. docs/results.md gives the speed that this gains.
"""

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
from parlour.envs.engine.jit import inlined
from parlour.envs.engine.records import Array

WIDE, FEW = 64, 16


@instruction(types.none, ARRAY, INT, INT, ARRAY)
def _permute_at_once(builder: Any, row: Memory, start: Any, length: Any, order: Memory) -> None:
    mask, widen, narrow = first_bits(builder, length), builder.zext, builder.trunc
    if row.item == ir.FloatType():
        widen = narrow = builder.bitcast
    words, name = ir.VectorType(ir.IntType(32), FEW), "x86.avx512.vpermi2var.d.512"
    spans = [(WORD(first), builder.lshr(mask, WORD(first))) for first in range(0, WIDE, FEW)]
    a, b, c, d = (widen(row.load(builder.add(start, n), FEW, lanes), words) for n, lanes in spans)

    def write(first: Any, lanes: Any = None) -> None:
        wanted = order.load(first, FEW)
        low, high = (llvm(builder, name, words, x, wanted, y) for x, y in ((a, b), (c, d)))
        picked = builder.select(builder.icmp_signed("<", wanted, words(32)), low, high)
        row.store(builder.add(start, first), narrow(picked, ir.VectorType(row.item, FEW)), lanes)

    # A masked store is slower than a whole one, so the last vector overlaps the one before it.
    last = builder.sub(length, WORD(FEW))
    with builder.if_else(builder.icmp_signed("<", last, WORD(0))) as (short, long):
        with short:
            write(WORD(0), mask)
        with long:
            for first, _ in spans[:-1]:
                with builder.if_then(builder.icmp_signed("<", first, last)):
                    write(first)
            write(last)


@inlined
def _permute_in_a_loop(row: Array, start: int, length: int, order: Array) -> None:
    items, moved = row[start:], scratch(row.dtype, WIDE)
    for place in range(np.uint64(length)):
        moved[place] = items[np.uint32(order[place])]
    for place in range(np.uint64(length)):
        items[place] = moved[place]


permute = _permute_at_once if AVX512 else _permute_in_a_loop
"""`row[start + i] = row[start + order[i]]`, for float32 or int8. `order` is 64 int32."""


@inlined
def break_ties(scores: Array, salt: int) -> None:
    """Make up to 64 int32 scores of up to 15 bits distinct, with a hash of `salt` and the index.

    If ties were broken by card index, a policy's choice among tied cards would tell opponents that
    the seat holds the cards with lower indices.
    """
    for index in range(len(scores)):
        mixed = np.uint32((salt + index) * 0x9E3779B1)
        mixed = np.uint32((mixed ^ mixed >> 15) * 0x85EBCA6B)
        scores[index] = scores[index] << 16 | np.int64(mixed >> 22) << 6 | (index ^ salt) & 63


@instruction(INT, ARRAY, INT, INT, types.int32)
def rank(builder: Any, scores: Memory, start: Any, length: Any, score: Any) -> Any:
    """Count the items of `scores[start : start + length]` that are higher than `score`.

    It always loads `FEW` (16) items from `start`, so the array must be that long.
    """
    higher = builder.icmp_signed(">", scores.load(start, FEW), repeated(builder, score, FEW))
    found = builder.zext(builder.bitcast(higher, ir.IntType(FEW)), WORD)
    return builder.ctpop(builder.and_(found, first_bits(builder, length)))
