"""Many games, stepped together in compiled code.

Compiled code trusts its arguments. So every call checks them all before it changes anything, works
on its own copies of them, and never reads back an array that it has handed out.
"""

import concurrent.futures
import copy
import functools
import os
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from parlour.core.errors import ParlourError, quote, whole

from . import dealing, notation, parcels
from .arguments import check_flag, check_indices, whole_numbers
from .engine import seals, stepping
from .engine.log import latest_events, new_logs, with_room
from .engine.records import STREAM, Array, copy_of
from .engine.stepping import Outputs, Settings
from .errors import IllegalMove
from .notation import Position
from .render.scene import Scene, scene_of
from .spec.layout import Layout, layout_of, masks_only, plan_of, state_layout
from .spec.rules import MOST_GAMES, Rules, check_rules
from .step import Reward, Step, paid_by, reward_weights

MOST_THREADS = 256
_MOVERS = np.empty(0, np.int64)


@functools.cache
def _pool(workers: int, _process: int) -> concurrent.futures.ThreadPoolExecutor:
    """Each process makes its own, since no thread survives a fork."""
    return concurrent.futures.ThreadPoolExecutor(workers, "parlour")


class Batch:
    """See `batch` for the arguments. Threads that share one take turns."""

    def __init__(
        self,
        rules: Rules,
        size: int,
        seed: int | None = None,
        encoding: str | None = "knowledge",
        history_length: int | None = None,
        reward: Reward = "win",
        illegal: str = "raise",
        redeal: bool = True,
        keep_events: bool = False,
        threads: int = 1,
    ) -> None:
        self._rules, self._size = rules, size = (
            check_rules(rules),
            whole("size", size, 1, MOST_GAMES),
        )
        self._layout = layout_of(rules, "hand" if encoding is None else encoding, history_length)
        self._plan = masks_only(rules) if encoding is None else plan_of(rules, self._layout)
        self._settings = Settings(
            check_flag("redeal", redeal), dealing.forfeits(illegal), *reward_weights(reward)
        )
        self._reward_function = reward if callable(reward) else None
        self._threads = whole("threads", threads, 1, MOST_THREADS)
        self._headroom = rules.most_events_a_move * check_flag("keep_events", keep_events)
        # With no seed, none is drawn until it is needed, so that copies deal different games.
        self._random = None if seed is None else _generator(seed)
        self._deck, self._action_count, self._dealt = len(rules.deck.cards), rules.actions, False
        self._variants: dict[int, Rules] = {}
        seats = (size, rules.players)
        try:
            self._games, self._streams = rules.blank_games(size), np.zeros(size, STREAM)
            self._logs = new_logs(size, max(self._layout.history_length, 2 * self._headroom))
            self._outputs = Outputs(
                np.zeros((size, self._plan.width), np.float32),
                np.zeros((size, rules.actions), np.int8),
                np.zeros(size, np.int64),
                np.zeros(seats, np.float32),
                np.zeros((3, size), bool),
                np.zeros(seats, np.int32),
                np.zeros(seats, bool),
                np.zeros((size, 2), np.int64),
            )
        except MemoryError:
            raise ParlourError(f"there is not enough memory for {size:,} such games") from None
        self._connect()

    def _connect(self) -> None:
        """Make what a copy must not share or cannot carry."""
        observation, mask, seat, rewards, flags, scores, winners, _ = (a[:] for a in self._outputs)
        done, stalled, illegal = flags
        self._last = Step(observation, mask, seat, rewards, done, stalled, illegal, scores, winners)
        self._lock, self._all_rows = threading.RLock(), np.arange(self._size, dtype=np.int64)
        self._run = self._rules.spec.compiled.run
        self._shown = self._layout, plan_of(self._rules, self._layout)

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            state = {
                key: value
                for key, value in vars(self).items()
                if key not in ("_last", "_lock", "_run", "_shown")
            }
            return _with_own_arrays(state)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(_with_own_arrays(state))  # Unpickled arrays may be read-only.
        self._connect()

    @property
    def rules(self) -> Rules:
        return self._rules

    @property
    def size(self) -> int:
        return self._size

    @property
    def layout(self) -> Layout:
        return self._layout

    @property
    def last(self) -> Step:
        """The batch as it stands."""
        return self._last

    @property
    def games(self) -> Array:
        """A copy of the referee's records, as `load` takes them."""
        with self._lock:
            pairs = zip(self._games, self._logs, strict=True)
            logs = (latest_events(game, log, game["hand_start"]) for game, log in pairs)
            return parcels.pack(
                copy_of(self._games), [parcels.History(self._rules, log) for log in logs]
            )

    def copy(self) -> "Batch":
        """A batch that goes on identically and independently."""
        return copy.copy(self)

    def vary(self, rules: Rules, rows: ArrayLike) -> None:
        """Before `reset`, give some rows other options for the same game, deck and table size."""
        which, tables = check_indices("rows", rows, self._size), (check_rules(rules), self._rules)
        with self._lock:
            if self._dealt or len({(t.game, t.players, t.deck.shape) for t in tables}) > 1:
                raise ParlourError(
                    f"rows can vary only the options of {self._rules}, before reset()"
                )
            self._games[which] = rules.blank_games(1)
            self._variants |= dict.fromkeys(which.tolist(), rules)
            self._headroom = self._headroom and max(self._headroom, rules.most_events_a_move)

    def reset(self, seed: int | None = None, deals: ArrayLike | None = None) -> Step:
        """Deal every row. `deals` gives a seed for each: the game of `new_game(seed=…)`."""
        seeds = None if deals is None else dealing.check_deals(deals, self._size)
        with self._lock:
            if seed is not None:
                self._random = _generator(seed)
            self._streams["random"], self._dealt = self._draw_seeds(self._size), True
            return self.deal(self._all_rows, seeds)

    def deal(
        self,
        rows: ArrayLike,
        deals: ArrayLike | None = None,
        deck: Sequence[str] | None = None,
        dealer: int | None = None,
    ) -> Step:
        """Start new games in some rows."""
        with self._lock:
            which, given = self._rows(rows), dealing.first_hand(self._rules, deck, dealer)
            size = len(which)
            seeds = self._draw_seeds(size) if deals is None else dealing.check_deals(deals, size)
            self._make_room()
            self._run(stepping.deal, self._games, self._logs, which, seeds, *given)
            return self._open(which)

    def load(self, games: Array) -> Step:
        """Put a game in every row, such as the deals that `sample_deals` returns."""
        with self._lock:
            records, histories = parcels.unpack(self._rules, games, self._games)
            if (records["seat"] < 0).any():
                raise ParlourError(
                    "those deals were not sampled at a moment when their seat had a card to name"
                )
            self._games, records["hand_start"] = records, 0
            for rows, logs in histories:
                if self._headroom:
                    self._logs = with_room(self._logs, logs.shape[1])
                kept = logs.view("i4")[:, -self._logs.shape[1] :]
                self._logs.view("i4")[rows, : kept.shape[1]] = kept
                records["logged"][rows] = kept.shape[1]
            self._streams["random"], self._dealt = self._draw_seeds(self._size), True
            return self._open(self._all_rows)

    def step(self, actions: ArrayLike, rows: ArrayLike | None = None) -> Step:
        """Make one move in every game, or in the given rows, leaving the others as they are."""
        with self._lock:
            which, moves = self._checked_moves(actions, rows, self._settings.forfeit)
            if self._headroom:
                self._make_room()
            if self._reward_function:
                moving = which[self.movers(which) >= 0]
            if self._threads > 1:
                self._step_on_threads(which, moves)
            else:
                self._step(which, moves)
            if self._reward_function:
                paid = paid_by(self._reward_function, self._last)[moving]
                self._outputs.rewards[which] = 0
                self._outputs.rewards[moving] = paid
            return self._last

    def check(self, actions: ArrayLike, rows: ArrayLike | None = None) -> None:
        """Raise `IllegalMove` unless every action is legal, whatever the `illegal` mode."""
        with self._lock:
            self._checked_moves(actions, rows, forfeit=False)

    def random_actions(self) -> Array:
        """A uniformly random legal action for every game."""
        with self._lock:
            actions = np.empty(len(self._rows(None)), np.int64)
            self._run(
                stepping.random_actions, self._outputs.choices, self._deck, self._streams, actions
            )
            return actions

    def random_playouts(self) -> tuple[Array, int]:
        """Play a copy of every game to its end at random: the `win` rewards, and the moves made."""
        with self._lock:
            rewards = np.empty((len(self._rows(None)), self._rules.players), np.float32)
            scratch = self._rules.blank_games(1), new_logs(1, 1)[0]
            return rewards, stepping.random_playouts(self._games, self._streams, *scratch, rewards)

    def observe(
        self, rows: ArrayLike | None, layout: Layout, seats: ArrayLike | None = None
    ) -> tuple[Array, Array]:
        """New observations and masks for some rows in any layout, by default for their movers."""
        with self._lock:
            if layout is not self._shown[0]:  # Checking one costs as much as writing a row.
                self._shown = layout, plan_of(self._rules, layout)
            which, plan = self._rows(rows), self._shown[1]
            if not self._headroom and plan.events_read > self._logs.shape[1]:
                raise ParlourError(f"this batch keeps only its last {self._logs.shape[1]} events")
            observers = _MOVERS if seats is None else self._seats(seats, len(which))
            out = np.empty((len(which), plan.width), np.float32)
            masks = np.empty((len(which), self._action_count), np.int8)
            self._run(
                stepping.show_rows,
                self._games,
                self._logs,
                which,
                observers,
                plan.offsets,
                out,
                masks,
            )
            return out, masks

    def state(self, rows: ArrayLike | None = None) -> Array:
        """Every hand and the table, for critics: `Game.state` for each row."""
        return self.observe(rows, state_layout(self._rules), 0)[0]

    def hands(self, rows: ArrayLike | None = None) -> Array:
        """Whether each seat holds each card: rows x seats x cards, starting with the mover."""
        with self._lock:
            which, players = self._rows(rows), self._rules.players
            seats = (self.movers(which).clip(0)[:, None] + np.arange(players)) % players
            sets = self._games["hands"][which[:, None], seats].astype("<i8")
        return np.unpackbits(sets[..., None].view("u1"), 2, self._deck, "little").view(bool)

    def movers(self, rows: ArrayLike | None = None) -> Array:
        """The seat to move in each row, or -1 where the game is over."""
        with self._lock:
            return self._games["seat"][self._rows(rows)]

    def hand_keys(self, rows: ArrayLike | None = None) -> Array:
        """A number for each row that changes with every shuffle. It is not for bots to see."""
        with self._lock:
            return self._games["random"][self._rows(rows)]

    def views(self, rows: ArrayLike | None = None) -> Array:
        """The movers' views as records for compiled code, with every hidden card wiped."""
        with self._lock:
            which = self._rows(rows)
            views = np.empty(len(which), self._games.dtype)
            seals.copy_views(self._games, which, views)
        return seals.seal(views, seals.VIEW)

    def positions(
        self, rows: ArrayLike | None = None, seats: ArrayLike | None = None
    ) -> list[Position]:
        """Some rows as positions, by default their movers'."""
        if not self._headroom:
            raise ParlourError("positions need a batch made with keep_events=True")
        with self._lock:
            which = self._rows(rows)
            observers = (
                self.movers(which).clip(0) if seats is None else self._seats(seats, len(which))
            )
            return [
                notation.position_of(self._rules_of(row), self._games[row], self._logs[row], seat)
                for row, seat in zip(which.tolist(), observers.tolist(), strict=True)
            ]

    def scene(self, row: int, seat: int | None = None) -> Scene:
        """One game's table as it lies, from one seat or with every hand open."""
        with self._lock:
            row = whole("row", row, -len(self._rows(None)), self._size - 1) % self._size
            return scene_of(self._rules_of(row), self._games[row : row + 1], self._logs[row], seat)

    @property
    def _is_plain(self) -> bool:
        """Whether compiled code can make many moves in a game with no help from Python."""
        return not (self._headroom or self._reward_function or self._settings.redeal)

    def _apply(self, kernel: Any, rows: ArrayLike | None, *arguments: Any) -> None:
        """Run a compiled bot's kernel on the batch's own arrays, and then `arguments`."""
        with self._lock:
            shared = self._games, self._logs, self._rows(rows), self._settings, self._plan.offsets
            self._run(kernel, *shared, self._outputs, *arguments)

    def _step(self, which: Array, moves: Array) -> None:
        shared = self._settings, self._plan.offsets, self._outputs
        self._run(stepping.step, self._games, self._logs, which, moves, *shared)

    def _step_on_threads(self, which: Array, moves: Array) -> None:
        pool, share = _pool(self._threads - 1, os.getpid()), len(which) // self._threads + 1
        helpers = [
            pool.submit(self._step, which[start : start + share], moves[start : start + share])
            for start in range(share, len(which), share)
        ]
        try:
            self._step(which[:share], moves[:share])
        finally:
            for helper in helpers:
                helper.result()

    def _checked_moves(
        self, actions: ArrayLike, rows: ArrayLike | None, forfeit: bool
    ) -> tuple[Array, Array]:
        which, moves = self._rows(rows, distinct=True), whole_numbers(actions)
        if moves is None or len(moves) != len(which):
            raise IllegalMove(f"expected {len(which)} whole-number actions, not {quote(actions)}")
        limits = self._deck, self._action_count, forfeit
        refused = stepping.first_refused(self._outputs.choices, which, moves, *limits)
        if refused >= 0:
            row = int(which[refused])
            reason = notation.refusal(self._rules_of(row), self._games[row], int(moves[refused]))
            raise IllegalMove(f"game {row}: {reason}")
        return which, moves

    def _open(self, which: Array) -> Step:
        shared = self._settings.redeal, self._plan.offsets, self._outputs
        self._run(stepping.open_rows, self._games, self._logs, which, *shared)
        return self._last

    def _make_room(self) -> None:
        if self._headroom:
            self._logs = with_room(self._logs, int(self._games["logged"].max()) + self._headroom)

    def _draw_seeds(self, size: int) -> Array:
        self._random = self._random or np.random.default_rng()
        return dealing.training_seeds(self._random, size)

    def _rules_of(self, row: int) -> Rules:
        return self._variants.get(row, self._rules)

    def _rows(self, rows: ArrayLike | None, distinct: bool = False) -> Array:
        if not self._dealt:
            raise ParlourError("call reset() first")
        return self._all_rows if rows is None else check_indices("rows", rows, self._size, distinct)

    def _seats(self, seats: Any, size: int) -> Array:
        given = check_indices(
            "seats", [seats] if isinstance(seats, int | np.integer) else seats, self._rules.players
        )
        if len(given) not in (1, size):
            raise ParlourError(
                f"expected one seat, or one for each of {size} rows, not {len(given)}"
            )
        return given if len(given) == size else given.repeat(size)


def _generator(seed: int) -> np.random.Generator:
    return np.random.default_rng(dealing.check_seed(seed))


def _with_own_arrays(state: dict[str, Any]) -> dict[str, Any]:
    return state | {
        **{key: copy_of(state[key]) for key in ("_games", "_logs", "_streams")},
        "_variants": dict(state["_variants"]),
        "_random": copy.deepcopy(state["_random"]),
        "_outputs": Outputs(*(array.copy() for array in state["_outputs"])),
    }


def batch(
    game: str,
    size: int = 1024,
    players: int = 4,
    seed: int | None = None,
    encoding: str | None = "knowledge",
    *,
    history_length: int | None = None,
    reward: Reward = "win",
    illegal: str = "raise",
    redeal: bool = True,
    keep_events: bool = False,
    threads: int = 1,
    **rules: Any,
) -> Batch:
    """`size` games that step together.

    With `encoding=None` a step writes only masks. With `redeal=False` a finished game stays
    `done`, with a `seat` of -1, and ignores its action. `keep_events` keeps whole logs, which
    `positions` needs. Results do not depend on `threads`.
    """
    table = Rules.of(game, players, **rules)
    return Batch(
        table, size, seed, encoding, history_length, reward, illegal, redeal, keep_events, threads
    )
