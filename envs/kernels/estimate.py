"""The chance that each seat holds each card, from one seat's view.

Each family is taken alone. Every placement of its hidden cards gets a weight, and placements
that contradict the history get none. The sums stay whole numbers, so 0 and 1 come out exactly.
"""

import numpy as np

from .asking import askable, families_touched
from .intrinsics import count, lowest, scratch, scratch_grid
from .jit import inlined, jit
from .state import MAX_SEATS, Array, Record, family_cards, seat_after

MOST_HIDDEN = 5  # A family has at most six cards, and the observer holds one.


@inlined
def unseen_cards(table: Record, seat: int) -> int:
    return table.sizes[seat] - count(table.holds[seat])


@jit
def estimate_asks(
    table: Record, seat: int, hand: int, sharp: bool, out: Array, at: int, stride: int
) -> None:
    """Fill `out[at + (steps to the left - 1) * stride + card]`, which must start as zeros.

    A seat weighs as much as it has unseen cards, and a denial holds until it draws. `sharp`
    also leaves out the cards that its other families take up, and counts only the cards drawn
    since a denial.
    """
    rules = table.rules
    others = rules.players - 1
    seats = scratch(np.int64, MAX_SEATS)
    room = scratch(np.int64, MAX_SEATS)
    wanted = askable(rules, hand)
    for index in range(others):
        other = seats[index] = seat_after(rules, seat, index + 1)
        room[index] = unseen_cards(table, other)
        room[index] -= sharp * count(families_touched(rules, table.shown[other]))
        known = table.holds[other] & wanted
        while known:
            out[at + index * stride + lowest(known)] = 1
            known &= known - 1
    hidden = wanted & ~table.located
    firsts = families_touched(rules, hidden)
    while firsts:
        family = family_cards(rules, 0) << lowest(firsts)
        firsts &= firsts - 1
        _estimate_family(table, seats, room, family, hidden & family, sharp, out, at, stride)


@inlined
def _estimate_family(
    table: Record,
    seats: Array,
    room: Array,
    family: int,
    hidden: int,
    sharp: bool,
    out: Array,
    at: int,
    stride: int,
) -> None:
    others, size = table.rules.players - 1, count(hidden)
    weights = scratch_grid(np.int64, MOST_HIDDEN, MAX_SEATS)
    lost = scratch_grid(np.float64, MOST_HIDDEN, MAX_SEATS)
    cards, provers = scratch(np.int64, MOST_HIDDEN), scratch(np.int64, MOST_HIDDEN)
    totals, left = scratch(np.int64, MOST_HIDDEN), scratch(np.int64, MOST_HIDDEN)
    rests = scratch(np.float64, MOST_HIDDEN)
    shown, whole = 0, 1.0
    for row in range(size):
        card, total, proving = lowest(hidden), table.pile, 0
        hidden &= hidden - 1
        for index in range(others):
            other = np.uint64(seats[index])
            weight = room[index] + (sharp & (table.shown[other] & family != 0))
            weight *= ~table.lacks[other] >> card & 1
            if sharp and table.rules.dealt < table.rules.cards:
                drawn = table.draws[other] - table.denied_at[other, np.uint64(card)]
                weight = min(weight, drawn if table.denied[other] >> card & 1 else weight)
            weights[row, index], lost[row, index] = weight, 0
            total += weight
            proving |= (table.shown[other] >> card & 1) << index
        cards[row], totals[row], provers[row] = card, total, proving
        shown, whole = shown | proving, whole * total
    for row in range(size):
        rests[row] = whole / totals[row]  # The weight of all placements of the other cards.

    # Inclusion-exclusion: from all placements, take those that leave a seat without the card
    # that it has shown it holds.
    starved = shown
    while starved:
        placements = 1.0 - 2 * (count(starved) & 1)
        for row in range(size):
            total = totals[row]
            for index in range(others):
                total -= weights[row, index] * ((starved & provers[row]) >> index & 1)
            left[row] = total
            placements *= total
        whole += placements
        for row in range(size):
            rest = placements / max(left[row], 1)
            rests[row] += rest
            for index in range(others):
                lost[row, index] += rest * ((starved & provers[row]) >> index & 1)
        starved = (starved - 1) & shown
    for row in range(size):
        for index in range(others):
            share = weights[row, index] * (rests[row] - lost[row, index])
            out[np.uint64(at + index * stride + cards[row])] = share / whole


@inlined
def sevens_chance(table: Record, seat: int, other: int, card: int) -> float:
    """The chance that `other` holds a card that `seat` cannot see."""
    total = 0
    for rival in range(table.rules.players):
        total += table.sizes[rival] * (rival != seat) * (~table.lacks[rival] >> card & 1)
    return table.sizes[other] * (~table.lacks[other] >> card & 1) / total
