"""Strict positions with no history: only the table as it lies."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from parlour.core.errors import ParlourError
from parlour.envs.engine import lone
from parlour.envs.engine.log import EVENT
from parlour.envs.engine.records import Array
from parlour.envs.spec.rules import Rules

from .claims import fit_claims
from .fields import check_apart, check_sizes, foreign_keys

NO_EVENTS = np.empty(0, EVENT)


def read_snapshot(rules: Rules, position: Mapping[str, Any], record: Array) -> Array:
    """Set the public record in a blank view. Returns clues with a deck that fits."""
    if foreign := foreign_keys(rules, position):
        raise ParlourError(f"a position of {rules.game} has no `{foreign[0]}`")
    if "events" in position or "sizes" not in position:
        keys = " and ".join(f"`{key}`" for key in (*rules.spec.snapshot_keys[:1], "sizes"))
        raise ParlourError(f"{keys} go together, in place of `events`")
    view, seat, sizes = record[0], position["seat"], position["sizes"]
    public, hand, cards = view["public"], int(view["hands"][seat]), len(rules.deck.cards)
    check_sizes(rules, sizes)
    lone.replay(record, NO_EVENTS)
    public["sizes"][: rules.players] = sizes
    rules.spec.read_snapshot(rules, position, public)
    check_apart(rules, hand, down := int(public["down"]))
    if sizes[seat] != hand.bit_count():
        raise ParlourError(
            f"the hand has the wrong size: {hand.bit_count()} cards, but sizes says {sizes[seat]}"
        )
    if (total := sum(sizes) + down.bit_count() + int(public["pile"])) != cards:
        raise ParlourError(f"sizes and table add up to {total} cards, not {cards}")
    claims = list(rules.spec.lenient.claims(rules, NO_EVENTS, view))
    clues, met = fit_claims(rules, view, claims)
    if len(met) < len(claims):
        raise ParlourError("no deal fits this hand and these sizes")
    return clues
