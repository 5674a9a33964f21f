"""The events of a position: their JSON, their words, and their replay under the rules."""

from typing import Annotated, Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from parlour.envs.engine import hooks
from parlour.envs.engine.jit import jit
from parlour.envs.engine.log import DRAW, FAMILY, FOUL, HIT, LUCKY_DRAW, MISS
from parlour.envs.engine.records import NO_CARD, NOBODY, Record, family_cards
from parlour.envs.spec import (
    ALREADY_DOWN,
    HAND_IS_OVER,
    OUT_OF_TURN,
    OWN_FAULTS,
    EventType,
    Seat,
    closed,
)

from . import rules
from .records import ASKING


@closed
class Ask(TypedDict):
    type: Literal["ask"]
    seat: Seat
    target: Seat
    card: str
    given: bool


@closed
class Draw(TypedDict):
    type: Literal["draw"]
    seat: Seat
    card: NotRequired[Annotated[str | None, Field(description="Only if the observer saw it")]]


@closed
class Family(TypedDict):
    type: Literal["family"]
    seat: Seat
    family: str


@closed
class Foul(TypedDict):
    type: Literal["foul"]
    seat: Seat


TYPES = {
    "ask": EventType(
        Ask,
        {HIT: "hit", MISS: "miss"},
        lambda ask: (
            f"asks seat {ask['target']} for {ask['card']}: {'given' if ask['given'] else 'no'}"
        ),
    ),
    "draw": EventType(
        Draw,
        {DRAW: "draw", LUCKY_DRAW: "lucky draw"},
        lambda draw: f"draws {draw.get('card') or 'a card'}",
    ),
    "family": EventType(Family, {FAMILY: "family"}, "lays down the {family} family".format_map),
    "foul": EventType(Foul, {FOUL: "foul"}, lambda _: "fouls"),
}

MUST_DRAW, NO_DRAW_DUE, SECRET_CARD, EMPTY_TARGET, NOT_COMPLETED, NOT_LAID = range(
    OWN_FAULTS, OWN_FAULTS + 6
)
FAULTS = {
    MUST_DRAW: "seat {public[drawer]} must draw first",
    NO_DRAW_DUE: "seat {seat} draws, but no draw is due",
    SECRET_CARD: "seat {observer} cannot have seen the card that seat {seat} drew",
    EMPTY_TARGET: "seat {seat} asks seat {target}, which holds no cards",
    NOT_COMPLETED: "seat {seat} lays down {name}, which it has not just completed",
    NOT_LAID: "one seat holds every card in play, and must lay its families down",
}


@ASKING.implements(hooks.replay_event)
def replay_event(public: Record, event: Record, before: Record, observer: int) -> int:
    seat, target, card = event.seat + 0, event.target + 0, event.card + 0
    if event.kind == FAMILY:
        return _replay_family(public, seat, card, before)
    if hooks.end_replay(public):
        return NOT_LAID
    if public.finished:
        return HAND_IS_OVER
    if public.drawer != NOBODY and (event.kind != DRAW or seat != public.drawer):
        return MUST_DRAW
    if event.kind == DRAW:
        lucky = rules.is_lucky(public, card)
        if public.drawer == NOBODY:
            return NO_DRAW_DUE
        if card != NO_CARD and seat != observer and not lucky:
            return SECRET_CARD
        event.kind = LUCKY_DRAW if lucky else DRAW
        rules.note_draw(public, seat, lucky)
    elif seat != public.turn:
        return OUT_OF_TURN
    elif event.kind == FOUL:
        rules.note_foul(public, seat)
    elif not public.sizes[target]:
        return EMPTY_TARGET
    elif public.down >> card & 1:
        return ALREADY_DOWN
    else:
        rules.note_ask(public, seat, target, card, event.kind == HIT)
    return 0


@jit
def _replay_family(public: Record, seat: int, family: int, before: Record) -> int:
    if public.down & family_cards(public.rules, family):
        return ALREADY_DOWN
    received = before.kind in (DRAW, LUCKY_DRAW) or (
        before.kind == HIT and before.card // public.rules.family_size == family
    )
    if public.sizes[seat] < public.rules.family_size or (
        public.begun and not (received and before.seat == seat)
    ):
        return NOT_COMPLETED
    rules.note_family(public, seat, family)
    return 0


@ASKING.implements(hooks.end_replay)
def advance_if_possible(public: Record) -> int:
    """With every card in one hand, `advance` would look for ever for a seat that can ask."""
    holders = 0
    for size in public.sizes:
        holders += size > 0
    if holders == 1 and public.pile == 0:
        return NOT_LAID
    rules.advance(public)
    return 0
