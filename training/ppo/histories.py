"""Corrupting the `events` of observations as real apps do, so that a network learns to cope."""

import numpy as np

from parlour.envs import Layout
from parlour.envs.engine.records import Array

CUT, GAPPED, CONTRADICTORY = range(3)
MOST_CORRUPTED = 0.3  # The greatest share of a history's events that go missing, or are false.


def corrupt(observations: Array, layout: Layout, share: float, random: np.random.Generator) -> None:
    """In place, give a share of the rows a history that is cut short, has gaps, or lies."""
    rows, part = np.flatnonzero(random.random(len(observations)) < share), layout.table["events"]
    size, length = len(rows), layout.history_length
    events = observations[rows, part].reshape(size, length, 4)
    real, ages = events[:, :, 0] > 0, np.arange(length)
    fault = random.integers(3, size=(size, 1))
    struck = real & (random.random((size, length)) < random.uniform(0, MOST_CORRUPTED, (size, 1)))

    # A false event is a true one told at another time, with the seats turned round the table.
    row, age = (struck & (fault == CONTRADICTORY)).nonzero()
    lies = events[row, random.integers(real.sum(1)[row])]
    seats, turn = lies[:, 1:3], random.integers(layout.players, size=(len(row), 1))
    seats[:] = np.where(seats > 0, (seats - 1 + turn) % layout.players + 1, 0)
    events[row, age] = lies

    remembered = (length + 1) ** random.random((size, 1)) - 1  # Short ones matter most.
    lost = (struck & (fault == GAPPED)) | ((ages + 1 > remembered) & (fault == CUT))
    kept, closed_up = real & ~lost, np.zeros_like(events)
    closed_up[ages < kept.sum(1, keepdims=True)] = events[kept]
    observations[rows, part] = closed_up.reshape(size, length * 4)
