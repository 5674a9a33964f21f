"""How the scripted bots choose, in compiled code. They see only the public record and one hand."""

import numpy as np

from parlour.envs.engine import hooks
from parlour.envs.engine.intrinsics import count, members, nth_lowest, scratch
from parlour.envs.engine.jit import inlined, jit, kernel
from parlour.envs.engine.records import MAX_SEATS, NOBODY, Array, Record
from parlour.envs.engine.rule_set import hook
from parlour.envs.engine.stepping import Outputs, Settings
from parlour.envs.engine.streams import below

RANDOM, NOVICE, EXPERT = range(3)
_LOWEST = -(1 << 62)


@hook
def rate_blocks(
    public: Record, seat: int, hand: int, style: int, ratings: Array, best: Array
) -> None:
    """Call `consider` for each legal card that could be best. The default uses `rate_move`."""
    cards, blocks = hooks.legal(public, seat, hand)
    for block in members(blocks):
        for card in members(cards):
            consider(
                ratings, best, block, hooks.rate_move(public, seat, hand, block, card), 1 << card
            )


@inlined
def consider(ratings: Array, best: Array, block: int, rating: int, cards: int) -> None:
    """Keep each block's highest rating, and the cards that have it."""
    index, before = np.uint64(block), ratings[np.uint64(block)]
    best[index] = best[index] * (rating <= before) | cards * (rating >= before)
    ratings[index] = max(rating, before)


@jit
def _find_best(public: Record, seat: int, hand: int, style: int, best: Array) -> int:
    """Fill `best[block]` with the cards whose rating is highest overall. Returns their number."""
    ratings, (cards, open_blocks) = scratch(np.int64, MAX_SEATS), hooks.legal(public, seat, hand)
    for block in range(MAX_SEATS):
        ratings[block], best[block] = _LOWEST, cards * (style == RANDOM)
    if style != RANDOM:
        rate_blocks(public, seat, hand, style, ratings, best)
    top, tied = _LOWEST, 0
    for block in range(public.rules.blocks):
        top = max(top, ratings[block] if open_blocks >> block & 1 else _LOWEST)
    for block in range(public.rules.blocks):
        best[block] *= (ratings[block] == top) & open_blocks >> block
        tied += count(best[block])
    return tied


@inlined
def _mark_best(game: Record, style: int, marks: Array) -> None:
    best, cards, seat = scratch(np.int64, MAX_SEATS), game.public.rules.cards, max(game.seat, 0)
    _find_best(game.public, seat, game.hands[seat], style, best)
    for action in range(len(marks)):
        marks[action] = best[action // cards] >> action % cards & 1


@kernel
def mark_view(views: Array, style: int, marks: Array) -> None:
    """Mark the observer's best actions with 1, and the rest with 0."""
    _mark_best(views[0], style, marks)


@kernel
def mark_rows(
    games: Array, logs: Array, rows: Array, settings: Settings, plan: Array, out: Outputs,
    style: int, marks: Array,
) -> None:  # fmt: skip
    """Like `mark_view`, for the movers of a batch."""
    for index, row in enumerate(rows):
        _mark_best(games[row], style, marks[index])


@inlined
def scripted_action(public: Record, seat: int, hand: int, style: int, stream: Record) -> int:
    """The action that `choosing.best_actions` would pick from `mark_view`, with this stream."""
    best = scratch(np.int64, MAX_SEATS)
    tied = _find_best(public, seat, hand, style, best)
    skip, block = below(stream, tied) if tied > 1 else 0, 0
    while skip >= count(best[block]):
        skip, block = skip - count(best[block]), block + 1
    return block * public.rules.cards + nth_lowest(best[block], skip)


@kernel
def choose(
    games: Array, logs: Array, rows: Array, settings: Settings, plan: Array, out: Outputs,
    style: int, streams: Array, actions: Array,
) -> None:  # fmt: skip
    for index, row in enumerate(rows):
        game, seat = games[row], games[row].seat
        if seat != NOBODY:
            actions[index] = scripted_action(game.public, seat, game.hands[seat], style, streams[0])
