"""Bit and vector instructions that Numba does not provide, written as Numba intrinsics."""

import functools
import math
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils, codegen, imputils
from numba.extending import intrinsic, lower_builtin, models, register_model
from numba.np.arrayobj import populate_array

from .jit import jit

WORD, INT, ARRAY = ir.IntType(64), types.int64, types.Array
CACHE_LINE = 64
_FEATURES = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
AVX512 = "+avx512bw" in _FEATURES
"""Whether the processor has mask registers. Without them, LLVM builds a mask one bit at a time."""


def instruction(result: Any, *parameters: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make an intrinsic from a function that takes a builder and operands, and emits LLVM IR.

    `result` and `parameters` are Numba types. `ARRAY` means any array, which arrives as `Memory`.
    """

    def define(write: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            operands = (
                Memory(context, builder, kind, value) if isinstance(kind, ARRAY) else value
                for kind, value in zip(signature.args, args, strict=True)
            )
            return write(builder, *operands)

        @functools.wraps(write)
        def typed(_typing: Any, *given: Any) -> Any:
            pairs = zip(parameters, given, strict=True)
            return result(*(own if kind is ARRAY else kind for kind, own in pairs)), generate

        vars(write)["jit_options"] = result, parameters  # They are a part of the cache's key.
        return intrinsic(typed)

    return define


def llvm(builder: Any, name: str, result: Any, *operands: Any, **flags: Any) -> Any:
    """Call an LLVM intrinsic."""
    kind = ir.FunctionType(result, [operand.type for operand in operands])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}")
    return builder.call(function, operands, **flags)


def first_bits(builder: Any, length: Any) -> Any:
    """A mask of the lowest `length` bits. `length` must be under 64."""
    return builder.sub(builder.shl(WORD(1), length), WORD(1))


def flags_of(builder: Any, word: Any, width: int) -> Any:
    """A word's lowest `width` bits, as a vector of flags."""
    flags = builder.trunc(word, ir.IntType(width))
    return builder.bitcast(flags, ir.VectorType(ir.IntType(1), width))


def repeated(builder: Any, value: Any, width: int) -> Any:
    zeros, lane = ir.VectorType(value.type, width)(None), ir.IntType(32)
    first = builder.insert_element(zeros, value, lane(0))
    return builder.shuffle_vector(first, zeros, ir.VectorType(lane, width)(None))


class Memory:
    """Vector loads and stores in an array.

    A `mask` has a bit for each lane. Lanes outside it are not accessed, so they may be past the end
    of the array. A mask of more than 16 lanes needs `AVX512`.
    """

    def __init__(self, context: Any, builder: Any, kind: Any, value: Any) -> None:
        self.context, self.builder = context, builder
        self.array = context.make_array(kind)(context, builder, value)
        self.item = context.get_data_type(kind.dtype)
        self._alignment = context.get_abi_sizeof(self.item)  # With 1, a GPU stores byte by byte.

    def load(self, start: Any, width: int, mask: Any = None) -> Any:
        """The lanes outside the mask are zeros."""
        vector, address = ir.VectorType(self.item, width), self._address(start, width, mask)
        if mask is None:
            return self.builder.load(address, align=self._alignment)
        operands = address, cgutils.int32_t(self._alignment), self._lanes(mask, width), vector(None)
        name = f"masked.load.v{width}{self.item.intrinsic_name}.p0"
        return llvm(self.builder, name, vector, *operands)

    def store(self, start: Any, values: Any, mask: Any = None) -> None:
        width = values.type.count
        address = self._address(start, width, mask)
        if mask is None:
            self.builder.store(values, address, align=self._alignment)
            return
        operands = values, address, cgutils.int32_t(self._alignment), self._lanes(mask, width)
        name = f"masked.store.v{width}{self.item.intrinsic_name}.p0"
        llvm(self.builder, name, ir.VoidType(), *operands)

    def _lanes(self, mask: Any, width: int) -> Any:
        builder, words = self.builder, ir.VectorType(cgutils.int32_t, width)
        if AVX512:
            return flags_of(builder, mask, width)
        copies = repeated(builder, builder.trunc(mask, words.element), width)
        own = builder.and_(copies, words([1 << lane for lane in range(width)]))
        return builder.icmp_signed("!=", own, words(None))

    def _address(self, start: Any, width: int, mask: Any) -> Any:
        builder, vector = self.builder, ir.VectorType(self.item, width)
        if self.context.enable_boundscheck:
            last = builder.add(start, WORD(width - 1) if mask is None else _highest(builder, mask))
            if mask is not None:  # An empty mask accesses nothing.
                last = builder.select(builder.icmp_signed("==", mask, WORD(0)), WORD(0), last)
            cgutils.do_boundscheck(self.context, builder, last, self.array.nitems)
        return builder.bitcast(builder.gep(self.array.data, [start]), vector.as_pointer())


def _highest(builder: Any, cards: Any) -> Any:
    """The index of the highest set bit, or -1 if there is none."""
    return builder.sub(WORD(63), builder.ctlz(cards, cgutils.false_bit))


highest = instruction(INT, INT)(_highest)


@instruction(INT, INT)
def lowest(builder: Any, cards: Any) -> Any:
    """The index of the lowest set bit, or 64 if there is none."""
    return builder.cttz(cards, cgutils.false_bit)


@instruction(INT, INT)
def count(builder: Any, cards: Any) -> Any:
    """How many bits are set."""
    return builder.ctpop(cards)


@instruction(INT, INT, INT)
def nth_lowest(builder: Any, cards: Any, skip: Any) -> Any:
    """The index of the set bit that has `skip` set bits below it."""
    if "+bmi2" in _FEATURES:
        bit = llvm(builder, "x86.bmi.pdep.64", WORD, builder.shl(WORD(1), skip), cards)
        return builder.cttz(bit, cgutils.false_bit)
    index = WORD(0)
    for width in (32, 16, 8, 4, 2, 1):  # A binary search has no branch to mispredict.
        further = builder.add(index, WORD(width))
        under = builder.ctpop(builder.and_(cards, first_bits(builder, further)))
        index = builder.select(builder.icmp_signed("<=", under, skip), further, index)
    return index


class _Members(types.SimpleIteratorType):
    """The iterator's type. Its value is a pointer to the bits that remain."""


register_model(_Members)(lambda owner, kind: models.PrimitiveModel(owner, kind, WORD.as_pointer()))


@instruction(_Members("members", INT), INT)
def members(builder: Any, cards: Any) -> Any:
    """An iterator over the indices of the set bits, from the lowest."""
    return cgutils.alloca_once_value(builder, cards)


@lower_builtin("iternext", _Members)
@imputils.iternext_impl(imputils.RefType.UNTRACKED)
def _next_member(_context: Any, builder: Any, _signature: Any, args: Any, result: Any) -> None:
    left = builder.load(args[0])
    result.set_valid(builder.icmp_signed("!=", left, WORD(0)))
    result.yield_(builder.cttz(left, cgutils.false_bit))
    builder.store(builder.and_(left, builder.sub(left, WORD(1))), args[0])


def _not_zero(builder: Any, items: Any) -> Any:
    is_float = items.type.element == ir.FloatType()
    compare = builder.fcmp_unordered if is_float else builder.icmp_signed
    found = builder.bitcast(compare("!=", items, items.type(None)), ir.IntType(items.type.count))
    return builder.zext(found, WORD)


@instruction(INT, ARRAY, INT, INT)
def _bits_at_once(builder: Any, row: Memory, start: Any, length: Any) -> Any:
    return _not_zero(builder, row.load(start, WORD.width, first_bits(builder, length)))


@instruction(INT, ARRAY, INT)
def _eight_bits(builder: Any, row: Memory, start: Any) -> Any:
    return _not_zero(builder, row.load(start, 8))


@jit
def _bits_by_eights(row: Any, start: int, length: int) -> int:
    found = 0
    if length < 8:
        for place in range(length):
            found |= (row[start + place] != 0) << place
        return found
    for place in range(0, length - 8, 8):
        found |= _eight_bits(row, start + place) << place
    return found | _eight_bits(row, start + length - 8) << length - 8


bits = _bits_at_once if AVX512 else _bits_by_eights
"""A bit for each item of `row[start : start + length]` that is not zero. `length` is under 64."""


@intrinsic(prefer_literal=True)
def store_bits(_typing: Any, out: Any, start: Any, cards: Any, value: Any, lanes: Any) -> Any:
    """`out[start + i] = value if bit i is set else 0`, for a constant number of lanes at once."""
    width = lanes.literal_value

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        values = repeated(builder, args[3], width)
        values = builder.select(flags_of(builder, args[2], width), values, values.type(None))
        Memory(context, builder, out, args[0]).store(args[1], values)

    return types.none(out, INT, INT, out.dtype, lanes), generate


def stack_array(item_type: Any, sizes: Any, *leading: Any) -> Any:
    """The signature and the code of an intrinsic that takes `*leading` and then `*sizes`."""
    shape = [size.literal_value for size in sizes]
    kind = types.Array(item_type, len(shape), "C")

    def generate(context: Any, builder: Any, _signature: Any, _args: Any) -> Any:
        item = context.get_data_type(item_type)
        size = context.get_abi_sizeof(item)
        strides = [size * math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
        array = context.make_array(kind)(context, builder)
        data = cgutils.alloca_once(builder, item, math.prod(shape))
        populate_array(array, data, [*map(WORD, shape)], [*map(WORD, strides)], size, None)
        return array._getvalue()

    return kind(*leading, types.StarArgTuple.from_types(sizes)), generate


@intrinsic(prefer_literal=True)
def scratch(_typing: Any, dtype: Any, *shape: Any) -> Any:
    """An uninitialised array of constant shape, on the stack."""
    return stack_array(dtype.dtype, shape, dtype)


@instruction(types.none)
def keep_loops_rolled(builder: Any) -> None:
    """Optimise the calling function for size. Unrolling and vectorising take long to compile."""
    builder.function.attributes.add("optsize")


@instruction(types.none, ARRAY, INT, INT)
def prefetch(builder: Any, rows: Memory, row: Any, most: Any) -> None:
    """Start to load a row, or its first `most` bytes, into the processor's cache."""
    width = builder.extract_value(rows.array.strides, 0)
    start = builder.mul(row, width)
    stop = builder.add(start, llvm(builder, "smin.i64", WORD, width, most))
    hints = [cgutils.int32_t(hint) for hint in (0, 3, 1)]  # Read access, high locality, data.
    with cgutils.for_range_slice(builder, start, stop, WORD(CACHE_LINE)) as (offset, _):
        address = cgutils.pointer_add(builder, rows.array.data, offset, cgutils.voidptr_t)
        llvm(builder, "prefetch.p0", ir.VoidType(), address, *hints)
