"""The network of Sevens on `knowledge`.

Its unit is a *half*: a suit read upward, or mirrored and read downward, from the starting rank on.
"""

from collections import namedtuple

import numpy as np

from parlour.envs.engine.intrinsics import bits, count, highest, lowest
from parlour.envs.engine.records import Array, Record

from .compiling import inlined, jit, kernel
from .layers import add_up, dense, put, width_of
from .reading import block, of_seat
from .vectors import LANES, flags, load, mirrored, spread, store, total

PLACES = 13  # A half's last card takes the last of its places, whatever the deck.
HEADS = 4

Race = namedtuple("Race", "size excess closeness")
Match = namedtuple("Match", "behind turn is_next fewness hands_left")
Options = namedtuple("Options", "seven_of_diamonds domino match")
Counts = namedtuple("Counts", "own others blocking blocked between playable opening")
Clues = namedtuple("Clues", "may_play may_hold played played_last")
STANDING, TABLE, CLUES = width_of(Race, Match), width_of(Race, Match, Options), width_of(Clues)
HALF = 3 * PLACES + width_of(Counts)


@inlined
def match_of(at: Record, seen: Array, seat: int) -> Match:
    least, left = np.inf, seen[at.hands_left] * 100
    for other in range(at.players):
        least = min(least, of_seat(at, seen, other, at.total))
    return Match(
        behind=min(25 * (of_seat(at, seen, seat, at.total) - least) / (1 + left), 4),
        turn=(seat + 1) / at.players,
        is_next=seat == 1,
        fewness=4 / at.players,
        hands_left=left / (1 + left),
    )


@inlined
def along(at: Record, cards: int, suit: int, downward: int) -> int:
    """A suit's cards as a set of ranks, counted from the top if `downward`."""
    ranks = cards >> suit * at.roles & (1 << at.roles) - 1
    return mirrored(ranks, at.roles) if downward else ranks


@inlined
def _side(at: Record, pivot: int, downward: int) -> int:
    """The ranks of a half: all of them, until a card is down."""
    return (1 << at.roles) - max(along(at, pivot, 0, downward), 1)


@jit
def _put_features(
    at: Record, seen: Array, table: Array, halves: Array, seats: Array, clues: Array
) -> None:
    smallest = np.inf
    for seat in range(at.players):
        smallest = min(smallest, of_seat(at, seen, seat, at.size) * 13)
    for seat in range(at.players):
        size = of_seat(at, seen, seat, at.size) * 13
        race = Race(size=size, excess=size - smallest, closeness=1 / (1 + 4 * size))
        put(seats[seat - 1] if seat else table, (race, match_of(at, seen, seat)))
    put(table[STANDING:], Options(seen[at.rules], seen[at.rules + 1], seen[at.rules + 2]))

    hand, all_down = bits(seen, at.hand, at.cards), bits(seen, at.down, at.cards)
    all_playable, pivot = bits(seen, at.playable, at.cards), bits(seen, at.pivot, at.roles)
    for half in range(2 * at.families):
        suit, downward = half >> 1, half & 1
        side = _side(at, pivot, downward)
        own = along(at, hand, suit, downward) & side
        down = along(at, all_down, suit, downward) & side
        playable, others = along(at, all_playable, suit, downward) & side, side & ~own & ~down
        blocking, blocked = others & (1 << highest(own) + 1) - 1, others & -(own & -own)
        for plane, ranks in enumerate((own, others, playable)):
            store(halves[half], plane * PLACES, PLACES, flags(ranks << PLACES - at.roles))
        counts = Counts(
            own=count(own) / 2,
            others=count(others) / 2,
            blocking=count(blocking) / 2,
            blocked=count(blocked) / 2,
            between=count(blocking & blocked) / 2,
            playable=count(own & playable) / 2,
            opening=count(playable & along(at, pivot, 0, downward)) / 2,
        )
        put(halves[half, 3 * PLACES :], counts)
        for seat in range(1, at.players):
            start = block(at, seat) + suit * at.roles
            chances = load(seen, start + at.chance, at.roles)
            played = along(at, bits(seen, start + at.played, at.roles), 0, downward) & down
            found = Clues(
                may_play=total(chances * flags(along(at, playable, 0, downward))),
                may_hold=total(chances * flags(along(at, others, 0, downward))),
                played=count(played),
                played_last=count(played & playable >> 1),
            )
            put(clues[seat - 1, CLUES * half :], found)


@kernel
def forward(
    net: Record, seen: Array, mask: Array, work: Array, logits: Array, estimates: Array
) -> None:
    at, width, others = net.at, net.half_in.outputs, net.at.players - 1
    units = 2 * at.families
    summary, table, context = work[:1, :1], work[:1, 1:2], work[:1, 2:3]
    facts, halves, mixed = work[1:2, :units], work[2:3, :units], work[3:4, :units]
    standings, seats, clues = work[4:5, :others], work[5:6, :others], work[6]
    _put_features(at, seen, work[7, 0], work[1], work[4], clues)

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

    logits[:], pivot = 0, bits(seen, at.pivot, at.roles)
    for half in range(units):
        scores = halves[0, half]
        for place in range(lowest(_side(at, pivot, half & 1)), at.roles):
            card = (half >> 1) * at.roles + (at.roles - 1 - place if half & 1 else place)
            logits[card] += scores[PLACES - at.roles + place] + 2 * scores[PLACES]
    if len(estimates):
        dense(context, net.table_value, table)
        estimates[0] = context[0, 0, 0]


def features(offsets: Array, observations: Array) -> dict[str, Array]:
    rows, others, units = len(observations), offsets["players"][0] - 1, 2 * offsets["families"][0]
    arrays = {
        "table": np.empty((rows, TABLE), np.float32),
        "halves": np.empty((rows, units, HALF), np.float32),
        "seats": np.empty((rows, others, STANDING), np.float32),
        "clues": np.empty((rows, others, units * CLUES), np.float32),
        "side": np.empty((rows, units, PLACES), np.float32),
    }
    _put_batch(offsets, observations, *arrays.values())
    return arrays


@kernel
def _put_batch(
    offsets: Array, observations: Array,
    table: Array, halves: Array, seats: Array, clues: Array, sides: Array,
) -> None:  # fmt: skip
    at = offsets[0]
    for row, seen in enumerate(observations):
        _put_features(at, seen, table[row], halves[row], seats[row], clues[row])
        for half in range(2 * at.families):
            side = _side(at, bits(seen, at.pivot, at.roles), half & 1)
            store(sides[row, half], 0, PLACES, flags(side << PLACES - at.roles))
