"""Hints for a person, who can check them against the card probabilities of `View.holders`."""

import contextlib
import copy

import numpy as np

from parlour.envs import PositionError, View
from parlour.envs.engine.records import Array

from . import choosing
from .policy import Bot, Decision
from .reasons.chances import prospects
from .trained import TrainedBot

SEAT_MARGIN = 10  # The seat asked is within this many percentage points of the likeliest holder.


class HintBot(Bot):
    """It plays the policy's preferred move among those that agree with `View.holders`.

    A network may bluff, delay completing a family or overlook a deduction. To a person, all of
    these look like mistakes.
    """

    reads_positions = True

    def __init__(self, policy: TrainedBot, seed: int | None = None) -> None:
        self.policy = policy
        super().__init__("hint", policy.rules, seed)

    def reseed(self, seed: int) -> None:
        self.policy = copy.copy(self.policy)  # Copies of a bot must not share a random stream.
        self.policy.reseed(seed)

    def win_chance(self, view: View) -> float | None:
        return self.policy.win_chance(view)

    def decide(self, view: View) -> Decision:
        action, probs, _ = self.policy.for_rules(self.rules).decide(view)
        allowed = _explainable_moves(view)
        logits = np.log(probs.clip(1e-30))[None]
        if not allowed[action]:
            action = int(choosing.best_actions(logits, allowed[None])[0])
        ranked = choosing.softmax(logits, allowed[None], 1)[0]
        return Decision.certain(action, self.rules)._replace(probabilities=ranked)


def _explainable_moves(view: View) -> Array:
    """Allow asks that are sure to complete a family, or else those the probabilities justify."""
    if view.rules.spec.names_target:
        with contextlib.suppress(PositionError):  # The sampler may give up on finding a deal.
            asks = prospects(view)
            if asks.completing.any():
                return asks.completing
            if asks.percent.any():
                by_seat = asks.percent.reshape(view.rules.players - 1, -1)
                likely_seat = (by_seat >= by_seat.max(0) - SEAT_MARGIN).ravel()
                unexplained = asks.much_likelier & ~asks.reveals_more & ~asks.further_off
                return (asks.percent > 0) & likely_seat & ~unexplained.any(1)
    return view.mask
