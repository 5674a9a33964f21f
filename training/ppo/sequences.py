"""Lining up each seat's moves, for a network that carries a state from one to the next."""

import numpy as np

from parlour.envs.engine.records import Array
from parlour.training.collector import Rollout


def episodes_in(rollout: Rollout) -> Array:
    """For each row, a number that it shares with the same seat's other moves of that hand."""
    order = np.lexsort((rollout.seats, rollout.games))
    new = rollout.extras["starts"][order]
    new[1:] |= (np.diff(rollout.games[order]) != 0) | (np.diff(rollout.seats[order]) != 0)
    new[:1] = False
    return new.cumsum()[order.argsort()]


def packed(rows: Array, episodes: Array) -> tuple[Array, Array]:
    """Rows that come episode by episode, as torch packs sequences, and how many each step has."""
    _, firsts, which, lengths = np.unique(episodes, True, True, True)
    steps = np.arange(len(rows)) - firsts[which]
    return rows[np.lexsort((which, -lengths[which], steps))], np.bincount(steps)
