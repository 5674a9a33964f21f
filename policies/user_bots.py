"""The adapter for a user's bot. It copies inputs, checks moves, and names the bot in errors."""

import contextlib
import copy
import inspect
import pkgutil
from collections.abc import Iterator
from typing import Any

import numpy as np

from parlour.core.errors import quote
from parlour.envs import Batch, IllegalMove, ParlourError, Rules, View, layout_of
from parlour.envs.engine.records import Array
from parlour.envs.positions.view import view_shown
from parlour.envs.spec.order import plain_actions
from parlour.envs.spec.rules import check_action

from .memory import earlier_turns
from .policy import NO_MOVE, Bot, BotFailed, Decision, State, blamed_on

_TRAINING_LIBRARIES = ("stable_baselines3.", "torch.")


@contextlib.contextmanager
def blaming(name: str) -> Iterator[None]:
    """Turn any exception from a user's code, even `SystemExit`, into `BotFailed`."""
    try:
        yield
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        raise blamed_on(name, error) from error


class UserBot(Bot):
    """`policy` is the user's bot, a class or function that makes it, or `module:object` for one.

    This is the only place that inspects the attributes of a user's object.
    """

    is_users = True

    def __init__(self, policy: Any, rules: Rules, seed: int | None) -> None:
        self.bot, name = _made(policy)
        self.name, self.rules = name, rules
        with blaming(name):
            self.declares_fit = _defines(self.bot, "fits")
        self.check_fits(rules)
        with blaming(name):
            if _acts(self.bot):
                length = getattr(self.bot, "history_length", None)
                self.canonical = getattr(self.bot, "canonical", False)
                layout = layout_of(rules, self.bot.encoding, length, self.canonical)
                self.encoding, self.history_length = layout.encoding, layout.history_length
                self.has_memory = _defines(self.bot, "initial_state")
            self.reads_positions = self.encoding is None
            self._moves = self.reads_positions or _defines(self.bot, "move")
            self._takes_seed = _defines(self.bot, "reseed")
        super().__init__(name, rules, seed)

    def check_fits(self, rules: Rules) -> None:
        super().check_fits(rules)
        with blaming(self.name):
            fits = not self.declares_fit or bool(self.bot.fits(rules))
        if not fits:
            raise ParlourError(f"policy {quote(self.name)} says that it does not fit {rules}")

    def reseed(self, seed: int) -> None:
        if self._takes_seed:
            with blaming(self.name):
                try:
                    self.bot.reseed(seed)
                except Exception:  # Many generators, such as NumPy's global one, take only 32 bits.
                    self.bot.reseed(seed % 2**31)

    def initial_state(self, count: int) -> State:
        if not self.has_memory:
            return None
        with blaming(self.name):
            state = np.asarray(self.bot.initial_state(count)).copy()
            if state.shape[:1] != (count,):
                raise ParlourError(
                    f"initial_state({count}) must give one array of {count} rows, "
                    f"not of shape {state.shape}"
                )
            return state

    def decide(self, view: View) -> Decision:
        action = self._move_at(view) if self._moves else self._act_at(view)
        with blaming(self.name):
            if not view.mask[check_action(view.rules, action)]:
                move = view.rules.move_of(action, view.seat)
                raise IllegalMove(f"{move} is an illegal move here")
        return Decision.certain(action, self.rules)

    def choose(self, batch: Batch, rows: Array, state: State = None) -> tuple[Array, State]:
        if self.reads_positions:  # A batch's positions are new and valid, so they need no copy.
            turns = zip(batch.positions(rows), batch.movers(rows).tolist(), strict=True)
            with blaming(self.name):
                actions = np.array([self._move(*turn) for turn in turns])
        else:
            actions, state = super().choose(batch, rows, state)
        if self.illegal == "raise":
            with blaming(self.name):
                batch.check(actions, rows)
        return actions, state

    def _move(self, position: Any, seat: int) -> int:
        try:
            return self.rules.action_of(self.bot.move(position), seat)
        except IllegalMove:
            if self.illegal == "raise":
                raise
            return NO_MOVE

    def _move_at(self, view: View) -> int:
        with blaming(self.name):
            return view.rules.action_of(self.bot.move(copy.deepcopy(view.position)), view.seat)

    def _act_at(self, view: View) -> int:
        state = self.initial_state(1)
        for observations, masks in earlier_turns(view, self.layout) if self.has_memory else ():
            _, state = self._act(observations, masks, state)
        observations, masks, orders = view_shown(view, self.layout)
        return int(plain_actions(orders, self._act(observations, masks, state)[0])[0])

    def _act(self, observations: Array, masks: Array, state: State) -> tuple[Array, State]:
        with blaming(self.name):
            if state is None:
                return _one_a_row(self.bot.act(observations, masks), len(masks)), None
            shape, dtype = state.shape, state.dtype
            answer = self.bot.act(observations, masks, state)
            if not isinstance(answer, tuple | list) or len(answer) != 2:
                raise ParlourError("with initial_state, act must return (actions, state)")
            after = np.asarray(answer[1])
            if after.shape != shape or not np.can_cast(after.dtype, dtype, "same_kind"):
                raise ParlourError(
                    f"act turned a state of {dtype} {shape} into {after.dtype} {after.shape}"
                )
            return _one_a_row(answer[0], len(masks)), after.astype(dtype)


def _made(policy: Any) -> tuple[Any, str]:
    """The user's object, imported or constructed if necessary, and its name."""
    named = isinstance(policy, str)
    name = policy if named else getattr(policy, "__name__", type(policy).__name__)
    try:
        with blaming(name):
            bot = pkgutil.resolve_name(policy) if named else policy
            if inspect.isclass(bot) or _is_factory(bot):
                bot = bot()
            if _is_bot(bot):
                return bot, policy if named else str(getattr(bot, "name", type(bot).__name__))
    except BotFailed as failure:
        raise ParlourError(f"cannot load {quote(name)}: {failure.reason}") from failure
    if any(kind.__module__.startswith(_TRAINING_LIBRARIES) for kind in type(bot).__mro__):
        advice = "write it to a policy file with training.save_policy, and pass that file's path"
    else:
        advice = (
            "pass an object with a method move(position), or with a method "
            'act(observations, masks) and an attribute such as encoding = "knowledge"'
        )
    raise ParlourError(f"{quote(name)} is not a bot: {advice}")


def _is_factory(bot: Any) -> bool:
    """Whether it is a function that can be called with no arguments, to make a bot."""
    if not inspect.isfunction(bot) or _is_bot(bot):
        return False
    try:
        inspect.signature(bot, follow_wrapped=False).bind()
    except TypeError:
        return False
    return True


def _is_bot(bot: Any) -> bool:
    return _acts(bot) or callable(getattr(bot, "move", None))


def _acts(bot: Any) -> bool:
    return getattr(bot, "encoding", None) is not None and callable(getattr(bot, "act", None))


def _defines(bot: Any, method: str) -> bool:
    """Whether the object has the method, other than by being a subclass of `Bot`."""
    inherited = getattr(type(bot), method, None) is getattr(Bot, method)
    return callable(getattr(bot, method, None)) and not inherited


def _one_a_row(answer: Any, rows: int) -> Array:
    actions = np.asarray(answer)
    if actions.shape != (rows,) or actions.dtype.kind not in "iu":
        raise IllegalMove(
            f"expected {rows} whole-number actions, not {actions.dtype} of shape {actions.shape}"
        )
    return actions.astype(np.int64)
