"""Grouping each seat's moves into sequences, for a recurrent network."""

import numpy as np

from parlour.envs.engine.records import Array


def episodes_in(games: Array, seats: Array, starts: Array) -> Array:
    """For each row, a number that it shares with the same seat's other moves of that hand."""
    order = np.lexsort((seats, games))
    new = starts[order]
    new[1:] |= (np.diff(games[order]) != 0) | (np.diff(seats[order]) != 0)
    new[:1] = False
    return new.cumsum()[order.argsort()]


def packed(rows: Array, episodes: Array) -> tuple[Array, Array]:
    """Reorder rows that are grouped by episode as a `PackedSequence`, with its batch sizes."""
    _, firsts, which, lengths = np.unique(episodes, True, True, True)
    steps = np.arange(len(rows)) - firsts[which]
    return rows[np.lexsort((which, -lengths[which], steps))], np.bincount(steps)
