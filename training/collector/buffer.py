"""Paying decisions in a turn-based game: each earns what its seat is paid until its next."""

import numpy as np

from parlour.envs.engine.records import Array

from .rollout import DECISION, NO_ROW, Columns, Rollout, rows_of


class Buffer:
    """The decisions that no rollout has had yet, oldest first. Games are numbered as dealt."""

    def __init__(self, size: int, players: int) -> None:
        self._decisions, self._count = np.zeros(size, DECISION), 0
        self._seen: Columns = {}
        self._extras: Columns = {}
        self._latest = np.full((size, players), NO_ROW)  # Each seat's unsettled decision.
        self._games, self._dealt = np.arange(size), size

    def add(self, rows: Array, seats: Array, actions: Array, values: Array) -> None:
        """Note a decision in each of these rows of the batch, which settles that seat's last."""
        start, self._count = self._count, self._count + len(rows)
        if self._count > len(self._decisions):
            self._decisions = np.concatenate([self._decisions, np.zeros(self._count, DECISION)])
        new, places = self._decisions[start : self._count], np.arange(start, self._count)
        new["game"], new["seat"], new["action"] = self._games[rows], seats, actions
        new["following"], new["value"], new["reward"], new["done"] = NO_ROW, values, 0, False
        last = self._latest[rows, seats]
        self._decisions["following"][last[last != NO_ROW]] = places[last != NO_ROW]
        self._latest[rows, seats] = places

    def keep(self, seen: dict[str, Array], extras: dict[str, Array]) -> None:
        """Keep these arrays, which have a row for each decision that was last added."""
        for columns, arrays in ((self._seen, seen), (self._extras, extras)):
            for name, array in arrays.items():
                columns.setdefault(name, []).append(array)

    def pay(self, rewards: Array, done: Array) -> None:
        """Take in one step of the batch. A game's end settles every seat."""
        paid = (rewards != 0) & (self._latest != NO_ROW)
        self._decisions["reward"][self._latest[paid]] += rewards[paid]
        over = np.flatnonzero(done)
        last = self._latest[over]
        self._decisions["done"][last[last != NO_ROW]] = True
        self._latest[over] = NO_ROW
        self._games[over] = self._dealt + np.arange(len(over))
        self._dealt += len(over)

    def take(self, whole_games: bool) -> Rollout:
        """Hand over the settled decisions, or those of finished games. The rest wait here."""
        decisions = self._decisions[: self._count]
        if whole_games:
            waiting = np.isin(decisions["game"], self._games)
        else:
            waiting = (decisions["following"] == NO_ROW) & ~decisions["done"]
        rollout = Rollout(decisions, self._seen, self._extras, ~waiting)
        moved = np.append(np.where(waiting, waiting.cumsum() - 1, NO_ROW), NO_ROW)
        self._decisions, self._latest = decisions[waiting], moved[self._latest]
        self._decisions["following"] = moved[self._decisions["following"]]
        self._count = len(self._decisions)
        self._seen, self._extras = (
            {name: [rows_of(steps, waiting)] for name, steps in columns.items()}
            for columns in (self._seen, self._extras)
        )
        return rollout
