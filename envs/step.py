"""What a move leads to, and what it pays."""

import functools
import math
from collections.abc import Callable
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
        rewards: What the move paid each seat: games x players, float32.
        done: Whether the move ended the game.
        stalled: Whether it ended by the stall limit.
        illegal: Whether the move was forfeited.
        scores: Games x players. They mean something only where `done` is set.
        winners: Games x players, bool. Likewise.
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


RewardFunction: TypeAlias = Callable[[Step], ArrayLike]
Reward: TypeAlias = str | tuple[float, float] | RewardFunction
"""A name; the weights of the win and of the score; or a function of a step that pays the win."""
REWARDS = {"win": (1.0, 0.0), "score": (0.0, 1.0)}


def reward_weights(reward: Reward) -> tuple[float, float]:
    if callable(reward):
        return REWARDS["win"]
    if not isinstance(reward, tuple | list) or len(reward) != 2:
        return REWARDS[one_of("reward", reward, REWARDS)]
    if not all(isinstance(weight, Real) and abs(weight) < 1e30 for weight in reward):
        raise ParlourError(f"a reward's weights must be two numbers, not {quote(reward)}")
    return float(reward[0]), float(reward[1])


def shown_in(layout: Layout, reward: Reward) -> Reward:
    """For a plain batch whose learner has this layout: a function sees what the learner does."""
    if callable(reward) and layout.canonical:
        return functools.partial(_pay_in_order, layout, reward)
    return reward


def _pay_in_order(layout: Layout, reward: RewardFunction, step: Step) -> ArrayLike:
    step = step._replace(observation=step.observation.copy(), action_mask=step.action_mask.copy())
    plan_of(layout.rules, layout).reorder(layout.rules, step.observation, step.action_mask)
    return reward(step)


def paid_by(reward: RewardFunction, step: Step) -> Array:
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
