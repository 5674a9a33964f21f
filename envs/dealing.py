"""Checks of seeds and of given decks, which `Game` and `Batch` share."""

import secrets
from collections.abc import Sequence
from typing import Any

import numpy as np

from parlour.core.errors import ParlourError, one_of, quote, whole

from .engine.records import NOBODY, Array
from .spec.rules import MOST_GAMES, Rules, check_seat

SEED_BITS = 53  # A `Game`'s seed goes into its record, and JavaScript must read it exactly.
_HELD_OUT, _LAST_SEED = np.uint64(1 << 63), 2**64 - 1
_ANY_ORDER = np.empty(0, np.int8)


def check_seed(seed: int | None) -> int:
    """The seed itself, or a fresh one for None."""
    return secrets.randbits(SEED_BITS) if seed is None else whole("seed", seed, 0, _LAST_SEED)


def check_deals(deals: Any, size: int) -> Array:
    if isinstance(deals, np.ndarray) and deals.shape == (size,) and deals.dtype.kind == "u":
        return np.array(deals, np.uint64)
    seeds = deals.tolist() if hasattr(deals, "tolist") else deals
    if not isinstance(seeds, list | tuple | range) or len(seeds) != size:
        raise ParlourError(f"expected {size} deal seeds, not {quote(deals)}")
    return np.array([whole("a deal's seed", seed, 0, _LAST_SEED) for seed in seeds], np.uint64)


def training_seeds(random: np.random.Generator, size: int) -> Array:
    return random.integers(_HELD_OUT, size=size, dtype=np.uint64)


def held_out_deals(seed: int, size: int) -> Array:
    """Return `size` deal seeds, as uint64, that no batch or env ever draws on its own.

    Pass them to `Batch.reset` as `deals`. With the same `seed`, a larger `size` only appends seeds.
    """
    seeds = np.random.SeedSequence(check_seed(seed))
    return seeds.generate_state(whole("size", size, 0, 10 * MOST_GAMES), np.uint64) | _HELD_OUT


def forfeits(illegal: str) -> bool:
    return one_of("illegal mode", illegal, ("raise", "forfeit")) == "forfeit"


def first_hand(rules: Rules, deck: Sequence[str] | None, dealer: int | None) -> tuple[Array, int]:
    """Check a user's deck and dealer, and convert them to the arguments of `stepping.deal`."""
    seat = NOBODY if dealer is None else check_seat(rules, dealer, "dealer")
    if deck is None:
        return _ANY_ORDER, seat
    size, names = len(rules.deck.cards), deck.tolist() if isinstance(deck, np.ndarray) else deck
    if not isinstance(names, list | tuple) or len(names) != size:
        raise ParlourError(f"deck must be a list of all {size} cards, not {quote(deck)}")
    order = [rules.deck.card(name) for name in names]
    if missing := set(range(size)) - set(order):
        raise ParlourError(f"deck repeats a card, and lacks {rules.deck.cards[min(missing)]}")
    return np.array(order, np.int8), seat
