"""The asking games' network on `knowledge`. Its units are the families in hand."""

from collections import namedtuple

import numpy as np

from parlour.envs.engine.intrinsics import bits, count, members, scratch
from parlour.envs.engine.records import MAX_CARDS, MAX_SEATS, Array, Record
from parlour.envs.games.asking.spec import MOST_ROLES as MOST_ROLES

from .compiling import inlined, jit, kernel
from .layers import add_up, dense, put, width_of
from .reading import block, choose_families, families_of, of_seat
from .vectors import LANES, load, spread, store

HIT_BIAS = 4.0  # Added to a sure ask's logit, so that training starts from card counting.
PATIENCE = 50  # After this many fruitless asks the hit chance takes over, which breaks circles.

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
def options_in(at: Record, seen: Array) -> Options:
    flags = seen[at.rules :]
    return Options(flags[0], flags[1], flags[2], flags[3], flags[4], flags[5], flags[6])


@inlined
def _put_standings(at: Record, seen: Array, table: Array, standings: Array) -> None:
    own, margin = of_seat(at, seen, 0, at.score) * at.families / 2, -np.inf
    ours, laid, teams, active, turn = own, own, 0.0, 0, 0
    for seat in range(1, at.players):
        active += of_seat(at, seen, seat, at.size) > 0
    for seat in range(1, at.players):
        size, partner = of_seat(at, seen, seat, at.size), of_seat(at, seen, seat, at.partner)
        score = of_seat(at, seen, seat, at.score) * at.families / 2
        unseen = of_seat(at, seen, seat, at.unseen) * at.cards
        margin, teams = max(margin, score - own), max(teams, partner)
        ours, laid, turn = ours + score * partner, laid + score, turn + (size > 0)
        standing = Standing(
            size=size * at.cards / 8,
            unseen=unseen / 8,
            exposure=1 / (1 + unseen),
            lead=score - own,
            partner=partner,
            active=size > 0,
            is_next=turn == 1,
            turn=turn / max(active, 1),
        )
        put(standings[seat], standing)
    left = at.families / 2 - laid
    summary = Table(
        size=of_seat(at, seen, 0, at.size) * at.cards / 8,
        unseen=of_seat(at, seen, 0, at.unseen) * at.cards / 8,
        score=own,
        margin=margin,
        margin_to_left=min(max(margin / (left + 0.25), -2), 2),
        left=left / 2,
        left_each=2 * left / at.players,
        team_lead=(2 * ours - laid) * teams,
        fewness=2 / (at.players - 1),
        active=active / 3,
        pile=2 * seen[at.pile],
        any_pile=seen[at.pile] > 0,
    )
    put(table, (summary, options_in(at, seen), seen[at.quiet]))


@jit
def _put_features(
    at: Record, seen: Array, chosen: int, unit: int,
    table: Array, families: Array, seats: Array, best: Array,
) -> None:  # fmt: skip
    """The units are written from `unit` on. `best` is the best chance of each card."""
    standings = scratch(np.float32, MAX_SEATS, _STANDING)
    _put_standings(at, seen, table, standings)
    notes, roles = scratch(np.int64, MAX_SEATS, 4), at.roles
    for seat in range(at.players):
        for index, part in enumerate((at.asked, at.holds, at.lacks, at.shown)):
            notes[seat, index] = bits(seen, block(at, seat) + part, at.cards)
    hand = bits(seen, at.hand, at.cards)
    for index in members(chosen):
        first = index * roles
        cards, likeliest, located, in_hands = (1 << roles) - 1 << first, spread(0), 0, np.float32(0)
        own, wanted = hand & cards, ~hand & cards
        for seat in range(1, at.players):
            asked, holds, lacks, shown = notes[seat]
            start = block(at, seat) + at.chance + first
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
    at, best = net.at, scratch(np.float32, _CARDS_AND_OVERHANG)
    held, others = families_of(at, bits(seen, at.hand, at.cards)), at.players - 1
    units, width = count(held), net.family_in.outputs
    _put_features(at, seen, held, 0, work[0, 0], work[1], work[4:], best)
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

    # Each family and opponent has its own weights for the features of the cards to ask for.
    urgency = HIT_BIAS + max(np.float32(100) * seen[at.quiet] - PATIENCE, 0)
    logits[:] = 0
    for unit, index in enumerate(members(held)):
        first = index * at.roles
        likeliest = load(best, first, LANES)
        denied = load(seen, block(at, 0) + at.lacks + first, at.roles)
        for other in range(others):
            weights = seats[other, unit]
            chance = load(seen, block(at, other + 1) + at.chance + first, at.roles)
            score = weights[0] + weights[1] * chance + weights[2] * (chance == 1)
            score += weights[3] * (chance > 0) + weights[4] * likeliest + weights[5] * denied
            store(logits, other * at.cards + first, at.roles, 4 * score + urgency * chance)
    if len(estimates):
        dense(shared, net.family_value, family)
        dense(context, net.table_value, table)
        estimates[0] = context[0, 0, 0] + shared[0, :, 0].sum()


def features(offsets: Array, observations: Array) -> dict[str, Array]:
    rows, others, roles = len(observations), offsets["players"][0] - 1, offsets["roles"][0]
    chosen = np.empty(rows, np.int64)
    units = choose_families(offsets, observations, 0, chosen)
    arrays: dict[str, Array] = {
        "rows": np.empty(units, np.int64),
        "families": np.empty(units, np.int64),
        "table": np.empty((rows, TABLE), np.float32),
        "family": np.empty((units, FAMILY), np.float32),
        "seat": np.empty((others, units, SEAT), np.float32),
        "ask": np.empty((roles, 2 + others, units), np.float32),
    }
    _put_batch(offsets, observations, chosen, *arrays.values())
    return arrays


@kernel
def _put_batch(
    offsets: Array, observations: Array, chosen: Array,
    rows: Array, families: Array, table: Array, family: Array, seats: Array, asks: Array,
) -> None:  # fmt: skip
    at, best, unit = offsets[0], scratch(np.float32, _CARDS_AND_OVERHANG), 0
    for row, seen in enumerate(observations):
        _put_features(at, seen, chosen[row], unit, table[row], family, seats, best)
        for index in members(chosen[row]):
            rows[unit], families[unit] = row, index
            for role in range(at.roles):
                card, ask = families[unit] * at.roles + role, asks[role, :, unit]
                ask[0], ask[1] = best[card], of_seat(at, seen, 0, at.lacks + card)
                for seat in range(1, at.players):
                    ask[1 + seat] = of_seat(at, seen, seat, at.chance + card)
            unit += 1
