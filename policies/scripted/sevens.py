"""`novice` and `expert` in Sevens."""

from parlour.envs.engine.intrinsics import count, highest, lowest, members
from parlour.envs.engine.jit import inlined
from parlour.envs.engine.records import Array, Record
from parlour.envs.games.sevens.rules import SEVENS, rank_of

from .rating import NOVICE, consider, rate_blocks


@SEVENS.implements(rate_blocks)
def rate_plays(
    public: Record, seat: int, hand: int, style: int, ratings: Array, best: Array
) -> None:
    for card in members(hand & public.playable):
        consider(ratings, best, 0, _rate_play(public, hand, style, card), 1 << card)


@inlined
def _rate_play(public: Record, hand: int, style: int, card: int) -> int:
    rank, ranks = rank_of(public.rules, card), public.rules.family_size
    pivot, suit = public.pivot if public.begun else rank, hand >> (card - rank) & (1 << ranks) - 1
    above, under = suit >> rank, suit & (2 << rank) - 1  # Both include the card itself.
    far_up, far_down = highest(above), rank - lowest(under)
    if style == NOVICE:
        return max(far_up * (rank >= pivot), far_down * (rank <= pivot))
    up = _worth_opening(ranks - 1 - rank, count(above) - 1, far_up)
    down = _worth_opening(rank, count(under) - 1, far_down)
    return up * (rank >= pivot) + down * (rank <= pivot)


@inlined
def _worth_opening(beyond: int, own: int, far: int) -> int:
    """Rate one direction. The seat holds `own` of its `beyond` cards, up to `far` ranks away."""
    return 2 * (far - own) - (beyond - far)
