"""What a move leads to, and what it pays."""

import math
from collections.abc import Callable
from numbers import Real
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from parlour.core.errors import ParlourError, one_of, quote

from .engine.records import Array


class Step(NamedTuple):
    """A batch after a move. The batch reuses these arrays: copy whatever you keep.

    The first three describe the next decision. The rest describe the move just made, and
    `scores` and `winners` mean something only where `done` is set.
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
    if not isinstance(reward, tuple) or len(reward) != 2:
        return REWARDS[one_of("reward", reward, REWARDS)]
    if not all(isinstance(weight, Real) and abs(weight) < 1e30 for weight in reward):
        raise ParlourError(f"a reward's weights must be two numbers, not {quote(reward)}")
    return float(reward[0]), float(reward[1])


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
