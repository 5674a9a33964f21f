"""`novice` and `expert` in the asking games."""

import numpy as np

from parlour.envs.engine.intrinsics import count, lowest
from parlour.envs.engine.records import Array, Record, divide, family_cards
from parlour.envs.games.asking.deductions import askable, estimate_asks
from parlour.envs.games.asking.records import ASKING

from .rating import EXPERT, rate_moves


@ASKING.implements(rate_moves)
def rate_asks(table: Record, seat: int, hand: int, style: int, scores: Array) -> None:
    """The likeliest hit, even from a partner; among equals an opponent, then a long family."""
    rules, teams = table.rules, table.rules.sides < table.rules.players
    if style == EXPERT:
        estimate_asks(table, seat, hand, False, scores, 0, rules.cards)
    cards = askable(rules, hand)
    while cards:
        card = lowest(cards)
        cards &= cards - 1
        held = count(hand & family_cards(rules, divide(card, rules.family_size)[0]))
        for block in range(rules.blocks):
            action = np.uint64(block * rules.cards + card)
            opponent = (style == EXPERT) & (teams & block & 1 == 0)
            scores[action] = 16 * np.rint(scores[action] * 2**19) + 8 * opponent + held
