"""A user's own bot, as a guest: it gets copies, its moves are checked, and its errors name it."""

import contextlib
import copy
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from parlour.core.errors import quote
from parlour.envs import IllegalMove, ParlourError, Rules, View, lineup
from parlour.envs.engine.records import Array
from parlour.envs.errors import BotFailed
from parlour.envs.spec import Move

from .bots import Bot
from .recall import earlier_observations


@contextlib.contextmanager
def blaming(name: str) -> Iterator[None]:
    """Whatever a guest raises inside this, `SystemExit` too, becomes `BotFailed`."""
    try:
        yield
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        raise BotFailed.of(error, name) from error


class ForeignBot(Bot):
    """It has `act` and `initial_state` only if its guest does. A seed of None is not passed on."""

    def __init__(self, bot: Any, name: str, rules: Rules, seed: int | None) -> None:
        self.bot, self.name, self.rules = bot, name, rules
        if isinstance(bot, Bot):
            self.check_fits(rules)
        with blaming(name):
            if lineup.acts_in_batches(bot):
                layout = lineup.layout_for(bot, rules)
                self.encoding, self.history_length = layout.encoding, layout.history_length
                self.act: Any = self._act
            if lineup.has_memory(bot):
                self.act, self.initial_state = self._act_with_memory, self._initial_state
        if seed is not None:
            self.reseed(seed)

    def reseed(self, seed: int) -> None:
        with blaming(self.name):
            try:
                lineup.reseed(self.bot, seed)
            except Exception:  # Many generators, such as `numpy.random.seed`, take only 32 bits.
                lineup.reseed(self.bot, seed % 2**31)

    def check_fits(self, rules: Rules) -> None:
        super().check_fits(rules)
        if isinstance(self.bot, Bot) and hasattr(self.bot, "rules"):
            self.bot.check_fits(rules)

    def move(self, position: Mapping[str, Any] | View) -> Move:
        if not hasattr(self.bot, "move"):
            return super().move(position)
        view = self._read(position)
        return view.forced_move() or view.rules.move_of(self._ask_move(view), view.seat)

    def unchecked_move(self, position: Mapping[str, Any]) -> Move:
        """For a referee that will check the move itself, and has no more use for the position."""
        if not hasattr(self.bot, "move"):
            return super().move(position)
        with blaming(self.name):
            return self.bot.move(position)

    def weigh(self, view: View) -> tuple[int, Array]:
        if isinstance(self.bot, Bot) and type(self.bot).weigh is not Bot.weigh:
            with blaming(self.name):
                action, chances = self.bot.weigh(copy.deepcopy(view))
                chances = np.array(chances, float).reshape(view.mask.shape)
                return _legal(view, action), np.asarray_chkfinite(chances)
        action = self._ask_act(view) if lineup.acts_in_batches(self) else self._ask_move(view)
        return action, (np.arange(len(view.mask)) == action).astype(float)

    def _ask_move(self, view: View) -> int:
        with blaming(self.name):
            move = self.bot.move(copy.deepcopy(view.position))
            return _legal(view, view.rules.action_of(move, view.seat))

    def _ask_act(self, view: View) -> int:
        layout = lineup.layout_for(self, view.rules)
        now = view.observe(layout)[None], view.mask[None].copy()
        if lineup.has_memory(self):
            state = self.initial_state(1)
            for seen, mask in [*earlier_observations(view, layout), now]:
                actions, state = self.act(seen, mask, state)
        else:
            actions = self.act(*now)
        with blaming(self.name):
            return _legal(view, actions[0])

    def _act(self, observations: Array, masks: Array) -> Array:
        with blaming(self.name):
            return _one_a_row(self.bot.act(observations, masks), len(observations))

    def _initial_state(self, count: int) -> Array:
        with blaming(self.name):
            state = np.asarray(self.bot.initial_state(count)).copy()
            if state.shape[:1] != (count,):
                raise ParlourError(
                    f"initial_state({count}) must give one array of {count} rows, "
                    f"not of shape {state.shape}"
                )
            return state

    def _act_with_memory(
        self, observations: Array, masks: Array, state: Array
    ) -> tuple[Array, Array]:
        shape, dtype = state.shape, state.dtype
        with blaming(self.name):
            answer = self.bot.act(observations, masks, state)
            if not isinstance(answer, tuple | list) or len(answer) != 2:
                raise ParlourError("with initial_state, act must return (actions, state)")
            state = np.asarray(answer[1])
            if state.shape != shape or not np.can_cast(state.dtype, dtype, "same_kind"):
                raise ParlourError(
                    f"act turned a state of {dtype} {shape} into {state.dtype} {state.shape}"
                )
            return _one_a_row(answer[0], len(observations)), state.astype(dtype)


def _one_a_row(answer: Any, rows: int) -> Array:
    actions = np.asarray(answer)
    if actions.shape != (rows,) or actions.dtype.kind not in "iu":
        raise IllegalMove(
            f"expected {rows} whole-number actions, not {actions.dtype} of shape {actions.shape}"
        )
    return actions.astype(np.int64)


def _legal(view: View, action: Any) -> int:
    if not isinstance(action, int | np.integer) or not 0 <= action < len(view.mask):
        raise IllegalMove(f"an action is from 0 to {len(view.mask) - 1}, not {quote(action)}")
    if not view.mask[action]:
        raise IllegalMove(f"{view.rules.move_of(action, view.seat)} is an illegal move here")
    return int(action)
