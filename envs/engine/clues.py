"""All that a hand's events say about the order of the deck.

A *place* is an index into the deck: it fixes who first got a card, and when. Each card has a set
of places where it may lie. A *need* says that one of several cards lies in one of several places.
"""

import numpy as np

from .intrinsics import count, lowest
from .jit import jit, kernel
from .records import (
    DRAW,
    FAMILY,
    FOUL,
    HIT,
    LUCKY_DRAW,
    MAX_CARDS,
    MAX_SEATS,
    MISS,
    NO_CARD,
    NOBODY,
    PLAY,
    Array,
    Record,
    all_cards,
    family_cards,
    seat_after,
)
from .sevens import RANKS, row_ends

# For each family, seat and number of its cards still hidden, only the sharpest need of each of
# the two kinds matters.
MOST_NEEDS = 11 * 7 * 6 * 2
CLUES = np.dtype(
    [
        ("random", "u8"),
        ("hidden", "i8"),  # Cards that no event has shown.
        ("allowed", "i8", MAX_CARDS),
        ("received", "i8", MAX_SEATS),  # The places that each seat has been dealt or has drawn.
        ("holds", "i8", MAX_SEATS),
        ("needs", "i8"),
        ("need_cards", "i8", MOST_NEEDS),
        ("need_places", "i8", MOST_NEEDS),
        ("place_of", "i8", MAX_CARDS),  # With `card_at`, a deck that fits, once one is found.
        ("card_at", "i8", MAX_CARDS),
    ],
    align=True,
)
FITS, CANNOT_HOLD, CANNOT_LACK, HAS_NO_SUCH_FAMILY, KEPT_A_FAMILY = range(5)


@kernel
def gather(
    all_clues: Array, views: Array, log: Array, upto: int, with_hand: bool
) -> tuple[int, int, int, int]:
    """Read a replayed log's start into blank clues. Returns a clash: kind, event, seat, card."""
    clues, view, events = all_clues[0], views[0], log[:upto]
    rules = view.table.rules
    _start(clues, view, log, with_hand)
    next_place, down, pivot, grown = rules.dealt, 0, 0, (1 << rules.players) - 1
    for index, event in enumerate(events):
        kind, seat, card = event.kind, event.seat + 0, event.card + 0
        held = lacked = 0
        if kind != FAMILY and not rules.sevens:
            keeper, kept = _none_complete(clues, rules, grown, down)
            if kept != NO_CARD:
                return KEPT_A_FAMILY, index, keeper, kept
            grown = 0
        if kind == PLAY:
            held, pivot = 1 << card, pivot if down else card % RANKS
        elif kind == FAMILY:
            held = family_cards(rules, card)
        elif kind in (DRAW, LUCKY_DRAW):
            clues.received[seat] |= 1 << next_place
            if card != NO_CARD and not _confine(clues, card, 1 << next_place):
                return CANNOT_HOLD, index, seat, card
            before = events[max(index - 1, 0)]
            if kind == DRAW and rules.lucky_draw and before.kind == MISS:
                lacked = 1 << before.card
            if kind == LUCKY_DRAW:
                _reveal(clues, seat, card)
            next_place, grown = next_place + 1, 1 << seat
        elif kind in (HIT, MISS):
            if not _lacks(clues, seat, card):
                return CANNOT_LACK, index, seat, card
            if not _has_family(clues, rules, seat, card // rules.family_size):
                return HAS_NO_SUCH_FAMILY, index, seat, card
            if kind == HIT:
                grown = 1 << seat
            seat = event.target + 0
            held, lacked = (kind == HIT) << card, (kind == MISS) << card
        elif kind != FOUL:
            lacked = row_ends(down, pivot)
        while lacked:
            if not _lacks(clues, seat, lowest(lacked)):
                return CANNOT_LACK, index, seat, lowest(lacked)
            lacked &= lacked - 1
        while held:
            given = lowest(held)
            if not (clues.holds[seat] >> given & 1 or _confine(clues, given, clues.received[seat])):
                return CANNOT_HOLD, index, seat, given
            clues.holds[seat] &= ~(1 << given)
            clues.hidden &= ~(1 << given)
            down |= (kind != HIT) << given
            held &= held - 1
        if kind == HIT:
            _reveal(clues, event.seat + 0, card)
    if upto == len(log) and not rules.sevens:
        keeper, kept = _none_complete(clues, rules, grown, down)
        if kept != NO_CARD:
            return KEPT_A_FAMILY, len(events) - 1, keeper, kept
    mover = view.table.turn
    if upto == len(log) and with_hand and rules.sevens and mover not in (NOBODY, view.seat):
        # It has not knocked. Sevens has no other need, so any slot will do.
        _need(clues, 0, 0, True, view.table.playable * view.table.begun, clues.received[mover])
    _pack_needs(clues)
    return FITS, len(events), 0, 0


@jit
def _start(clues: Record, view: Record, log: Array, with_hand: bool) -> None:
    rules, seat = view.table.rules, view.table.dealer
    for place in range(rules.dealt):
        seat = seat_after(rules, seat, 1)
        clues.received[seat] |= 1 << place
    own, place = clues.received[view.seat], rules.dealt
    for event in log:
        if event.kind in (DRAW, LUCKY_DRAW):
            own |= (event.seat == view.seat) << place
            place += 1
    clues.hidden = all_cards(rules)
    never_shown = ~(view.table.located | view.table.down) * with_hand
    for card in range(rules.cards):
        clues.allowed[card] = all_cards(rules)
        if never_shown >> card & 1:
            clues.allowed[card] &= own if view.hands[view.seat] >> card & 1 else ~own


@jit
def _confine(clues: Record, card: int, places: int) -> bool:
    clues.allowed[card] &= places
    return clues.hidden >> card & 1 == 1 and clues.allowed[card] != 0


@jit
def _reveal(clues: Record, seat: int, card: int) -> None:
    clues.holds[seat] |= 1 << card
    clues.hidden &= ~(1 << card)


@jit
def _lacks(clues: Record, seat: int, card: int) -> bool:
    if clues.hidden >> card & 1:
        return _confine(clues, card, ~clues.received[seat])
    return not clues.holds[seat] >> card & 1


@jit
def _need(clues: Record, family: int, seat: int, keep_first: bool, cards: int, places: int) -> bool:
    """Record a need. Returns whether any of its cards can meet it."""
    possible, rest = False, cards
    while rest:
        possible |= clues.allowed[lowest(rest)] & places != 0
        rest &= rest - 1
    if possible:
        slot = ((family * 7 + seat) * 6 + count(cards) - 1) * 2 + keep_first
        if not (keep_first and clues.need_cards[slot]):
            clues.need_cards[slot], clues.need_places[slot] = cards, places
    return possible


@jit
def _has_family(clues: Record, rules: Record, seat: int, family: int) -> bool:
    cards = family_cards(rules, family)
    if clues.holds[seat] & cards:
        return True
    return _need(clues, family, seat, True, cards & clues.hidden, clues.received[seat])


@jit
def _none_complete(clues: Record, rules: Record, seats: int, down: int) -> tuple[int, int]:
    """Laying down is compulsory, so each family has a card outside each of these hands."""
    while seats:
        seat = lowest(seats)
        seats &= seats - 1
        for family in range(rules.families):
            cards = family_cards(rules, family)
            if cards & (down | ~(clues.hidden | clues.holds[seat])):
                continue
            if not _need(clues, family, seat, False, cards & clues.hidden, ~clues.received[seat]):
                return seat, lowest(cards)
    return 0, NO_CARD


@jit
def _pack_needs(clues: Record) -> None:
    """Move the needs to the front, without those that every allowed deck meets."""
    for slot in range(MOST_NEEDS):
        cards, places, certain = clues.need_cards[slot], clues.need_places[slot], False
        rest = cards
        while rest:
            certain |= clues.allowed[lowest(rest)] & ~places == 0
            rest &= rest - 1
        if cards and not certain:
            clues.need_cards[clues.needs], clues.need_places[clues.needs] = cards, places
            clues.needs += 1
