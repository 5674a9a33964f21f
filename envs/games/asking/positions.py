"""What a position proves about the deck; the words for when no deck fits; and snapshots."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from parlour.core.errors import ParlourError
from parlour.envs.engine import hooks
from parlour.envs.engine.clues import (
    CANNOT_HOLD,
    CANNOT_LACK,
    FITS,
    confine,
    note_giving_up,
    note_lacking,
    note_need,
    reveal,
)
from parlour.envs.engine.intrinsics import count, lowest
from parlour.envs.engine.jit import jit
from parlour.envs.engine.log import DRAW, FAMILY, HIT, LUCKY_DRAW, MISS
from parlour.envs.engine.records import MAX_SEATS, NO_CARD, NOBODY, Array, Record, family_cards
from parlour.envs.errors import PositionError

from .lenient import family_set, lay_listed
from .records import ASKING

if TYPE_CHECKING:
    from parlour.envs import Rules

HAS_NO_SUCH_FAMILY, KEPT_A_FAMILY = CANNOT_LACK + 1, CANNOT_LACK + 2


@ASKING.implements(hooks.gather_clues)
def gather_clues(
    view: Record, clues: Record, events: Array, whole: bool, with_hand: bool
) -> tuple[int, int, int, int]:
    rules = view.public.rules
    next_place, down, grown = rules.dealt, 0, (1 << rules.players) - 1
    for index, event in enumerate(events):
        kind, seat, card = event.kind, event.seat + 0, event.card + 0
        held = lacked = 0
        if kind == FAMILY:
            held = family_cards(rules, card)
        else:
            keeper, kept = _none_complete(clues, rules, grown, down)
            if kept != NO_CARD:
                return KEPT_A_FAMILY, index, keeper, kept
            grown = 0
        if kind in (DRAW, LUCKY_DRAW):
            clues.received[seat] |= 1 << next_place
            if card != NO_CARD and not confine(clues, card, 1 << next_place):
                return CANNOT_HOLD, index, seat, card
            before = events[max(index - 1, 0)]
            if kind == DRAW and rules.lucky_draw and before.kind == MISS:
                lacked = 1 << before.card
            if kind == LUCKY_DRAW:
                reveal(clues, seat, card)
            next_place, grown = next_place + 1, 1 << seat
        elif kind in (HIT, MISS):
            if note_lacking(clues, seat, 1 << card) != NO_CARD:
                return CANNOT_LACK, index, seat, card
            if not _has_family(clues, rules, seat, card // rules.family_size):
                return HAS_NO_SUCH_FAMILY, index, seat, card
            grown, seat = (kind == HIT) << seat, event.target + 0
            held, lacked = (kind == HIT) << card, (kind == MISS) << card
        wrong = note_lacking(clues, seat, lacked)
        if wrong != NO_CARD:
            return CANNOT_LACK, index, seat, wrong
        wrong = note_giving_up(clues, seat, held)
        if wrong != NO_CARD:
            return CANNOT_HOLD, index, seat, wrong
        if kind == HIT:
            reveal(clues, event.seat + 0, card)
        else:
            down |= held
    keeper, kept = _none_complete(clues, rules, grown * whole, down)
    if kept != NO_CARD:
        return KEPT_A_FAMILY, len(events) - 1, keeper, kept
    return FITS, 0, 0, 0


@jit
def _slot(rules: Record, family: int, seat: int, cards: int) -> int:
    """Of a kind of need with the same family, seat and number of cards, the sharpest will do."""
    return 2 * ((family * MAX_SEATS + seat) * rules.family_size + count(cards) - 1)


@jit
def _has_family(clues: Record, rules: Record, seat: int, family: int) -> bool:
    cards = family_cards(rules, family)
    if clues.holds[seat] & cards:
        return True
    cards &= clues.hidden
    return note_need(
        clues, _slot(rules, family, seat, cards) + 1, True, cards, clues.received[seat]
    )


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
            hidden = cards & clues.hidden
            slot = _slot(rules, family, seat, hidden)
            if not note_need(clues, slot, False, hidden, ~clues.received[seat]):
                return seat, lowest(cards)
    return 0, NO_CARD


def explain_clash(
    rules: "Rules", log: Array, clash: int, index: int, seat: int, card: int
) -> PositionError:
    name, family = rules.deck.cards[card], rules.deck.families[card // len(rules.deck.roles)]
    denial = _first_denial(log[: max(index, 0)], seat, card)
    proof = (
        "the card is in two places"
        if denial is None
        else f"events[{denial}] shows that it lacked it"
    )
    reasons = {
        KEPT_A_FAMILY: f"holds the whole {family} family, and must lay it down",
        HAS_NO_SUCH_FAMILY: f"asks for {name}, but can hold no {family} card",
        CANNOT_LACK: f"would have to lack, but holds, {name}",
        CANNOT_HOLD: f"cannot have {name}: {proof}",
    }
    return PositionError(f"seat {seat} {reasons[clash]}", index if index >= 0 else None)


def _first_denial(log: Array, seat: int, card: int) -> int | None:
    """The first event, since it last drew, in which a seat showed that it lacks a card."""
    denial = None
    for index, (kind, actor, target, named) in enumerate(log.tolist()):
        denied = (kind == MISS and seat in (actor, target)) or (kind == HIT and seat == target)
        if kind in (DRAW, LUCKY_DRAW) and actor == seat:
            denial = None
        elif denial is None and denied and named == card:
            denial = index
    return denial


def read_snapshot(rules: "Rules", position: Mapping[str, Any], public: Record) -> None:
    """It is taken to be the observer's turn. The pile, if left out, is what is left over."""
    seat, sizes, deck = position["seat"], position["sizes"], rules.deck
    lay_listed(rules, position.get("laid", [()] * rules.players), public)
    in_play, most = len(deck.cards) - int(public["down"]).bit_count(), int(public["pile"])
    pile = position.get("pile", min(max(in_play - sum(sizes), 0), most))
    if pile > most:
        raise ParlourError(f"pile is {pile}, but under these rules it starts with {most} cards")
    hand = deck.set_of(position["hand"], "hand")
    for family, name in enumerate(deck.families):
        if not family_set(rules, family) & ~hand:
            raise ParlourError(f"seat {seat} holds the whole {name} family, and must lay it down")
    if in_play and not hand and not pile:
        raise ParlourError(f"seat {seat} has no cards and there is no pile, so it has no turn")
    public["pile"], public["begun"], public["finished"] = pile, True, not in_play
    public["turn"] = seat if in_play else NOBODY
