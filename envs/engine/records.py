"""The fixed-size records that a game lives in. A set of cards or seats is one 64-bit word."""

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
    ("sides", "i8"),  # Seats that are this many apart are partners.
    ("cards", "i8"),
    ("families", "i8"),  # Or suits.
    ("family_size", "i8"),
    ("family_firsts", "i8"),  # The first card of every family.
    ("dealt", "i8"),  # Cards dealt to all seats together.
    ("blocks", "i8"),  # An action is a block times the deck's size, plus a card.
]

# The public record: what every seat knows, updated from events alone.
_PUBLIC = [
    ("dealer", "i8"),
    ("turn", "i8"),  # NOBODY after a hand, or while only hidden cards say who starts.
    ("down", "i8"),  # Cards laid down or played.
    ("pile", "i8"),
    ("located", "i8"),  # Cards known to lie in some particular hand.
    ("hands_played", "i4"),
    ("begun", "?"),
    ("finished", "?"),
    ("stalled", "?"),
    ("sizes", "i1", MAX_SEATS),
    ("scores", "i2", MAX_SEATS),
    ("laid", "i8", MAX_SEATS),  # By each seat: a set of families, or of cards.
    ("holds", "i8", MAX_SEATS),
    ("lacks", "i8", MAX_SEATS),
]

# The referee's record. A *view* is the same with all that `seat` cannot see wiped.
_GAME = [
    ("seat", "i8"),  # The seat to move, or NOBODY when the game is over. In a view, the observer.
    ("random", "u8"),
    ("logged", "i8"),  # Events so far.
    ("hand_start", "i8"),  # Events before the hand in play.
    ("hands", "i8", MAX_SEATS),
    ("unpaid", "i2", MAX_SEATS),  # Points made since rewards were last paid.
]
_SELDOM_READ = [("deck", "i1", MAX_CARDS), ("left_over", "i8", MAX_SEATS)]  # From the last hand.

STREAM = np.dtype([("random", "u8")], align=True)


def game_record(rules: Fields, public: Fields) -> np.dtype[np.void]:
    """The referee's record, with a rule set's own fields after the shared ones."""
    rules_record = np.dtype([*_RULES, *rules], align=True)
    public_record = np.dtype([("rules", rules_record), *_PUBLIC, *public], align=True)
    return np.dtype([*_GAME, ("public", public_record), *_SELDOM_READ], align=True)


def copy_of(array: Array) -> Array:
    """A writable copy, as bytes: NumPy copies records slowly, field by field."""
    return np.ndarray(array.shape, array.dtype, bytearray(array.tobytes()))


@inlined
def divide(number: int, by: int) -> tuple[int, int]:
    """`divmod` for small numbers that are not negative, which is far quicker."""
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
    """The seat `steps` to the left, for at most a full round."""
    seat += steps
    return seat - rules.players if seat >= rules.players else seat
