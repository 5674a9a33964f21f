"""All that a hand's events say about the order of the deck.

A *place* is an index into the deck: it fixes who first got a card, and when. Each card has a set
of places where it may lie. A *need* says that one of several cards lies in one of several places.
"""

import numpy as np

from . import hooks
from .intrinsics import lowest
from .jit import jit, kernel
from .log import DRAW, LUCKY_DRAW
from .records import MAX_CARDS, MAX_SEATS, NO_CARD, Array, Record, all_cards, seat_after

MOST_NEEDS = 2 * MAX_SEATS * MAX_CARDS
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
        ("leanings", "f4", (MAX_SEATS, MAX_CARDS)),  # Log odds that a seat got a hidden card.
    ],
    align=True,
)
FITS, CANNOT_HOLD, CANNOT_LACK = range(3)  # Kinds of clash. A rule set's own come after these.


@kernel
def gather(
    all_clues: Array, views: Array, log: Array, upto: int, with_hand: bool
) -> tuple[int, int, int, int]:
    """Read a replayed log's start into blank clues. Returns a clash: kind, event, seat, card."""
    clues, view = all_clues[0], views[0]
    _start(clues, view, log, with_hand)
    clash = hooks.gather_clues(view, clues, log[:upto], upto == len(log), with_hand)
    _pack_needs(clues)
    return clash


@jit
def _start(clues: Record, view: Record, log: Array, with_hand: bool) -> None:
    rules, seat = view.public.rules, view.public.dealer
    for place in range(rules.dealt):
        seat = seat_after(rules, seat, 1)
        clues.received[seat] |= 1 << place
    own, place = clues.received[view.seat], rules.dealt
    for event in log:
        if event.kind in (DRAW, LUCKY_DRAW) and place < rules.cards:
            own |= (event.seat == view.seat) << place
            place += 1
    clues.hidden = all_cards(rules)
    never_shown = ~(view.public.located | view.public.down) * with_hand
    for card in range(rules.cards):
        clues.allowed[card] = all_cards(rules)
        if never_shown >> card & 1:
            clues.allowed[card] &= own if view.hands[view.seat] >> card & 1 else ~own


@jit
def confine(clues: Record, card: int, places: int) -> bool:
    clues.allowed[card] &= places
    return clues.hidden >> card & 1 == 1 and clues.allowed[card] != 0


@jit
def reveal(clues: Record, seat: int, card: int) -> None:
    clues.holds[seat] |= 1 << card
    clues.hidden &= ~(1 << card)


@jit
def note_lacking(clues: Record, seat: int, cards: int) -> int:
    """The seat has none of these. Returns one that it cannot lack, or NO_CARD."""
    while cards:
        card = lowest(cards)
        cards &= cards - 1
        if clues.holds[seat] >> card & 1 or (
            clues.hidden >> card & 1 and not confine(clues, card, ~clues.received[seat])
        ):
            return card
    return NO_CARD


@jit
def note_giving_up(clues: Record, seat: int, cards: int) -> int:
    """The seat parts with these in the open. Returns one that it cannot have had, or NO_CARD."""
    while cards:
        card = lowest(cards)
        cards &= cards - 1
        if not (clues.holds[seat] >> card & 1 or confine(clues, card, clues.received[seat])):
            return card
        clues.holds[seat] &= ~(1 << card)
        clues.hidden &= ~(1 << card)
    return NO_CARD


@jit
def note_need(clues: Record, slot: int, keep_first: bool, cards: int, places: int) -> bool:
    """Record a need in a slot under MOST_NEEDS. Returns whether any of its cards can meet it."""
    possible, rest = False, cards
    while rest:
        possible |= clues.allowed[lowest(rest)] & places != 0
        rest &= rest - 1
    if possible and not (keep_first and clues.need_cards[slot]):
        clues.need_cards[slot], clues.need_places[slot] = cards, places
    return possible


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
