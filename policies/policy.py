"""The one interface through which every seat is played."""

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
"""What `choose` gives for a game in which a bot that forfeits has found no legal move."""


class Decision(NamedTuple):
    """What a bot makes of one position. The arrays have a number for every action."""

    action: int
    probabilities: Array  # What `advise` reports, which may only rank the moves.
    strategy: Array  # How often the bot really makes each move.

    @classmethod
    def certain(cls, action: int, rules: Rules) -> "Decision":
        only = (np.arange(rules.actions) == action).astype(float)
        return cls(action, only, only)


class Bot:
    """A player of one game, as `load` returns it.

    A subclass gives `decide`, for one position. To play batches quickly, it also gives `_act`, if
    it reads observations, or else `choose`.

    Attributes:
        name: What results and errors call it.
        rules: The table that it was loaded for.
        temperature: As given to `load`.
        encoding: The encoding of the observations that `act` takes, or None if it takes none.
        history_length: How many events those observations hold.
        canonical: Whether they, the masks and the actions of `act` are in the canonical order.
        has_memory: Whether it carries a state from each move of a seat to the next.
        reads_positions: Whether it needs a batch to keep every event.
        is_users: Whether it runs a user's code, which must not learn a deal from its seed.
        is_slow: Whether its moves are dear, so that a match is played a few deals at a time.
        illegal: Whether an illegal move of its, in a match, is to `raise` or to `forfeit`.
        compiled: What plays it inside compiled code, if anything can.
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
        """Choose a move.

        Args:
            position: A position in which it is the observer's turn, or its view.

        Returns:
            The move, as `Game.play` takes it.
        """
        bot, view = self._facing(position)
        move = view.forced_move() or view.rules.move_of(bot.decide(view).action, view.seat)
        return view_answer(view, move)["move"]

    def advise(
        self,
        position: Mapping[str, Any] | View,
        explain: bool = False,
        names: Sequence[str] | None = None,
    ) -> dict[str, Any]:
        """Choose a move, and say how it weighs the others.

        Args:
            position: As for `move`.
            explain: Whether to add `why`, one sentence for a player.
            names: What `why` calls each seat.

        Returns:
            `move`, and `probabilities` for the legal moves in action order. There is a
            `win_chance` if the bot knows it. A lenient position gets `warnings` and, if it has
            `allowed`, an `allowed_index`.
        """
        bot, view = self._facing(position)
        advice = bot._advice(view)
        if explain:
            advice["why"] = reasons.why(view, advice["move"], names, bot._reason)
        return advice if view.warnings is None else advice | {"warnings": list(view.warnings)}

    def act(self, observations: ArrayLike, masks: ArrayLike, state: State = None) -> Any:
        """Choose for a batch of observations, as a bot of your own does.

        Args:
            observations: Rows in the bot's `encoding`, at the table that it was loaded for.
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
        """The memory with which a seat starts a hand.

        Args:
            count: How many seats.

        Returns:
            A row for each, or None from a bot with no memory.
        """
        return None

    def win_chance(self, view: View) -> float | None:
        """Estimate how the game stands.

        Args:
            view: The mover's view.

        Returns:
            The share of the win that its side can expect among equals, if the bot knows.
        """
        return None

    def reseed(self, seed: int) -> None:
        """Start a new random stream, which no earlier copy of the bot shares.

        Args:
            seed: A whole number, 0 or more.
        """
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
        twin = copy.copy(self)
        twin.rules = rules
        vars(twin).pop("layout", None)
        return twin

    at = for_rules  # Until training/ppo/ppo.py uses the new name.

    @functools.cached_property
    def layout(self) -> Layout:
        """The layout of the observations that `act` takes."""
        if self.encoding is None:
            raise ParlourError(f"policy {quote(self.name)} reads no observations: call its move")
        return layout_of(self.rules, self.encoding, self.history_length, self.canonical)

    def decide(self, view: View) -> Decision:
        """Weigh the moves of one position.

        Args:
            view: The view of a seat that has a card to name, at the bot's table.

        Returns:
            The action, and a probability for every action.
        """
        raise NotImplementedError

    def choose(self, batch: Batch, rows: Array, state: State = None) -> tuple[Array, State]:
        """Choose for the movers of some unfinished games. This is what a `Lineup` calls.

        Args:
            batch: Games at the bot's table.
            rows: Which of them.
            state: Those seats' memories. Without them, they are rebuilt from positions.

        Returns:
            A legal action for each row, and the seats' next memories.
        """
        batch._check_plain_order()
        if self.reads_positions or (self.has_memory and state is None):
            views = map(read_position, batch.positions(rows))
            return np.array([self.decide(view).action for view in views]), None
        observations, masks, orders = batch._observe(rows, self.layout)
        actions, state = self._act(observations, masks, state)
        return plain_actions(orders, actions), state

    def probabilities(self, batch: Batch, rows: Array) -> Array:
        """Weigh the moves of some unfinished games, as a teacher does.

        Args:
            batch: Games at the bot's table. For a bot with memory, it must keep events.
            rows: Which of them.

        Returns:
            What `advise` would give each action: rows x actions.
        """
        return np.eye(self.rules.actions)[self.choose(batch, rows)[0]]

    def _act(self, observations: Array, masks: Array, state: State) -> tuple[Array, State]:
        raise NotImplementedError

    def _reason(self, view: View, move: Move, names: Sequence[str]) -> str:
        """What `why` says. It must not rest on anything that the bot cannot know."""
        sees_no_events = self.encoding == "hand" and not self.has_memory
        return reasons.reason(view, move, names, view_log(view)[:0] if sees_no_events else None)

    def _facing(self, position: Mapping[str, Any] | View) -> tuple[Self, View]:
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
        index: Its place among a table's bots.
        name: Its name.
        illegal: Whether it moved illegally. The error is then an `IllegalMove` too.
        reason: What it raised, or what was wrong with its move.
        score: From `evaluate`: the `Score` of the deals that were finished, or None.
        scores: From `run_suite`: that of each match, as far as it was played.
    """

    score: Any = None

    def __init__(self, index: int, name: str, illegal: bool, reason: str) -> None:
        super().__init__(index, name, illegal, reason)
        self.index, self.name, self.illegal, self.reason = index, name, illegal, reason

    def __str__(self) -> str:
        what = "moved illegally" if self.illegal else "raised"
        return f"policy {quote(self.name)} {what}: {self.reason}"


class _IllegalBotMove(BotFailed, IllegalMove):
    """Either `except` catches it."""


def blamed_on(name: str, error: BaseException, index: int = 0) -> BotFailed:
    """What went wrong while a bot had control, laid at that bot's door."""
    if isinstance(error, BotFailed):
        return type(error)(index, name, error.illegal, error.reason)
    reason = printable(str(error)[:300]) if isinstance(error, ParlourError) else quote(error)
    if isinstance(error, IllegalMove):
        return _IllegalBotMove(index, name, True, reason)
    return BotFailed(index, name, False, reason)
