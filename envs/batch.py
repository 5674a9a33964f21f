"""Many games, stepped together in compiled code.

Compiled code does not check its arguments. So every method checks them all before it changes
anything, works on its own copies, and never reads back an array that it has returned.
"""

import concurrent.futures
import copy
import functools
import os
import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from parlour.core.errors import ParlourError, check_flag, quote, whole

from . import dealing, frozen, notation
from .engine import stepping
from .engine.log import latest_events, new_logs, with_room
from .engine.records import STREAM, Array, copy_of
from .engine.stepping import Outputs, Settings
from .errors import IllegalMove
from .game import Game
from .notation import Position
from .render.scene import Scene, scene_of
from .spec.layout import Layout, layout_of, masks_only, plan_of, reorder_states, state_layout
from .spec.order import in_order, reorder_rows, whole_numbers
from .spec.rules import MOST_GAMES, Rules, blank_games, check_rules, setup_of
from .step import Reward, RewardFunction, RewardInOrder, Step, paid_by, reward_weights, with_moves

MOST_THREADS = 256
_MOVERS = _NO_ACTIONS = np.empty(0, np.int64)


@functools.cache
def _pool(_process: int) -> concurrent.futures.ThreadPoolExecutor:
    """Each process makes its own pool, since threads do not survive a fork."""
    return concurrent.futures.ThreadPoolExecutor(MOST_THREADS, "parlour")  # Started lazily.


def _on_threads(work: Callable[[slice], None], count: int, threads: int) -> None:
    """Divide `count` rows among the threads. The calling thread takes the first part."""
    if threads == 1:
        work(slice(0, count))
        return
    share = max(-(-count // threads), 1)
    parts = [slice(start, min(start + share, count)) for start in range(share, count, share)]
    helpers = [_pool(os.getpid()).submit(work, part) for part in parts]
    try:
        work(slice(0, min(share, count)))
    finally:
        concurrent.futures.wait(helpers)
    for helper in helpers:
        helper.result()


class Batch:
    """Many games that step together. `batch` describes the arguments.

    In every method, `rows` is a list of indices of games, or None for all of them. `seats` is one
    observing seat, or one for each row, or None for the seats to move. A returned `Step` always
    covers the whole batch. Threads may share a batch: a lock runs their calls one at a time.
    """

    _writes_outputs = True
    """Code that plays the games in its own kernel sets this to False, to avoid compiling `step`."""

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
        canonical: bool = False,
    ) -> None:
        self._rules = check_rules(rules)
        self._size = size = whole("size", size, 1, MOST_GAMES)
        shown = "hand" if encoding is None else encoding
        self._layout = layout_of(rules, shown, history_length, canonical)
        if canonical and encoding is None:
            raise ParlourError(
                "canonical=True needs an encoding, because the order is made from it"
            )
        self._plan = masks_only(rules) if encoding is None else plan_of(rules, self._layout)
        self._settings = Settings(
            check_flag("redeal", redeal), dealing.forfeits(illegal), *reward_weights(reward)
        )
        self._reward_function = reward if callable(reward) else None
        self._threads = whole("threads", threads, 1, MOST_THREADS)
        # The free space that each log must have before a step, or 0 if logs may wrap around.
        self._headroom = setup_of(rules).most_events_a_move * check_flag("keep_events", keep_events)
        # If no seed is given, draw one only when it is needed, so that copies deal different games.
        self._random = None if seed is None else _generator(seed)
        self._deck, self._action_count, self._dealt = len(rules.deck.cards), rules.actions, False
        self._variants: dict[int, Rules] = {}
        seats = (size, rules.players)
        try:
            self._games, self._streams = blank_games(rules, size), np.zeros(size, STREAM)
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
                np.zeros((size * canonical, rules.actions), np.int16),
            )
        except MemoryError:
            raise ParlourError(f"there is not enough memory for {size:,} such games") from None
        self._connect()

    def _connect(self) -> None:
        """Make the attributes that a copy must not share, or that cannot be pickled."""
        *seen, flags, scores, winners, _, orders = (array[:] for array in self._outputs)
        self._last = Step._make([*seen, *flags, scores, winners])
        self._orders = orders if len(orders) else None
        self._lock, self._all_rows = threading.RLock(), np.arange(self._size, dtype=np.int64)
        self._run = self._rules.spec.compiled.run
        self._shown = self._layout, plan_of(self._rules, self._layout)

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            remade = ("_last", "_lock", "_orders", "_run", "_shown")
            return _with_own_arrays({k: v for k, v in vars(self).items() if k not in remade})

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(_with_own_arrays(state))  # Unpickled arrays may be read-only.
        self._connect()

    @property
    def rules(self) -> Rules:
        """The configuration of every row, except those that `vary` changed."""
        return self._rules

    @property
    def size(self) -> int:
        """The number of games."""
        return self._size

    @property
    def layout(self) -> Layout:
        """The layout of its steps' observations."""
        return self._layout

    @property
    def last(self) -> Step:
        """The latest step."""
        return self._last

    @property
    def games(self) -> Array:
        """The current games, as an array of opaque objects that `load` takes."""
        with self._lock:
            pairs = zip(self._games, self._logs, strict=True)
            logs = (latest_events(game, log, game["hand_start"]) for game, log in pairs)
            return frozen.freeze(map(self._rules_of, range(self._size)), self._games, logs)

    def copy(self) -> "Batch":
        """An independent copy, which continues identically if given the same actions."""
        return copy.copy(self)

    def vary(self, rules: Rules, rows: ArrayLike) -> None:
        """Before `reset`, change some rows' rules. The game, deck shape and players must match."""
        which, both = _check_indices("rows", rows, self._size), (check_rules(rules), self._rules)
        with self._lock:
            if self._dealt or len({(one.game, one.players, one.deck.shape) for one in both}) > 1:
                raise ParlourError(
                    f"rows can vary only the options of {self._rules}, before reset()"
                )
            self._games[which] = blank_games(rules, 1)
            self._variants |= dict.fromkeys(which.tolist(), rules)
            if self._headroom:
                self._headroom = max(self._headroom, setup_of(rules).most_events_a_move)

    def reset(self, seed: int | None = None, deals: ArrayLike | None = None) -> Step:
        """Deal every game.

        `seed` restarts the batch's random numbers. `deals` is a seed for each row. Each row then
        holds the same game as `new_game` deals from that seed.
        """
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
        """Start new games in some rows.

        `deals` is a seed for each row. `deck` and `dealer` fix each first hand, as in `new_game`.
        """
        with self._lock:
            which, given = self._rows(rows), dealing.first_hand(self._rules, deck, dealer)
            size = len(which)
            seeds = self._draw_seeds(size) if deals is None else dealing.check_deals(deals, size)
            self._make_room()
            self._run(stepping.deal, self._games, self._logs, which, seeds, *given)
            return self._open(which)

    def load(self, games: Array | Sequence[Game], rows: ArrayLike | None = None) -> Step:
        """Put a copy of a game, with the events of its current hand, in each row.

        `games` holds `Game` objects, or items of `Deals.games` or `Batch.games`.
        """
        given: Any = games.tolist() if isinstance(games, np.ndarray) else games
        if isinstance(given, list | tuple):
            given = [game._frozen() if isinstance(game, Game) else game for game in given]
        with self._lock:
            which = self._all_rows if rows is None else self._rows(rows, distinct=True)
            if not len(which) and isinstance(given, list) and not given:
                return self._last
            rules = list(map(self._rules_of, which.tolist()))
            most_events = None if self._headroom else self._logs.shape[1]
            records, logs = frozen.thaw(given, rules, most_events)
            as_bytes = f"V{records.itemsize}"  # NumPy copies records slowly, field by field.
            self._games.view(as_bytes)[which] = records.view(as_bytes)
            self._logs = with_room(self._logs, logs.shape[1])
            self._logs.view("i4")[which, : logs.shape[1]] = logs.view("i4")
            self._streams["random"][which], self._dealt = self._draw_seeds(len(which)), True
            return self._open(which)

    def step(self, actions: ArrayLike, rows: ArrayLike | None = None) -> Step:
        """Make one move in each of the rows. If any action is refused, no move is made."""
        with self._lock:
            which, moves = self._checked_moves(actions, rows, self._settings.forfeit)
            self._make_room()
            if self._reward_function:
                self._step_and_pay(which, moves, self._reward_function)
            else:
                self._step_on_threads(which, moves)
            return self._last

    def check(self, actions: ArrayLike, rows: ArrayLike | None = None) -> None:
        """Raise `IllegalMove` unless every action is legal, whatever the `illegal` mode."""
        with self._lock:
            self._checked_moves(actions, rows, forfeit=False)

    def random_actions(self) -> Array:
        """An action for every game, chosen uniformly among its legal actions."""
        with self._lock:
            actions = np.empty(len(self._rows(None)), np.int64)
            choices = self._outputs.choices, self._outputs.orders
            self._run(stepping.random_actions, *choices, self._deck, self._streams, actions)
            return actions

    def random_playouts(self) -> tuple[Array, int]:
        """Play a copy of every game to its end, with random actions.

        Returns the `win` rewards, as games x players, and the total number of moves.
        """
        with self._lock:
            rewards = np.empty((len(self._rows(None)), self._rules.players), np.float32)
            scratch = blank_games(self._rules, 1), new_logs(1, 1)[0]
            return rewards, stepping.random_playouts(self._games, self._streams, *scratch, rewards)

    def observe(
        self, rows: ArrayLike | None, layout: Layout, seats: ArrayLike | None = None
    ) -> tuple[Array, Array]:
        """The observations and action masks in any layout, in new arrays.

        The layout may read at most as many events as the batch keeps.
        """
        return self._observe(rows, layout, seats)[:2]

    def action_order(self, rows: ArrayLike | None, layout: Layout) -> Array:
        """For each row, `Game.action_order` of the seat to move."""
        _, masks, orders = self._observe(rows, layout)
        return np.indices(masks.shape)[1] if orders is None else orders.astype(np.int64)

    def _observe(
        self, rows: ArrayLike | None, layout: Layout, seats: ArrayLike | None = None
    ) -> tuple[Array, Array, Array | None]:
        """Like `observe`, and also the `orders` if the layout is canonical."""
        with self._lock:
            if layout is not self._shown[0]:  # Cached: the check is as slow as observing one game.
                self._shown = layout, plan_of(self._rules, layout)
            which, plan = self._rows(rows), self._shown[1]
            if not self._headroom and plan.events_read > self._logs.shape[1]:
                raise ParlourError(f"this batch keeps only its last {self._logs.shape[1]} events")
            observers = _MOVERS if seats is None else self._seats(seats, len(which))
            out = np.empty((len(which), plan.width), np.float32)
            masks = np.empty((len(which), self._action_count), np.int8)
            shown = which, observers, plan.offsets, out, masks
            self._run(stepping.show_rows, self._games, self._logs, *shown)
            return out, masks, plan.reorder(self._rules, out, masks)

    def state(
        self,
        rows: ArrayLike | None = None,
        layout: Layout | None = None,
        seats: ArrayLike | None = 0,
    ) -> Array:
        """For each row, `Game.state(seat, layout)`, which shows every hand, for critics."""
        with self._lock:
            states = self._observe(rows, state_layout(self._rules), seats)[0]
            if layout is not None and (orders := self._observe(rows, layout, seats)[2]) is not None:
                reorder_states(self._rules, states, orders)
            return states

    def hands(self, rows: ArrayLike | None = None) -> Array:
        """Whether each seat holds each card, for critics and losses: rows x seats x cards.

        The mover is the first seat. In a canonical batch, the cards are in the mover's order.
        """
        with self._lock:
            which, players = self._rows(rows), self._rules.players
            seats = (self.movers(which).clip(0)[:, None] + np.arange(players)) % players
            sets = self._games["hands"][which[:, None], seats].astype("<i8")
            held = np.unpackbits(sets[..., None].view("u1"), 2, self._deck, "little").view(bool)
            return held if self._orders is None else in_order(self._orders[which], held)

    def movers(self, rows: ArrayLike | None = None) -> Array:
        """The seat to move in each row, or -1 where the game is over, in a new array."""
        with self._lock:
            return self._games["seat"][self._rows(rows)]

    def _hand_keys(self, rows: ArrayLike | None = None) -> Array:
        """A number for each game that changes with every shuffle. Bots must not see it."""
        with self._lock:
            return self._games["random"][self._rows(rows)]

    def positions(
        self, rows: ArrayLike | None = None, seats: ArrayLike | None = None
    ) -> list[Position]:
        """For each row, `Game.position`. The batch must have `keep_events`."""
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
        """`Game.scene` of one row."""
        with self._lock:
            row = whole("row", row, -len(self._rows(None)), self._size - 1) % self._size
            return scene_of(self._rules_of(row), self._games[row : row + 1], self._logs[row], seat)

    @property
    def _is_plain(self) -> bool:
        """Whether compiled code can make many moves in a game without returning to Python."""
        return not (self._headroom or self._reward_function or self._settings.redeal)

    def _check_plain_order(self) -> None:
        if self._orders is not None:
            raise ParlourError("a bot cannot choose in a batch with canonical=True: call its act")

    def _apply(self, kernel: Any, rows: ArrayLike | None, *arguments: Any) -> None:
        """Run a compiled bot's kernel on the batch's own arrays, followed by `arguments`."""
        self._apply_on_threads(kernel, rows, 1, lambda _part: arguments)

    def _apply_on_threads(
        self, kernel: Any, rows: ArrayLike | None, threads: int, arguments: Callable[[slice], Any]
    ) -> None:
        """Like `_apply`, but split the rows among threads. Each slice gets `arguments(slice)`."""

        def work(part: slice) -> None:
            shared = self._games, self._logs, which[part], self._settings, self._plan.offsets
            self._run(kernel, *shared, self._outputs, *arguments(part))

        self._check_plain_order()
        with self._lock:
            which = self._rows(rows, distinct=threads > 1)
            _on_threads(work, len(which), threads)

    def _step_on_threads(self, which: Array, moves: Array) -> None:
        _on_threads(lambda part: self._step(which[part], moves[part]), len(which), self._threads)

    def _step(self, which: Array, moves: Array) -> None:
        """Step the rows in `which`. If `moves` is empty, only write the outputs of new games."""
        plan, out, written = self._plan, self._outputs, which
        if plan.ordering and len(moves) and not self._settings.redeal:
            # A game that is already over keeps its outputs, which must not be reordered twice.
            written = which[self._games["seat"][which] >= 0]
        moved = which, moves, self._settings, plan.offsets, out
        self._run(stepping.step, self._games, self._logs, *moved)
        if plan.ordering:
            shown = written, out.observations, out.masks, out.orders
            self._run(reorder_rows, plan.ordering, plan.offsets, *shown)

    def _step_and_pay(self, which: Array, moves: Array, reward: RewardFunction) -> None:
        movers, actions = np.full((2, self._size), -1, np.int64)
        movers[which], actions[which] = self.movers(which), moves
        moving = np.flatnonzero(movers >= 0)
        if isinstance(reward, RewardInOrder):
            orders = self.action_order(moving, reward.layout)
            actions[moving] = (orders == actions[moving, None]).argmax(1)
        self._step_on_threads(which, moves)
        step = with_moves(self._last, movers, np.where(movers >= 0, actions, -1))
        self._outputs.rewards[moving] = paid_by(reward, step)[moving]

    def _checked_moves(
        self, actions: ArrayLike, rows: ArrayLike | None, forfeit: bool
    ) -> tuple[Array, Array]:
        which, moves = self._rows(rows, distinct=True), whole_numbers(actions)
        if moves is None or len(moves) != len(which):
            raise IllegalMove(f"expected {len(which)} whole-number actions, not {quote(actions)}")
        out, limits = self._outputs, (self._deck, self._action_count, forfeit)
        refused = stepping.first_refused(out.choices, out.orders, which, moves, *limits)
        if refused >= 0:
            row, action = int(which[refused]), int(moves[refused])
            if self._orders is not None and 0 <= action < self._action_count:
                action = int(self._orders[row, action])
            reason = notation.refusal(self._rules_of(row), self._games[row], action)
            raise IllegalMove(f"game {row}: {reason}")
        return which, moves

    def _open(self, which: Array) -> Step:
        if self._writes_outputs:
            self._step(which if self._orders is None else np.unique(which), _NO_ACTIONS)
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
        return (
            self._all_rows if rows is None else _check_indices("rows", rows, self._size, distinct)
        )

    def _seats(self, seats: Any, size: int) -> Array:
        listed = [seats] if isinstance(seats, int | np.integer) else seats
        given = _check_indices("seats", listed, self._rules.players)
        if len(given) not in (1, size):
            raise ParlourError(
                f"expected one seat, or one for each of {size} rows, not {len(given)}"
            )
        return given if len(given) == size else given.repeat(size)


def _check_indices(what: str, values: Any, bound: int, distinct: bool = False) -> Array:
    array = whole_numbers(values)
    if array is None or (order := stepping.order_of(array, bound)) == stepping.OUT_OF_RANGE:
        raise ParlourError(f"{what} must be a list of whole numbers from 0 to {bound - 1}")
    if distinct and order == stepping.UNORDERED and np.bincount(array).max() > 1:
        raise ParlourError(f"{what} must not repeat")
    return array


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
    canonical: bool = False,
    reward: Reward = "win",
    illegal: str = "raise",
    redeal: bool = True,
    keep_events: bool = False,
    threads: int = 1,
    **rules: Any,
) -> Batch:
    """Make games that step together. Call `reset` to deal them.

    Args:
        game: A name in `GAMES`.
        size: The number of games.
        players: From 2 to 8.
        seed: The seed of the deals and of `random_actions`.
        encoding: A name in `ENCODINGS`, or None for steps that hold only masks.
        history_length: How many events are kept for the `history` and `events` encodings.
        canonical: Put the cards in canonical order, in both observations and actions.
        reward: `win`, `score`, a pair of weights for those two, or a function of each `Step`.
        illegal: What an illegal action does: `raise` or `forfeit`.
        redeal: If false, a finished game stays `done`, with a `seat` of -1, and ignores its action.
        keep_events: Keep whole logs, which `positions` needs.
        threads: How many threads share a step. Results do not depend on it.
        **rules: The game's rule options.
    """
    settings = encoding, history_length, reward, illegal, redeal, keep_events, threads, canonical
    return Batch(Rules.of(game, players, **rules), size, seed, *settings)
