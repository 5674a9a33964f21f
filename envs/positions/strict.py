"""Reading a position that must have happened under the rules, or refusing it."""

import bisect
from collections.abc import Mapping
from typing import Any

import numpy as np

from parlour.envs.engine import deck_search, lone, seals
from parlour.envs.engine.clues import CLUES, FITS, gather
from parlour.envs.engine.records import Array
from parlour.envs.errors import ParlourError, PositionError
from parlour.envs.rules import Rules
from parlour.envs.view import View

from . import faults
from .fields import SNAPSHOT_KEYS, blank_view, event_log, ring_of
from .snapshots import read_snapshot


def read_strictly(rules: Rules, position: Mapping[str, Any]) -> View:
    if "allowed" in position:
        raise ParlourError("a strict position takes no `allowed`")
    record = blank_view(rules, position)
    rules.spec.read_match(rules, position, record[0]["table"])
    log = event_log(rules, position.get("events", []), {})
    clues: Array | None
    if any(key in position for key in SNAPSHOT_KEYS):
        clues = read_snapshot(rules, position, record)
    elif "events" in position and "dealer" in position:
        clues = _check_history(rules, record, log)
    else:
        raise ParlourError(f"a position needs `{'dealer' if 'events' in position else 'events'}`")
    record["logged"] = len(log)
    return View(rules, position, seals.seal(record, seals.UNREAD), ring_of(log), clues)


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
