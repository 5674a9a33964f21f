"""`Bot`, the interface through which every seat is played, and its errors."""

import copy
import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from parlour.core.errors import printable, quote
from parlour.envs import Batch, IllegalMove, Layout, ParlourError, Rules, View, read_position
from parlour.envs.dealing import check_seed
from parlour.envs.engine.records import Array
from parlour.envs.positions.view import view_answer, view_log
from parlour.envs.spec import Move
from parlour.envs.spec.layout import layout_of
from parlour.envs.spec.order import plain_actions

from . import choosing, reasons

State: TypeAlias = Array | None
"""A bot's memory, with a row for each observation. None for a bot that has none."""
NO_MOVE = -1
"""The action from `choose` when a bot with `illegal="forfeit"` has found no legal move."""


class Decision(NamedTuple):
    """A bot's choice in one position. The arrays have a number for every action."""

    action: int
    probabilities: Array  # What `advise` reports, which may be only a ranking of the moves.
    strategy: Array  # How often the bot really makes each move.

    @classmethod
    def certain(cls, action: int, rules: Rules) -> "Decision":
        only = (np.arange(rules.actions) == action).astype(float)
        return cls(action, only, only)


class Bot:
    """A policy that is loaded and ready to play a particular game. `load` returns one.

    A subclass defines `decide`, which handles one position. To play batches quickly, it also
    defines `_act` if it reads observations, or `choose` if it does not.

    Attributes:
        name: The name used in results and errors.
        rules: The configuration that it was loaded for.
        temperature: The temperature given to `load`.
        encoding: The encoding of the observations that `act` takes, or None if it takes none.
        history_length: How many events those observations hold.
        canonical: Whether the observations, masks and actions of `act` are in the canonical order.
        has_memory: Whether it carries a state from each move of a seat to the next.
        reads_positions: Whether it reads whole positions, so that a batch must keep every event.
        is_users: Whether it runs a user's code. If so, its seed must not reveal the deal.
        is_slow: Whether its moves are slow, so that a match is played a few deals at a time.
        illegal: What its illegal moves do in a match: `raise` or `forfeit`.
        compiled: The description that compiled code uses to play it, or None if it cannot.
    """

    temperature: float = 0
    encoding: str | None = None
    history_length: int | None = None
    canonical = has_memory = reads_positions = is_users = is_slow = False
    illegal = "raise"
    compiled: Any = None

    def __init__(self, name: str, rules: Rules, seed: int | None = None) -> None:
        self.name, self.rules = name, rules
        self.reseed(check_seed(seed))

    def move(self, position: Mapping[str, Any] | View) -> Move:
        """Choose a move, in the form that `Game.play` takes. It must be the observer's turn."""
        bot, view = self._for_position(position)
        move = view.forced_move() or view.rules.move_of(bot.decide(view).action, view.seat)
        return view_answer(view, move)["move"]

    def advise(
        self,
        position: Mapping[str, Any] | View,
        explain: bool = False,
        names: Sequence[str] | None = None,
    ) -> dict[str, Any]:
        """Choose a move, and give the probability of every legal move.

        Args:
            position: A position in which it is the observer's turn, or its view.
            explain: Whether to add `why`, a sentence that explains the move to a player.
            names: The name of each seat, for use in `why`.

        Returns:
            A dict with `move`, and `probabilities` for the legal moves in action order. It has
            `win_chance` if the bot can estimate that. For a lenient position it has `warnings`,
            and also `allowed_index` if the position has `allowed`.
        """
        bot, view = self._for_position(position)
        advice = bot._advice(view)
        if explain:
            advice["why"] = reasons.why(view, advice["move"], names, bot._reason)
        return advice if view.warnings is None else advice | {"warnings": list(view.warnings)}

    def act(self, observations: ArrayLike, masks: ArrayLike, state: State = None) -> Any:
        """Choose an action for each observation in a batch.

        Args:
            observations: Rows in the bot's `encoding`, for its configuration.
            masks: Each row's legal actions.
            state: For a bot with memory: `initial_state`, or what `act` last gave for those seats.

        Returns:
            An action for each row, or `(actions, state)` from a bot with memory.
        """
        seen, legal = np.asarray(observations), np.ascontiguousarray(masks, np.int8)
        rows, width, actions = seen.shape[:1], self.layout.width, self.rules.actions
        if (seen.shape, legal.shape) != ((*rows, width), (*rows, actions)):
            raise ParlourError(
                f"policy {quote(self.name)} takes rows of {width} numbers and masks of {actions}, "
                f"not shapes {seen.shape} and {legal.shape}: observe {self.rules} with "
                f"encoding={self.encoding!r} and history_length={self.history_length}"
            )
        if (state is not None) != self.has_memory:
            wanted = "a state, from initial_state" if self.has_memory else "no state"
            raise ParlourError(f"the act of policy {quote(self.name)} takes {wanted}")
        chosen, state = self._act(seen, legal, state)
        return (chosen, state) if self.has_memory else chosen

    def initial_state(self, count: int) -> State:
        """The memory of `count` seats at the start of a hand, or None if the bot has none."""
        return None

    def win_chance(self, view: View) -> float | None:
        """The mover's expected share of the win against equal opponents, or None if unknown."""
        return None

    def reseed(self, seed: int) -> None:
        """Start a new random stream, which no earlier copy of the bot shares."""
        self._stream = choosing.new_stream(seed)

    def fits(self, rules: Rules) -> bool:
        """Whether the bot can play in this configuration. `check_fits` gives the reason if not."""
        try:
            self.check_fits(rules)
        except ParlourError:
            return False
        return True

    def check_fits(self, rules: Rules) -> None:
        """Raise `ParlourError` unless the bot can play in this configuration."""
        if rules.game != self.rules.game:
            raise ParlourError(
                f"policy {quote(self.name)} was loaded for {self.rules.game}, not {rules.game}"
            )

    def for_rules(self, rules: Rules) -> Self:
        """The same bot for another configuration that it fits. The two share a random stream."""
        if rules == self.rules:
            return self
        self.check_fits(rules)
        other = copy.copy(self)
        other.rules = rules
        vars(other).pop("layout", None)
        return other

    @functools.cached_property
    def layout(self) -> Layout:
        """The layout of the observations that `act` takes."""
        if self.encoding is None:
            raise ParlourError(f"policy {quote(self.name)} reads no observations: call its move")
        return layout_of(self.rules, self.encoding, self.history_length, self.canonical)

    def decide(self, view: View) -> Decision:
        """Choose a move that names a card, for one position in the bot's configuration."""
        raise NotImplementedError

    def choose(self, batch: Batch, rows: Array, state: State = None) -> tuple[Array, State]:
        """Choose a legal action for each of these unfinished games, and give the next `state`.

        `state` is the memory of each row's mover. If it is None, memory is rebuilt from positions.
        """
        batch._check_plain_order()
        if self.reads_positions or (self.has_memory and state is None):
            views = map(read_position, batch.positions(rows))
            return np.array([self.decide(view).action for view in views]), None
        observations, masks, orders = batch._observe(rows, self.layout)
        actions, state = self._act(observations, masks, state)
        return plain_actions(orders, actions), state

    def probabilities(self, batch: Batch, rows: Array) -> Array:
        """The probabilities that `advise` would give in these unfinished games: rows x actions.

        For a bot with memory, the batch must keep its events.
        """
        return np.eye(self.rules.actions)[self.choose(batch, rows)[0]]

    def _act(self, observations: Array, masks: Array, state: State) -> tuple[Array, State]:
        raise NotImplementedError

    def _reason(self, view: View, move: Move, names: Sequence[str]) -> str:
        """The text of `why`. It must use only information that the bot has."""
        sees_no_events = self.encoding == "hand" and not self.has_memory
        return reasons.reason(view, move, names, view_log(view)[:0] if sees_no_events else None)

    def _for_position(self, position: Mapping[str, Any] | View) -> tuple[Self, View]:
        view = position if isinstance(position, View) else read_position(position)
        bot = self.for_rules(view.rules)
        view.check_turn()
        return bot, view

    def _advice(self, view: View) -> dict[str, Any]:
        if forced := view.forced_move():
            only = view_answer(view, forced)
            return only | {"probabilities": [only | {"probability": 1.0}]}
        action, probs, _ = self.decide(view)
        advice = view_answer(view, view.rules.move_of(action, view.seat))
        advice["probabilities"] = [
            view_answer(view, view.rules.move_of(legal, view.seat))
            | {"probability": float(probs[legal])}
            for legal in view.mask.nonzero()[0]
        ]
        chance = self.win_chance(view)
        return advice if chance is None else advice | {"win_chance": chance}


class BotFailed(ParlourError):
    """A bot raised, or chose an illegal move.

    Attributes:
        index: Its index among the bots of the match.
        name: Its name.
        illegal: Whether it moved illegally. The error is then an `IllegalMove` too.
        reason: What it raised, or what was wrong with its move.
        score: From `evaluate`: the `Score` of the deals that were finished, or None.
        scores: From `run_suite`: a `Score` for each match, covering the part that was played.
    """

    score: Any = None

    def __init__(self, index: int, name: str, illegal: bool, reason: str) -> None:
        super().__init__(index, name, illegal, reason)
        self.index, self.name, self.illegal, self.reason = index, name, illegal, reason

    def __str__(self) -> str:
        what = "moved illegally" if self.illegal else "raised"
        return f"policy {quote(self.name)} {what}: {self.reason}"


class _IllegalBotMove(BotFailed, IllegalMove):
    """It can be caught as a `BotFailed` or as an `IllegalMove`."""


def blamed_on(name: str, error: BaseException, index: int = 0) -> BotFailed:
    """Turn an error that was raised during a bot's move into a `BotFailed` that names the bot."""
    if isinstance(error, BotFailed):
        return type(error)(index, name, error.illegal, error.reason)
    reason = printable(str(error)[:300]) if isinstance(error, ParlourError) else quote(error)
    if isinstance(error, IllegalMove):
        return _IllegalBotMove(index, name, True, reason)
    return BotFailed(index, name, False, reason)
