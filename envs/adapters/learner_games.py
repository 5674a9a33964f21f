"""Games with one learner each, whose opponents move inside `step`."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from parlour.envs import lineup
from parlour.envs.batch import Batch
from parlour.envs.dealing import Reward, check_seed
from parlour.envs.engine.records import Array
from parlour.envs.errors import ParlourError, quote, whole
from parlour.envs.layout import HISTORY_LENGTH, layout_of
from parlour.envs.rules import Rules

MOST_REDEALS = 1000


@dataclass(frozen=True)
class Pool:
    """Opponents that each seat draws from anew for every game."""

    members: Sequence[Any]
    weights: Sequence[float] | None = None

    def chances(self) -> Array:
        weights = (
            np.ones(len(self.members)) if self.weights is None else np.array(self.weights, float)
        )
        if (
            isinstance(self.members, str)
            or weights.shape != (len(self.members),)
            or not 0 < weights.sum() < math.inf
            or weights.min() < 0
        ):
            raise ParlourError("a pool needs a list of members, and a weight of 0 or more for each")
        return weights / weights.sum()


class SoloTables:
    """The engine behind the Gymnasium and Stable-Baselines3 envs.

    `opponents` is one bot, a `Pool`, or a list with one of those for each other seat, from the
    learner's left. `load` turns each into a bot.
    """

    def __init__(
        self,
        game: str,
        size: int,
        opponents: Any,
        load: Callable[[Any, Rules], Any],
        players: int = 4,
        encoding: str = "knowledge",
        history_length: int = HISTORY_LENGTH,
        reward: Reward = "win",
        illegal: str = "forfeit",
        illegal_penalty: float = 0.1,
        seat: int | None = None,
        **rules: Any,
    ) -> None:
        self.rules, self.size = Rules.of(game, players, **rules), size
        self.layout = layout_of(self.rules, encoding, history_length)
        if not isinstance(illegal_penalty, int | float) or not 0 <= illegal_penalty < math.inf:
            raise ParlourError(f"illegal_penalty must be 0 or more, not {quote(illegal_penalty)}")
        self._penalty = illegal_penalty
        self._fixed_seat = None if seat is None else whole("seat", seat, 0, players - 1)
        by_seat = opponents if isinstance(opponents, list | tuple) else [opponents] * (players - 1)
        if len(by_seat) != players - 1:
            raise ParlourError(
                f"opponents needs one entry for each of the {players - 1} other seats; "
                "to draw from a list, use Pool"
            )
        pools = [entry if isinstance(entry, Pool) else Pool([entry]) for entry in by_seat]
        members = {id(member): member for pool in pools for member in pool.members}
        self._pools = [
            ([list(members).index(id(m)) for m in pool.members], pool.chances()) for pool in pools
        ]
        self._bots = [load(member, self.rules) for member in members.values()]
        keep_events = any(map(lineup.needs_events, self._bots))
        self.batch = Batch(
            self.rules, size, None, None, history_length, reward, illegal, False, keep_events
        )
        self.seats = np.zeros(size, np.int64)
        self._lineups = np.zeros((size, players - 1), np.int64)
        self._earned = np.zeros(size, np.float32)
        self._random = np.random.default_rng()

    def reset(self, seed: int | None, **first_hand: Any) -> None:
        if seed is not None:
            self._random = np.random.default_rng(check_seed(seed))
            for bot in self._bots:
                lineup.reseed(bot, int(self._random.integers(2**63)))
        self.batch.reset(int(self._random.integers(2**63)))
        self.deal(np.arange(self.size), **first_hand)

    def deal(self, rows: Array, **first_hand: Any) -> None:
        """Start new games, and play each up to the learner's first move.

        A game that ends before that is dealt again, since a reset cannot be terminal.
        """
        for _ in range(MOST_REDEALS):
            if not len(rows):
                return
            self.batch.deal(rows, **first_hand)
            drawn = self._random.integers(self.rules.players, size=len(rows))
            self.seats[rows], self._earned[rows] = (
                drawn if self._fixed_seat is None else self._fixed_seat,
                0,
            )
            for step, (members, chances) in enumerate(self._pools):
                self._lineups[rows, step] = self._random.choice(members, len(rows), p=chances)
            self._play_opponents(rows)
            rows = rows[self.batch.last.done[rows]]
        raise ParlourError("these games always end before the learner's first move")

    def step(self, actions: ArrayLike) -> tuple[Array, Array, dict[str, Array]]:
        """The learners' rewards, which games have ended, and infos."""
        rows, step = np.arange(self.size), self.batch.step(actions)
        illegal = step.illegal.copy()
        self._earned += step.rewards[rows, self.seats] - self._penalty * illegal
        self._play_opponents(rows)
        rewards, self._earned = self._earned, np.zeros_like(self._earned)
        return rewards, step.done.copy(), self.infos() | {"illegal": illegal}

    def infos(self) -> dict[str, Array]:
        step, won = self.batch.last, self.batch.last.winners[np.arange(self.size), self.seats]
        return {
            "seat": self.seats.copy(),
            "illegal": np.zeros(self.size, bool),
            "stalled": step.stalled.copy(),
            "won": won & step.done,
        }

    def observe(self, rows: Array | None = None) -> dict[str, Array]:
        seen, masks = self.batch.observe(
            rows, self.layout, self.seats if rows is None else self.seats[rows]
        )
        return {"observation": seen, "action_mask": masks}

    def masks(self) -> Array:
        return self.batch.last.action_mask.astype(bool)

    def _play_opponents(self, rows: Array) -> None:
        step = self.batch.last
        while len(rows := rows[~step.done[rows] & (step.seat[rows] != self.seats[rows])]):
            movers = self._lineups[
                rows, (step.seat[rows] - self.seats[rows]) % self.rules.players - 1
            ]
            actions = np.zeros(len(rows), np.int64)
            for index, bot in enumerate(self._bots):
                if (theirs := movers == index).any():
                    actions[theirs] = lineup.choose(bot, self.batch, rows[theirs])
            self.batch.step(actions, rows)
            self._earned[rows] += step.rewards[rows, self.seats[rows]]
