"""A card counter's notes: what the events prove about who holds what, and what they make likely."""

import numpy as np

from parlour.envs.engine import hooks
from parlour.envs.engine.intrinsics import count, lowest, scratch
from parlour.envs.engine.jit import inlined, jit
from parlour.envs.engine.lanes import (
    choose,
    least,
    load_lanes,
    product_of_others,
    scratch_lanes,
    spread,
    store_lanes,
)
from parlour.envs.engine.records import MAX_SEATS, Array, Record, divide, family_cards, seat_after

from .records import ASKING


@inlined
def families_touched(rules: Record, cards: int) -> int:
    """The first card of each family that has a card in the set."""
    cards |= cards >> 1
    cards |= cards >> min(rules.family_size - 2, 2)
    cards |= cards >> max(rules.family_size - 4, 0)
    return cards & rules.family_firsts


@inlined
def askable(rules: Record, hand: int) -> int:
    return families_touched(rules, hand) * family_cards(rules, 0) & ~hand


@ASKING.implements(hooks.estimated)
def estimated(table: Record, hand: int) -> int:
    return askable(table.rules, hand)


@inlined
def remember_lack(table: Record, seat: int, card: int) -> None:
    table.lacks[seat] |= 1 << card
    table.shown[seat] &= ~(1 << card)
    table.denied[seat] |= 1 << card
    table.denied_at[seat, card] = table.draws[seat]


@inlined
def remember_holder(table: Record, seat: int, card: int) -> None:
    bit = 1 << card
    for other in range(len(table.holds)):
        table.holds[other] &= ~bit
        table.shown[other] &= ~bit
    table.holds[seat] |= bit
    table.lacks[seat] &= ~bit
    table.located |= bit


@inlined
def remember_ask(table: Record, seat: int, target: int, card: int, given: bool) -> None:
    family = family_cards(table.rules, divide(card, table.rules.family_size)[0])
    table.asked[seat] |= 1 << card
    remember_lack(table, seat, card)
    # An earlier proof that it holds the family is at least as sharp as this one.
    if not (table.holds[seat] | table.shown[seat]) & family:
        table.shown[seat] |= family & ~table.located & ~table.lacks[seat]
    if given:
        if table.shown[target] >> card & 1:  # That may have been the only one.
            table.shown[target] &= ~family
        remember_holder(table, seat, card)
    else:
        remember_lack(table, target, card)


@inlined
def remember_draw(table: Record, seat: int) -> None:
    table.draws[seat] += 1
    table.lacks[seat] = 0


@inlined
def forget_family(table: Record, cards: int) -> None:
    table.located &= ~cards
    for seat in range(len(table.holds)):
        table.holds[seat] &= ~cards
        table.shown[seat] &= ~cards


@inlined
def unseen_cards(table: Record, seat: int) -> int:
    return table.sizes[seat] - count(table.holds[seat])


@jit
def put_chances(table: Record, seat: int, hand: int, out: Array, start: int, stride: int) -> None:
    """Fill `out[start + (steps to the left - 1) * stride + card]`, which must start as zeros."""
    rules, wanted = table.rules, askable(table.rules, hand)
    seats, room = scratch(np.int64, MAX_SEATS), scratch(np.int64, MAX_SEATS)
    chances = scratch_lanes(MAX_SEATS)
    list_rivals(table, seat, True, seats, room)
    for index in range(rules.blocks):
        known = table.holds[seats[index]] & wanted
        while known:
            out[start + index * stride + lowest(known)] = 1
            known &= known - 1
    hidden = wanted & ~table.located
    firsts = families_touched(rules, hidden)
    while firsts:
        first = lowest(firsts)
        firsts &= firsts - 1
        members = hidden >> first & family_cards(rules, 0)
        estimate_family(table, seats, room, first, members, True, chances)
        for index in range(rules.blocks):
            store_lanes(out, start + index * stride + first, members, chances[index])


@inlined
def list_rivals(table: Record, seat: int, sharp: bool, seats: Array, room: Array) -> None:
    """The other seats from the left, and how many unseen cards each has room for."""
    for index in range(table.rules.blocks):
        other = seats[index] = seat_after(table.rules, seat, index + 1)
        room[index] = unseen_cards(table, other)
        room[index] -= sharp * count(families_touched(table.rules, table.shown[other]))


@inlined
def estimate_family(
    table: Record, seats: Array, room: Array, first: int, hidden: int, sharp: bool, chances: Array
) -> None:
    """Each rival's chance of each hidden card of a family, a lane a card, counted from `first`.

    Every placement of those cards gets a weight, or none if it contradicts the history. The sums
    stay whole numbers, so 0 and 1 come out exactly. A seat weighs as much as it has unseen cards,
    and a denial holds until it draws. `sharp` also leaves out the cards that its other families
    take up, and counts only the cards drawn since a denial.
    """
    others, zero, one = table.rules.players - 1, spread(0), spread(1)
    weights, lost = scratch_lanes(MAX_SEATS), scratch_lanes(MAX_SEATS)
    proofs = scratch(np.int64, MAX_SEATS)
    totals, provers = choose(hidden, spread(table.pile), one), 0
    for index in range(others):
        other = np.uint64(seats[index])
        shown = table.shown[other] >> first & family_cards(table.rules, 0)
        weight = spread(room[index] + (sharp & (shown != 0)))
        if sharp and table.rules.dealt < table.rules.cards:
            drawn = spread(table.draws[other]) - load_lanes(table.denied_at[other], first)
            weight = choose(table.denied[other] >> first, least(weight, drawn), weight)
        weights[index] = choose(hidden & ~(table.lacks[other] >> first), weight, zero)
        lost[index], proofs[index] = zero, shown & hidden
        totals += weights[index]
        provers |= (shown & hidden != 0) << index
    rests = product_of_others(totals)  # The weight of all placements of the other cards.
    whole = rests * totals

    # Inclusion-exclusion: from all placements, take those that leave a seat without the card
    # that it has shown it holds.
    starved = provers
    while starved:
        left = totals
        for index in range(others):
            left -= choose(proofs[index] * (starved >> index & 1), weights[index], zero)
        rest = product_of_others(left) * spread(1 - 2 * (count(starved) & 1))
        rests += rest
        whole += rest * left
        for index in range(others):
            lost[index] += choose(proofs[index] * (starved >> index & 1), rest, zero)
        starved = (starved - 1) & provers
    scale = one / whole  # Its rounding is lost in a float32.
    for index in range(others):
        chances[index] = weights[index] * (rests - lost[index]) * scale
