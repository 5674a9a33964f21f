"""Reading a position that must have happened under the rules, or saying why it cannot have."""

import bisect
from collections.abc import Mapping
from typing import Any

import numpy as np

from parlour.core.errors import ParlourError
from parlour.envs.engine import deal_sampler, stepping
from parlour.envs.engine.deal_sampler import CONSTRAINTS, FITS, gather
from parlour.envs.engine.log import FAMILY, MISS
from parlour.envs.engine.records import Array, Record
from parlour.envs.errors import PositionError
from parlour.envs.spec.positions import ALREADY_DOWN, HAND_IS_OVER, OUT_OF_TURN
from parlour.envs.spec.rules import Rules, reader_of

from .claims import fit_claims
from .fields import (
    NO_EVENTS,
    SNAPSHOT_KEYS,
    blank_view,
    check_apart,
    check_sizes,
    event_log,
    foreign_keys,
    ring_of,
)
from .view import Reading, View

_FAULTS = {
    HAND_IS_OVER: "the hand was already over",
    OUT_OF_TURN: "seat {seat} is out of turn: it is seat {public[turn]}'s turn",
    ALREADY_DOWN: "{name} is already down, and cannot be in two places",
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
        raise ParlourError(f"{keys} go together, in place of `events`")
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
        raise ParlourError(f"sizes and table add up to {total} cards, not {cards}")
    claims = list(reader_of(rules).claims(NO_EVENTS, view))
    constraints, met = fit_claims(rules, view, claims)
    if len(met) < len(claims):
        raise ParlourError("no deal fits this hand and these sizes")
    return constraints


def _against_the_rules(
    rules: Rules, view: Record, log: Array, fault: int, index: int
) -> PositionError:
    """An event that the events before it do not allow."""
    kind, seat, target, card = log[index].tolist()
    name = f"the {rules.deck.families[card]} family" if kind == FAMILY else rules.deck.cards[card]
    reason = {**_FAULTS, **reader_of(rules).faults}[fault].format(
        seat=seat, target=target, name=name, observer=view["seat"], public=view["public"]
    )
    return PositionError(reason, index)


def _hand_against_events(rules: Rules, view: Record, log: Array) -> PositionError | None:
    """A hand that disagrees with where the events have put the cards, if it does."""
    public, seat = view["public"], int(view["seat"])
    hand, received = int(view["hands"][seat]), int(public["holds"][seat])
    elsewhere = hand & int(public["down"] | public["located"]) & ~received
    if wrong := elsewhere | received & ~hand:
        cards = map(rules.deck.card, rules.deck.names(wrong))
        index, card = min((_last_moved(rules, log, card), card) for card in cards)
        name = rules.deck.cards[card]
        if hand >> card & 1:
            return PositionError(f"{name} is in two places: here, and in the hand", index)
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
    return int((moved | laid & (log["card"] == family)).nonzero()[0][-1])
