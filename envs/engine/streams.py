"""Random numbers (SplitMix64). A stream is any record with a `random` field, its state."""

import numpy as np

from .intrinsics import count, nth_lowest
from .jit import inlined, jit
from .records import Record


@inlined
def scramble(word: np.uint64) -> np.uint64:
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@inlined
def next_word(stream: Record) -> np.uint64:
    stream.random += np.uint64(0x9E3779B97F4A7C15)
    return scramble(stream.random)


@inlined
def below(stream: Record, bound: int) -> int:
    """A uniform integer from 0 to `bound - 1`, for a bound up to 2048."""
    return int(np.int64((next_word(stream) >> np.uint64(11)) * np.uint64(bound) >> np.uint64(53)))


@inlined
def uniform(stream: Record) -> float:
    return float(next_word(stream) >> np.uint64(11)) / 2.0**53


@inlined
def any_of(stream: Record, bits: int) -> int:
    """The index of a uniformly chosen set bit."""
    return nth_lowest(bits, below(stream, count(bits)))


@jit
def shuffle(game: Record) -> None:
    deck = game.deck
    for card in range(game.public.rules.cards):
        place = below(game, card + 1)
        deck[card] = deck[place]
        deck[place] = card
