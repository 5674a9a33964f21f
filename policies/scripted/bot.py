"""The scripted bots' Python face."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from parlour.envs import Batch, ParlourError, Rules, View
from parlour.envs.engine.records import STREAM, Array
from parlour.envs.positions.view import view_log, view_record
from parlour.policies import choosing
from parlour.policies.policy import Bot, Decision, State

from . import asking, rating, sevens

STYLES = {"random": rating.RANDOM, "novice": rating.NOVICE, "expert": rating.EXPERT}
# What rates the moves of `novice` and `expert`, for each rule set. `random` needs nothing.
RATERS = {"asking": asking.rate_asks, "sevens": sevens.rate_plays}


class ScriptedBot(Bot):
    """It draws its move from those that rate highest."""

    def __init__(self, name: str, rules: Rules, seed: int | None = None) -> None:
        if name != "random" and rules.spec.rule_set not in RATERS:
            raise ParlourError(f"{rules.game} has no {name}: its only scripted bot is random")
        super().__init__(name, rules, seed)
        self.compiled = self._style = STYLES[name]

    def decide(self, view: View) -> Decision:
        record, mask = view_record(view), view.mask
        marks = np.empty(len(mask), np.float32)
        rating.mark_view(record, self._style, marks)
        best = (marks == marks[mask != 0].max()) * mask  # An app may allow none that is marked.
        probs = best / best.sum()
        if view.may_recur:
            card = int(probs.argmax()) % len(self.rules.deck.cards)
            sure = len(view_log(view)) and int(record[0]["public"]["located"]) >> card & 1
            action, probs = choosing.draw_restlessly(probs, mask, not sure, self._stream)
        else:
            action = int(choosing.best_actions(marks[None], mask[None], self._stream)[0])
        return Decision(action, probs, probs)

    def choose(self, batch: Batch, rows: Array, state: State = None) -> tuple[Array, State]:
        actions = np.zeros(len(rows), np.int64)
        batch._apply(rating.choose, rows, self._style, self._stream, actions)
        return actions, None

    def probabilities(self, batch: Batch, rows: Array) -> Array:
        marks = np.empty((len(rows), batch.rules.actions), np.float32)
        batch._apply(rating.mark_rows, rows, self._style, marks)
        return marks / marks.sum(1, keepdims=True, dtype=float)


def play_compiled(
    batch: Batch, bots: Sequence[Any], seated: Array, rows: Array | None, rewards: Array
) -> None:
    """`Lineup.play` in one call, for bots that are all `compiled`."""
    waiting = np.empty(batch.size if rows is None else len(rows), np.int64)
    styles = np.array([bot.compiled for bot in bots], np.int64)
    streams = bots[0]._stream if len(bots) == 1 else _joined_streams(bots)
    batch._apply(rating.play, rows, styles, streams, seated, rewards, waiting)


def _joined_streams(bots: Sequence[Bot]) -> Array:
    """One array of the bots' random streams, in which each bot then keeps its own."""
    streams = np.frombuffer(bytearray().join(bot._stream.tobytes() for bot in bots), STREAM)
    for index, bot in enumerate(bots):
        bot._stream = streams[index : index + 1]
    return streams
