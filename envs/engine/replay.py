"""Rebuild the public record from outside events, checking each against what the rules allow."""

from . import asking, sevens
from .jit import jit, kernel
from .records import (
    DRAW,
    FAMILY,
    FOUL,
    HIT,
    LUCKY_DRAW,
    NO_CARD,
    NOBODY,
    PASS,
    Array,
    Record,
    family_cards,
)
from .referee import note_deal

(
    FINE,
    HAND_IS_OVER,
    OUT_OF_TURN,
    MUST_DRAW,
    NO_DRAW_DUE,
    SECRET_CARD,
    EMPTY_TARGET,
    ALREADY_DOWN,
    NOT_PLAYABLE,
    NOT_COMPLETED,
    FAMILY_NOT_LAID,
) = range(11)


@kernel
def replay(views: Array, events: Array) -> tuple[int, int]:
    """Returns the first fault and its event's index, leaving the table as it was before it."""
    view = views[0]
    table = view.table
    note_deal(table)
    for index, event in enumerate(events):
        if table.rules.sevens:
            fault = _sevens_event(table, event)
        elif event.kind == FAMILY:
            fault = _family(table, event, events[max(index - 1, 0)])
        else:
            fault = _asking_event(table, event, view.seat)
        if fault != FINE:
            return fault, index
    if not table.rules.sevens:
        if _one_seat_has_all(table):
            return FAMILY_NOT_LAID, len(events) - 1
        table.drawer = asking.advance(table)
    return FINE, len(events)


@jit
def _sevens_event(table: Record, event: Record) -> int:
    seat, card = event.seat + 0, event.card + 0
    if table.finished:
        return HAND_IS_OVER
    if table.turn not in (seat, NOBODY) or (event.kind == PASS and not table.begun):
        return OUT_OF_TURN
    if event.kind == PASS:
        sevens.note_knock(table, seat)
    elif table.playable >> card & 1:
        sevens.note_play(table, seat, card)
    else:
        return ALREADY_DOWN if table.down >> card & 1 else NOT_PLAYABLE
    return FINE


@jit
def _family(table: Record, event: Record, before: Record) -> int:
    seat, family = event.seat + 0, event.card + 0
    if table.down & family_cards(table.rules, family):
        return ALREADY_DOWN
    received = before.kind in (DRAW, LUCKY_DRAW) or (
        before.kind == HIT and before.card // table.rules.family_size == family
    )
    if table.sizes[seat] < table.rules.family_size or (
        table.begun and not (received and before.seat == seat)
    ):
        return NOT_COMPLETED
    asking.note_family(table, seat, family)
    return FINE


@jit
def _one_seat_has_all(table: Record) -> bool:
    """No real game comes to this, and `advance` would look for ever for a seat that can ask."""
    holders = 0
    for size in table.sizes:
        holders += size > 0
    return holders == 1 and table.pile == 0


@jit
def _asking_event(table: Record, event: Record, observer: int) -> int:
    seat, target, card = event.seat + 0, event.target + 0, event.card + 0
    if _one_seat_has_all(table):
        return FAMILY_NOT_LAID
    drawer = asking.advance(table)
    if table.finished:
        return HAND_IS_OVER
    if drawer != NOBODY and (event.kind != DRAW or seat != drawer):
        table.drawer = drawer
        return MUST_DRAW
    if event.kind == DRAW:
        lucky = asking.is_lucky(table, card)
        if drawer == NOBODY:
            return NO_DRAW_DUE
        if card != NO_CARD and seat != observer and not lucky:
            return SECRET_CARD
        event.kind = LUCKY_DRAW if lucky else DRAW
        asking.note_draw(table, seat, lucky)
    elif seat != table.turn:
        return OUT_OF_TURN
    elif event.kind == FOUL:
        asking.note_foul(table, seat)
    elif not table.sizes[target]:
        return EMPTY_TARGET
    elif table.down >> card & 1:
        return ALREADY_DOWN
    else:
        asking.note_ask(table, seat, target, card, event.kind == HIT)
    return FINE
