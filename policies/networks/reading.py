"""Reading an observation in compiled code. No index goes out of range, whatever it holds."""

from typing import Any

import numpy as np

from parlour.envs import Layout
from parlour.envs.engine.encoding import EVENT_WIDTH
from parlour.envs.engine.intrinsics import bits, count, highest
from parlour.envs.engine.jit import inlined, jit, kernel
from parlour.envs.engine.records import MAX_SEATS, Array, Record
from parlour.envs.spec.layout import LONGEST_HISTORY

from .layers import put

ABSENT = -1
MOST_NUMBERS, _AT_ONCE = EVENT_WIDTH * LONGEST_HISTORY, EVENT_WIDTH * 15
_SIZES = "players families roles cards table_width seat_width history_length kinds"
_PARTS = (
    "hand rules size events acted was_asked lacks chance "
    "pile quiet stall score partner unseen face_up laid asked holds shown "
    "down playable pivot hands_left total played"
)
# The type of `offsets` in these kernels: a layout's sizes, and where each of its parts starts.
OFFSETS = np.dtype([(name, "i8") for name in f"{_SIZES} {_PARTS}".split()], align=True)


def offsets_of(layout: Layout) -> tuple[int, ...]:
    (families, roles), parts = layout.rules.deck.shape, layout.table | layout.seat
    events = parts.get("events", slice(0, 0))
    kinds = (events.stop - events.start) // layout.history_length - families - roles
    length = layout.history_length * ("events" in parts)
    blocks = layout.table_width, layout.seat_width
    starts = (parts[name].start if name in parts else ABSENT for name in _PARTS.split())
    return layout.players, families, roles, families * roles, *blocks, length, kinds, *starts


@inlined
def block(offsets: Record, seat: int) -> int:
    """Where a seat's parts start in the observation. The observer is seat 0."""
    return offsets.table_width + seat * offsets.seat_width


@inlined
def of_seat(offsets: Record, seen: Array, seat: int, part: int) -> float:
    return seen[np.uint64(block(offsets, seat) + part)]


@inlined
def families_of(offsets: Record, cards: int) -> int:
    """The set of families that have a card in this set."""
    families = 0
    for family in range(offsets.families):
        families |= (cards >> family * offsets.roles & (1 << offsets.roles) - 1 != 0) << family
    return families


@inlined
def families_laid(offsets: Record, seen: Array) -> int:
    """The families that the observation shows as laid, without reading its events."""
    part, laid = offsets.face_up if offsets.laid == ABSENT else offsets.laid, 0
    for seat in range(offsets.players):
        laid |= bits(seen, block(offsets, seat) + part, offsets.families)
    return laid


@kernel
def choose_families(plan: Array, observations: Array, whole_rows: int, chosen: Array) -> int:
    """Choose the families in each hand, and return their total number.

    In every n-th row, where n is `whole_rows`, also choose all other families still in play, so
    that the belief is trained on families that are not in hand too.
    """
    offsets, size = plan[0], 0
    for row, seen in enumerate(observations):
        chosen[row] = families_of(offsets, bits(seen, offsets.hand, offsets.cards))
        if whole_rows and row % whole_rows == 0:
            chosen[row] |= ~families_laid(offsets, seen) & (1 << offsets.families) - 1
        size += count(chosen[row])
    return size


@jit
def events_in(offsets: Record, seen: Array, first_kind: int, spare: Array) -> tuple[Array, int]:
    """The events in the `events` encoding's form, inside `seen` or `spare`, and their number."""
    end = EVENT_WIDTH * offsets.history_length
    if offsets.acted == ABSENT:
        events = seen[offsets.events :]
    else:
        events, width = spare, offsets.kinds + offsets.families + offsets.roles
        for age in range(offsets.history_length):
            marks = bits(seen, offsets.events + age * width, width)
            kind = highest(marks & (1 << offsets.kinds) - 1) + 1
            family = highest(marks >> offsets.kinds & (1 << offsets.families) - 1) + 1
            role = highest(marks >> offsets.kinds + offsets.families) + 1
            actor = target = 0
            for seat in range(offsets.players):
                actor = seat + 1 if of_seat(offsets, seen, seat, offsets.acted + age) else actor
                if offsets.was_asked != ABSENT and of_seat(
                    offsets, seen, seat, offsets.was_asked + age
                ):
                    target = seat + 1
            card = max(family - 1, 0) * offsets.roles + role if role else family
            put(spare[EVENT_WIDTH * age :], (kind and kind + first_kind, actor, target, card))
    start, used = end, 0
    while start and not used:
        start, end = max(start - _AT_ONCE, 0), start
        used = bits(events, start, end - start)
    return events, (start + highest(used)) // EVENT_WIDTH + 1


@inlined
def event_at(offsets: Record, events: Array, age: int) -> tuple[Any, ...]:
    """An event's kind, seat, target and card. The last three are clamped to valid indices."""
    event = events[np.uint64(EVENT_WIDTH * age) :]
    kind, actor = int(event[0]) - 1, int(event[1]) - 1 & MAX_SEATS - 1
    target, card = int(event[2]) - 1 & MAX_SEATS - 1, max(int(event[3]) - 1, 0)
    return kind, actor, target, min(np.uint64(card), np.uint64(offsets.cards - 1))
