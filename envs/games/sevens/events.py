"""The events of a position: their JSON, their words, and their replay under the rules."""

from typing import Literal

from typing_extensions import TypedDict

from parlour.envs.engine import hooks
from parlour.envs.engine.log import PASS, PLAY
from parlour.envs.engine.records import NOBODY, Record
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
from .records import SEVENS


@closed
class Play(TypedDict):
    type: Literal["play"]
    seat: Seat
    card: str


@closed
class Pass(TypedDict):
    type: Literal["pass"]
    seat: Seat


TYPES = {
    "play": EventType(Play, {PLAY: "play"}, "plays {card}".format_map),
    "pass": EventType(Pass, {PASS: "knock"}, lambda _: "knocks"),
}

NOT_PLAYABLE, KNOCKS_FIRST = OWN_FAULTS, OWN_FAULTS + 1
FAULTS = {
    NOT_PLAYABLE: "{name} does not fit on the table",
    KNOCKS_FIRST: "seat {seat} knocks, but it must lead: no card has been played",
}


@SEVENS.implements(hooks.replay_event)
def replay_event(public: Record, event: Record, before: Record, observer: int) -> int:
    seat, card = event.seat + 0, event.card + 0
    if public.finished:
        return HAND_IS_OVER
    if public.turn not in (seat, NOBODY):
        return OUT_OF_TURN
    if event.kind == PASS:
        if not public.begun and not public.rules.knocks_first:
            return KNOCKS_FIRST
        rules.note_knock(public, seat)
    elif public.playable >> card & 1:
        rules.note_play(public, seat, card)
    else:
        return ALREADY_DOWN if public.down >> card & 1 else NOT_PLAYABLE
    return 0
