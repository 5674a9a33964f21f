"""The scripted bots' Python face."""

from collections.abc import Sequence

import numpy as np

from parlour.envs import Batch, ParlourError, Rules, View
from parlour.envs.engine.records import Array
from parlour.envs.positions.view import view_log, view_record
from parlour.envs.spec import Move
from parlour.policies import choosing, reasons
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

    def _reason(self, view: View, move: Move, names: Sequence[str]) -> str:
        if self.name == "random":
            return reasons.AT_RANDOM
        remembered = view_log(view)[:0] if self.name == "novice" else None
        return reasons.reason(view, move, names, remembered)
