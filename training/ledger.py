"""Paying decisions in a turn-based game: each earns what its seat is paid until its next."""

import numpy as np

from parlour.envs.engine.jit import kernel
from parlour.envs.engine.records import Array

NO_ROW = -1
_DECISION = np.dtype(
    [
        ("game", np.int64),
        ("seat", np.int64),
        ("action", np.int64),
        ("following", np.int64),  # The row of the same seat's next decision in that game.
        ("value", np.float32),
        ("reward", np.float32),
        ("done", bool),
    ],
    align=True,
)


class Ledger:
    """The decisions made in a batch's games, oldest first. Games are numbered as they are dealt."""

    def __init__(self, size: int, players: int) -> None:
        self._room, self._used = np.zeros(size, _DECISION), 0
        self._unsettled = np.full((size, players), NO_ROW)
        self.games_in_play, self._dealt = np.arange(size), size

    @property
    def decisions(self) -> Array:
        return self._room[: self._used]

    def enter(self, rows: Array, seats: Array, actions: Array, values: Array) -> None:
        """Note a decision in each of these rows of the batch, which settles that seat's last."""
        start, self._used = self._used, self._used + len(rows)
        if self._used > len(self._room):
            self._room = np.concatenate([self._room, np.zeros(self._used, _DECISION)])
        new, places = self._room[start : self._used], np.arange(start, self._used)
        new["game"], new["seat"], new["action"] = self.games_in_play[rows], seats, actions
        new["following"], new["value"], new["reward"], new["done"] = NO_ROW, values, 0, False
        last = self._unsettled[rows, seats]
        self._room["following"][last[last != NO_ROW]] = places[last != NO_ROW]
        self._unsettled[rows, seats] = places

    def pay(self, rewards: Array, done: Array) -> None:
        """Take in one step of the batch. A game's end settles every seat."""
        paid = (rewards != 0) & (self._unsettled != NO_ROW)
        self._room["reward"][self._unsettled[paid]] += rewards[paid]
        over = np.flatnonzero(done)
        last = self._unsettled[over]
        self._room["done"][last[last != NO_ROW]] = True
        self._unsettled[over] = NO_ROW
        self.games_in_play[over] = self._dealt + np.arange(len(over))
        self._dealt += len(over)

    def keep(self, kept: Array) -> None:
        """Forget the decisions where `kept` is false. Earlier `decisions` stay as they were."""
        moved = np.append(np.where(kept, kept.cumsum() - 1, NO_ROW), NO_ROW)
        self._room = self.decisions[kept]
        self._used, self._unsettled = len(self._room), moved[self._unsettled]
        self._room["following"] = moved[self._room["following"]]


def advantages_of(decisions: Array, gamma: float, lam: float) -> Array:
    """Generalised advantage estimates, or NaN for a decision that is not settled."""
    advantages = np.empty(len(decisions), np.float32)
    _estimate(decisions, float(gamma), float(lam), advantages)
    return advantages


@kernel
def _estimate(decisions: Array, gamma: float, lam: float, advantages: Array) -> None:
    for row in range(len(decisions) - 1, -1, -1):
        decision, ahead = decisions[row], 0.0
        if decision.following != NO_ROW:
            later = advantages[decision.following]
            ahead = decisions[decision.following].value + (0.0 if np.isnan(later) else lam * later)
        elif not decision.done:
            ahead = np.nan
        advantages[row] = decision.reward + gamma * ahead - decision.value
