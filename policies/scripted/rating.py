"""How the scripted bots rate each action, in compiled code. They read views, never games."""

import numpy as np

from parlour.envs.engine.estimate import estimate_asks
from parlour.envs.engine.intrinsics import count, highest, lowest
from parlour.envs.engine.jit import inlined, jit, kernel
from parlour.envs.engine.records import NOBODY, Array, Record, family_cards
from parlour.envs.engine.referee import legal
from parlour.envs.engine.sevens import RANKS

RANDOM, NOVICE, EXPERT = range(3)


@kernel
def rate(style: int, views: Array, scores: Array) -> bool:
    """Fill zeroed `scores`, if they are as wide as the action space. Only their order matters."""
    for row, view in enumerate(views):
        rules, seat = view.table.rules, view.seat
        if scores.shape[1] != rules.cards * (1 if rules.sevens else rules.players - 1):
            return False
        if style == RANDOM or seat == NOBODY:
            continue
        if rules.sevens:
            _rate_plays(style, view.table, view.hands[seat], scores[row])
        else:
            _rate_asks(style, view.table, seat, view.hands[seat], scores[row])
    return True


@jit
def _rate_asks(style: int, table: Record, seat: int, hand: int, scores: Array) -> None:
    rules = table.rules
    if style == EXPERT:
        estimate_asks(table, seat, hand, False, scores, 0, rules.cards)
    cards = legal(table, seat, hand)[0]
    while cards:
        card = lowest(cards)
        cards &= cards - 1
        held = count(hand & family_cards(rules, card // rules.family_size))
        for block in range(rules.players - 1):
            # A card taken from a partner gains the team nothing, so opponents come first.
            opponent = style == EXPERT and not (rules.teams and block & 1)
            chance = np.rint(scores[block * rules.cards + card] * 2**19)
            scores[block * rules.cards + card] = 16 * chance + 8 * opponent + held


@jit
def _rate_plays(style: int, table: Record, hand: int, scores: Array) -> None:
    cards = hand & table.playable
    while cards:
        scores[lowest(cards)] = rate_play(style, table, hand, lowest(cards))
        cards &= cards - 1


@inlined
def rate_play(style: int, table: Record, hand: int, card: int) -> int:
    rank = int(np.int64(np.uint32(card) % np.uint32(RANKS)))
    pivot, suit = table.pivot if table.begun else rank, hand >> (card - rank) & (1 << RANKS) - 1
    above, under = suit >> rank, suit & (2 << rank) - 1  # Both hold the card itself.
    far_up, far_down = highest(above), rank - lowest(under)
    if style == NOVICE:
        return max(far_up * (rank >= pivot), far_down * (rank <= pivot))
    up = _worth_opening(RANKS - 1 - rank, count(above) - 1, far_up)
    down = _worth_opening(rank, count(under) - 1, far_down)
    return up * (rank >= pivot) + down * (rank <= pivot)


@inlined
def _worth_opening(beyond: int, own: int, far: int) -> int:
    """`beyond` cards lie that way, `own` are in hand, and the farthest is `far` steps off."""
    return 2 * (far - own) - (beyond - far)
