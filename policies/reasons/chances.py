"""The chances of who holds what, as a player is shown them, and what they say of each ask."""

from typing import NamedTuple

import numpy as np

from parlour.envs import View
from parlour.envs.engine.records import Array


def percentages(view: View) -> dict[str, list[int]]:
    """`View.holders` in whole percent, for each seat and then the pile. 0 and 100 are certain."""
    holders = view.holders()
    return {card: [*map(_percent, (*row, 1 - sum(row)))] for card, row in holders.items()}


def _percent(chance: float) -> int:
    if round(chance, 9) in (0, 1):
        return 100 * round(chance)
    return min(max(round(100 * chance), 1), 99)


class Prospects(NamedTuple):
    """A number for each action, which is 0 for those that the seat may not make."""

    percent: Array  # That the ask hits.
    completing: Array  # It is sure to hit, as are asks for the rest of its family.


def prospects(view: View) -> Prospects:
    deck, players, table = view.rules.deck, view.rules.players, percentages(view)
    by_seat = np.array([table.get(card, [0] * (players + 1))[:players] for card in deck.cards]).T
    own, *others = np.roll(by_seat, -view.seat, axis=0)
    percent = np.array(others) * view.mask.reshape(players - 1, -1)
    sure = percent == 100
    whole = (sure.any(0) | (own == 100)).reshape(deck.shape).all(1).repeat(len(deck.roles))
    return Prospects(percent.ravel(), (sure & whole).ravel())
