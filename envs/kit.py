"""Everything that a user's own game needs. The guide "Your own game" shows how to use it."""

from parlour.core.errors import ParlourError

from .conformance import check_game
from .engine import hooks, simd
from .engine.deal_sampler import CANNOT_HOLD, CANNOT_LACK, FITS, note_giving_up, note_lacking
from .engine.encoding import KNOWLEDGE, put, put_cards, put_few, seat_block
from .engine.intrinsics import count, lowest, members
from .engine.jit import inlined, jit
from .engine.log import (
    DRAW,
    FAMILY,
    FAMILY_DRAW,
    FAMILY_HIT,
    FAMILY_MISS,
    HIT,
    MISS,
    OWN_KINDS,
    PASS,
    PLAY,
    log_event,
)
from .engine.records import MAX_SEATS, NO_CARD, NOBODY, Array, Record, family_cards, seat_after
from .engine.rule_set import RuleSet
from .plugins import register_game
from .spec import Deck, GameSpec, Part, Setup
from .spec.options import choice, flag, number
from .spec.order import order_cards
from .spec.positions import ALREADY_DOWN, HAND_IS_OVER, NOT_ALLOWED, OUT_OF_TURN, EventType

__all__ = [
    "ALREADY_DOWN",
    "CANNOT_HOLD",
    "CANNOT_LACK",
    "DRAW",
    "FAMILY",
    "FAMILY_DRAW",
    "FAMILY_HIT",
    "FAMILY_MISS",
    "FITS",
    "HAND_IS_OVER",
    "HIT",
    "KNOWLEDGE",
    "MAX_SEATS",
    "MISS",
    "NOBODY",
    "NOT_ALLOWED",
    "NO_CARD",
    "OUT_OF_TURN",
    "OWN_KINDS",
    "PASS",
    "PLAY",
    "Array",
    "Deck",
    "EventType",
    "GameSpec",
    "ParlourError",
    "Part",
    "Record",
    "RuleSet",
    "Setup",
    "check_game",
    "choice",
    "count",
    "family_cards",
    "flag",
    "hooks",
    "inlined",
    "jit",
    "log_event",
    "lowest",
    "members",
    "note_giving_up",
    "note_lacking",
    "number",
    "order_cards",
    "put",
    "put_cards",
    "put_counts",
    "put_few",
    "register_game",
    "seat_after",
    "seat_block",
]


@inlined
def put_counts(out: Array, start: int, counts: Array, length: int, scale: float) -> None:
    """Write the first `length` numbers of an int8 array, times `scale`, with vector stores."""
    for first in range(0, length, simd.LANES):
        if first + simd.LANES <= len(counts):
            lanes = (1 << min(length - first, simd.LANES)) - 1
            simd.store_lanes(out, start + first, lanes, simd.load_lanes(counts, first) * scale)
        else:  # A vector load would pass the end of the array.
            for index in range(first, length):
                put(out, start + index, counts[index] * scale)
