"""Sevens positions with no history: only the cards on the table and the hand sizes."""

import numpy as np

from .dealing import new_logs
from .engine import deck_search, replay
from .engine.clues import CLUES
from .engine.records import EVENT, Array
from .engine.sevens import RANKS, row_ends
from .errors import ParlourError
from .positions.schema import Position
from .rules import Rules
from .view import View


def read_snapshot(rules: Rules, fields: Position, record: Array) -> View:
    """It is taken to be the observer's turn, and nobody is known to lack anything."""
    if not rules.sevens or "events" in fields or "table" not in fields or "sizes" not in fields:
        raise ParlourError("`table` and `sizes` go together, in Sevens, in place of `events`")
    table, seat, sizes = record[0]["table"], fields["seat"], fields["sizes"]
    hand, down = int(record[0]["hands"][seat]), rules.deck.set_of(fields["table"], "table")
    if hand & down:
        raise ParlourError(
            f"{rules.deck.names(hand & down)[0]} is in two places: the table and the hand"
        )
    _check_sizes(rules, sizes, seat, hand, down)
    totals = table["scores"][: rules.players].copy()
    replay.replay(record, np.empty(0, EVENT))
    table["sizes"][: rules.players], table["scores"][: rules.players] = sizes, totals + sizes
    if down:
        pivot = _pivot(rules, fields, down)
        table["begun"], table["down"], table["pivot"] = True, down, pivot
        table["playable"], table["finished"] = row_ends(down, pivot), 0 in sizes
    if down or rules.option("start") == "domino":
        table["turn"] = -1 if table["finished"] else seat
    return View(rules, fields, record, new_logs(1, 1), _clues(sizes, seat, hand, down))


def _check_sizes(rules: Rules, sizes: list[int], seat: int, hand: int, down: int) -> None:
    if len(sizes) != rules.players:
        raise ParlourError(f"sizes needs one number for each of the {rules.players} seats")
    if sizes[seat] != hand.bit_count():
        raise ParlourError(
            f"the hand has the wrong size: {hand.bit_count()} cards, but sizes says {sizes[seat]}"
        )
    if sum(sizes) + down.bit_count() != 52:
        raise ParlourError(
            f"sizes and table add up to {sum(sizes) + down.bit_count()} cards, not 52"
        )
    each, extra = divmod(52, rules.players)
    if max(sizes) > each + 1 or sizes.count(each + 1) > extra or sizes.count(0) > 1:
        raise ParlourError(f"no deal to {rules.players} players leads to the sizes {sizes}")


def _pivot(rules: Rules, fields: Position, down: int) -> int:
    deck, start = rules.deck, rules.option("start")
    lead = fields.get("lead") if start == "domino" else start
    if lead is not None and not down >> deck.card(lead) & 1:
        raise ParlourError(f"the first card, {deck.cards[deck.card(lead)]}, is not on the table")
    ranks = range(RANKS) if lead is None else [deck.card(lead) % RANKS]
    stranded = {rank: down & ~_reachable(down, rank) for rank in ranks}
    pivots = [rank for rank in ranks if not stranded[rank]]
    if not pivots:
        card = deck.names(min(stranded.values(), key=int.bit_count))[0]
        raise ParlourError(f"{card} cannot be on the table: its row has a gap")
    if len({row_ends(down, pivot) for pivot in pivots}) > 1:
        raise ParlourError(
            "several ranks could have started these rows: name the first card as `lead`"
        )
    return pivots[len(pivots) // 2]


def _reachable(down: int, pivot: int) -> int:
    played = 0
    while more := row_ends(played, pivot) & down:
        played |= more
    return played


def _clues(sizes: list[int], seat: int, hand: int, down: int) -> Array:
    """Clues for a deck laid out as each seat's hand in turn, then the table."""
    all_clues = np.zeros(1, CLUES)
    clues, place = all_clues[0], 0
    for holder, size in enumerate(sizes):
        clues["received"][holder], place = ((1 << size) - 1) << place, place + size
    own, hands = int(clues["received"][seat]), (1 << place) - 1
    on_table = (1 << 52) - 1 - hands
    clues["hidden"] = ~down
    clues["allowed"] = [
        own if hand >> card & 1 else on_table if down >> card & 1 else hands & ~own
        for card in range(52)
    ]
    deck_search.find_deck(all_clues, 52)
    return all_clues
