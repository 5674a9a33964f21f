"""Turning a position from outside into a view, or refusing it."""

import bisect
import functools
from typing import Any

import numpy as np

from parlour.envs.engine import deck_search, lone, seals
from parlour.envs.engine.clues import CLUES, FITS, gather
from parlour.envs.engine.log import EVENT, new_logs
from parlour.envs.engine.records import NO_CARD, NOBODY, Array
from parlour.envs.errors import ParlourError, PositionError
from parlour.envs.rules import Rules
from parlour.envs.view import View

from . import faults
from .schema import Position, parse_position
from .snapshots import SNAPSHOT_KEYS, read_snapshot


def read_position(position: object) -> View:
    """The view of a position, given as a dict or as JSON text. Raises `PositionError`."""
    fields, clues = parse_position(position), None
    try:
        rules = _rules(fields["game"], fields.get("players", 4), fields.get("rules"))
        record = _blank_view(rules, fields)
        if any(key in fields for key in SNAPSHOT_KEYS):
            clues = read_snapshot(rules, fields, record)
        elif "events" not in fields or "dealer" not in fields:
            raise ParlourError(f"a position needs `{'dealer' if 'events' in fields else 'events'}`")
    except ParlourError as error:
        raise PositionError(str(error)) from None
    log = _event_log(rules, fields.get("events", []))
    if clues is None:
        clues = _check_history(rules, record, log)
    logs = new_logs(1, len(log))
    logs[0, : len(log)], record["logged"] = log, len(log)
    return View(rules, fields, seals.seal(record, seals.UNREAD), logs, clues)


def _rules(game: str, players: int, options: dict[str, Any] | None) -> Rules:
    return Rules(game, players, options) if options else _default_rules(game, players)


_default_rules = functools.lru_cache(maxsize=64)(Rules.of)


def _blank_view(rules: Rules, fields: Position[Any]) -> Array:
    record = rules.blank_games(1)
    view, table = record[0], record[0]["table"]
    seat = view["seat"] = rules.check_seat(fields["seat"])
    table["dealer"] = rules.check_seat(fields.get("dealer", 0), "dealer")
    view["hands"][seat] = rules.deck.set_of(fields["hand"], "hand")
    rules.spec.read_match(rules, fields, table)
    return record


def _event_log(rules: Rules, events: list[Any]) -> Array:
    deck, players, rows = rules.deck, rules.players, list[tuple[int, int, int, int]]()
    kinds = {name: list(type.kinds) for name, type in rules.spec.event_types.items()}
    try:
        for event in events:
            name, seat, target = event["type"], event["seat"], event.get("target", NOBODY)
            if name not in kinds:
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


def _check_history(rules: Rules, record: Array, log: Array) -> Array | None:
    """Replay the log into `record`. Returns clues with a deck that fits, if one is found."""
    fault, index = lone.replay(record, log)
    if fault:
        _fit_deck(rules, record, log, index, with_hand=False)  # An earlier event may be at fault.
        raise faults.against_the_rules(rules, record[0], log, fault, index)
    if error := faults.hand_against_table(rules, record[0], log):
        _fit_deck(
            rules, record, log, len(log) if error.event is None else error.event, with_hand=False
        )
        raise error
    return _fit_deck(rules, record, log, len(log), with_hand=True)


def _fit_deck(rules: Rules, record: Array, log: Array, upto: int, with_hand: bool) -> Array | None:
    def attempt(events: int) -> tuple[tuple[int, int, int, int], int, Array]:
        clues = np.zeros(1, CLUES)
        clash = gather(clues, record, log, events, with_hand)
        if clash[0] != FITS:
            return clash, deck_search.IMPOSSIBLE, clues
        return clash, deck_search.find_deck(clues, len(rules.deck.cards)), clues

    _, outcome, clues = attempt(upto)
    if outcome != deck_search.IMPOSSIBLE:
        return clues if outcome == deck_search.FOUND else None
    shortest = bisect.bisect(
        range(upto), False, key=lambda events: attempt(events)[1] == deck_search.IMPOSSIBLE
    )
    clash = attempt(shortest)[0]
    if clash[0] != FITS:
        raise rules.spec.explain_clash(rules, log, *clash)
    if not shortest:
        raise PositionError("no deal fits this hand")
    raise PositionError("no deal fits the hand and the events up to this one", shortest - 1)
