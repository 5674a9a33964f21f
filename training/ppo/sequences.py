"""Grouping each seat's moves into sequences, for a recurrent network."""

import numpy as np

from parlour.envs.engine.records import Array


def episodes_in(games: Array, seats: Array, starts: Array) -> Array:
    """Each row's episode number. Here an episode is one seat's moves in one hand of a game."""
    order = np.lexsort((seats, games))
    new = starts[order]
    new[1:] |= (np.diff(games[order]) != 0) | (np.diff(seats[order]) != 0)
    new[:1] = False
    return new.cumsum()[order.argsort()]


def packed(rows: Array, episodes: Array) -> tuple[Array, Array]:
    """Put rows that are grouped by episode in `PackedSequence` order. Also give the batch sizes."""
    _, firsts, which, lengths = np.unique(episodes, True, True, True)
    steps = np.arange(len(rows)) - firsts[which]
    return rows[np.lexsort((which, -lengths[which], steps))], np.bincount(steps)
