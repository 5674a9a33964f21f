"""Who holds each card, in whole percentages, and what that implies for each ask."""

from typing import NamedTuple

import numpy as np

from parlour.envs import View
from parlour.envs.engine.records import Array
from parlour.envs.positions.view import view_record

MUCH_LIKELIER = 25  # Percentage points.


def percentages(view: View) -> dict[str, list[int]]:
    """`View.holders` in whole percent, for each seat, then the pile. 0 and 100 mean certainty."""
    holders = view.holders()
    return {card: [*map(_percent, (*row, 1 - sum(row)))] for card, row in holders.items()}


def _percent(chance: float) -> int:
    if round(chance, 9) in (0, 1):
        return 100 * round(chance)
    return min(max(round(100 * chance), 1), 99)


class Prospects(NamedTuple):
    """What a player can work out about each ask. `[a, b]` compares ask `b` with ask `a`."""

    percent: Array  # The chance that it succeeds, or 0 if it is illegal.
    completing: Array  # It is sure to succeed, as are asks for the family's other missing cards.
    much_likelier: Array  # [a, b]: b is not certain, but is much likelier to succeed than a.
    reveals_more: Array  # [a, b]: b, but not a, would reveal a new family in the seat's hand.
    further_off: Array  # [a, b]: the seat holds fewer cards of b's family than of a's.


def prospects(view: View) -> Prospects:
    deck, players, table = view.rules.deck, view.rules.players, percentages(view)
    by_seat = np.array([table.get(card, [0] * (players + 1))[:players] for card in deck.cards]).T
    own, *others = np.roll(by_seat, -view.seat, axis=0)
    percent = np.array(others) * view.mask.reshape(players - 1, -1)
    sure = percent == 100
    whole = (sure.any(0) | (own == 100)).reshape(deck.shape).all(1).repeat(len(deck.roles))
    public = view_record(view)[0]["public"]
    shown = int(public["shown"][view.seat] | public["holds"][view.seat])
    family = np.arange(percent.size) % len(deck.cards) // len(deck.roles)
    secret = np.array([not shown & deck.family_set(one) for one in range(deck.shape[0])])[family]
    held, chance = (own == 100).reshape(deck.shape).sum(1)[family], percent.ravel()
    return Prospects(
        chance,
        (sure & whole).ravel(),
        much_likelier=(chance >= chance[:, None] + MUCH_LIKELIER) & (chance < 100),
        reveals_more=secret & ~secret[:, None],
        further_off=held < held[:, None],
    )
