"""The one loop that seats bots at a batch's games and plays them."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from parlour.core.errors import ParlourError

from .batch import Batch
from .engine.records import Array
from .errors import BotFailed
from .spec.layout import Layout, layout_of
from .spec.rules import Rules

CALLER = -1
"""Who sits at a seat that the lineup leaves to its caller, such as a learner's."""
VIEW = "view"
"""The `encoding` of bots that read compiled views, as `Batch.views` gives them."""


class Lineup:
    """Bots at the seats of a batch. `seated[game, seat]` is an index into `bots`, or `CALLER`.

    A bot with memory has a state for each seat, which starts afresh with each hand. It must be
    asked for every move of its seat, even the only legal one.
    """

    def __init__(
        self, batch: Batch, bots: Sequence[Any], seated: ArrayLike = CALLER, timed: bool = False
    ) -> None:
        """Unless it is `timed`, `moves` and `seconds` may go uncounted."""
        self.batch, self.bots = batch, list(bots)
        scripted = {id(bot) for bot in bots if hasattr(bot, "play_in")}
        self._compiled = batch._is_plain and not timed and 0 < len(scripted) == len(bots)
        self.seated = np.full((batch.size, batch.rules.players), seated, np.int64)
        self.moves, self.seconds = [0] * len(self.bots), [0.0] * len(self.bots)
        self._memories: dict[int, _Memory] = {}
        for index, bot in enumerate(self.bots):
            try:
                if has_memory(bot):
                    self._memories[index] = _Memory(bot, batch)
            except ParlourError as error:
                raise BotFailed.of(error, name_of(bot), index) from error

    def seat(self, rows: Array, seated: ArrayLike) -> None:
        """Say who sits where in some games that were just dealt."""
        self.seated[rows] = seated
        for memory in self._memories.values():
            memory.forget(rows)

    def choose(self, rows: Array) -> Array:
        """A legal action for each of these unfinished games, or 0 where the caller is to move."""
        return self._choose(rows, self.seated[rows, self.batch.last.seat[rows]])

    def play(self, rows: Array | None = None, rewards: Array | None = None) -> Array:
        """Play until each game is over or the caller is to move. The batch must not redeal.

        What every seat is paid meanwhile is added to `rewards`: all games x players.
        """
        batch, step = self.batch, self.batch.last
        rewards = np.zeros(self.seated.shape, np.float32) if rewards is None else rewards
        if self._compiled:
            self.bots[0].play_in(batch, self.bots, self.seated, rows, rewards)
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
                    actions[theirs] = choose(
                        bot, self.batch, rows[theirs], self._memories.get(index)
                    )
                except Exception as error:  # A user's bot can raise anything.
                    raise BotFailed.of(error, name_of(bot), index) from error
                self.seconds[index] += time.perf_counter() - started
                self.moves[index] += len(theirs)
        return actions


class _Memory:
    """One bot's state at every seat of a batch."""

    def __init__(self, bot: Any, batch: Batch) -> None:
        self._bot, self._batch = bot, batch
        shape = (batch.size, batch.rules.players)
        states = np.array(bot.initial_state(math.prod(shape)))
        self._states = states.reshape(*shape, *states.shape[1:])
        self._begun, self._hands = np.zeros(shape, bool), np.zeros(shape, np.uint64)

    def forget(self, rows: Array) -> None:
        self._begun[rows] = False

    def act(self, rows: Array, observations: Array, masks: Array) -> Array:
        places = rows, self._batch.last.seat[rows]
        hands = self._batch.hand_keys(rows)
        states = self._states[places]
        if (fresh := ~self._begun[places] | (self._hands[places] != hands)).any():
            states[fresh] = self._bot.initial_state(int(fresh.sum()))
        actions, self._states[places] = self._bot.act(observations, masks, states)
        self._begun[places], self._hands[places] = True, hands
        return actions


def choose(bot: Any, batch: Batch, rows: Array, memory: _Memory | None = None) -> Array:
    """The bot's actions for the movers of those rows. They are legal, or this raises.

    Without `memory`, which a `Lineup` keeps, a bot with memory is asked from positions.
    """
    if hasattr(bot, "choose_in"):
        return bot.choose_in(batch, rows)
    if memory:
        actions = memory.act(rows, *shown_to(bot, batch, rows))
    elif not acts_in_batches(bot) or has_memory(bot):
        seats = batch.last.seat[rows].tolist()
        moves = map(getattr(bot, "unchecked_move", None) or bot.move, batch.positions(rows))
        actions = np.array(
            [batch.rules.action_of(*pair) for pair in zip(moves, seats, strict=True)]
        )
    else:
        actions = bot.act(*shown_to(bot, batch, rows))
    actions = np.asarray(actions)
    batch.check(actions, rows)
    return actions


def shown_to(bot: Any, batch: Batch, rows: Array) -> tuple[Array, Array]:
    """The movers' observations in the bot's encoding, and their masks, in new arrays."""
    if bot.encoding == VIEW:
        return batch.views(rows), batch.last.action_mask[rows]
    return batch.observe(rows, layout_for(bot, batch.rules))


@dataclass(frozen=True)
class Pool:
    """Opponents that each seat draws from anew for every game."""

    members: Sequence[Any]
    weights: Sequence[float] | None = None

    def chances(self) -> Array:
        try:
            given = np.ones(len(self.members)) if self.weights is None else self.weights
            weights = np.array(given, float).reshape(len(self.members))
        except (TypeError, ValueError):
            weights = np.zeros(1)
        if isinstance(self.members, str) or not 0 < weights.sum() < math.inf or weights.min() < 0:
            raise ParlourError("a pool needs a list of members, and a weight of 0 or more for each")
        return weights / weights.sum()


class Opponents:
    """The bots for `count` seats: one policy, a `Pool`, or a list with one of those for each."""

    def __init__(self, opponents: Any, count: int, load: Callable[[Any], Any]) -> None:
        by_seat = opponents if isinstance(opponents, list | tuple) else [opponents] * count
        if len(by_seat) != count:
            raise ParlourError(
                f"opponents needs one entry for each of the {count} other seats; "
                "to draw from a list, use Pool (--pool)"
            )
        pools = [entry if isinstance(entry, Pool) else Pool([entry]) for entry in by_seat]
        sums = [pool.chances().cumsum() for pool in pools]
        self._thresholds = [running / running[-1] for running in sums]
        members = {id(member): member for pool in pools for member in pool.members}
        self._members = [
            np.array([list(members).index(id(member)) for member in pool.members]) for pool in pools
        ]
        self.bots = [load(member) for member in members.values()]
        self._ids = list(members)

    def bot_of(self, member: Any) -> Any:
        return self.bots[self._ids.index(id(member))]

    def draw(self, random: np.random.Generator, games: int) -> Array:
        """An index into `bots` for each game and each of the seats."""
        drawn = np.empty((games, len(self._members)), np.int64)
        for seat, darts in enumerate(random.random(drawn.shape[::-1])):
            drawn[:, seat] = self._members[seat][
                self._thresholds[seat].searchsorted(darts, "right")
            ]
        return drawn


def acts_in_batches(bot: Any) -> bool:
    return hasattr(bot, "encoding") and callable(getattr(bot, "act", None))


def has_memory(bot: Any) -> bool:
    return acts_in_batches(bot) and callable(getattr(bot, "initial_state", None))


def name_of(bot: Any) -> str:
    return str(getattr(bot, "name", type(bot).__name__))


def is_bot(bot: Any) -> bool:
    return acts_in_batches(bot) or callable(getattr(bot, "move", None))


def layout_for(bot: Any, rules: Rules) -> Layout:
    return layout_of(rules, bot.encoding, getattr(bot, "history_length", None))


def needs_events(bot: Any) -> bool:
    """Whether a batch must keep whole logs to seat this bot."""
    return not acts_in_batches(bot) or bot.encoding in ("history", "events")


def events_kept_for(bots: Sequence[Any], rules: Rules, history_length: int = 1) -> dict[str, Any]:
    """The arguments of a `Batch` that keeps just the events that these bots read."""
    readers = [bot for bot in bots if acts_in_batches(bot) and bot.encoding != VIEW]
    lengths = [layout_for(bot, rules).history_length for bot in readers]
    return {
        "history_length": max([history_length, *lengths]),
        "keep_events": not all(map(acts_in_batches, bots)),
    }


def reseed(bot: Any, seed: int) -> None:
    if callable(getattr(bot, "reseed", None)):
        bot.reseed(seed)
