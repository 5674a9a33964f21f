"""The first steps of both readings: from a position's fields to the engine's records."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from parlour.core.errors import ParlourError
from parlour.envs.engine.log import EVENT, new_logs
from parlour.envs.engine.records import NO_CARD, NOBODY, Array
from parlour.envs.errors import PositionError
from parlour.envs.spec.rules import Rules, blank_games

SNAPSHOT_KEYS = ("sizes", "laid", "pile", "table", "lead")
NO_EVENTS = np.empty(0, EVENT)


def blank_view(rules: Rules, position: Mapping[str, Any]) -> Array:
    record = blank_games(rules, 1)
    view = record[0]
    seat = view["seat"] = rules.check_seat(position["seat"])
    view["public"]["dealer"] = rules.check_seat(position.get("dealer", 0), "dealer")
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
    """Those that describe the table of some other game."""
    own = ("sizes", *rules.spec.snapshot_keys)
    return [key for key in SNAPSHOT_KEYS if key in position and key not in own]
