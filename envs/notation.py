"""The engine's records as JSON and as text: events, positions and scores."""

import copy
import functools
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from parlour.core.errors import ParlourError

from .engine import stepping
from .engine.log import DEAL, latest_events, sees_card
from .engine.records import NO_CARD, NOBODY, Array, Record
from .errors import IllegalMove
from .spec import GameSpec
from .spec.rules import Rules, reader_of

Event: TypeAlias = dict[str, Any]
Position: TypeAlias = dict[str, Any]


class Standing(NamedTuple):
    scores: list[int]
    mover: int | None
    winners: list[int]


def standing_of(rules: Rules, games: Array, viewer: int | None) -> Standing:
    """The scores, mover and winners of `games[0]`, as `viewer` sees them. None is the referee."""
    scores, seat = np.empty(rules.players, np.int64), NOBODY if viewer is None else viewer
    mover, won = rules.spec.compiled.run(stepping.standing, games, seat, scores)
    winners = [seat for seat in range(rules.players) if won >> seat & 1]
    return Standing(scores.tolist(), None if mover == NOBODY else mover, winners)


def refusal(rules: Rules, game: Record, action: int) -> str:
    """Explain an action that the referee refused, using only what the mover knows."""
    seat = int(game["seat"])
    try:
        move = rules.move_of(action, seat)
    except IllegalMove as error:
        return str(error)
    return rules.spec.why_illegal(rules.deck, game["public"], seat, int(game["hands"][seat]), move)


@functools.cache
def _types_by_kind(spec: GameSpec) -> dict[int, tuple[str, bool | None, bool]]:
    """Map each logged kind to (its JSON `type`, its `given` or None, whether it names a family)."""
    types: dict[int, tuple[str, bool | None, bool]] = {DEAL: ("deal", None, False)}
    for name, (kinds, _, keys) in spec.event_types.items():
        for index, kind in enumerate(kinds):
            types[kind] = name, index == 0 if "given" in keys else None, "family" in keys
    return types


def events_of(rules: Rules, log: Array, observer: int | None) -> list[Event]:
    """Logged events as one seat saw them, or with every drawn card if `observer` is None."""
    types, deck, events = _types_by_kind(rules.spec), rules.deck, list[Event]()
    for kind, seat, target, card in log.tolist():
        if kind not in types:
            raise ParlourError(f"{rules.game} logged the kind {kind}, which no event type lists")
        name, given, is_family = types[kind]
        event: Event = {"type": name, "seat": seat}
        if target != NOBODY:
            event["target"] = target
        if is_family:
            event["family"] = deck.families[card]
        elif card != NO_CARD and (observer is None or sees_card(kind, seat, observer)):
            event["card"] = deck.cards[card]
        if given is not None:
            event["given"] = given
        events.append(event)
    return events


def describe(rules: Rules, event: Event) -> str:
    if event["type"] == "deal":
        return f"Seat {event['seat']} deals."
    if words := rules.spec.event_types[event["type"]].words:
        return f"Seat {event['seat']} {words(event)}."
    details = (f"{key} {value}" for key, value in event.items() if key not in ("type", "seat"))
    return f"Seat {event['seat']}: {', '.join([event['type'], *details])}."


def position_of(rules: Rules, game: Record, log: Array, seat: int) -> Position:
    return {
        "game": rules.game,
        "players": rules.players,
        "rules": copy.deepcopy(rules.changed),
        "dealer": int(game["public"]["dealer"]),
        "seat": seat,
        "hand": rules.deck.names(int(game["hands"][seat])),
        "events": events_of(rules, latest_events(game, log, game["hand_start"]), seat),
        **reader_of(rules).match_keys(game["public"]),
    }
