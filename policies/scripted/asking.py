"""`novice` and `expert` in the asking games."""

import numpy as np

from parlour.envs.engine.intrinsics import count, members, scratch
from parlour.envs.engine.jit import inlined
from parlour.envs.engine.records import MAX_SEATS, Array, Record, family_cards
from parlour.envs.engine.simd import greatest, scratch_lanes
from parlour.envs.games.asking.encodings import estimate_family, list_rivals
from parlour.envs.games.asking.rules import ASKING, askable, families_touched

from .rating import NOVICE, consider, rate_blocks

SURE = 2**19  # The integer that stands for probability 1. Probabilities are rounded on this scale.


@inlined
def _rating(rules: Record, block: int, chance: int, held: int) -> int:
    """Prefer the likeliest hit, then asking an opponent, then a family with more cards in hand."""
    return 16 * chance + 8 * ((rules.sides < rules.players) & block & 1 == 0) + held


@ASKING.implements(rate_blocks)
def rate_asks(
    public: Record, seat: int, hand: int, style: int, ratings: Array, best: Array
) -> None:
    rules, wanted, family = public.rules, askable(public.rules, hand), family_cards(public.rules, 0)
    seats, room = scratch(np.int64, MAX_SEATS), scratch(np.int64, MAX_SEATS)
    chances, top = scratch_lanes(MAX_SEATS), 0
    list_rivals(public, seat, False, seats, room)
    firsts = families_touched(rules, wanted if style == NOVICE else wanted & public.located)
    for first in members(firsts):
        held, cards = count(hand >> first & family), wanted & family << first
        for block in range(rules.blocks):
            if style == NOVICE:
                consider(ratings, best, block, held, cards)
            else:
                sure = public.holds[seats[block]] & cards
                consider(
                    ratings, best, block, _rating(rules, block, SURE, held) * (sure != 0), sure
                )
                top = max(top, ratings[block])
    for first in members(families_touched(rules, wanted & ~public.located) * (style != NOVICE)):
        held, hidden = count(hand >> first & family), (wanted & ~public.located) >> first & family
        if _rating(rules, 0, SURE, held) >= top:  # Otherwise even a sure hit cannot be best.
            estimate_family(public, seats, room, first, hidden, False, chances)
            for block in range(rules.blocks):
                chance, cards = greatest(hidden, chances[block], SURE)
                consider(ratings, best, block, _rating(rules, block, chance, held), cards << first)
