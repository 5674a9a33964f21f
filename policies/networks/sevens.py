"""The counting network of Sevens, for the `knowledge` encoding.

A unit is a *half* of a suit: its cards from the starting rank upward, or from there downward.
The `pivot` is that starting rank, as a bit set. It is empty until the first card is played.
"""

from collections import namedtuple

import numpy as np

from parlour.envs.engine.intrinsics import bits, count, highest, keep_loops_rolled, lowest
from parlour.envs.engine.jit import inlined, jit, kernel
from parlour.envs.engine.records import Array, Record

from .layers import add_up, dense, put, width_of
from .reading import block, of_seat
from .vectors import LANES, flags, load, mirrored, spread, store, total

PLACES = 13  # Slots in a half. Whatever the deck, the half's last card is in the last slot.
HEADS = 4

Race = namedtuple("Race", "size excess closeness")
Match = namedtuple("Match", "behind turn is_next fewness hands_left")
Options = namedtuple("Options", "seven_of_diamonds domino match")
Counts = namedtuple("Counts", "own others blocking blocked between playable opening")
Clues = namedtuple("Clues", "may_play may_hold played played_last")
STANDING, TABLE, CLUES = width_of(Race, Match), width_of(Race, Match, Options), width_of(Clues)
HALF = 3 * PLACES + width_of(Counts)


@inlined
def match_of(offsets: Record, seen: Array, seat: int) -> Match:
    least, left = np.inf, seen[offsets.hands_left] * 100
    for other in range(offsets.players):
        least = min(least, of_seat(offsets, seen, other, offsets.total))
    return Match(
        behind=min(25 * (of_seat(offsets, seen, seat, offsets.total) - least) / (1 + left), 4),
        turn=(seat + 1) / offsets.players,
        is_next=seat == 1,
        fewness=4 / offsets.players,
        hands_left=left / (1 + left),
    )


@inlined
def along(offsets: Record, cards: int, suit: int, downward: int) -> int:
    """The `cards` of one suit as a bit set of ranks. If `downward`, bit 0 is the highest rank."""
    ranks = cards >> suit * offsets.roles & (1 << offsets.roles) - 1
    return mirrored(ranks, offsets.roles) if downward else ranks


@inlined
def _side(offsets: Record, pivot: int, downward: int) -> int:
    """The ranks in a half. Until the first card is played, each half has every rank."""
    return (1 << offsets.roles) - max(along(offsets, pivot, 0, downward), 1)


@jit
def _put_features(
    offsets: Record, seen: Array, table: Array, halves: Array, seats: Array, clues: Array
) -> None:
    smallest = np.inf
    for seat in range(offsets.players):
        smallest = min(smallest, of_seat(offsets, seen, seat, offsets.size) * 13)
    for seat in range(offsets.players):
        size = of_seat(offsets, seen, seat, offsets.size) * 13
        race = Race(size=size, excess=size - smallest, closeness=1 / (1 + 4 * size))
        put(seats[seat - 1] if seat else table, (race, match_of(offsets, seen, seat)))
    put(
        table[STANDING:],
        Options(seen[offsets.rules], seen[offsets.rules + 1], seen[offsets.rules + 2]),
    )

    hand, all_down = (
        bits(seen, offsets.hand, offsets.cards),
        bits(seen, offsets.down, offsets.cards),
    )
    all_playable, pivot = (
        bits(seen, offsets.playable, offsets.cards),
        bits(seen, offsets.pivot, offsets.roles),
    )
    for half in range(2 * offsets.families):
        suit, downward = half >> 1, half & 1
        side = _side(offsets, pivot, downward)
        own = along(offsets, hand, suit, downward) & side
        down = along(offsets, all_down, suit, downward) & side
        playable, others = along(offsets, all_playable, suit, downward) & side, side & ~own & ~down
        blocking, blocked = others & (1 << highest(own) + 1) - 1, others & -(own & -own)
        for plane, ranks in enumerate((own, others, playable)):
            store(halves[half], plane * PLACES, PLACES, flags(ranks << PLACES - offsets.roles))
        counts = Counts(
            own=count(own) / 2,
            others=count(others) / 2,
            blocking=count(blocking) / 2,
            blocked=count(blocked) / 2,
            between=count(blocking & blocked) / 2,
            playable=count(own & playable) / 2,
            opening=count(playable & along(offsets, pivot, 0, downward)) / 2,
        )
        put(halves[half, 3 * PLACES :], counts)
        for seat in range(1, offsets.players):
            start = block(offsets, seat) + suit * offsets.roles
            chances = load(seen, start + offsets.chance, offsets.roles)
            played = (
                along(offsets, bits(seen, start + offsets.played, offsets.roles), 0, downward)
                & down
            )
            found = Clues(
                may_play=total(chances * flags(along(offsets, playable, 0, downward))),
                may_hold=total(chances * flags(along(offsets, others, 0, downward))),
                played=count(played),
                played_last=count(played & playable >> 1),
            )
            put(clues[seat - 1, CLUES * half :], found)


@kernel
def forward(
    net: Record, seen: Array, mask: Array, work: Array, logits: Array, estimates: Array
) -> None:
    keep_loops_rolled()
    offsets, width, others = net.offsets, net.half_in.outputs, net.offsets.players - 1
    units = 2 * offsets.families
    summary, table, context = work[:1, :1], work[:1, 1:2], work[:1, 2:3]
    facts, halves, mixed = work[1:2, :units], work[2:3, :units], work[3:4, :units]
    standings, seats, clues = work[4:5, :others], work[5:6, :others], work[6]
    _put_features(offsets, seen, work[7, 0], work[1], work[4], clues)

    dense(seats, net.seat_in, standings, relu=True)
    dense(standings, net.attend, seats)
    for half in range(units):
        for head in range(HEADS):
            attended = spread(0)
            for other in range(others):
                attended += standings[0, other, head] * load(clues[other], CLUES * half, LANES)
            store(mixed[0, half], CLUES * head, LANES, attended)
    dense(halves, net.half_in, facts)
    dense(halves, net.clues_in, mixed, halves, relu=True)
    add_up(summary[0, 0], 0, halves[0], width, 0.25)
    add_up(summary[0, 0], width, seats[0], net.seat_in.outputs, 1 / others)
    add_up(summary[0, 0], width + net.seat_in.outputs, work[7, :1], TABLE, 1.0)
    dense(table, net.table_in, summary, relu=True)
    dense(context, net.table_to_half, table)
    dense(mixed, net.half_mix, halves, context, relu=True)
    dense(halves, net.half_out, mixed)

    logits[:], pivot = 0, bits(seen, offsets.pivot, offsets.roles)
    for half in range(units):
        scores = halves[0, half]
        for place in range(lowest(_side(offsets, pivot, half & 1)), offsets.roles):
            card = (half >> 1) * offsets.roles + (offsets.roles - 1 - place if half & 1 else place)
            logits[card] += scores[PLACES - offsets.roles + place] + 2 * scores[PLACES]
    if len(estimates):
        dense(context, net.table_value, table)
        estimates[0] = context[0, 0, 0]


def features(plan: Array, observations: Array) -> dict[str, Array]:
    rows, others, units = len(observations), plan["players"][0] - 1, 2 * plan["families"][0]
    arrays = {
        "table": np.empty((rows, TABLE), np.float32),
        "halves": np.empty((rows, units, HALF), np.float32),
        "seats": np.empty((rows, others, STANDING), np.float32),
        "clues": np.empty((rows, others, units * CLUES), np.float32),
        "side": np.empty((rows, units, PLACES), np.float32),
    }
    _put_batch(plan, observations, *arrays.values())
    return arrays


@kernel
def _put_batch(
    plan: Array, observations: Array,
    table: Array, halves: Array, seats: Array, clues: Array, sides: Array,
) -> None:  # fmt: skip
    offsets = plan[0]
    for row, seen in enumerate(observations):
        _put_features(offsets, seen, table[row], halves[row], seats[row], clues[row])
        for half in range(2 * offsets.families):
            side = _side(offsets, bits(seen, offsets.pivot, offsets.roles), half & 1)
            store(sides[row, half], 0, PLACES, flags(side << PLACES - offsets.roles))
