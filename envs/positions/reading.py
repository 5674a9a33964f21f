"""Turning a position from outside into a view, or refusing it."""

import bisect
import functools
from typing import Any

import numpy as np

from parlour.envs import faults, snapshots
from parlour.envs.dealing import new_logs
from parlour.envs.engine import clues as clue_kernels
from parlour.envs.engine import deck_search, records, replay
from parlour.envs.engine.records import Array
from parlour.envs.errors import ParlourError, PositionError, whole
from parlour.envs.rules import Rules
from parlour.envs.view import View

from .schema import Position, parse_position

_KINDS = {"draw": records.DRAW, "foul": records.FOUL, "play": records.PLAY, "pass": records.PASS}


def read_position(position: object) -> View:
    """The view of a position, given as a dict or as JSON text. Raises `PositionError`."""
    fields = parse_position(position)
    try:
        rules = _rules(fields["game"], fields.get("players", 4), fields.get("rules"))
        record = _blank_view(rules, fields)
        if "table" in fields or "sizes" in fields or "lead" in fields:
            return snapshots.read_snapshot(rules, fields, record)
        if "events" not in fields or "dealer" not in fields:
            raise ParlourError(f"a position needs `{'dealer' if 'events' in fields else 'events'}`")
    except ParlourError as error:
        raise PositionError(str(error)) from None
    log = _event_log(rules, fields["events"])
    clues = _check_history(rules, record, log)
    logs = new_logs(1, max(len(log), 1))
    logs[0, : len(log)], record["logged"] = log, len(log)
    return View(rules, fields, record, logs, clues)


def _rules(game: str, players: int, options: dict[str, Any] | None) -> Rules:
    return Rules.of(game, players, **options) if options else _default_rules(game, players)


_default_rules = functools.lru_cache(maxsize=64)(Rules.of)


def _blank_view(rules: Rules, fields: Position) -> Array:
    record, last_seat = rules.blank_games(1), rules.players - 1
    view, table = record[0], record[0]["table"]
    seat = view["seat"] = whole("seat", fields["seat"], 0, last_seat)
    table["dealer"] = whole("dealer", fields.get("dealer", 0), 0, last_seat)
    view["hands"][seat] = rules.deck.set_of(fields["hand"], "hand")
    played = whole(
        "hands_played", fields.get("hands_played", 0), 0, (rules.option("hands") or 1) - 1
    )
    totals = fields.get("totals", [] if played else [0] * rules.players)
    if len(totals) != rules.players:
        raise ParlourError(f"totals needs one number for each of the {rules.players} seats")
    most = played * -(-len(rules.deck.cards) // rules.players)
    if max(totals) > most or sum(totals) < played * last_seat:
        raise ParlourError(f"{played} earlier hands cannot give the totals {totals}")
    table["hands_played"], table["scores"][: rules.players] = played, totals
    return record


def _event_log(rules: Rules, events: list[Any]) -> Array:
    deck, rows = rules.deck, list[tuple[int, int, int, int]]()
    types = ("play", "pass") if rules.sevens else ("ask", "draw", "family", "foul")
    try:
        for event in events:
            kind, seat, target = event["type"], event["seat"], event.get("target", records.NOBODY)
            if kind not in types:
                raise ParlourError(f"{rules.game} has no {kind} events")
            if seat >= rules.players or target >= rules.players:
                raise ParlourError(
                    f"there is no seat {max(seat, target)} among {rules.players} players"
                )
            if seat == target:
                raise ParlourError(f"seat {seat} asks itself")
            card = records.NO_CARD if event.get("card") is None else deck.card(event["card"])
            if kind == "ask":
                rows.append((records.HIT if event["given"] else records.MISS, seat, target, card))
            elif kind == "family":
                rows.append((records.FAMILY, seat, target, deck.family(event["family"])))
            else:
                rows.append((_KINDS[kind], seat, target, card))
    except ParlourError as error:
        raise PositionError(str(error), len(rows)) from None
    return np.array(rows, records.EVENT)


def _check_history(rules: Rules, record: Array, log: Array) -> Array | None:
    """Replay the log into `record`. Returns clues with a deck that fits, if one is found."""
    fault, index = replay.replay(record, log)
    if fault != replay.FINE:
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
        clues = np.zeros(1, clue_kernels.CLUES)
        clash = clue_kernels.gather(clues, record, log, events, with_hand)
        clear = clash[0] == clue_kernels.FITS
        return (
            clash,
            deck_search.find_deck(clues, len(rules.deck.cards))
            if clear
            else deck_search.IMPOSSIBLE,
            clues,
        )

    _, outcome, clues = attempt(upto)
    if outcome != deck_search.IMPOSSIBLE:
        return clues if outcome == deck_search.FOUND else None
    shortest = bisect.bisect(
        range(upto), False, key=lambda events: attempt(events)[1] == deck_search.IMPOSSIBLE
    )
    clash = attempt(shortest)[0]
    if clash[0] != clue_kernels.FITS:
        raise faults.against_the_cards(rules, record[0], log, *clash)
    reason = "no deal fits the hand and the events up to this one"
    raise (
        PositionError(reason, shortest - 1) if shortest else PositionError("no deal fits this hand")
    )
