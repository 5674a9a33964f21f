"""The belief network of the asking games. It infers from the events who holds each card.

A unit is a family. The features are computed for all families at once, one in each SIMD lane.
"""

import math
from collections import namedtuple

import numpy as np

from parlour.envs.engine.intrinsics import bits, count, keep_loops_rolled, members, scratch
from parlour.envs.engine.jit import inlined, kernel
from parlour.envs.engine.records import MAX_SEATS, Array, Record

from . import evidence as known
from .asking import MOST_ROLES, Options, options_in
from .evidence import ASKED, CARD_FACTS, FAMILY_FACTS, HOLDS, LACKS, SHOWN, TALLIES
from .layers import add_up, dense, estimate, put, width_of
from .reading import choose_families, families_of
from .standings import rival_of, scores_of
from .vectors import LANES, Vector, exp, flags, lanes_of, scratch_vectors, spread, store, total

# Each logit includes HIT_BIAS times the chance of a hit, so an untrained network asks sensibly.
HIT_BIAS = 6.0
PATIENCE = 50  # After this many asks with no progress, noise is added to stop repeated asks.
WHOLE_ROWS = 8  # In training, every 8th row also gets features for the families not in hand.
CLOCK_PERIOD = 2039
NOISE = np.random.RandomState(0).gumbel(size=CLOCK_PERIOD + 7 * 60).astype(np.float32)

Table = namedtuple(
    "Table", "size unseen score margin margin_to_left left left_each team_lead fewness quiet pile"
)
# The rules and the opponents' style of play, which affect how much each of their asks reveals.
Style = namedtuple("Style", "active any_pile asked_goes_next put_off prompt late breadth earliness")
Family = namedtuple(
    "Family",
    "missing one_missing two_missing one_held held any_secret secret denied located unlocated "
    "in_pile shown_by_others",
)
Seat = namedtuple("Seat", "expected none lacks_mine lacks_wanted asked_mine asked_wanted")
History = namedtuple(
    "History",
    "shown misses given age draws since_ask since_gift since_any_ask since_any_gain taken "
    "any_taken",
)
Standing = namedtuple(
    "Standing",
    "size unseen exposure tightness shown earliness lead partner active is_next turn put_off "
    "prompt late breadth",
)
TABLE = width_of(Table, Options, Style) - 1  # `asked_goes_next` is in Options and in Style.
FAMILY, SEAT = width_of(Family, History, Style), width_of(Seat, History, Standing)
_STANDINGS_AT = width_of(Seat, History)


@inlined
def _put_standings(
    offsets: Record, seen: Array, tallies: Array, table: Array, seats: Array
) -> Style:
    """Write the features in the order of `Standing` and `Table`."""
    scores, active = scores_of(offsets, seen)
    for seat in range(1, offsets.players):
        size, unseen, shown, misses, put_off, prompt, late, opened = tallies[:, seat]
        exposure, tightness = 1 / (1 + unseen), 1 / (1 + max(unseen - shown, 0))
        hand = size / 8, unseen / 8, exposure, tightness, shown / 3, 2 / (2 + misses)
        habits = min(put_off, 2), min(prompt, 4) / 2, min(late, 2), 2 * opened / (2 + misses)
        put(seats[seat - 1, _STANDINGS_AT:], (hand, rival_of(offsets, seen, seat, active), habits))
    pile = np.rint(seen[offsets.pile] * offsets.cards)
    own = tallies[known.SIZE, 0] / 8, tallies[known.UNSEEN, 0] / 8
    summary = own, scores, 2 / offsets.players, seen[offsets.quiet], pile / 20
    options, theirs = options_in(offsets, seen), tallies[:, 1 : offsets.players]
    misses = theirs[known.ALL_MISSES].sum()
    style = Style(
        active=count(active) / 3,
        any_pile=min(pile, 1),
        asked_goes_next=options.asked_goes_next,
        put_off=min(theirs[known.PUT_OFF].sum(), 2),
        prompt=min(theirs[known.PROMPT].sum(), 6) / 3,
        late=min(theirs[known.LATE].sum(), 1),
        breadth=min(max(theirs[known.OPENED].sum() - misses, -8), 8) / 4,
        earliness=8 / (8 + misses),
    )
    put(table, (summary, options[1:], style))
    return style


@inlined
def _history(facts: Array, taken: Vector) -> History:
    return History(
        shown=facts[SHOWN],
        misses=1 / (1 + facts[known.MISSES]),
        given=1 / (1 + facts[known.GIVEN]),
        age=1 / (1 + facts[known.AGE]),
        draws=1 / (1 + facts[known.DRAWS]),
        since_ask=1 / (1 + facts[known.SINCE_ASK]),
        since_gift=1 / (1 + facts[known.SINCE_GIFT]),
        since_any_ask=1 / (1 + facts[known.SINCE_ANY_ASK]),
        since_any_gain=1 / (1 + facts[known.SINCE_ANY_GAIN]),
        taken=taken * 0.5,
        any_taken=min(taken, 1),
    )


@inlined
def _put_features(
    offsets: Record, seen: Array, chosen: int, order: Array, table: Array,
    own: Array, family: Array, seats: Array, counted: Array, cards: Array,
) -> int:  # fmt: skip
    """Write the features, and return the number of families in hand.

    `order` gets the family of each SIMD lane: first those in hand, then the rest of `chosen`.
    """
    hand, roles = bits(seen, offsets.hand, offsets.cards), offsets.roles
    in_hand, lane_of, units = families_of(offsets, hand) & chosen, scratch(np.uint64, LANES), 0
    for families in (in_hand, chosen & ~in_hand, ~chosen & (1 << offsets.families) - 1):
        for index in members(families):
            order[units], lane_of[index], units = index, units, units + 1
    size = spread(0)
    for role in range(roles):
        lanes = 0
        for unit in range(count(in_hand)):
            lanes |= (hand >> order[unit] * roles + role & 1) << unit
        own[role] = flags(lanes)
        size += own[role]
    held, hidden = min(size, 1), scratch_vectors(MOST_ROLES)
    facts = scratch_vectors(FAMILY_FACTS, MAX_SEATS)
    tallies = scratch(np.float32, TALLIES, MAX_SEATS)
    live = known.gather(offsets, seen, lane_of, own, held, cards, facts, tallies)
    style = _put_standings(offsets, seen, tallies, table, seats)

    for role in range(roles):
        hidden[role] = live - own[role]
        for seat in range(1, offsets.players):
            hidden[role] -= cards[HOLDS, seat, role]
    # A family that is not in hand may have been laid face down before the oldest event kept.
    rest = max(total(live) * roles - tallies[known.SIZE, : offsets.players].sum(), 0)
    outside = held * np.rint(seen[offsets.pile] * offsets.cards) + (1 - held) * rest
    known.count_cards(offsets, hidden, outside, cards, facts, tallies, counted)

    located = shown = spread(0)
    for seat in range(offsets.players - 1, -1, -1):
        expected = taken = lacks = lacks_mine = asked = asked_mine = spread(0)
        none = spread(1)
        for role in range(roles):
            expected, none = expected + counted[seat, role], none * (1 - counted[seat, role])
            lacks, asked = lacks + cards[LACKS, seat, role], asked + cards[ASKED, seat, role]
            lacks_mine += cards[LACKS, seat, role] * own[role]
            asked_mine += cards[ASKED, seat, role] * own[role]
            taken += cards[HOLDS, seat, role]
        history = _history(facts[:, seat], taken)
        if seat:
            features = Seat(
                expected=expected,
                none=none,
                lacks_mine=lacks_mine * 0.5,
                lacks_wanted=(lacks - lacks_mine) * 0.5,
                asked_mine=asked_mine,
                asked_wanted=asked - asked_mine,
            )
            put(seats[seat - 1], (features, history))
            located, shown = located + taken, shown + history.shown
        else:
            missing = roles - size
            summary = Family(
                missing=missing * 0.5,
                one_missing=missing == 1,
                two_missing=missing == 2,
                one_held=size == 1,
                held=held,
                any_secret=min(size - taken, 1),
                secret=(size - taken) * 0.5,
                denied=lacks * 0.5,
                located=located * 0.5,
                unlocated=min(missing - located, 2) * 0.5,
                in_pile=expected * 0.5,
                shown_by_others=shown,
            )
            put(family[0], (summary, history, style))
    return count(in_hand)


@inlined
def _exploration_noise(offsets: Record, seen: Array) -> tuple[float, int]:
    """The noise's weight from 0 to 1, and an index into `NOISE` that changes with every ask."""
    impatience = np.float32(100) * seen[offsets.quiet] / np.float32(PATIENCE) - 1
    stall = seen[offsets.stall] if 0 < seen[offsets.stall] < 2**30 else 0
    return min(max(impatience, 0), 1), int(stall * 2**30) % 1_000_003 * 7919 % CLOCK_PERIOD


@inlined
def _believe(offsets: Record, weights: Array, counted: Array, cards: Array, belief: Array) -> None:
    """Write `belief`, a softmax over holders of log(`counted`) plus the weighted clues."""
    factors = scratch_vectors(MAX_SEATS, 5)
    _to_lanes(weights, factors)
    for role in range(offsets.roles):
        belief[0, role] = top = mass = spread(0)
        for seat in range(1, offsets.players):
            base, by_count, by_holds, by_asked, by_lacks = factors[seat - 1]
            shift = base + by_count * counted[seat, role] + by_holds * cards[HOLDS, seat, role]
            shift += by_asked * cards[ASKED, seat, role] + by_lacks * cards[LACKS, seat, role]
            belief[seat, role], top = 4 * shift, max(top, 4 * shift)
        for seat in range(offsets.players):
            shift = max(belief[seat, role] - top, -60)
            belief[seat, role] = exp(shift) * (counted[seat, role] + 1e-5)
            mass += belief[seat, role]
        for seat in range(1, offsets.players):
            belief[seat, role] = belief[seat, role] / mass


@inlined
def _to_lanes(units: Array, vectors: Array) -> None:
    lanes = lanes_of(vectors, 1)
    for group in range(np.uint64(len(units))):
        for feature in range(np.uint64(vectors.shape[1])):
            vectors[group, feature] = 0
        for unit in range(np.uint64(units.shape[1])):
            for feature in range(np.uint64(vectors.shape[1])):
                lanes[group, unit, feature] = units[group, unit, feature]


@kernel
def forward(
    net: Record, seen: Array, mask: Array, work: Array, logits: Array, estimates: Array
) -> None:
    keep_loops_rolled()
    offsets, others, roles = net.offsets, net.offsets.players - 1, net.offsets.roles
    named = bits(seen, offsets.hand, offsets.cards)
    for other in range(others):  # An app's rules may allow asks outside the families in hand.
        named |= bits(mask, other * offsets.cards, offsets.cards)
    chosen, order = families_of(offsets, named), scratch(np.int64, LANES)
    own, facts = scratch_vectors(MOST_ROLES), scratch_vectors(1, FAMILY)
    seat_facts, counted = scratch_vectors(MAX_SEATS, SEAT), scratch_vectors(MAX_SEATS, MOST_ROLES)
    cards = scratch_vectors(CARD_FACTS, MAX_SEATS, MOST_ROLES)
    held = _put_features(
        offsets, seen, chosen, order, work[0, 0], own, facts, seat_facts, counted, cards
    )
    units, summary, table, context = count(chosen), work[:1, :1], work[:1, 1:2], work[:1, 2:3]
    family, mixed, shared = work[1:2, :units], work[2:3, :units], work[3:4, :units]
    seats, spare = work[4 : 4 + others, :units], work[4 + others : 4 + 2 * others, :units]

    dense(shared, net.family_to_seat, lanes_of(facts, 1))
    dense(spare, net.seat_in, lanes_of(seat_facts, 1), shared, relu=True)
    for unit in range(units):
        add_up(shared[0, unit], 0, spare[:, unit], net.seat_in.outputs, 1.0)
    dense(family, net.family_in, lanes_of(facts, 1))
    dense(family, net.seats_to_family, shared, family, relu=True)
    dense(shared, net.family_to_belief, family)
    dense(seats, net.seat_mix, spare, shared, relu=True)
    dense(spare, net.clue_weights, seats)
    belief, best = scratch_vectors(MAX_SEATS, MOST_ROLES), scratch_vectors(MOST_ROLES)
    _believe(offsets, spare, counted, cards, belief)

    outlook, odds = scratch_vectors(1, 4), scratch_vectors(MAX_SEATS, 3)
    best[:] = richest = spread(0)
    for seat in range(1, offsets.players):
        expected = most = spread(0)
        none = spread(1)
        for role in range(roles):
            chance = belief[seat, role] * (1 - own[role])
            expected, most, none = expected + chance, max(most, chance), none * (1 - chance)
            best[role] = max(best[role], chance)
        put(odds[seat - 1], (expected, most, none))
        richest = max(richest, expected)
    expected = most = spread(0)
    completion = spread(1)
    for role in range(roles):
        expected, most = expected + best[role], max(most, best[role])
        completion *= best[role] + own[role]
    put(outlook[0], (expected * 0.5, completion, most, richest * 0.5))

    dense(mixed, net.belief_to_family, lanes_of(outlook, 1))
    dense(mixed, net.family_mix, family, mixed, relu=True)
    add_up(summary[0, 0], TABLE, mixed[0, :held], net.family_mix.outputs, 0.25)
    dense(table, net.table_in, summary, relu=True)
    dense(context, net.table_to_family, table)
    dense(family, net.family_out, mixed, context, relu=True)
    dense(shared, net.family_to_ask, family)
    dense(spare, net.belief_to_seat, lanes_of(odds, 1), shared)
    dense(spare, net.seat_out, seats, spare, relu=True)
    dense(seats, net.ask_weights, spare)

    factors, scores = scratch_vectors(MAX_SEATS, 7), scratch_vectors(1)
    _to_lanes(seats, factors)
    impatience, clock = _exploration_noise(offsets, seen)
    logits[:] = 0
    for seat in range(1, offsets.players):
        base, by_chance, by_sureness, by_hope, by_holds, by_best, by_denial = factors[seat - 1]
        for role in range(roles):
            chance = belief[seat, role] * (1 - own[role])
            score = base + by_chance * chance + by_sureness * (chance * chance * (chance * chance))
            score += by_hope * min(30 * chance, 1) + by_holds * cards[HOLDS, seat, role]
            score += by_best * best[role] + by_denial * cards[LACKS, 0, role]
            scores[0] = 4 * score + HIT_BIAS * chance
            for unit in range(np.uint64(units)):
                action = np.uint64((seat - 1) * offsets.cards + order[unit] * roles + role)
                logit = lanes_of(scores, 1)[0, unit]
                if impatience > 0:
                    log_chance = math.log(lanes_of(belief, 2)[seat, role, unit])
                    logit += impatience * (3 * log_chance + NOISE[clock + np.int64(action)] - logit)
                logits[action] = logit
    if len(estimates):
        dense(shared, net.family_value, family)
        dense(context, net.table_value, table)
        estimate(net, context[0, 0, 0] + shared[0, :held, 0].sum(), TABLE, work, estimates)


def features(plan: Array, observations: Array) -> dict[str, Array]:
    rows, players, roles = len(observations), plan["players"][0], plan["roles"][0]
    chosen = np.empty(rows, np.int64)
    units = choose_families(plan, observations, WHOLE_ROWS, chosen)
    arrays: dict[str, Array] = {
        "slots": np.empty(units, np.int64),
        "rows": np.empty(units, np.int64),
        "held": np.empty((units, 1), np.float32),
        "own": np.empty((roles, units), np.float32),
        "table": np.empty((rows, TABLE), np.float32),
        "family": np.empty((FAMILY, units), np.float32),
        "seat": np.empty((SEAT, players - 1, units), np.float32),
        "counted": np.empty((players, roles, units), np.float32),
        "cards": np.empty((CARD_FACTS, players, roles, units), np.float32),
        "impatience": np.empty((rows, 1), np.float32),
        "clock": np.empty((rows, 1), np.int64),
    }
    _put_batch(plan, observations, chosen, *arrays.values())
    return arrays


@kernel
def _put_batch(
    plan: Array, observations: Array, chosen: Array,
    slots: Array, rows: Array, held: Array, all_own: Array, table: Array, families: Array,
    seats: Array, all_counted: Array, all_cards: Array, impatience: Array, clock: Array,
) -> None:  # fmt: skip
    offsets, order, start = plan[0], scratch(np.int64, LANES), 0
    own, facts = scratch_vectors(MOST_ROLES), scratch_vectors(1, FAMILY)
    seat_facts, counted = scratch_vectors(MAX_SEATS, SEAT), scratch_vectors(MAX_SEATS, MOST_ROLES)
    cards = scratch_vectors(CARD_FACTS, MAX_SEATS, MOST_ROLES)
    for row, seen in enumerate(observations):
        in_hand = _put_features(
            offsets, seen, chosen[row], order, table[row], own, facts, seat_facts, counted, cards
        )
        units = count(chosen[row])
        impatience[row, 0], clock[row, 0] = _exploration_noise(offsets, seen)
        for unit in range(units):
            slots[start + unit], rows[start + unit] = row * offsets.families + order[unit], row
            held[start + unit, 0] = unit < in_hand
        for feature in range(FAMILY):
            store(families[feature], start, units, facts[0, feature])
        for other in range(offsets.players - 1):
            for feature in range(SEAT):
                store(seats[feature, other], start, units, seat_facts[other, feature])
        for role in range(offsets.roles):
            store(all_own[role], start, units, own[role])
            for seat in range(offsets.players):
                store(all_counted[seat, role], start, units, counted[seat, role])
                for fact in range(CARD_FACTS):
                    store(all_cards[fact, seat, role], start, units, cards[fact, seat, role])
        start += units
