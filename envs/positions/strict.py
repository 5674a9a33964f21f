"""Reading a strict position, which must be possible under the rules, or saying why it is not.

A lenient reading shares the first steps, which turn its fields into the engine's records.
"""

import bisect
from collections.abc import Mapping
from typing import Any

import numpy as np

from parlour.core.errors import ParlourError
from parlour.envs.engine import deal_sampler, stepping
from parlour.envs.engine.deal_sampler import CONSTRAINTS, FITS, gather
from parlour.envs.engine.log import EVENT, FAMILY, MISS, names_family, new_logs
from parlour.envs.engine.records import NO_CARD, NOBODY, Array, Record
from parlour.envs.errors import PositionError
from parlour.envs.spec.positions import ALREADY_DOWN, HAND_IS_OVER, NOT_ALLOWED, OUT_OF_TURN
from parlour.envs.spec.rules import Rules, blank_games, check_seat, reader_of

from .claims import fit_claims
from .schema import SNAPSHOT_KEYS
from .view import Reading, View

NO_EVENTS = np.empty(0, EVENT)
_FAULTS = {
    HAND_IS_OVER: "the hand was already over",
    OUT_OF_TURN: "seat {seat} is out of turn: it is seat {public[turn]}'s turn",
    ALREADY_DOWN: "{name} is already down, and cannot be in two places",
    NOT_ALLOWED: "the rules do not allow seat {seat} to do that",
}


def read_strictly(rules: Rules, position: Mapping[str, Any]) -> View:
    if "allowed" in position:
        raise ParlourError("a strict position takes no `allowed`")
    record = blank_view(rules, position)
    reader_of(rules).read_match(position, record[0]["public"])
    log = event_log(rules, position.get("events", []), {})
    constraints: Array | None
    if any(key in position for key in SNAPSHOT_KEYS):
        constraints = _read_snapshot(rules, position, record)
    elif "events" in position and "dealer" in position:
        constraints = _check_history(rules, record, log)
    else:
        raise ParlourError(f"a position needs `{'dealer' if 'events' in position else 'events'}`")
    record["logged"] = len(log)
    return View(Reading(rules, position, record, ring_of(log), constraints))


def blank_view(rules: Rules, position: Mapping[str, Any]) -> Array:
    record = blank_games(rules, 1)
    view = record[0]
    seat = view["seat"] = check_seat(rules, position["seat"])
    view["public"]["dealer"] = check_seat(rules, position.get("dealer", 0), "dealer")
    view["hands"][seat] = rules.deck.set_of(position["hand"], "hand")
    return record


def event_log(rules: Rules, events: list[Any], stand_ins: Mapping[str, str]) -> Array:
    deck, players, rows = rules.deck, rules.players, list[tuple[int, int, int, int]]()
    kinds = {name: list(type.kinds) for name, type in rules.spec.event_types.items()}
    try:
        for event in events:
            name, seat, target = event["type"], event["seat"], event.get("target", NOBODY)
            if (name := stand_ins.get(name, name)) not in kinds:
                raise ParlourError(f"{rules.game} has no {name} events")
            if seat >= players or target >= players:
                raise ParlourError(f"there is no seat {max(seat, target)} among {players} players")
            if seat == target:
                raise ParlourError(f"seat {seat} {name}s itself")
            if "family" in event:
                card = deck.family(event["family"])
            else:
                card = NO_CARD if event.get("card") is None else deck.card(event["card"])
            rows.append((kinds[name][not event.get("given", True)], seat, target, card))
    except ParlourError as error:
        raise PositionError(str(error), len(rows)) from None
    return np.array(rows, EVENT)


def ring_of(log: Array) -> Array:
    logs = new_logs(1, len(log))
    logs[0, : len(log)] = log
    return logs


def check_sizes(rules: Rules, sizes: list[int]) -> None:
    if len(sizes) != rules.players or max(sizes) > len(rules.deck.cards):
        raise ParlourError(f"sizes needs a number of cards for each of the {rules.players} seats")


def check_apart(rules: Rules, hand: int, down: int) -> None:
    if both := hand & down:
        raise ParlourError(f"{rules.deck.names(both)[0]} is in two places: the table and the hand")


def foreign_keys(rules: Rules, position: Mapping[str, Any]) -> list[str]:
    """The snapshot keys in a position that belong to another game."""
    own = ("sizes", *rules.spec.snapshot_keys)
    return [key for key in SNAPSHOT_KEYS if key in position and key not in own]


def _check_history(rules: Rules, record: Array, log: Array) -> Array | None:
    """Replay the log into `record`. Returns constraints with a deck that fits, if one is found."""
    fault, index = stepping.replay(record, log)
    if fault:
        _fit_deck(rules, record, log, index, with_hand=False)  # An earlier event may be at fault.
        raise _against_the_rules(rules, record[0], log, fault, index)
    if error := _hand_against_events(rules, record[0], log):
        upto = len(log) if error.event is None else error.event
        _fit_deck(rules, record, log, upto, with_hand=False)
        raise error
    return _fit_deck(rules, record, log, len(log), with_hand=True)


def _fit_deck(rules: Rules, record: Array, log: Array, upto: int, with_hand: bool) -> Array | None:
    if not rules.spec.samples_deals:
        return None

    def attempt(events: int) -> tuple[tuple[int, int, int, int], int, Array]:
        constraints = np.zeros(1, CONSTRAINTS)
        clash = gather(constraints, record, log, events, with_hand)
        if clash[0] != FITS:
            return clash, deal_sampler.IMPOSSIBLE, constraints
        return clash, deal_sampler.find_deck(constraints, len(rules.deck.cards)), constraints

    _, outcome, constraints = attempt(upto)
    if outcome != deal_sampler.IMPOSSIBLE:
        return constraints if outcome == deal_sampler.FOUND else None
    shortest = bisect.bisect(
        range(upto), False, key=lambda events: attempt(events)[1] == deal_sampler.IMPOSSIBLE
    )
    clash = attempt(shortest)[0]
    if clash[0] != FITS:
        reason, index = reader_of(rules).explain_clash(log, *clash)
        raise PositionError(reason, index if index >= 0 else None)
    if not shortest:
        raise PositionError("no deal fits this hand")
    raise PositionError("no deal fits the hand and the events up to this one", shortest - 1)


def _read_snapshot(rules: Rules, position: Mapping[str, Any], record: Array) -> Array:
    """Set the public record in a blank view. Returns constraints with a deck that fits."""
    if foreign := foreign_keys(rules, position):
        raise ParlourError(f"a position of {rules.game} has no `{foreign[0]}`")
    if "events" in position or "sizes" not in position:
        keys = " and ".join(f"`{key}`" for key in (*rules.spec.snapshot_keys[:1], "sizes"))
        raise ParlourError(f"a snapshot needs {keys}, in place of `events`")
    view, seat, sizes = record[0], position["seat"], position["sizes"]
    public, hand, cards = view["public"], int(view["hands"][seat]), len(rules.deck.cards)
    check_sizes(rules, sizes)
    stepping.replay(record, NO_EVENTS)
    public["sizes"][: rules.players] = sizes
    reader_of(rules).read_snapshot(position, public)
    check_apart(rules, hand, down := int(public["down"]))
    if sizes[seat] != hand.bit_count():
        raise ParlourError(
            f"the hand has the wrong size: {hand.bit_count()} cards, but sizes says {sizes[seat]}"
        )
    if (total := sum(sizes) + down.bit_count() + int(public["pile"])) != cards:
        raise ParlourError(f"the hands, pile and cards down add up to {total} cards, not {cards}")
    claims = list(reader_of(rules).claims(NO_EVENTS, view))
    constraints, met = fit_claims(rules, view, claims)
    if len(met) < len(claims):
        raise ParlourError("no deal fits this hand and these sizes")
    return constraints


def _against_the_rules(
    rules: Rules, view: Record, log: Array, fault: int, index: int
) -> PositionError:
    """Make the error for an event that the earlier events do not allow."""
    kind, seat, target, card = log[index].tolist()
    name = (
        f"the {rules.deck.families[card]} family" if names_family(kind) else rules.deck.cards[card]
    )
    reason = {**_FAULTS, **reader_of(rules).faults}[fault].format(
        seat=seat, target=target, name=name, observer=view["seat"], public=view["public"]
    )
    return PositionError(reason, index)


def _hand_against_events(rules: Rules, view: Record, log: Array) -> PositionError | None:
    """Return an error if the hand disagrees with where the events have put the cards."""
    public, seat = view["public"], int(view["seat"])
    hand, received = int(view["hands"][seat]), int(public["holds"][seat])
    elsewhere = hand & int(public["down"] | public["located"]) & ~received
    if wrong := elsewhere | received & ~hand:
        cards = map(rules.deck.card, rules.deck.names(wrong))
        index, card = min((_last_moved(rules, log, card), card) for card in cards)
        name = rules.deck.cards[card]
        if hand >> card & 1:
            return PositionError(
                f"{name} is in two places: this event moves it away, but it is in `hand`", index
            )
        return PositionError(
            f"seat {seat} gets {name} and keeps it, but it is not in the hand", index
        )
    if hand.bit_count() != public["sizes"][seat]:
        return PositionError(
            f"the hand has the wrong size: {hand.bit_count()} cards, where the deal and the events "
            f"leave seat {seat} with {public['sizes'][seat]}"
        )
    return None


def _last_moved(rules: Rules, log: Array, card: int) -> int:
    laid, family = log["kind"] == FAMILY, card // len(rules.deck.roles)
    moved = ~laid & (log["kind"] != MISS) & (log["card"] == card)
    return int((moved | laid & (log["card"] == family)).nonzero()[0].max(initial=0))
