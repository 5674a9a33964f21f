"""Playing a batch of games for a learner, and paying each of its decisions."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np

from parlour.core.errors import quote, whole
from parlour.envs import Batch, ParlourError, Rules, layout_of, lineup
from parlour.envs.dealing import check_seed
from parlour.envs.engine.records import Array
from parlour.envs.step import Reward

from .ledger import NO_ROW, Ledger, advantages_of
from .rollout import Rollout, Sights
from .seating import SELF, AroundLearner, Seating

Notes = TypeVar("Notes")
Decide: TypeAlias = Callable[[Array], tuple[Array, Array, Notes]]
"""From rows of the batch to their actions, their values, and whatever the learner wants back."""

MOST_STEPS = 1_000_000
# `collect_steps` holds back this many. Dropping the decisions that have no outcome yet would
# favour hits, whose outcome comes at once, over misses.
WAITING_STEPS = 16


class Collector:
    """`size` games that go on from one rollout to the next.

    With no `opponents` the learner plays every seat. Otherwise it takes a random seat, and they
    are as for an env, where "self" is the learner again. `skip_forced` makes the only legal move
    without asking. `onlookers` are bots that the learner will ask about `batch`.
    """

    def __init__(
        self,
        game: str,
        size: int = 512,
        encoding: str = "knowledge",
        opponents: Any = None,
        reward: Reward = "score",
        seed: int | None = None,
        *,
        players: int = 4,
        history_length: int | None = None,
        skip_forced: bool = False,
        onlookers: Sequence[Any] = (),
        **rules: Any,
    ) -> None:
        self.rules = Rules.of(game, players, **rules)
        self.layout = layout_of(self.rules, encoding, history_length)
        self._random = np.random.default_rng(check_seed(seed))
        self._seating = (
            opponents
            if isinstance(opponents, Seating)
            else AroundLearner(SELF if opponents is None else opponents, self.rules, self._random)
        )
        bots = self._seating.bots
        self.batch = self._new_batch(size, reward, onlookers)
        self.tables = self._seating.share_out(self.batch.size)
        for index, table in enumerate(self._seating.tables):
            self.batch.vary(table, np.flatnonzero(self.tables == index))
        self.batch.reset()
        self._lineup = lineup.Lineup(
            self.batch, bots, self._seating.draw(self._random, self.tables)
        )
        # By sitter, the learner last. A bot with memory must see every move of its seat.
        self._always_asked = np.array([*map(lineup.has_memory, bots), not skip_forced])
        self._ledger = Ledger(self.batch.size, self.rules.players)
        self._sights = [self._look(np.arange(0))]
        self._waiting: list[tuple[int, Any]] = []
        self.moves = 0
        """How many moves have been made so far, by every seat."""

    def collect(
        self, act: Callable[..., Any], steps: int = 64, whole_games: bool = False
    ) -> Rollout:
        """Make `steps` moves in every game, asking `act(observations, masks)` for the learner's.

        It returns actions, or actions and values. The rollout has each decision whose seat has
        decided again or whose game is over (with `whole_games`, only the latter). The rest come
        in a later rollout.
        """

        def decide(rows: Array) -> tuple[Array, Array, Sights]:
            sights = self._look(rows)
            answer = act(sights.observations.copy(), sights.masks.copy())
            return *_actions_and_values(answer, len(rows)), sights

        for _ in range(whole("steps", steps, 1, MOST_STEPS)):
            count, sights = self._step(decide)
            if count:
                self._sights.append(sights)
        decisions, seen = (
            self._ledger.decisions,
            Sights(*map(np.concatenate, zip(*self._sights, strict=True))),
        )
        if whole_games:
            waiting = np.isin(decisions["game"], self._ledger.games_in_play)
        else:
            waiting = (decisions["following"] == NO_ROW) & ~decisions["done"]
        self._ledger.keep(waiting)
        self._sights = [Sights(*(part[waiting] for part in seen))]
        return Rollout(decisions, seen, ~waiting)

    def collect_steps(
        self, decide: Decide[Notes], steps: int, lam: float
    ) -> list[tuple[Notes, Array]]:
        """In place of `collect`, for a learner that keeps its own notes and learns step by step.

        Gives each step's notes and undiscounted advantages, which are NaN where a decision is
        still unsettled. No observation is stored or copied.
        """
        while len(self._waiting) < steps + WAITING_STEPS:
            self._waiting.append(self._step(decide))
        ready, self._waiting = self._waiting[:steps], self._waiting[steps:]
        advantages = advantages_of(self._ledger.decisions, 1, lam)
        ends = np.cumsum([count for count, _ in ready])
        self._ledger.keep(np.arange(len(advantages)) >= ends[-1])
        return [
            (notes, advantages[end - count : end])
            for (count, notes), end in zip(ready, ends, strict=True)
            if count
        ]

    def _step(self, decide: Decide[Any]) -> tuple[int, Any]:
        """One move in every game. Returns how many the learner decided, and its notes on them."""
        batch, seats, notes = self.batch, self.batch.movers(), None
        sitters = self._lineup.seated[np.arange(batch.size), seats]
        asked = self._always_asked[sitters] | (batch.last.action_mask.sum(1, np.uint16) != 1)
        actions = batch.random_actions()  # Right already wherever there is only one legal move.
        if len(rows := np.flatnonzero(asked & (sitters == lineup.CALLER))):
            chosen, values, notes = decide(rows)
            batch.check(chosen, rows)
            actions[rows] = chosen
        if len(theirs := np.flatnonzero(asked & (sitters != lineup.CALLER))):
            actions[theirs] = self._lineup.choose(theirs)
        step = batch.step(actions)
        if len(rows):
            self._ledger.enter(rows, seats[rows], chosen, values)
        self._ledger.pay(step.rewards, step.done)
        if self._seating.bots and len(over := np.flatnonzero(step.done)):
            self._lineup.seat(over, self._seating.draw(self._random, self.tables[over]))
        self.moves += batch.size
        return len(rows), notes

    def _new_batch(self, size: int, reward: Reward, onlookers: Sequence[Any]) -> Batch:
        length, encoding = self.layout.history_length, None
        events = lineup.events_kept_for([*self._seating.bots, *onlookers], self.rules, length)
        events["keep_events"] |= any(map(lineup.has_memory, onlookers))  # Asked from positions.
        if callable(reward):  # It may read the step's observations, which must be the learner's.
            events["keep_events"] |= events["history_length"] > length
            events["history_length"], encoding = length, self.layout.encoding
        seed = int(self._random.integers(2**63))
        return Batch(self.rules, size, seed, encoding, reward=reward, **events)

    def _look(self, rows: Array) -> Sights:
        return Sights(*self.batch.observe(rows, self.layout), self.batch.hands(rows))


def _actions_and_values(answer: Any, count: int) -> tuple[Array, Array]:
    paired = isinstance(answer, tuple) and len(answer) == 2
    actions, values = map(np.asarray, answer if paired else (answer, np.zeros(count)))
    if values.size != count or values.dtype.kind not in "fiu" or not np.isfinite(values).all():
        raise ParlourError(f"act must give {count} finite values, or none, not {quote(values)}")
    return actions, values.reshape(count)
