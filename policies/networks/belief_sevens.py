"""The belief network of Sevens, which reads the plays and knocks.

A unit is an *end*: a card that may be played next, together with a direction, upward or downward,
in which its suit continues. To knock is to pass. The `pivot` is the rank that starts each suit.
"""

from collections import namedtuple
from typing import Any

import numpy as np

from parlour.envs.engine.intrinsics import bits, count, highest, keep_loops_rolled, lowest, scratch
from parlour.envs.engine.jit import inlined, jit, kernel
from parlour.envs.engine.log import PASS, PLAY
from parlour.envs.engine.records import MAX_CARDS, MAX_SEATS, Array, Record, divide

from .layers import MOST_UNITS, add_up, dense, estimate, put, width_of
from .reading import MOST_NUMBERS, event_at, events_in, of_seat
from .sevens import Match, along, match_of
from .vectors import flags, lane, scratch_vectors, spread, store

NEAR = 6  # For this many cards beyond an end, a feature says whether the observer holds each one.

End = namedtuple(
    "End",
    "mine starts past own_past any_own_past nearness blocking blocked mine_blocking mine_blocked "
    "mine_with_more",
)
Seat = namedtuple("Seat", "knocked freshness opened_it chance")
Race = namedtuple("Race", "size lead closeness")
Table = namedtuple("Table", "smallest mean next_size danger choices")
END, SEAT = width_of(End) + NEAR, width_of(Seat, Race, Match)
STANDING, TABLE = width_of(Race, Match), width_of(Race, Match, Table)
_NO_CARD = MAX_CARDS
_MARKS = MAX_CARDS + 1


@inlined
def _open_ends(offsets: Record, seen: Array) -> tuple[int, int]:
    """The playable cards whose suit continues upward, and those whose suit continues downward."""
    pivot, playable = (
        bits(seen, offsets.pivot, offsets.roles),
        bits(seen, offsets.playable, offsets.cards),
    )
    suit, rank, upward, downward = (1 << offsets.roles) - 1, pivot & -pivot, 0, 0
    for first in range(0, offsets.cards, offsets.roles):
        upward |= (suit & -max(rank, 1)) << first
        downward |= (suit & 2 * rank - 1) << first
    return playable & upward, playable & downward


@inlined
def _put_standings(
    offsets: Record, seen: Array, sizes: Array, table: Array, standings: Array
) -> None:
    smallest, all_sizes = np.inf, 0.0
    for seat in range(offsets.players):
        size = sizes[seat] = np.rint(
            of_seat(offsets, seen, seat, offsets.size) * np.float32(offsets.cards)
        )
        lead = min(max(size - sizes[0], -4), 4) / 2
        race = Race(size=size / 8, lead=lead, closeness=1 / (1 + size))
        put(standings[seat] if seat else table, (race, match_of(offsets, seen, seat)))
        if seat:
            smallest, all_sizes = min(smallest, size), all_sizes + size
    choices = bits(seen, offsets.hand, offsets.cards) & bits(seen, offsets.playable, offsets.cards)
    summary = Table(
        smallest=smallest / 4,
        mean=all_sizes / (4 * (offsets.players - 1)),
        next_size=sizes[1] / 4,
        danger=1 / (1 + smallest),
        choices=min(count(choices), 6) / 3,
    )
    put(table[STANDING:], summary)


@jit
def _put_features(
    offsets: Record, seen: Array, upward: int, downward: int, unit: int,
    table: Array, ends: Array, seats: Array, cards: Array, ways: Array,
) -> None:  # fmt: skip
    """Write the ends from index `unit` on, each with its card and direction (1 or -1)."""
    sizes, standings = scratch(np.float32, MAX_SEATS), scratch(np.float32, MAX_SEATS, STANDING)
    _put_standings(offsets, seen, sizes, table, standings)
    # These vectors have a lane for each seat's knocks, and then a lane for each seat's plays.
    # `moves` holds the total counts, and `moves_at[card]` the counts when that card was played.
    moves, moves_at, players = spread(0), scratch_vectors(_MARKS), scratch(np.int64, _MARKS)
    (events, length), played = events_in(offsets, seen, PLAY, scratch(np.float32, MOST_NUMBERS)), 0
    for age in range(length - 1, -1, -1):
        kind, actor, _, card = event_at(offsets, events, age)
        moves += flags(((kind == PASS) | (kind == PLAY) << MAX_SEATS) << actor)
        mark: Any = card if kind == PLAY else np.uint64(_NO_CARD)
        moves_at[mark], players[mark], played = moves, actor, played | 1 << mark

    hand, pivot = bits(seen, offsets.hand, offsets.cards), bits(seen, offsets.pivot, offsets.roles)
    while upward | downward:
        card = lowest(upward | downward)
        way = 1 if upward >> card & 1 else -1
        upward, downward = upward & ~(1 << card), downward & ~((way < 0) << card)
        suit, rank = divide(card, offsets.roles)
        past, mine = offsets.roles - 1 - rank if way > 0 else rank, hand >> card & 1
        own = along(offsets, hand, suit, way < 0) >> offsets.roles - past
        starts, farthest = pivot & ~(1 << rank) == 0, highest(own) + 1
        blocking, blocked = farthest - count(own), past - farthest
        end = End(
            mine=mine,
            starts=starts,
            past=past / 4,
            own_past=count(own) / 2,
            any_own_past=own != 0,
            nearness=(own != 0) / (lowest(own) + 1),
            blocking=blocking / 2,
            blocked=blocked / 3,
            mine_blocking=mine * blocking / 2,
            mine_blocked=mine * blocked / 3,
            mine_with_more=mine * (own != 0),
        )
        put(ends[unit], end)
        store(ends[unit], len(end), NEAR, flags(own))

        # Except for a starting card, an end became playable when the card before it was played.
        before, since, opener, room = max(card - way, 0), moves, 0, 0.0
        if not starts and before < offsets.cards and played >> before & 1:
            since, opener = moves - moves_at[before], players[before]
        for seat in range(1, offsets.players):
            room += sizes[seat] * (lane(since, seat) == 0)
        for seat in range(1, offsets.players):
            knocked, out = lane(since, seat) > 0, seats[seat - 1, unit]
            features = Seat(
                knocked=knocked,
                freshness=1 / (1 + lane(since, MAX_SEATS + seat)),
                opened_it=opener == seat,
                chance=sizes[seat] * (1 - knocked) * (1 - mine) / max(room, 1),
            )
            put(out, features)
            for index in range(STANDING):
                out[len(features) + index] = standings[seat, index]
        cards[unit], ways[unit] = card, way
        unit += 1


@kernel
def forward(
    net: Record, seen: Array, mask: Array, work: Array, logits: Array, estimates: Array
) -> None:
    keep_loops_rolled()
    offsets, others = net.offsets, net.offsets.players - 1
    cards, ways = scratch(np.int64, MOST_UNITS), scratch(np.int64, MOST_UNITS)
    upward, downward = _open_ends(offsets, seen)
    units = count(upward) + count(downward)
    _put_features(offsets, seen, upward, downward, 0, work[0, 0], work[1], work[4:], cards, ways)
    summary, table, context = work[:1, :1], work[:1, 1:2], work[:1, 2:3]
    facts, ends, mixed = work[1:2, :units], work[2:3, :units], work[3:4, :units]
    seat_facts, seats = work[4 : 4 + others, :units], work[4 + others : 4 + 2 * others, :units]

    dense(mixed, net.end_to_seat, facts)
    dense(seats, net.seat_in, seat_facts, mixed, relu=True)
    for unit in range(units):
        add_up(facts[0, unit], END, seats[:, unit], net.seat_in.outputs, 1 / others)
    dense(ends, net.end_in, facts, relu=True)
    add_up(summary[0, 0], TABLE, ends[0], net.end_in.outputs, 0.25)
    dense(table, net.table_in, summary, relu=True)
    dense(context, net.table_to_end, table)
    dense(mixed, net.end_mix, ends, context, relu=True)
    dense(ends, net.end_out, mixed)

    logits[:] = 0
    for unit in range(units):
        logits[cards[unit]] += 4 * ends[0, unit, 0]
    if len(estimates):
        dense(context, net.table_mix, table, relu=True)
        dense(work[1:2, :1], net.table_value, context)
        estimate(net, work[1, 0, 0], TABLE, work, estimates)


def features(plan: Array, observations: Array) -> dict[str, Array]:
    offsets, rows, opening = plan[0], len(observations), np.empty((len(observations), 2), np.int64)
    units, others = _find_ends(plan, observations, opening), offsets["players"] - 1
    arrays: dict[str, Array] = {
        "suits": np.empty(units, np.int64),
        "rows": np.empty(units, np.int64),
        "steps": np.empty((units, offsets["roles"]), np.float32),
        "end": np.empty((units, END), np.float32),
        "seat": np.empty((others, units, SEAT), np.float32),
        "table": np.empty((rows, TABLE), np.float32),
        "hidden": np.empty((rows, offsets["cards"]), np.float32),
        "sizes": np.empty((rows, others), np.float32),
    }
    _put_batch(plan, observations, opening, tuple(arrays.values()))
    is_open = np.ones((units, 1), np.float32)
    return arrays | {"seat": arrays["seat"].transpose(1, 0, 2), "is_open": is_open}


@kernel
def _find_ends(plan: Array, observations: Array, opening: Array) -> int:
    units = 0
    for row, seen in enumerate(observations):
        upward, downward = opening[row, 0], opening[row, 1] = _open_ends(plan[0], seen)
        units += count(upward) + count(downward)
    return units


@kernel
def _put_batch(plan: Array, observations: Array, opening: Array, out: tuple[Array, ...]) -> None:
    offsets, start = plan[0], 0
    suits, rows, steps, ends, seats, table, hidden, sizes = out
    for row, seen in enumerate(observations):
        upward, downward = opening[row]
        _put_features(offsets, seen, upward, downward, start, table[row], ends, seats, suits, rows)
        stop = start + count(upward) + count(downward)
        for unit in range(start, stop):
            (suit, rank), way = divide(suits[unit], offsets.roles), rows[unit]
            suits[unit], rows[unit] = row * offsets.families + suit, row
            for other in range(offsets.roles):
                steps[unit, other] = (other - rank) * way
        for card in range(offsets.cards):
            hidden[row, card] = max(1 - seen[offsets.hand + card] - seen[offsets.down + card], 0)
        for seat in range(1, offsets.players):
            sizes[row, seat - 1] = np.rint(
                of_seat(offsets, seen, seat, offsets.size) * np.float32(offsets.cards)
            )
        start = stop
