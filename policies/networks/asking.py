"""The asking games' counting network for the `knowledge` encoding. A unit is a family in hand."""

from collections import namedtuple

import numpy as np

from parlour.envs.engine.intrinsics import bits, count, keep_loops_rolled, members, scratch
from parlour.envs.engine.jit import inlined, jit, kernel
from parlour.envs.engine.records import MAX_CARDS, MAX_SEATS, Array, Record
from parlour.envs.games.asking.spec import MOST_ROLES as MOST_ROLES

from .layers import add_up, dense, put, width_of
from .reading import block, choose_families, families_of, of_seat
from .standings import rival_of, scores_of
from .vectors import LANES, load, spread, store

# Each logit includes HIT_BIAS times the chance of a hit, so an untrained network asks sensibly.
HIT_BIAS = 4.0
PATIENCE = 50  # After this many asks with no progress the bias grows, which stops repeated asks.

Options = namedtuple(
    "Options", "asked_goes_next lucky_draw fishing_penalty replacements teams face_up replay_ties"
)
Table = namedtuple(
    "Table",
    "size unseen score margin margin_to_left left left_each team_lead fewness active pile any_pile",
)
Family = namedtuple(
    "Family",
    "missing one_missing two_missing one_held exposed all_exposed shown denied asked expected "
    "completion unsure located in_pile",
)
Seat = namedtuple(
    "Seat",
    "expected best none sure located lacks_mine lacks_wanted asked_mine asked_wanted shown "
    "shown_mine",
)
Standing = namedtuple("Standing", "size unseen exposure lead partner active is_next turn")
TABLE, FAMILY, SEAT = width_of(Table, Options) + 1, width_of(Family), width_of(Seat, Standing)
_STANDING, _CARDS_AND_OVERHANG = width_of(Standing), MAX_CARDS + LANES


@inlined
def options_in(offsets: Record, seen: Array) -> Options:
    flags = seen[offsets.rules :]
    return Options(flags[0], flags[1], flags[2], flags[3], flags[4], flags[5], flags[6])


@inlined
def _put_standings(offsets: Record, seen: Array, table: Array, standings: Array) -> None:
    """Write the features in the order of `Standing` and `Table`."""
    scores, active = scores_of(offsets, seen)
    for seat in range(offsets.players):
        size = of_seat(offsets, seen, seat, offsets.size) * offsets.cards
        unseen = of_seat(offsets, seen, seat, offsets.unseen) * offsets.cards
        rival = rival_of(offsets, seen, seat, active)
        put(standings[seat], (size / 8, unseen / 8, 1 / (1 + unseen), rival))
    pile, fewness = seen[offsets.pile], 2 / (offsets.players - 1)
    summary = (
        standings[0, 0],
        standings[0, 1],
        scores,
        fewness,
        count(active) / 3,
        2 * pile,
        pile > 0,
    )
    put(table, (summary, options_in(offsets, seen), seen[offsets.quiet]))


@jit
def _put_features(
    offsets: Record, seen: Array, chosen: int, unit: int,
    table: Array, families: Array, seats: Array, best: Array,
) -> None:  # fmt: skip
    """Write the features of the `chosen` families, starting at index `unit`.

    For each of their cards, `best` gets the highest probability that any one other seat holds it.
    """
    keep_loops_rolled()
    standings = scratch(np.float32, MAX_SEATS, _STANDING)
    _put_standings(offsets, seen, table, standings)
    notes, roles = scratch(np.int64, MAX_SEATS, 4), offsets.roles
    for seat in range(offsets.players):
        for index, part in enumerate((offsets.asked, offsets.holds, offsets.lacks, offsets.shown)):
            notes[seat, index] = bits(seen, block(offsets, seat) + part, offsets.cards)
    hand = bits(seen, offsets.hand, offsets.cards)
    for index in members(chosen):
        first = index * roles
        cards, likeliest, located, in_hands = (1 << roles) - 1 << first, spread(0), 0, np.float32(0)
        own, wanted = hand & cards, ~hand & cards
        for seat in range(1, offsets.players):
            asked, holds, lacks, shown = notes[seat]
            start = block(offsets, seat) + offsets.chance + first
            expected, most, none, sure = np.float32(0), np.float32(0), np.float32(1), 0
            for role in range(roles):
                chance = seen[np.uint64(start + role)]
                expected, most = expected + chance, chance if chance > most else most
                none, sure = none * (np.float32(1) - chance), sure + (chance >= 1)
            likeliest = max(likeliest, load(seen, start, roles))
            located, in_hands = located + count(holds & cards), in_hands + expected
            features = Seat(
                expected=expected,
                best=most,
                none=none,
                sure=sure,
                located=count(holds & cards),
                lacks_mine=count(lacks & own) / 2,
                lacks_wanted=count(lacks & wanted) / 2,
                asked_mine=count(asked & own),
                asked_wanted=count(asked & wanted),
                shown=shown & cards != 0,
                shown_mine=count(shown & own) / 2,
            )
            put(seats[seat - 1, unit], features)
            for place in range(_STANDING):
                seats[seat - 1, unit, len(features) + place] = standings[seat, place]
        store(best, first, LANES, likeliest)
        expected, completion, sure = np.float32(0), np.float32(1), 0
        for card in range(first, first + roles):
            expected, sure = expected + best[card], sure + (best[card] >= 1)
            completion *= best[card] + np.float32(own >> card & 1)
        asked, holds, lacks, shown = notes[0]
        missing, exposed = count(wanted), count(holds & cards)
        family = Family(
            missing=missing / 2,
            one_missing=missing == 1,
            two_missing=missing == 2,
            one_held=missing == roles - 1,
            exposed=exposed / 2,
            all_exposed=exposed + missing == roles,
            shown=shown & cards != 0,
            denied=count(lacks & cards) / 2,
            asked=asked & cards != 0,
            expected=expected / 2,
            completion=completion,
            unsure=(missing - sure) / 2,
            located=located / 2,
            in_pile=(missing - in_hands) / 2,
        )
        put(families[unit], family)
        unit += 1


@kernel
def forward(
    net: Record, seen: Array, mask: Array, work: Array, logits: Array, estimates: Array
) -> None:
    keep_loops_rolled()
    offsets, best = net.offsets, scratch(np.float32, _CARDS_AND_OVERHANG)
    held, others = (
        families_of(offsets, bits(seen, offsets.hand, offsets.cards)),
        offsets.players - 1,
    )
    units, width = count(held), net.family_in.outputs
    _put_features(offsets, seen, held, 0, work[0, 0], work[1], work[4:], best)
    summary, table, context = work[:1, :1], work[:1, 1:2], work[:1, 2:3]
    facts, family, shared = work[1:2, :units], work[2:3, :units], work[3:4, :units]
    seats, spare = work[4 + others : 4 + 2 * others, :units], work[4 : 4 + others, :units]

    dense(shared, net.family_to_seat, facts)
    dense(seats, net.seat_in, spare, shared, relu=True)
    for unit in range(units):
        add_up(facts[0, unit], FAMILY, seats[:, unit], net.seat_in.outputs, 1.0)
    dense(shared, net.family_in, facts, relu=True)
    add_up(summary[0, 0], TABLE, shared[0], width, 0.25)
    dense(table, net.table_in, summary, relu=True)
    dense(context, net.table_to_family, table)
    dense(family, net.family_mix, shared, context, relu=True)
    dense(shared, net.family_to_ask, family)
    dense(spare, net.seat_mix, seats, shared, relu=True)
    dense(seats, net.ask_weights, spare)

    # The network outputs weights for each family and opponent. They score each card's features.
    urgency = HIT_BIAS + max(np.float32(100) * seen[offsets.quiet] - PATIENCE, 0)
    logits[:] = 0
    for unit, index in enumerate(members(held)):
        first = index * offsets.roles
        likeliest = load(best, first, LANES)
        denied = load(seen, block(offsets, 0) + offsets.lacks + first, offsets.roles)
        for other in range(others):
            weights = seats[other, unit]
            chance = load(seen, block(offsets, other + 1) + offsets.chance + first, offsets.roles)
            score = weights[0] + weights[1] * chance + weights[2] * (chance == 1)
            score += weights[3] * (chance > 0) + weights[4] * likeliest + weights[5] * denied
            store(
                logits, other * offsets.cards + first, offsets.roles, 4 * score + urgency * chance
            )
    if len(estimates):
        dense(shared, net.family_value, family)
        dense(context, net.table_value, table)
        estimates[0] = context[0, 0, 0] + shared[0, :, 0].sum()


def features(plan: Array, observations: Array) -> dict[str, Array]:
    rows, others, roles = len(observations), plan["players"][0] - 1, plan["roles"][0]
    chosen = np.empty(rows, np.int64)
    units = choose_families(plan, observations, 0, chosen)
    arrays: dict[str, Array] = {
        "rows": np.empty(units, np.int64),
        "families": np.empty(units, np.int64),
        "table": np.empty((rows, TABLE), np.float32),
        "family": np.empty((units, FAMILY), np.float32),
        "seat": np.empty((others, units, SEAT), np.float32),
        "ask": np.empty((roles, 2 + others, units), np.float32),
    }
    _put_batch(plan, observations, chosen, *arrays.values())
    return arrays


@kernel
def _put_batch(
    plan: Array, observations: Array, chosen: Array,
    rows: Array, families: Array, table: Array, family: Array, seats: Array, asks: Array,
) -> None:  # fmt: skip
    offsets, best, unit = plan[0], scratch(np.float32, _CARDS_AND_OVERHANG), 0
    for row, seen in enumerate(observations):
        _put_features(offsets, seen, chosen[row], unit, table[row], family, seats, best)
        for index in members(chosen[row]):
            rows[unit], families[unit] = row, index
            for role in range(offsets.roles):
                card, ask = families[unit] * offsets.roles + role, asks[role, :, unit]
                ask[0], ask[1] = best[card], of_seat(offsets, seen, 0, offsets.lacks + card)
                for seat in range(1, offsets.players):
                    ask[1 + seat] = of_seat(offsets, seen, seat, offsets.chance + card)
            unit += 1
