"""Positions with no history: only the table as it lies."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from parlour.envs.engine import deck_search, lone
from parlour.envs.engine.clues import CLUES
from parlour.envs.engine.log import EVENT
from parlour.envs.engine.records import Array
from parlour.envs.errors import ParlourError
from parlour.envs.rules import Rules

SNAPSHOT_KEYS = ("table", "sizes", "lead")


def read_snapshot(rules: Rules, position: Mapping[str, Any], record: Array) -> Array:
    """Set the public record in a blank view. Returns clues with a deck that fits."""
    if "events" in position or "sizes" not in position:
        raise ParlourError("`table` and `sizes` go together, in place of `events`")
    table, seat, sizes = record[0]["table"], position["seat"], position["sizes"]
    hand, cards = int(record[0]["hands"][seat]), len(rules.deck.cards)
    if len(sizes) != rules.players or max(sizes) > cards:
        raise ParlourError(f"sizes needs a number of cards for each of the {rules.players} seats")
    lone.replay(record, np.empty(0, EVENT))
    table["sizes"][: rules.players] = sizes
    rules.spec.read_snapshot(rules, position, table)
    down = int(table["down"])
    if hand & down:
        name = rules.deck.names(hand & down)[0]
        raise ParlourError(f"{name} is in two places: the table and the hand")
    if sizes[seat] != hand.bit_count():
        raise ParlourError(
            f"the hand has the wrong size: {hand.bit_count()} cards, but sizes says {sizes[seat]}"
        )
    if (total := sum(sizes) + down.bit_count() + int(table["pile"])) != cards:
        raise ParlourError(f"sizes and table add up to {total} cards, not {cards}")
    return _clues(sizes, seat, hand, down, cards)


def _clues(sizes: list[int], seat: int, hand: int, down: int, cards: int) -> Array:
    """For a deck laid out as each seat's hand in turn, then the table, then the pile."""
    all_clues = np.zeros(1, CLUES)
    clues, place = all_clues[0], 0
    for holder, size in enumerate(sizes):
        clues["received"][holder], place = ((1 << size) - 1) << place, place + size
    own, on_table = int(clues["received"][seat]), ((1 << down.bit_count()) - 1) << place
    elsewhere = (1 << cards) - 1 - own - on_table
    clues["hidden"] = ~down
    clues["allowed"][:cards] = [
        own if hand >> card & 1 else on_table if down >> card & 1 else elsewhere
        for card in range(cards)
    ]
    deck_search.find_deck(all_clues, cards)
    return all_clues
