"""Credit assignment: a decision gets all its seat's rewards until that seat decides again."""

import weakref

import numpy as np

from parlour.envs.engine.records import Array

from .rollout import DECISION, NO_ROW, Columns, Rollout

ROWS_AT_ONCE = 256  # So that a copy stays in the processor's cache.


class Buffer:
    """The decisions not yet in a rollout, oldest first. Games are numbered in order of dealing.

    Each array in `columns` and `extras` has a row for each decision, and room for more.
    """

    def __init__(self, size: int, players: int) -> None:
        self.columns: Columns = {"decisions": np.zeros(0, DECISION)}
        self.extras: Columns = {}
        self._count = 0
        self._taken: tuple[Array, weakref.ref[Array]] | None = None
        self._latest = np.full((size, players), NO_ROW)  # The row of each seat's open transition.
        self.games, self._dealt = np.arange(size), size

    def write(self, columns: Columns, arrays: Columns) -> None:
        """Copy in the rows of the decisions that are about to be added."""
        for name, array in arrays.items():
            column, end = columns.setdefault(name, array[:0].copy()), self._count + len(array)
            if end > len(column):
                columns[name] = np.empty((2 * end, *array.shape[1:]), array.dtype)
                columns[name][: len(column)] = column
            columns[name][self._count : end] = array

    def add(self, rows: Array, seats: Array, actions: Array, values: Array) -> None:
        """Record a decision in these rows of the batch. It completes the seat's last transition."""
        new = np.zeros(len(rows), DECISION)
        new["game"], new["seat"], new["action"] = self.games[rows], seats, actions
        new["following"], new["value"] = NO_ROW, values
        self.write(self.columns, {"decisions": new})
        last, places = self._latest[rows, seats], self._count + np.arange(len(rows))
        self.columns["decisions"]["following"][last[last != NO_ROW]] = places[last != NO_ROW]
        self._latest[rows, seats] = places
        self._count += len(rows)

    def pay(self, rewards: Array, done: Array) -> None:
        """Add one step's rewards. The end of a game completes the transitions of all its seats."""
        decisions, paid = self.columns["decisions"], (rewards != 0) & (self._latest != NO_ROW)
        decisions["reward"][self._latest[paid]] += rewards[paid]
        over = np.flatnonzero(done)
        last = self._latest[over]
        decisions["done"][last[last != NO_ROW]] = True
        self._latest[over] = NO_ROW
        self.games[over] = self._dealt + np.arange(len(over))
        self._dealt += len(over)

    def take(self, whole_games: bool, held: int) -> Rollout:
        """Return the complete transitions, or those of finished games, except the `held` newest."""
        decisions = self.columns["decisions"][: self._count]
        if whole_games:
            waiting = np.isin(decisions["game"], self.games)
        else:
            waiting = (decisions["following"] == NO_ROW) & ~decisions["done"]
        waiting[max(self._count - held, 0) :] = True
        self._taken = ~waiting, weakref.ref(decisions)  # The reference dies with the rollout.
        return Rollout(
            self.columns | {"decisions": decisions}, dict(self.extras), np.flatnonzero(~waiting)
        )

    def forget_taken(self) -> None:
        """Drop the rows that were taken. If their rollout was freed, reuse its memory for speed."""
        if self._taken is None:
            return
        (taken, in_use), self._taken = self._taken, None
        kept = np.flatnonzero(~taken)
        for columns in (self.columns, self.extras):
            for name, column in columns.items():
                columns[name] = column if in_use() is None else np.empty_like(column)
                for start in range(0, len(kept), ROWS_AT_ONCE):
                    rows = kept[start : start + ROWS_AT_ONCE]
                    columns[name][start : start + len(rows)] = column[rows]
        moved = np.append(np.where(taken, NO_ROW, (~taken).cumsum() - 1), NO_ROW)
        following = self.columns["decisions"]["following"][: len(kept)]
        following[:], self._latest, self._count = moved[following], moved[self._latest], len(kept)
