"""Reading a position that must have happened under the rules, or refusing it."""

import bisect
from collections.abc import Mapping
from typing import Any

import numpy as np

from parlour.core.errors import ParlourError
from parlour.envs.engine import deal_sampler, lone, seals
from parlour.envs.engine.clues import CLUES, FITS, gather
from parlour.envs.engine.records import Array
from parlour.envs.errors import PositionError
from parlour.envs.positions.view import View
from parlour.envs.spec.rules import Rules

from . import faults
from .fields import SNAPSHOT_KEYS, blank_view, event_log, ring_of
from .snapshots import read_snapshot


def read_strictly(rules: Rules, position: Mapping[str, Any]) -> View:
    if "allowed" in position:
        raise ParlourError("a strict position takes no `allowed`")
    record = blank_view(rules, position)
    rules.spec.read_match(rules, position, record[0]["public"])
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
            return clash, deal_sampler.IMPOSSIBLE, clues
        return clash, deal_sampler.find_deck(clues, len(rules.deck.cards)), clues

    _, outcome, clues = attempt(upto)
    if outcome != deal_sampler.IMPOSSIBLE:
        return clues if outcome == deal_sampler.FOUND else None
    shortest = bisect.bisect(
        range(upto), False, key=lambda events: attempt(events)[1] == deal_sampler.IMPOSSIBLE
    )
    clash = attempt(shortest)[0]
    if clash[0] != FITS:
        raise rules.spec.explain_clash(rules, log, *clash)
    if not shortest:
        raise PositionError("no deal fits this hand")
    raise PositionError("no deal fits the hand and the events up to this one", shortest - 1)
