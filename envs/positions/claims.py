"""Constraints on the deal for a position with no complete history.

A *claim* is a fact that an event implies: a seat holds, or lacks, some card. Claims can conflict if
the history has gaps. A *place* is an index into the shuffled deck. Each place has a fixed holder.
"""

from collections.abc import Sequence

import numpy as np

from parlour.envs.engine import deal_sampler
from parlour.envs.engine.deal_sampler import CONSTRAINTS
from parlour.envs.engine.records import Array, Record, copy_of
from parlour.envs.spec.positions import Claim
from parlour.envs.spec.rules import Rules, reader_of

MOST_UNDECIDED = 3  # After this many searches reach their limit, no further claim is tried.


def fit_claims(rules: Rules, view: Record, claims: Sequence[Claim]) -> tuple[Array, list[Claim]]:
    """Return the constraints, with a deck that satisfies them, and the claims that were kept.

    If claims conflict, the earlier one is kept. The deck's order is each seat's hand in turn, the
    played cards, the pile, and then any cards that the given sizes do not account for.
    """
    public, cards = view["public"], len(rules.deck.cards)
    hand, down = int(view["hands"][view["seat"]]), int(public["down"])
    counts = [*public["sizes"][: rules.players].tolist(), down.bit_count(), int(public["pile"])]
    *hands, on_table, pile = (
        ((1 << count) - 1) << sum(counts[:index]) for index, count in enumerate(counts)
    )
    own, in_play = hands[view["seat"]], sum(hands) + pile
    constraints = np.zeros(1, CONSTRAINTS)
    constraints["received"][0, : rules.players], constraints["hidden"] = hands, ~down
    constraints["allowed"][0, :cards] = [
        own if hand >> card & 1 else on_table if down >> card & 1 else 2**cards - 1 - own - on_table
        for card in range(cards)
    ]
    deal_sampler.find_deck(constraints, cards)
    kept, waiting, undecided = list[Claim](), [list(dict.fromkeys(claims))], 0
    while waiting and undecided < MOST_UNDECIDED:
        group, trial = waiting.pop(), copy_of(constraints)
        for seat, named, held in group:
            _note(trial[0], named, hands[seat] if held else in_play - hands[seat])
        outcome = deal_sampler.find_deck(trial, cards)
        undecided += outcome == deal_sampler.UNDECIDED
        if outcome == deal_sampler.FOUND:
            constraints, kept = trial, kept + group
        elif half := len(group) // 2:
            waiting += [group[half:], group[:half]]
    return constraints, kept


def _note(constraints: Record, cards: int, places: int) -> None:
    """Require that at least one of the cards is in one of the places."""
    if cards.bit_count() == 1:
        constraints["allowed"][cards.bit_length() - 1] &= places
    else:
        need = constraints["needs"]
        constraints["need_cards"][need], constraints["need_places"][need] = cards, places
        constraints["needs"] += 1


def remember(rules: Rules, public: Record, claims: Sequence[Claim]) -> None:
    """Write consistent claims into the public record, as if the engine had deduced them."""
    for seat, cards, held in claims:
        if cards.bit_count() == 1:
            public["holds" if held else "lacks"][seat] |= cards
            public["located"] |= cards * held
    reader_of(rules).remember(public, claims)
