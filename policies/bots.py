"""What every bot of ours can do, and the scripted ones."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from parlour.envs import ParlourError, Rules, View, lineup, read_position
from parlour.envs.dealing import check_seed
from parlour.envs.engine.records import GAME, Array
from parlour.envs.errors import quote
from parlour.envs.notation import Move, move_of

from . import choosing
from .scripted import rating

SCRIPTED = {"random": rating.RANDOM, "novice": rating.NOVICE, "expert": rating.EXPERT}


class Bot:
    """A player of one game. Subclasses say how they weigh the moves of one view."""

    def __init__(self, name: str, rules: Rules, seed: int | None = None) -> None:
        self.name, self.rules = name, rules
        self.reseed(check_seed(seed))

    def reseed(self, seed: int) -> None:
        self._stream = choosing.new_stream(seed)

    def move(self, position: Mapping[str, Any] | View) -> Move:
        """The move for a position in which it is the observer's turn."""
        view = self._read(position)
        return view.forced_move() or move_of(view.rules, view.seat, self.weigh(view)[0])

    def advise(self, position: Mapping[str, Any] | View) -> dict[str, Any]:
        """The move, and the chance that the bot gives each legal move, in action order."""
        view = self._read(position)
        if forced := view.forced_move():
            return {"move": forced, "probabilities": [{"move": forced, "probability": 1.0}]}
        action, chances = self.weigh(view)
        probabilities = [
            {"move": move_of(view.rules, view.seat, legal), "probability": float(chances[legal])}
            for legal in view.mask.nonzero()[0]
        ]
        return {"move": move_of(view.rules, view.seat, action), "probabilities": probabilities}

    def weigh(self, view: View) -> tuple[int, Array]:
        """The chosen action, and a probability for every action."""
        raise NotImplementedError

    def check_fits(self, rules: Rules) -> None:
        """Raise unless this bot can play at such a table."""
        if rules.game != self.rules.game:
            raise ParlourError(
                f"policy {quote(self.name)} was loaded for {self.rules.game}, not {rules.game}"
            )

    def _read(self, position: Mapping[str, Any] | View) -> View:
        view = position if isinstance(position, View) else read_position(position)
        self.check_fits(view.rules)
        view.check_turn()
        return view


class ScoringBot(Bot):
    """A bot that scores every action of a whole batch, then takes the best or samples."""

    encoding: str
    shuffles_ties = False

    def __init__(self, name: str, rules: Rules, seed: int | None, temperature: float) -> None:
        super().__init__(name, rules, seed)
        if not isinstance(temperature, int | float) or not 0 <= temperature < math.inf:
            raise ParlourError(f"temperature must be 0 or more, not {quote(temperature)}")
        self.temperature = float(temperature)

    def scores(self, observations: Array, masks: Array) -> Array:
        """Float32, with the shape of `masks`."""
        raise NotImplementedError

    def act(self, observations: Array, masks: ArrayLike) -> Array:
        """A legal action for each row."""
        legal = np.ascontiguousarray(masks, np.int8)
        if legal.ndim != 2 or len(legal) != len(observations):
            raise ParlourError("act takes a batch of observations, and a mask for each")
        return self._choose(self.scores(observations, legal), legal)

    def weigh(self, view: View) -> tuple[int, Array]:
        masks = view.mask[None]
        viewed = self.encoding == lineup.VIEW
        seen = view.record if viewed else view.observe(lineup.layout_for(self, view.rules))[None]
        scores = self.scores(seen, masks)
        below_best = np.where(view.mask, scores[0].astype(float), -np.inf)
        below_best -= below_best.max()
        weights = (
            below_best == 0 if self.shuffles_ties else np.exp(below_best / (self.temperature or 1))
        )
        return int(self._choose(scores, masks)[0]), weights / weights.sum()

    def _choose(self, scores: Array, masks: Array) -> Array:
        if self.temperature:
            return choosing.sampled_actions(scores, masks, self.temperature, self._stream)[0]
        return choosing.best_actions(scores, masks, self._stream if self.shuffles_ties else None)


class ScriptedBot(ScoringBot):
    encoding, shuffles_ties = lineup.VIEW, True

    def __init__(self, name: str, rules: Rules, seed: int | None = None) -> None:
        super().__init__(name, rules, seed, temperature=0)

    def scores(self, observations: Array, masks: Array) -> Array:
        scores = np.zeros(masks.shape, np.float32)
        style = SCRIPTED[self.name]
        if observations.dtype != GAME or not rating.rate(style, observations, scores):
            raise ParlourError(f"{self.name} acts on Batch.views(), with their masks")
        return scores
