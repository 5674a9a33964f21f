"""The fixed-size records that hold a game. A set of cards or seats is one 64-bit bit mask."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .jit import inlined

Record: TypeAlias = Any
Array: TypeAlias = NDArray[Any]
Fields: TypeAlias = Sequence[tuple[Any, ...]]

MAX_SEATS, MAX_CARDS = 8, 60
NOBODY = NO_CARD = -1

_RULES = [
    ("players", "i8"),
    ("sides", "i8"),  # The number of teams. Seats that are this many apart are partners.
    ("cards", "i8"),
    ("families", "i8"),  # In a standard deck, the suits.
    ("family_size", "i8"),
    ("family_firsts", "i8"),  # The set of each family's first card.
    ("dealt", "i8"),  # Cards dealt to all seats together.
    ("blocks", "i8"),  # The number of action blocks: action = block * cards + card.
]

# The public record: what every seat knows. Only events update it.
_PUBLIC = [
    ("dealer", "i8"),
    ("turn", "i8"),  # NOBODY after a hand, or while hidden cards decide who starts.
    ("down", "i8"),  # Cards laid down or played.
    ("pile", "i8"),  # The number of cards left to draw.
    ("located", "i8"),  # Cards whose holder every seat knows.
    ("hands_played", "i4"),
    ("begun", "?"),
    ("finished", "?"),
    ("stalled", "?"),
    ("sizes", "i1", MAX_SEATS),
    ("scores", "i2", MAX_SEATS),
    ("laid", "i8", MAX_SEATS),  # The families, or the cards, that each seat has laid down.
    ("holds", "i8", MAX_SEATS),  # Cards that each seat is known to hold.
    ("lacks", "i8", MAX_SEATS),  # Cards that each seat is known not to hold.
]

# The referee's record. A *view* is the same record, without what `seat` cannot see.
_GAME = [
    ("seat", "i8"),  # The seat to move, or NOBODY when the game is over. In a view, the observer.
    ("random", "u8"),
    ("logged", "i8"),  # The number of events so far.
    ("hand_start", "i8"),  # The number of events before the current hand.
    ("hands", "i8", MAX_SEATS),
    ("unpaid", "i2", MAX_SEATS),  # Points scored since rewards were last written.
]
# `left_over` is the cards that each seat still held when the previous hand ended.
_SELDOM_READ = [("deck", "i1", MAX_CARDS), ("left_over", "i8", MAX_SEATS)]

STREAM = np.dtype([("random", "u8")], align=True)


def game_record(rules: Fields, public: Fields) -> np.dtype[np.void]:
    """The referee's record, with a rule set's own fields after the shared ones."""
    rules_record = np.dtype([*_RULES, *rules], align=True)
    public_record = np.dtype([("rules", rules_record), *_PUBLIC, *public], align=True)
    return np.dtype([*_GAME, ("public", public_record), *_SELDOM_READ], align=True)


def copy_of(array: Array) -> Array:
    """A writable copy. It copies bytes, because NumPy copies records slowly, field by field."""
    return np.ndarray(array.shape, array.dtype, bytearray(array.tobytes()))


@inlined
def divide(number: int, by: int) -> tuple[int, int]:
    """A faster `divmod`, for numbers that fit 32 bits and are not negative."""
    quotient = int(np.int64(np.uint32(number) // np.uint32(by)))
    return quotient, number - quotient * by


@inlined
def all_cards(rules: Record) -> int:
    return (1 << rules.cards) - 1


@inlined
def family_cards(rules: Record, family: int) -> int:
    return ((1 << rules.family_size) - 1) << (family * rules.family_size)


@inlined
def seat_after(rules: Record, seat: int, steps: int) -> int:
    """The seat `steps` to the left. `steps` must be from 0 to the number of players."""
    seat += steps
    return seat - rules.players if seat >= rules.players else seat
