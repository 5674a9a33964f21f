"""The fixed-size records that a game lives in. A set of cards or seats is one 64-bit word."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .jit import inlined

Record: TypeAlias = Any
Array: TypeAlias = NDArray[Any]

MAX_SEATS = 8
MAX_CARDS = 52
NOBODY = NO_CARD = -1


def _record(*fields: tuple[Any, ...]) -> np.dtype[np.void]:
    return np.dtype(list(fields), align=True)


RULES = _record(
    ("players", "i8"),
    ("cards", "i8"),
    ("families", "i8"),  # Suits, in Sevens.
    ("family_size", "i8"),
    ("family_firsts", "i8"),  # The first card of every family.
    ("dealt", "i8"),  # Cards dealt to all seats together.
    ("stall_limit", "i4"),
    ("hands", "i2"),
    ("first_card", "i1"),  # NO_CARD in Domino.
    ("sevens", "?"),
    ("asked_goes_next", "?"),
    ("lucky_draw", "?"),
    ("fishing_penalty", "?"),
    ("replacements", "?"),
    ("teams", "?"),
    ("open_memory", "?"),
    ("replay_ties", "?"),
)

# The public record: what every seat knows, updated from events alone.
TABLE = _record(
    ("rules", RULES),
    ("dealer", "i8"),
    ("turn", "i8"),  # NOBODY after a hand, and in Sevens until the first card shows who starts.
    ("down", "i8"),  # Cards laid down or played.
    ("pile", "i8"),
    ("drawer", "i8"),  # The seat that owes a draw, for a miss or as a replacement.
    ("wanted", "i8"),  # The card that it missed.
    ("quiet", "i8"),  # Asks and fouls since the last family or draw.
    ("located", "i8"),  # Cards known to lie in some particular hand.
    ("playable", "i8"),
    ("pivot", "i1"),  # The rank that starts a row, once a card is down.
    ("begun", "?"),
    ("finished", "?"),
    ("stalled", "?"),
    ("hands_played", "i4"),
    ("sizes", "i1", MAX_SEATS),
    ("draws", "i1", MAX_SEATS),
    ("scores", "i2", MAX_SEATS),
    ("laid", "i8", MAX_SEATS),  # By each seat: a set of families, or in Sevens of cards.
    ("holds", "i8", MAX_SEATS),
    ("lacks", "i8", MAX_SEATS),  # Denied, with no draw since.
    ("shown", "i8", MAX_SEATS),  # In each family present here, the seat holds one of these cards.
    ("asked", "i8", MAX_SEATS),
    ("denied", "i8", MAX_SEATS),  # Denied at any time in this hand.
    # How often the seat had drawn when it last denied a card. Rows are read eight cards at a time.
    ("denied_at", "i1", (7, 48)),
)

# The referee's record. A *view* is the same with all that `seat` cannot see wiped.
GAME = _record(
    ("seat", "i8"),  # The seat to move, or NOBODY when the game is over. In a view, the observer.
    ("random", "u8"),
    ("logged", "i8"),  # Events so far.
    ("hand_start", "i8"),  # Events before the hand in play.
    ("hands", "i8", MAX_SEATS),
    ("unpaid", "i1", MAX_SEATS),  # Families or cards laid since rewards were last paid.
    ("table", TABLE),
    ("deck", "i1", MAX_CARDS),
)

STREAM = _record(("random", "u8"))

# `card` is a family's index in a FAMILY event, and `seat` the dealer in a DEAL.
EVENT = _record(("kind", "i1"), ("seat", "i1"), ("target", "i1"), ("card", "i1"))
HIT, MISS, DRAW, LUCKY_DRAW, FAMILY, FOUL, PLAY, PASS, DEAL = range(9)
MOST_EVENTS_A_MOVE = 128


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
    """The seat `steps` to the left, for less than a full round."""
    seat += steps
    return seat - rules.players if seat >= rules.players else seat


@inlined
def log_event(game: Record, log: Array, kind: int, seat: int, target: int, card: int) -> None:
    """Write to a ring whose length is a power of two."""
    event = log[game.logged & (len(log) - 1)]
    event.kind, event.seat, event.target, event.card = kind, seat, target, card
    game.logged += 1


@inlined
def sees_card(kind: int, actor: int, observer: int) -> bool:
    """Whether a seat saw the card that an event names."""
    return kind != DRAW or actor == observer
