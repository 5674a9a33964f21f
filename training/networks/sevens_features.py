"""`SevensNetwork.prepare` again, as compiled loops.

The torch version goes into policy files. This gives the same numbers (a test holds it to them)
about ten times as fast, which training needs.
"""

from typing import NamedTuple

import numpy as np

from parlour.envs.engine.jit import kernel
from parlour.envs.engine.records import Array

PLACES = 13
"""A half has this many places, and its last card takes the last of them, whatever the deck."""
COUNTS, CLUES = 7, 4


class Starts(NamedTuple):
    """Where parts of the observation start: the last two in a seat's block."""

    hand: int
    down: int
    playable: int
    pivot: int
    played: int
    chance: int


@kernel
def sevens_features(
    observations: Array, blocks: Array, starts: Starts, ranks: int,
    halves: Array, sides: Array, clues: Array,
) -> None:  # fmt: skip
    """The outputs start as zeros. `blocks` is where each opponent's block starts."""
    first = PLACES - ranks
    for row in range(len(observations)):
        seen, pivot = observations[row], -1
        for rank in range(ranks):
            pivot = rank if seen[starts.pivot + rank] > 0 else pivot
        for half in range(halves.shape[1]):
            way = 1 - 2 * (half & 1)
            origin = ranks * (half >> 1) + (ranks - 1) * (half & 1) - way * first
            start = first + (0 if pivot < 0 else pivot if way > 0 else ranks - 1 - pivot)
            out, nearest, farthest = halves[row, half], PLACES, -1
            for place in range(start, PLACES):
                if seen[starts.hand + origin + way * place]:
                    nearest, farthest = min(nearest, place), place
            for place in range(start, PLACES):
                card = origin + way * place
                own, down = np.float64(seen[starts.hand + card]), seen[starts.down + card]
                playable, others = seen[starts.playable + card], 1 - own - down
                sides[row, half, place] = 1
                out[place], out[PLACES + place], out[2 * PLACES + place] = own, others, playable
                blocking, blocked = others * (place <= farthest), others * (place >= nearest)
                opening = np.float64(playable * (place == start and pivot >= 0))
                counts = own, others, blocking, blocked, blocking * blocked, own * playable, opening
                for index in range(COUNTS):
                    out[3 * PLACES + index] += counts[index] / 2
                is_last = down * (place < PLACES - 1 and seen[starts.playable + card + way] > 0)
                for other in range(len(blocks)):
                    played = seen[blocks[other] + starts.played + card]
                    chance = seen[blocks[other] + starts.chance + card]
                    clues[row, other, CLUES * half] += chance * playable
                    clues[row, other, CLUES * half + 1] += chance * others
                    clues[row, other, CLUES * half + 2] += played
                    clues[row, other, CLUES * half + 3] += played * is_last
