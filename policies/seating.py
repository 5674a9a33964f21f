"""The one loop that seats bots at a batch's games and plays them."""

import hashlib
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from parlour.envs import Batch, IllegalMove, ParlourError, Pool
from parlour.envs.engine.records import Array

from .compiled import play_compiled
from .policy import Bot, BotFailed, blamed_on

CALLER = -1
"""Who sits at a seat that the lineup leaves to its caller, such as a learner's."""


class Lineup:
    """Bots at the seats of a batch. `seated[game, seat]` is an index into `bots`, or `CALLER`.

    A bot with memory has a state for each seat, which starts afresh with each hand. It must be
    asked for every move of its seat, even the only legal one.
    """

    def __init__(
        self, batch: Batch, bots: Sequence[Bot], seated: ArrayLike = CALLER, forfeit: bool = False
    ) -> None:
        """`choose` counts each bot's `moves`, `fouls` and `seconds`, which `play` may not.

        With `forfeit`, the batch must forfeit too, and is given the illegal moves of bots that do.
        """
        self.batch, self.bots, self._forfeit = batch, list(bots), forfeit
        self.seated = np.full((batch.size, batch.rules.players), seated, np.int64)
        self.moves, self.fouls, self.seconds = [0] * len(bots), [0] * len(bots), [0.0] * len(bots)
        self._memories = {index: _Memory(batch) for index, bot in enumerate(bots) if bot.has_memory}
        # The compiled loop gives each place in `bots` a random stream, so none may come twice.
        compiled = {id(bot) for bot in bots if bot.compiled is not None}
        self._compiled = batch._is_plain and 0 < len(compiled) == len(bots)

    def seed_from_deal(self, deal: int) -> None:
        """Seed every bot, so that a match's result depends on its deals alone."""
        for index, bot in enumerate(self.bots):
            seed = deal ^ (index + 1)
            if bot.is_users:
                seed = int.from_bytes(hashlib.sha256(seed.to_bytes(8)).digest()) % 2**31
            try:
                bot.reseed(seed)
            except BotFailed as failure:
                raise blamed_on(bot.name, failure, index) from failure

    def seat(self, rows: Array, seated: ArrayLike) -> None:
        """Say who sits where in some games that were just dealt."""
        self.seated[rows] = seated
        for memory in self._memories.values():
            memory.begun[rows] = False

    def choose(self, rows: Array) -> Array:
        """An action for each of these unfinished games, or 0 where the caller is to move."""
        return self._choose(rows, self.seated[rows, self.batch.last.seat[rows]])

    def play(self, rows: Array | None = None, rewards: Array | None = None) -> Array:
        """Play until each game is over or the caller is to move. The batch must not redeal.

        What every seat is paid meanwhile is added to `rewards`: all games x players.
        """
        batch, step = self.batch, self.batch.last
        rewards = np.zeros(self.seated.shape, np.float32) if rewards is None else rewards
        if self._compiled:
            play_compiled(batch, self.bots, self.seated, rows, rewards)
            return rewards
        rows = np.arange(batch.size) if rows is None else rows
        while True:
            seats = step.seat[rows]
            movers = self.seated[rows, seats]
            playing = (seats >= 0) & (movers != CALLER)
            if not len(rows := rows[playing]):
                return rewards
            step = batch.step(self._choose(rows, movers[playing]), rows)
            rewards[rows] += step.rewards[rows]

    def _choose(self, rows: Array, movers: Array) -> Array:
        actions = np.zeros(len(rows), np.int64)
        for index, bot in enumerate(self.bots):
            if len(theirs := (movers == index).nonzero()[0]):
                started = time.perf_counter()
                try:
                    if bot.has_memory:
                        actions[theirs] = self._memories[index].choose(bot, rows[theirs])
                    else:
                        actions[theirs] = bot.choose(self.batch, rows[theirs])[0]
                    if bot.illegal == "forfeit":
                        actions[theirs] = self._with_fouls(index, rows[theirs], actions[theirs])
                except Exception as error:
                    raise blamed_on(bot.name, error, index) from error
                self.seconds[index] += time.perf_counter() - started
                self.moves[index] += len(theirs)
        return actions

    def _with_fouls(self, index: int, rows: Array, actions: Array) -> Array:
        """An illegal action stands in for each that is no action at all, such as `NO_MOVE`."""
        masks = self.batch.last.action_mask[rows]
        actions = np.where((actions >= 0) & (actions < masks.shape[1]), actions, masks.argmin(1))
        fouls = int((masks[np.arange(len(rows)), actions] == 0).sum())
        if fouls and not self._forfeit:
            raise IllegalMove("it gave no legal move")
        self.fouls[index] += fouls
        return actions


class _Memory:
    """One bot's state at every seat of a batch."""

    def __init__(self, batch: Batch) -> None:
        self._batch, shape = batch, (batch.size, batch.rules.players)
        self.begun, self._hands = np.zeros(shape, bool), np.zeros(shape, np.uint64)
        self._states: Any = None

    def choose(self, bot: Bot, rows: Array) -> Array:
        if self._states is None:
            states = np.array(bot.initial_state(self.begun.size))
            self._states = states.reshape(self.begun.shape + states.shape[1:])
        seats, hands = (rows, self._batch.last.seat[rows]), self._batch._hand_keys(rows)
        states = self._states[seats]
        if (fresh := ~self.begun[seats] | (self._hands[seats] != hands)).any():
            states[fresh] = bot.initial_state(int(fresh.sum()))
        actions, self._states[seats] = bot.choose(self._batch, rows, states)
        self.begun[seats], self._hands[seats] = True, hands
        return actions


def events_kept_for(bots: Sequence[Bot], history_length: int = 1) -> dict[str, Any]:
    """The arguments of a `Batch` that keeps just the events that these bots read."""
    return {
        "history_length": max([history_length, *(bot.history_length or 1 for bot in bots)]),
        "keep_events": any(bot.reads_positions for bot in bots),
    }


class Opponents:
    """The bots for `count` seats: one policy, a `Pool`, or a list with one of those for each."""

    def __init__(self, opponents: Any, count: int, load: Callable[[Any], Any]) -> None:
        by_seat = opponents if isinstance(opponents, list | tuple) else [opponents] * count
        if len(by_seat) != count:
            raise ParlourError(
                f"opponents needs one entry for each of the {count} other seats; "
                "to draw from a list, use Pool (--pool)"
            )
        pools = list(map(_as_pool, by_seat))
        sums = [pool.chances().cumsum() for pool in pools]
        self._thresholds = [running / running[-1] for running in sums]
        members = {_identity(member): member for pool in pools for member in pool.members}
        self._known = list(members)
        self._indices = [np.array(list(map(self._index, pool.members))) for pool in pools]
        self.bots = [load(member) for member in members.values()]

    def bot_of(self, member: Any) -> Any:
        return self.bots[self._index(member)]

    def draw(self, random: np.random.Generator, games: int) -> Array:
        """An index into `bots` for each game and each of the seats."""
        drawn = np.empty((games, len(self._indices)), np.int64)
        for seat, uniform in enumerate(random.random(drawn.shape[::-1])):
            members = self._thresholds[seat].searchsorted(uniform, "right")
            drawn[:, seat] = self._indices[seat][members]
        return drawn

    def _index(self, member: Any) -> int:
        return self._known.index(_identity(member))


def _identity(member: Any) -> Any:
    """A name that comes twice is one bot, whether or not the two strings are one object."""
    return member if isinstance(member, str) else id(member)


def _as_pool(entry: Any) -> Pool:
    if isinstance(entry, Mapping) and entry.keys() == {"members", "weights"}:
        return Pool(**entry)  # As Gymnasium's `spec.to_json()` writes one.
    return entry if isinstance(entry, Pool) else Pool([entry])
