"""The scripted bots, as `Bot` objects."""

from collections.abc import Sequence

import numpy as np

from parlour.envs import Batch, ParlourError, Rules, View
from parlour.envs.engine import hooks
from parlour.envs.engine.records import Array
from parlour.envs.positions.view import view_log, view_record
from parlour.envs.spec import Move
from parlour.policies import choosing, reasons
from parlour.policies.policy import Bot, Decision, State

from . import asking, rating, sevens

STYLES = {"random": rating.RANDOM, "novice": rating.NOVICE, "expert": rating.EXPERT}
# The functions that rate moves for `novice` and `expert` in the built-in rule sets.
RATERS = {"asking": asking.rate_asks, "sevens": sevens.rate_plays}


def scripted_bots(rules: Rules) -> list[str]:
    """The names of the scripted bots that can play this game, weakest first."""
    if rules.spec.rule_set in RATERS:
        return list(STYLES)
    return ["random", "expert"] if rules.spec.compiled.supplies(hooks.rate_move) else ["random"]


class ScriptedBot(Bot):
    """A bot that chooses at random among the moves with the highest rating."""

    def __init__(self, name: str, rules: Rules, seed: int | None = None) -> None:
        if name not in (names := scripted_bots(rules)):
            raise ParlourError(
                f"{rules.game} has no {name}: its scripted bots are {', '.join(names)}"
            )
        super().__init__(name, rules, seed)
        self.compiled = self._style = STYLES[name]

    def decide(self, view: View) -> Decision:
        record, mask = view_record(view), view.mask
        marks = np.empty(len(mask), np.float32)
        rating.mark_view(record, self._style, marks)
        best = (
            marks == marks[mask != 0].max()
        ) * mask  # An app's rules may forbid all of the top-rated moves.
        probs = best / best.sum()
        if view.may_recur:
            card = int(probs.argmax()) % len(self.rules.deck.cards)
            sure = len(view_log(view)) and int(record[0]["public"]["located"]) >> card & 1
            action, probs = choosing.sample_with_noise(probs, mask, not sure, self._stream)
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
