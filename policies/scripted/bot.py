"""The scripted bots' Python face."""

from collections.abc import Sequence

import numpy as np

from parlour.envs import Batch, ParlourError, Rules, lineup
from parlour.envs.engine import seals
from parlour.envs.engine.records import STREAM, Array
from parlour.policies.bots import ScoringBot

from . import rating

STYLES = {"random": rating.RANDOM, "novice": rating.NOVICE, "expert": rating.EXPERT}


class ScriptedBot(ScoringBot):
    """A `Lineup` finds `choose_in` and `play_in` by name, and then copies no views."""

    encoding, shuffles_ties = lineup.VIEW, True

    def __init__(self, name: str, rules: Rules, seed: int | None = None) -> None:
        super().__init__(name, rules, seed, temperature=0)
        self._style = STYLES[name]

    def scores(self, observations: Array, masks: Array) -> Array:
        views = seals.unsealed(observations, self.rules.spec.compiled.record, seals.VIEW)
        scores = np.zeros(np.shape(masks), np.float32)
        if (
            views is None
            or scores.shape[:-1] != views.shape
            or not rating.mark_best(views, self._style, scores)
        ):
            raise ParlourError(f"{self.name} acts on unedited Batch.views(), with their masks")
        return scores

    def choose_in(self, batch: Batch, rows: Array) -> Array:
        """What `act` would give for those rows' views."""
        actions = np.zeros(len(rows), np.int64)
        batch._apply(rating.choose, rows, self._style, self._stream, actions)
        return actions

    @staticmethod
    def play_in(
        batch: Batch,
        bots: Sequence["ScriptedBot"],
        seated: Array,
        rows: Array | None,
        rewards: Array,
    ) -> None:
        """`Lineup.play` for these bots, in one call."""
        waiting = np.empty(batch.size if rows is None else len(rows), np.int64)
        styles = np.array([bot._style for bot in bots], np.int64)
        streams = bots[0]._stream if len(bots) == 1 else _joined_streams(bots)
        batch._apply(rating.play, rows, styles, streams, seated, rewards, waiting)


def _joined_streams(bots: Sequence[ScriptedBot]) -> Array:
    """One array of the bots' random streams, in which each bot then keeps its own."""
    streams = np.frombuffer(bytearray().join(bot._stream.tobytes() for bot in bots), STREAM)
    for index, bot in enumerate(bots):
        bot._stream = streams[index : index + 1]
    return streams
