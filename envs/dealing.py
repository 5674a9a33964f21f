"""Seeds, given decks and event logs: what a lone game and a batch both need."""

import secrets
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from .engine import stepping
from .engine.records import EVENT, MOST_EVENTS_A_MOVE, NOBODY, Array
from .errors import ParlourError, one_of, quote, whole
from .rules import Rules

Reward: TypeAlias = str | tuple[float, float]
"""A name, or the weights of the win and of the score."""
REWARDS = {"win": (1.0, 0.0), "score": (0.0, 1.0)}
SEED_BITS = 53  # A lone game's seed goes into its record, and must survive JavaScript.
_HELD_OUT = np.uint64(1 << 63)


def check_seed(seed: int | None) -> int:
    """The seed itself, or a fresh one for None."""
    return secrets.randbits(SEED_BITS) if seed is None else whole("seed", seed, 0, 2**64 - 1)


def training_seeds(random: np.random.Generator, size: int) -> Array:
    return random.integers(_HELD_OUT, size=size, dtype=np.uint64)


def held_out_deals(seed: int, size: int) -> Array:
    """Deal seeds from the half of the range that no batch or env draws from by itself."""
    return np.random.SeedSequence(check_seed(seed)).generate_state(size, np.uint64) | _HELD_OUT


def forfeits(illegal: str) -> bool:
    return one_of("illegal mode", illegal, ("raise", "forfeit")) == "forfeit"


def reward_weights(reward: Reward) -> tuple[float, float]:
    if isinstance(reward, tuple) and len(reward) == 2:
        return float(reward[0]), float(reward[1])
    return REWARDS[one_of("reward", reward, REWARDS)]


def new_logs(size: int, events: int) -> Array:
    """Rings that hold at least the last `events` events."""
    return np.zeros((size, 1 << (events - 1).bit_length()), EVENT)


def with_room(logs: Array, games: Array) -> tuple[Array, int]:
    """Logs that keep every event, and how many more moves they are sure to hold."""
    logged = int(games["logged"].max())
    if logged + MOST_EVENTS_A_MOVE > logs.shape[1]:
        grown = new_logs(len(logs), 2 * logs.shape[1])
        grown[:, : logs.shape[1]] = logs
        logs = grown
    return logs, (logs.shape[1] - logged) // MOST_EVENTS_A_MOVE


def deal(
    rules: Rules,
    games: Array,
    logs: Array,
    which: Array,
    seeds: Array,
    deck: Sequence[str] | None = None,
    dealer: int | None = None,
) -> None:
    order = np.array([] if deck is None else _deck_order(rules, deck), np.int8)
    seat = NOBODY if dealer is None else whole("dealer", dealer, 0, rules.players - 1)
    stepping.start(games, logs, which, seeds, order, seat)


def _deck_order(rules: Rules, deck: Sequence[str]) -> list[int]:
    size = len(rules.deck.cards)
    if not isinstance(deck, list | tuple | np.ndarray) or len(deck) != size:
        raise ParlourError(f"deck must be a list of all {size} cards, not {quote(deck)}")
    order = [rules.deck.card(name) for name in deck]
    if missing := set(range(size)) - set(order):
        raise ParlourError(f"deck repeats a card, and lacks {rules.deck.cards[min(missing)]}")
    return order
