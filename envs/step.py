"""The result of a move, and its rewards."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from parlour.core.errors import ParlourError, one_of, quote

from .engine.records import Array
from .spec.layout import Layout, plan_of


class Step(NamedTuple):
    """A batch after a move. The batch reuses these arrays: copy whatever you keep.

    Attributes:
        observation: What each game's next mover sees: games x `layout.width`, float32.
        action_mask: That seat's legal actions: games x actions, int8.
        seat: The next mover, or -1 where a game is over and not dealt again.
        rewards: Each seat's reward for the move: games x players, float32.
        done: Whether the move ended the game.
        stalled: Whether it ended by the stall limit.
        illegal: Whether the move was forfeited.
        scores: Games x players. They are valid only where `done` is set.
        winners: Games x players, bool. They are valid only where `done` is set.
    """

    observation: Array
    action_mask: Array
    seat: Array
    rewards: Array
    done: Array
    stalled: Array
    illegal: Array
    scores: Array
    winners: Array


class RewardStep(Step):
    """The `Step` that a reward function gets. It also says which move led to it.

    Attributes:
        mover: The seat that moved in each game, or -1 where no seat did.
        action: That seat's action, or -1. If the seat's observation was canonical, so is this.
    """

    mover: Array
    action: Array


def with_moves(step: Step, mover: Array, action: Array) -> RewardStep:
    extended = RewardStep(*step)
    extended.mover, extended.action = mover, action
    return extended


RewardFunction: TypeAlias = Callable[[RewardStep], ArrayLike]
Reward: TypeAlias = str | tuple[float, float] | RewardFunction
"""A reward's name, a pair of weights for `win` and `score`, or a function.

The function gets a step whose `rewards` are the `win` rewards.
"""
REWARDS = {"win": (1.0, 0.0), "score": (0.0, 1.0)}


def reward_weights(reward: Reward) -> tuple[float, float]:
    if callable(reward):
        return REWARDS["win"]
    if not isinstance(reward, tuple | list) or len(reward) != 2:
        return REWARDS[one_of("reward", reward, REWARDS)]
    if not all(isinstance(weight, Real) and abs(weight) < 1e30 for weight in reward):
        raise ParlourError(f"a reward's weights must be two numbers, not {quote(reward)}")
    return float(reward[0]), float(reward[1])


@dataclass(frozen=True)
class RewardInOrder:
    """Gives a reward function canonical steps, from a batch that has `canonical=False`."""

    layout: Layout
    function: RewardFunction

    def __call__(self, step: RewardStep) -> ArrayLike:
        """The batch converts `action`, since only it knows the order before the move."""
        seen, masks, rules = step.observation.copy(), step.action_mask.copy(), self.layout.rules
        plan_of(rules, self.layout).reorder(rules, seen, masks)
        shown = step._replace(observation=seen, action_mask=masks)
        return self.function(with_moves(shown, step.mover, step.action))


def shown_in(layout: Layout, reward: Reward) -> Reward:
    """Wrap a reward function, so that it sees the steps of a non-canonical batch in `layout`."""
    return RewardInOrder(layout, reward) if callable(reward) and layout.canonical else reward


def paid_by(reward: RewardFunction, step: RewardStep) -> Array:
    paid = np.asarray(reward(step))
    if (
        paid.shape != step.rewards.shape
        or paid.dtype.kind not in "biuf"
        or not math.isfinite(paid.sum())
    ):
        raise ParlourError(
            f"reward must give finite numbers of shape {step.rewards.shape}, games x players, "
            f"not {quote(paid)} of shape {paid.shape}"
        )
    return paid
