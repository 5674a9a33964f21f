"""Our networks' `prepare` steps again, as compiled loops.

The torch versions go into policy files. These give the same numbers (a test holds them to it)
about ten times as fast, which training needs.
"""

import numpy as np

from parlour.envs.engine.intrinsics import count, scratch, scratch_grid
from parlour.envs.engine.jit import inlined, kernel
from parlour.envs.engine.records import Array


@inlined
def _fill(out: Array, values: tuple[float, ...]) -> None:
    for index, value in enumerate(values):
        out[index] = value


@inlined
def _bits(seen: Array, at: int, roles: int) -> int:
    """One family's part of a plane of zeros and ones, as a set."""
    bits = 0
    for role in range(6):  # A constant length unrolls; the planes that follow absorb the overrun.
        bits |= (seen[np.uint64(at + role)] != 0) << role
    return bits & ((1 << roles) - 1)


@kernel
def held_families(observations: Array, roles: int, held: Array) -> None:
    for row in range(len(held)):
        for family in range(held.shape[1]):
            own = 0.0
            for card in range(family * roles, (family + 1) * roles):
                own += observations[row, card]
            held[row, family] = own > 0


@kernel
def asking_features(
    observations: Array, blocks: Array, first_plane: int, rows: Array, families: Array,
    opponents: Array, family_out: Array, seat_out: Array, ask_out: Array,
) -> None:  # fmt: skip
    """`blocks` is where each seat's block starts, and `opponents` the features to copy for each."""
    roles, cards = len(ask_out), (blocks[1] - blocks[0] - first_plane) // 5
    best, chances = scratch(np.float32, 6), scratch_grid(np.float32, 6, 6)
    for held in range(len(rows)):
        seen, first = observations[rows[held]], first_plane + families[held] * roles
        own, located, in_hands = _bits(seen, families[held] * roles, roles), 0, 0.0
        for role in range(6):
            best[role] = 0
        for other in range(len(blocks) - 1):
            at = blocks[other + 1] + first
            asked, holds = _bits(seen, at, roles), count(_bits(seen, at + cards, roles))
            lacks, shown = _bits(seen, at + 2 * cards, roles), _bits(seen, at + 3 * cards, roles)
            total, most, none, sure = 0.0, 0.0, 1.0, 0
            for role in range(roles):
                chance = chances[other, role] = seen[np.uint64(at + 4 * cards + role)]
                total, most, none = total + chance, max(most, chance), none * (1 - chance)
                sure, best[role] = sure + (chance >= 1), max(best[role], chance)
            located, in_hands = located + holds, in_hands + total
            out = seat_out[other, held]
            _fill(out, (
                total, most, none, 1.0 * sure, 1.0 * holds, count(lacks & own) / 2,
                count(lacks & ~own) / 2, 1.0 * count(asked & own), 1.0 * count(asked & ~own),
                1.0 * (shown != 0), count(shown & own) / 2,
            ))  # fmt: skip
            for index in range(8):
                out[11 + index] = opponents[rows[held], other, index]
        at, missing = blocks[0] + first, roles - count(own)
        asked, bared = _bits(seen, at, roles), count(_bits(seen, at + cards, roles))
        lacks, shown = _bits(seen, at + 2 * cards, roles), _bits(seen, at + 3 * cards, roles)
        hopes, finish, sure = 0.0, 1.0, 0
        for role in range(roles):
            hopes, sure = hopes + best[role], sure + (best[role] >= 1)
            finish *= best[role] + (own >> role & 1)
            ask_out[role, 0, held], ask_out[role, 1, held] = best[role], lacks >> role & 1
            for other in range(len(blocks) - 1):
                ask_out[role, 2 + other, held] = chances[other, role]
        _fill(family_out[held], (
            missing / 2, 1.0 * (missing == 1), 1.0 * (missing == 2), 1.0 * (missing == roles - 1),
            bared / 2, 1.0 * (bared + missing == roles), 1.0 * (shown != 0), count(lacks) / 2,
            1.0 * (asked != 0), hopes / 2, finish, (missing - sure) / 2, located / 2,
            (missing - in_hands) / 2,
        ))  # fmt: skip


@kernel
def sevens_features(
    observations: Array, blocks: Array, halves: Array, sides: Array, clues: Array
) -> None:
    """The outputs start as zeros. `blocks` is where each opponent's `played` slice starts."""
    for row in range(len(observations)):
        seen, pivot = observations[row], -1
        for rank in range(13):
            pivot += (rank + 1) * (seen[156 + rank] > 0)
        for half in range(8):
            way = 1 - 2 * (half & 1)
            origin = 13 * (half >> 1) + 12 * (half & 1)
            start = 0 if pivot < 0 else pivot if way > 0 else 12 - pivot
            out, nearest, farthest = halves[row, half], 13, -1
            for rank in range(start, 13):
                if seen[origin + way * rank]:
                    nearest, farthest = min(nearest, rank), rank
            for rank in range(start, 13):
                card = origin + way * rank
                own, down, playable = np.float64(seen[card]), seen[52 + card], seen[104 + card]
                others = 1 - own - down
                sides[row, half, rank], out[rank], out[13 + rank], out[26 + rank] = (
                    1,
                    own,
                    others,
                    playable,
                )
                blocking, blocked = others * (rank <= farthest), others * (rank >= nearest)
                counts = (own, others, blocking, blocked, blocking * blocked, own * playable)
                for index in range(6):
                    out[39 + index] += counts[index] / 2
                out[45] += playable * (rank == start and pivot >= 0) / 2
                is_last = down * (rank < 12 and seen[104 + card + way] > 0)
                for other in range(len(blocks)):
                    played, chance = seen[blocks[other] + card], seen[blocks[other] + 104 + card]
                    clues[row, other, 4 * half] += chance * playable
                    clues[row, other, 4 * half + 1] += chance * others
                    clues[row, other, 4 * half + 2] += played
                    clues[row, other, 4 * half + 3] += played * is_last
