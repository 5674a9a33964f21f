"""What the events of an asking game imply about each seat and card. A SIMD lane is a family.

Each fact depends only on one event and later ones, so it stays true when older events are dropped.
A newer event overrides an older one, and the observer's hand overrides both. A card is *unseen* if
no event has revealed who holds it.
"""

import numpy as np

from parlour.envs.engine.intrinsics import scratch
from parlour.envs.engine.jit import inlined
from parlour.envs.engine.log import DRAW, FAMILY, HIT, LUCKY_DRAW, MISS
from parlour.envs.engine.records import MAX_CARDS, MAX_SEATS, Array, Record

from .asking import MOST_ROLES
from .reading import MOST_NUMBERS, event_at, events_in, families_laid, of_seat
from .vectors import LANES, Vector, flags, lane, lanes_of, scratch_vectors, spread, total

ROUNDS, LONG_AGO = 3, 10_000
DOUBT = 1e-4  # The weight left on a seat that denied holding a card, in case the denial was false.
SLACK = 1e-3  # Keeps a division finite.

# The facts in `cards[fact, seat, role]`.
HOLDS = 0  # The seat was seen to take the card, and still holds it.
ASKED = 1  # It asked for the card, and missed.
LACKS = 2  # A miss showed that it lacks the card. This fades from 1 to 0 as the seat draws.
CARD_FACTS = 3
# The facts in `facts[fact, seat]`, for each family: the seat is known to hold an unseen card;
# its misses; the unseen cards that it gave up; the age of its last ask; and its draws since then.
SHOWN, MISSES, GIVEN, AGE, DRAWS = range(5)
# The seat's misses in any family, counted since each of these events in this family: its last ask,
# the last unseen card that it gave up, the last ask by any seat, and the last gain by any seat.
SINCE_ASK, SINCE_GIFT, SINCE_ANY_ASK, SINCE_ANY_GAIN = range(5, 9)
_TAKEN, FAMILY_FACTS = 9, 10
# The facts in `tallies[fact, seat]`: its cards, its unseen cards, families shown, and misses.
SIZE, UNSEEN, ALL_SHOWN, ALL_MISSES = range(4)
# The seat's style of play, as four counts: certain hits that it is postponing, certain hits that it
# took at once, certain hits that it took after a miss, and families in which it has asked.
PUT_OFF, PROMPT, LATE, OPENED, TALLIES = range(4, 9)


@inlined
def _replay(
    offsets: Record, seen: Array, lane_of: Array, cards: Array, facts: Array, tallies: Array
) -> tuple[int, Vector, Vector]:
    """Go through the events, oldest first. Returns the families laid, and the misses and draws.

    The misses and draws have a lane for each seat. Each `SINCE_` fact is set to the seat's number
    of misses at the time of its event. `gather` then subtracts that from the final number.
    """
    events, length = events_in(offsets, seen, HIT, scratch(np.float32, MOST_NUMBERS))
    holders, per_family = scratch(np.uint8, MAX_CARDS), 256 // offsets.roles + 1
    at_first_gain, at_latest = scratch_vectors(MAX_CARDS), scratch_vectors(2, LANES)
    for family in range(offsets.families):
        at_latest[0, family] = at_latest[1, family] = 0
    card, fact = lanes_of(cards, 3), lanes_of(facts, 2)
    misses = draws = prompt = late = spread(0)
    laid = located = retaken = 0
    for age in range(length - 1, -1, -1):
        kind, actor, target, named = event_at(offsets, events, age)
        acting, bit = flags(1 << actor), 1 << named
        family = np.int64(named) * per_family >> 8  # Much faster than dividing by the roles.
        unit, role = lane_of[np.uint64(family)], np.uint64(np.int64(named) - family * offsets.roles)
        if kind == MISS:
            misses += acting
            fact[MISSES, actor, unit] += np.float32(1)
            card[ASKED, actor, role, unit] = 1
            card[LACKS, actor, role, unit] = lane(draws, actor)
            card[LACKS, target, role, unit] = lane(draws, target)
            card[HOLDS, actor, role, unit] = card[HOLDS, target, role, unit] = 0
        elif kind != HIT:
            draws += acting * np.float32((kind == DRAW) | (kind == LUCKY_DRAW))
            laid |= bit * (kind == FAMILY)
            if kind != LUCKY_DRAW:
                continue
        # An asker must hold a card of the family. If no such card is known, it has an unseen one.
        proven = (kind != LUCKY_DRAW) & (fact[_TAKEN, actor, unit] <= 0)
        fact[SHOWN, actor, unit] = np.float32(1) if proven else fact[SHOWN, actor, unit]
        if kind != MISS:
            if located & bit:
                hit = np.float32(kind == HIT)
                fact[_TAKEN, target, unit] -= hit
                card[HOLDS, holders[named], role, unit] = 0
                retaking = acting * (hit * np.float32(retaken & bit == 0))
                late += retaking * (misses > at_first_gain[named])
                prompt += retaking * (misses == at_first_gain[named])
                retaken |= bit
            else:
                at_first_gain[named] = misses
                if kind == HIT:
                    fact[SHOWN, target, unit] = 0
                    fact[GIVEN, target, unit] += np.float32(1)
                    fact[SINCE_GIFT, target, unit] = lane(misses, target)
            located, holders[named], at_latest[1, unit] = located | bit, actor, misses
            card[HOLDS, actor, role, unit] = 1
            fact[_TAKEN, actor, unit] += np.float32(1)
        fact[AGE, actor, unit], fact[DRAWS, actor, unit] = age, lane(draws, actor)
        fact[SINCE_ASK, actor, unit], at_latest[0, unit] = lane(misses, actor), misses
    latest = lanes_of(at_latest, 2)
    for seat in range(np.uint64(offsets.players)):
        tallies[PROMPT, seat], tallies[LATE, seat] = lane(prompt, seat), lane(late, seat)
        for unit in range(np.uint64(offsets.families)):
            fact[SINCE_ANY_ASK, seat, unit] = latest[0, unit, seat]
            fact[SINCE_ANY_GAIN, seat, unit] = latest[1, unit, seat]
    return laid, misses, draws


@inlined
def gather(
    offsets: Record, seen: Array, lane_of: Array, own: Array, held: Vector,
    cards: Array, facts: Array, tallies: Array,
) -> Vector:  # fmt: skip
    """Fill `cards`, `facts` and `tallies`. Returns the families not known to be laid down."""
    for seat in range(offsets.players):
        for fact in range(FAMILY_FACTS):
            facts[fact, seat] = LONG_AGO * (fact == AGE)
        for role in range(offsets.roles):
            cards[HOLDS, seat, role] = cards[ASKED, seat, role] = 0
            cards[LACKS, seat, role] = -LONG_AGO
    laid, misses, draws = _replay(offsets, seen, lane_of, cards, facts, tallies)
    laid, in_play = laid | families_laid(offsets, seen), 0
    for family in range(offsets.families):
        in_play |= (~laid >> family & 1) << lane_of[family]
    live, holding, holders = max(held, flags(in_play)), scratch_vectors(MAX_SEATS), spread(0)
    for seat in range(offsets.players):
        size, known = (
            np.rint(of_seat(offsets, seen, seat, offsets.size) * np.float32(offsets.cards)),
            spread(0),
        )
        for role in range(offsets.roles):
            possible = (live - own[role]) * np.float32(size > 0) if seat else own[role]
            cards[HOLDS, seat, role] *= possible
            known += cards[HOLDS, seat, role]
        unseen, missed, drawn = max(size - total(known), 0), lane(misses, seat), lane(draws, seat)
        for role in range(offsets.roles):
            fresh = (drawn - cards[LACKS, seat, role]) / max(unseen, 1)
            cards[LACKS, seat, role] = max(1 - fresh, 0)
        facts[SHOWN, seat] *= live
        facts[DRAWS, seat] = drawn - facts[DRAWS, seat]
        for fact in range(SINCE_ASK, _TAKEN):
            facts[fact, seat] = missed - facts[fact, seat]
        holding[seat] = known > 0
        holders += holding[seat]
        tallies[SIZE, seat], tallies[UNSEEN, seat], tallies[ALL_MISSES, seat] = size, unseen, missed
        tallies[ALL_SHOWN, seat] = total(facts[SHOWN, seat])
        tallies[OPENED, seat] = total(facts[AGE, seat] < LONG_AGO)
    for seat in range(offsets.players):
        sure = max(holding[seat], facts[SHOWN, seat]) * (holders > holding[seat])
        tallies[PUT_OFF, seat] = total(sure * (facts[SINCE_ANY_GAIN, seat] > 0))
    return live


@inlined
def count_cards(
    offsets: Record, hidden: Array, outside: Vector, cards: Array, facts: Array, tallies: Array,
    chances: Array,
) -> None:  # fmt: skip
    """Fill `chances[holder, role]` by counting alone. Holder 0 is the pile, of `outside` cards.

    If a seat is known to hold a card of a family, each round of loopy belief propagation raises its
    weight for each card: the more so, the less likely it is to hold another card of that family.
    Sums are added in the same order as in the ONNX graph, so that both round in the same way.
    """
    plain, weights = scratch_vectors(MAX_SEATS, MOST_ROLES), chances
    sums, elsewhere = scratch_vectors(MOST_ROLES), scratch_vectors(MOST_ROLES)
    pile = outside + DOUBT * SLACK
    for seat in range(1, offsets.players):
        room = max(tallies[UNSEEN, seat] - tallies[ALL_SHOWN, seat], 0) + facts[SHOWN, seat]
        for role in range(offsets.roles):
            plain[seat, role] = (room + SLACK) * (1 + DOUBT - cards[LACKS, seat, role])
            weights[seat, role] = plain[seat, role]
    for finished in range(ROUNDS + 1):
        for role in range(offsets.roles):
            weight = spread(0)
            for seat in range(1, offsets.players):
                weight += weights[seat, role]
            sums[role] = weight
        for seat in range(1, offsets.players * (finished < ROUNDS)):
            none = spread(1)
            for role in range(offsets.roles):
                rivals, weight = max(sums[role] - weights[seat, role], 0) + pile, plain[seat, role]
                elsewhere[role] = 1 + SLACK - weight * hidden[role] / (rivals + weight)
                none *= elsewhere[role]
            for role in range(offsets.roles):
                lacking = facts[SHOWN, seat] * none / elsewhere[role]
                weights[seat, role] = plain[seat, role] / max(1 - lacking, SLACK)
    for role in range(offsets.roles):
        share = hidden[role] / (sums[role] + pile)
        chances[0, role] = pile * share
        for seat in range(1, offsets.players):
            chances[seat, role] = weights[seat, role] * share + cards[HOLDS, seat, role]
