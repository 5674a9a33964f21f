"""Randomly assigning bots to the seats of a batch's games, and playing the bots' moves."""

import hashlib
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from parlour.envs import Batch, IllegalMove, Layout, ParlourError, Pool, Rules
from parlour.envs.engine.records import Array
from parlour.envs.step import Reward, shown_in

from .compiled import NetworkPlayer, choose_compiled, play_compiled
from .policy import Bot, BotFailed, blamed_on

# The minimum number of games per thread. The first applies if a thread plays all the opponents'
# turns in one call, and the second if it is woken for every round (one move in each game).
GAMES_FOR_TURNS, GAMES_FOR_ROUNDS = 16, 128
CALLER = -1
"""Marks a seat that the lineup leaves to its caller, such as a learner's seat."""
SELF = "self"
"""An opponent that is played by the learner's own policy, for self-play."""


class Lineup:
    """Bots at the seats of a batch. `seated[game, seat]` is an index into `bots`, or `CALLER`.

    A bot with memory has a state for each seat, which is reset with each hand. It must choose
    every move of its seat, even when only one is legal.
    """

    def __init__(
        self,
        batch: Batch,
        bots: Sequence[Bot],
        seated: ArrayLike = CALLER,
        forfeit: bool = False,
        threads: int = 1,
    ) -> None:
        """`choose` counts each bot's `moves` and `seconds`. `play` may skip the counting.

        With `forfeit`, the illegal moves of a bot with `illegal="forfeit"` are passed to the batch,
        which must be set to forfeit them. `threads` is the number of threads that run compiled
        networks. It does not affect the results.
        """
        self.batch, self.bots, self._forfeit = batch, list(bots), forfeit
        self.seated = np.full((batch.size, batch.rules.players), seated, np.int64)
        self.moves, self.seconds = [0] * len(bots), [0.0] * len(bots)
        self._states: dict[int, Array] = {}  # For each bot with memory: games x seats x state.
        self._hands_seen = np.zeros(self.seated.shape, np.uint64)
        # The compiled loop has one random stream for each entry of `bots`, so it cannot take the
        # same bot twice.
        compiled = {id(bot) for bot in bots if bot.compiled is not None}
        self._compiled = batch._is_plain and 0 < len(compiled) == len(bots)
        networks = [bot.compiled for bot in bots if isinstance(bot.compiled, NetworkPlayer)]
        self._threads = threads if networks else 1
        self._draws_nothing = sum(not network.temperature for network in networks) == len(bots)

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
        """Set the players of each seat in some games that were just dealt."""
        self.seated[rows], self._hands_seen[rows] = seated, 0

    def starts(self, rows: Array) -> Array:
        """Whether each mover is at its first decision of this hand, so that its memory is empty."""
        return self._hands_seen[rows, self.batch.last.seat[rows]] != self.batch._hand_keys(rows)

    def note_decisions(self, rows: Array) -> None:
        """Record for `starts` that these movers have decided. Call it before their moves."""
        self._hands_seen[rows, self.batch.last.seat[rows]] = self.batch._hand_keys(rows)

    def choose(self, rows: Array) -> Array:
        """An action for each of these unfinished games, or 0 where the caller is to move."""
        return self._choose(rows, self.seated[rows, self.batch.last.seat[rows]])

    def play(self, rows: Array | None = None, rewards: Array | None = None) -> Array:
        """Play until each game is over or the caller is to move. The batch must not redeal.

        Each seat's rewards for these moves are added to `rewards`, of shape batch size x players.
        """
        batch, step = self.batch, self.batch.last
        rewards = np.zeros(self.seated.shape, np.float32) if rewards is None else rewards
        rows = np.arange(batch.size) if rows is None else rows
        while True:
            threads = self._threads_for(rows)
            if self._compiled and (threads == 1 or self._draws_nothing):
                play_compiled(batch, self.bots, self.seated, rows, rewards, threads)
                return rewards
            # Play one move in each game, so threads do not change the order of random draws.
            seats = step.seat[rows]
            movers = self.seated[rows, seats]
            playing = (seats >= 0) & (movers != CALLER)
            if not len(rows := rows[playing]):
                return rewards
            step = batch.step(self._choose(rows, movers[playing]), rows)
            rewards[rows] += step.rewards[rows]

    def _threads_for(self, rows: Array) -> int:
        least = GAMES_FOR_TURNS if self._compiled and self._draws_nothing else GAMES_FOR_ROUNDS
        return max(min(self._threads, len(rows) // least), 1)

    def _choose(self, rows: Array, movers: Array) -> Array:
        actions = np.zeros(len(rows), np.int64)
        for index, bot in enumerate(self.bots):
            if len(theirs := (movers == index).nonzero()[0]):
                started = time.perf_counter()
                try:
                    if bot.has_memory:
                        actions[theirs] = self._choose_with_memory(index, rows[theirs])
                    elif isinstance(bot.compiled, NetworkPlayer):
                        threads = self._threads_for(theirs)
                        actions[theirs] = choose_compiled(self.batch, bot, rows[theirs], threads)
                    else:
                        actions[theirs] = bot.choose(self.batch, rows[theirs])[0]
                    if bot.illegal == "forfeit":
                        actions[theirs] = self._checked(rows[theirs], actions[theirs])
                except Exception as error:
                    raise blamed_on(bot.name, error, index) from error
                self.seconds[index] += time.perf_counter() - started
                self.moves[index] += len(theirs)
        return actions

    def _choose_with_memory(self, index: int, rows: Array) -> Array:
        bot, seats = self.bots[index], (rows, self.batch.last.seat[rows])
        if index not in self._states:
            states = np.array(bot.initial_state(self.seated.size))
            self._states[index] = states.reshape(self.seated.shape + states.shape[1:])
        states = self._states[index][seats]
        if (fresh := self.starts(rows)).any():
            states[fresh] = bot.initial_state(int(fresh.sum()))
        actions, self._states[index][seats] = bot.choose(self.batch, rows, states)
        self.note_decisions(rows)
        return actions

    def _checked(self, rows: Array, actions: Array) -> Array:
        """Replace any value outside the action space with an illegal action, which is forfeited."""
        masks = self.batch.last.action_mask[rows]
        actions = np.where((actions >= 0) & (actions < masks.shape[1]), actions, masks.argmin(1))
        if not self._forfeit and not masks[np.arange(len(rows)), actions].all():
            raise IllegalMove("it gave no legal move")
        return actions


def events_kept_for(bots: Sequence[Bot], history_length: int = 1) -> dict[str, Any]:
    """The arguments of a `Batch` that keeps just the events that these bots read."""
    return {
        "history_length": max([history_length, *(bot.history_length or 1 for bot in bots)]),
        "keep_events": any(bot.reads_positions for bot in bots),
    }


def learner_batch(
    layout: Layout, size: int, bots: Sequence[Bot], reward: Reward, **options: Any
) -> Batch:
    """A batch for a learner and some bots. It has observations only if `reward` is callable."""
    events, encoding = events_kept_for(bots, layout.history_length), None
    events["keep_events"] |= options.pop("keep_events", False)
    if callable(reward):
        events["keep_events"] |= events["history_length"] > layout.history_length
        events["history_length"], encoding = layout.history_length, layout.encoding
    reward = shown_in(layout, reward)
    return Batch(layout.rules, size, encoding=encoding, reward=reward, **events, **options)


class Seating:
    """Randomly seats a learner and its `count` opponents in each new game.

    `opponents` is one policy, a `Pool`, or a list with one of those for each seat, starting on the
    learner's left. `load` turns a policy into a bot, or into `SELF`.
    """

    configurations: Mapping[Rules, float] = {}
    """Variants of the rules that share one batch, with their weights. By default there are none."""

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
        loaded = {key: load(member) for key, member in members.items()}
        bots = {key: bot for key, bot in loaded.items() if bot is not SELF}
        self.bots = list(bots.values())
        self._index = dict.fromkeys(loaded, CALLER) | {key: index for index, key in enumerate(bots)}
        self._members = [
            np.array([self._index[_identity(member)] for member in pool.members]) for pool in pools
        ]
        seats = np.arange(count + 1)
        self._steps_from = (seats - seats[:, None]) % len(seats)

    def bot_of(self, member: Any) -> Any:
        return self.bots[self._index[_identity(member)]]

    def share_out(self, games: int) -> Array:
        """For each game, an index into `configurations`, in proportion to their weights."""
        ends = np.cumsum([*self.configurations.values()] or [1])
        return ends.searchsorted((np.arange(games) + 0.5) * ends[-1] / games)

    def draw(self, random: np.random.Generator, games: Array, seats: Any = None) -> Array:
        """Who sits where, as games x seats: an index into `bots`, or `CALLER` for the learner.

        `games` holds each new game's index into `configurations`. `seats` gives the learner's seat
        in each game. If it is None, that seat is random.
        """
        size, players = len(games), len(self._steps_from)
        from_learner = np.full((size, players), CALLER)
        for step, uniform in enumerate(random.random((players - 1, size))):
            drawn = self._thresholds[step].searchsorted(uniform, "right")
            from_learner[:, step + 1] = self._members[step][drawn]
        seats = random.integers(players, size=size) if seats is None else seats
        return from_learner[np.arange(size)[:, None], self._steps_from[seats]]

    def finished(self, seated: Array, winners: Array) -> None:
        """Lets a subclass record who won some games. Both arrays are games x seats."""


def _identity(member: Any) -> Any:
    """A key for a pool member. Names are compared by value, and other members by identity."""
    return member if isinstance(member, str) else id(member)


def _as_pool(entry: Any) -> Pool:
    if isinstance(entry, Mapping) and entry.keys() == {"members", "weights"}:
        return Pool(**entry)  # Gymnasium's `spec.to_json()` writes a `Pool` in this form.
    return entry if isinstance(entry, Pool) else Pool([entry])
