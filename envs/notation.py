"""Moves, events and positions as plain JSON, written from the kernels' records."""

import copy
from collections.abc import Mapping
from typing import Any, SupportsInt, TypeAlias

from .engine import records
from .engine.records import Array, Record
from .errors import IllegalMove, ParlourError, fold, quote, whole
from .rules import Rules

Move: TypeAlias = dict[str, Any]
Event: TypeAlias = dict[str, Any]
Position: TypeAlias = dict[str, Any]


def move_of(rules: Rules, seat: int, action: SupportsInt) -> Move:
    block, card = divmod(int(action), len(rules.deck.cards))
    if rules.sevens:
        return {"type": "play", "card": rules.deck.cards[card]}
    return {
        "type": "ask",
        "target": (seat + block + 1) % rules.players,
        "card": rules.deck.cards[card],
    }


def action_of(rules: Rules, seat: int, move: Mapping[str, Any]) -> int:
    """The index of a move in the action space, whether or not it is legal now."""
    kind = "play" if rules.sevens else "ask"
    if not isinstance(move, Mapping) or fold(str(move.get("type"))) != kind:
        raise IllegalMove(f"a move looks like {move_of(rules, seat, 1)}, not {quote(move)}")
    try:
        card = rules.deck.card(move.get("card"))
        if rules.sevens:
            return card
        target = whole("target", move.get("target"), 0, rules.players - 1)
    except ParlourError as error:
        raise IllegalMove(str(error)) from None
    if target == seat:
        raise IllegalMove(f"seat {seat} cannot ask itself")
    return ((target - seat) % rules.players - 1) * len(rules.deck.cards) + card


def why_refused(rules: Rules, game: Record, action: object) -> str:
    """Explain an action that the referee refused, using only what the mover knows."""
    seat = int(game["seat"])
    if seat == records.NOBODY:
        return "the game is over"
    if not isinstance(action, int) or not 0 <= action < rules.actions:
        return f"an action is a whole number from 0 to {rules.actions - 1}, not {quote(action)}"
    move, hand = move_of(rules, seat, action), int(game["hands"][seat])
    name, held = move["card"], hand >> action % len(rules.deck.cards) & 1
    if rules.sevens:
        playable = ", ".join(rules.deck.names(hand & int(game["table"]["playable"])))
        reason = "it does not fit on the table" if held else "it does not hold that card"
        return f"seat {seat} cannot play {name}: {reason} (it can play {playable})"
    reason = "it holds that card" if held else "it holds no card of that family"
    if not game["table"]["sizes"][move["target"]]:
        reason = f"seat {move['target']} holds no cards"
    return f"seat {seat} cannot ask seat {move['target']} for {name}: {reason}"


def events_of(rules: Rules, log: Array, observer: int | None) -> list[Event]:
    """Logged events as one seat saw them, or with every drawn card if `observer` is None."""
    cards, events = rules.deck.cards, list[Event]()
    for kind, seat, target, card in log.tolist():
        event: Event
        if kind in (records.HIT, records.MISS):
            event = {
                "type": "ask",
                "seat": seat,
                "target": target,
                "card": cards[card],
                "given": kind == records.HIT,
            }
        elif kind == records.FAMILY:
            event = {"type": "family", "seat": seat, "family": rules.deck.families[card]}
        else:
            event = {"type": _EVENT_TYPES[kind], "seat": seat}
            if card != records.NO_CARD and (
                observer is None or records.sees_card(kind, seat, observer)
            ):
                event["card"] = cards[card]
        events.append(event)
    return events


_EVENT_TYPES = {
    records.DRAW: "draw",
    records.LUCKY_DRAW: "draw",
    records.FOUL: "foul",
    records.PLAY: "play",
    records.PASS: "pass",
    records.DEAL: "deal",
}


def position_of(rules: Rules, game: Record, log: Array, seat: int) -> Position:
    table = game["table"]
    position = {
        "game": rules.game,
        "players": rules.players,
        "rules": copy.deepcopy(rules.changed),
        "dealer": int(table["dealer"]),
        "seat": seat,
        "hand": rules.deck.names(int(game["hands"][seat])),
        "events": events_of(rules, log[game["hand_start"] : game["logged"]], seat),
    }
    if "hands" in rules.changed:
        position["totals"] = (table["scores"] - table["sizes"])[: rules.players].tolist()
        position["hands_played"] = int(table["hands_played"])
    return position
