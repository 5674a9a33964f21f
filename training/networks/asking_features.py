"""`AskingNetwork.prepare` again, as compiled loops.

The torch version goes into policy files. This gives the same numbers (a test holds it to them)
about ten times as fast, which training needs.
"""

from typing import NamedTuple

import numpy as np

from parlour.envs.engine.intrinsics import count, scratch, scratch_grid
from parlour.envs.engine.jit import inlined, kernel
from parlour.envs.engine.records import MAX_SEATS, Array
from parlour.envs.games.asking.spec import MOST_ROLES


class Starts(NamedTuple):
    """Where parts of the observation start: the hand in the whole, the others in a seat's block."""

    hand: int
    asked: int
    holds: int
    lacks: int
    shown: int
    chance: int


@inlined
def _fill(out: Array, values: tuple[float, ...]) -> None:
    for index, value in enumerate(values):
        out[index] = value


@inlined
def _bits(seen: Array, at: int, roles: int) -> int:
    """One family's part of a plane of zeros and ones, as a set."""
    bits = 0
    for role in range(MOST_ROLES):  # A constant length unrolls.
        bits |= (seen[np.uint64(at + min(role, roles - 1))] != 0) << role
    return bits & ((1 << roles) - 1)


@kernel
def held_families(observations: Array, hand: int, roles: int, held: Array) -> None:
    for row in range(len(held)):
        for family in range(held.shape[1]):
            held[row, family] = _bits(observations[row], hand + family * roles, roles) != 0


@kernel
def asking_features(
    observations: Array, blocks: Array, starts: Starts, rows: Array, families: Array,
    opponents: Array, family_out: Array, seat_out: Array, ask_out: Array,
) -> None:  # fmt: skip
    """`blocks` is where each seat's block starts, and `opponents` the features to copy for each."""
    roles, best = len(ask_out), scratch(np.float32, MOST_ROLES)
    chances = scratch_grid(np.float32, MAX_SEATS, MOST_ROLES)
    for held in range(len(rows)):
        seen, first = observations[rows[held]], families[held] * roles
        own, located, in_hands = _bits(seen, starts.hand + first, roles), 0, 0.0
        for role in range(MOST_ROLES):
            best[role] = 0
        for other in range(len(blocks) - 1):
            at = blocks[other + 1] + first
            asked, lacks = (
                _bits(seen, at + starts.asked, roles),
                _bits(seen, at + starts.lacks, roles),
            )
            holds = count(_bits(seen, at + starts.holds, roles))
            shown = _bits(seen, at + starts.shown, roles)
            total, most, none, sure = 0.0, 0.0, 1.0, 0
            for role in range(roles):
                chance = chances[other, role] = seen[np.uint64(at + starts.chance + role)]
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
        asked, lacks = _bits(seen, at + starts.asked, roles), _bits(seen, at + starts.lacks, roles)
        exposed = count(_bits(seen, at + starts.holds, roles))
        shown = _bits(seen, at + starts.shown, roles)
        hopes, finish, sure = 0.0, 1.0, 0
        for role in range(roles):
            hopes, sure = hopes + best[role], sure + (best[role] >= 1)
            finish *= best[role] + (own >> role & 1)
            ask_out[role, 0, held], ask_out[role, 1, held] = best[role], lacks >> role & 1
            for other in range(len(blocks) - 1):
                ask_out[role, 2 + other, held] = chances[other, role]
        _fill(family_out[held], (
            missing / 2, 1.0 * (missing == 1), 1.0 * (missing == 2), 1.0 * (missing == roles - 1),
            exposed / 2, 1.0 * (exposed + missing == roles), 1.0 * (shown != 0), count(lacks) / 2,
            1.0 * (asked != 0), hopes / 2, finish, (missing - sure) / 2, located / 2,
            (missing - in_hands) / 2,
        ))  # fmt: skip
