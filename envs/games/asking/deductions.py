"""A card counter's notes: what the events prove about who holds what, and what they make likely."""

import numpy as np

from parlour.envs.engine import hooks
from parlour.envs.engine.intrinsics import count, lowest, scratch
from parlour.envs.engine.jit import inlined, jit
from parlour.envs.engine.records import MAX_SEATS, Array, Record, divide, family_cards, seat_after
from parlour.envs.engine.simd import (
    choose,
    least,
    load_lanes,
    product_of_others,
    scratch_lanes,
    spread,
    store_lanes,
)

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
def estimated(public: Record, hand: int) -> int:
    return askable(public.rules, hand)


@inlined
def remember_lack(public: Record, seat: int, card: int) -> None:
    public.lacks[seat] |= 1 << card
    public.shown[seat] &= ~(1 << card)
    public.denied[seat] |= 1 << card
    public.denied_at[seat, card] = public.draws[seat]


@inlined
def remember_holder(public: Record, seat: int, card: int) -> None:
    bit = 1 << card
    for other in range(len(public.holds)):
        public.holds[other] &= ~bit
        public.shown[other] &= ~bit
    public.holds[seat] |= bit
    public.lacks[seat] &= ~bit
    public.located |= bit


@inlined
def remember_ask(public: Record, seat: int, target: int, card: int, given: bool) -> None:
    family = family_cards(public.rules, divide(card, public.rules.family_size)[0])
    public.asked[seat] |= 1 << card
    remember_lack(public, seat, card)
    # An earlier proof that it holds the family is at least as sharp as this one.
    if not (public.holds[seat] | public.shown[seat]) & family:
        public.shown[seat] |= family & ~public.located & ~public.lacks[seat]
    if given:
        if public.shown[target] >> card & 1:  # That may have been the only one.
            public.shown[target] &= ~family
        remember_holder(public, seat, card)
    else:
        remember_lack(public, target, card)


@inlined
def remember_draw(public: Record, seat: int) -> None:
    public.draws[seat] += 1
    public.lacks[seat] = 0


@inlined
def forget_family(public: Record, cards: int) -> None:
    public.located &= ~cards
    for seat in range(len(public.holds)):
        public.holds[seat] &= ~cards
        public.shown[seat] &= ~cards


@inlined
def unseen_cards(public: Record, seat: int) -> int:
    return public.sizes[seat] - count(public.holds[seat])


@jit
def put_chances(public: Record, seat: int, hand: int, out: Array, start: int, stride: int) -> None:
    """Fill `out[start + (steps to the left - 1) * stride + card]`, which must start as zeros."""
    rules, wanted = public.rules, askable(public.rules, hand)
    seats, room = scratch(np.int64, MAX_SEATS), scratch(np.int64, MAX_SEATS)
    chances = scratch_lanes(MAX_SEATS)
    list_rivals(public, seat, True, seats, room)
    for index in range(rules.blocks):
        known = public.holds[seats[index]] & wanted
        while known:
            out[start + index * stride + lowest(known)] = 1
            known &= known - 1
    hidden = wanted & ~public.located
    firsts = families_touched(rules, hidden)
    while firsts:
        first = lowest(firsts)
        firsts &= firsts - 1
        members = hidden >> first & family_cards(rules, 0)
        estimate_family(public, seats, room, first, members, True, chances)
        for index in range(rules.blocks):
            store_lanes(out, start + index * stride + first, members, chances[index])


@inlined
def list_rivals(public: Record, seat: int, sharp: bool, seats: Array, room: Array) -> None:
    """The other seats from the left, and how many unseen cards each has room for."""
    for index in range(public.rules.blocks):
        other = seats[index] = seat_after(public.rules, seat, index + 1)
        room[index] = unseen_cards(public, other)
        room[index] -= sharp * count(families_touched(public.rules, public.shown[other]))


@inlined
def estimate_family(
    public: Record, seats: Array, room: Array, first: int, hidden: int, sharp: bool, chances: Array
) -> None:
    """Each rival's chance of each hidden card of a family, a lane a card, counted from `first`.

    Every placement of those cards gets a weight, or none if it contradicts the history. The sums
    stay whole numbers, so 0 and 1 come out exactly. A seat weighs as much as it has unseen cards,
    and a denial holds until it draws. `sharp` also leaves out the cards that its other families
    take up, and counts only the cards drawn since a denial.
    """
    others, zero, one = public.rules.players - 1, spread(0), spread(1)
    weights, lost = scratch_lanes(MAX_SEATS), scratch_lanes(MAX_SEATS)
    proofs = scratch(np.int64, MAX_SEATS)
    totals, provers = choose(hidden, spread(public.pile), one), 0
    for index in range(others):
        other = np.uint64(seats[index])
        shown = public.shown[other] >> first & family_cards(public.rules, 0)
        weight = spread(room[index] + (sharp & (shown != 0)))
        if sharp and public.rules.dealt < public.rules.cards:
            drawn = spread(public.draws[other]) - load_lanes(public.denied_at[other], first)
            weight = choose(public.denied[other] >> first, least(weight, drawn), weight)
        weights[index] = choose(hidden & ~(public.lacks[other] >> first), weight, zero)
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
