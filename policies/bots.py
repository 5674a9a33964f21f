"""What every bot of ours can do, and the kind that scores every action."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from parlour.core.errors import quote
from parlour.envs import Batch, ParlourError, Rules, View, lineup, read_position
from parlour.envs.dealing import check_seed
from parlour.envs.engine.records import Array
from parlour.envs.spec import Move

from . import choosing, reasons

RESTLESS = 0.2  # Of a bot's guesses, the share left to chance where a position may recur.
_TIE = 1e-5  # As in `choosing.pick_best`.


def checked_masks(observations: Array, masks: ArrayLike) -> Array:
    legal = np.ascontiguousarray(masks, np.int8)
    if legal.ndim != 2 or len(legal) != len(observations):
        raise ParlourError("act takes a batch of observations, and a mask for each")
    return legal


def probabilities(bot: "Bot", batch: Batch, rows: Array) -> Array:
    """What `advise` would give each action, for the movers of those rows: rows x actions.

    A bot with memory is asked from positions, so its batch must keep events.
    """
    if not isinstance(bot, ScoringBot):
        return np.eye(batch.rules.actions)[lineup.choose(bot, batch, rows)]
    if lineup.has_memory(bot):
        return np.array([bot.weigh(read_position(seen))[1] for seen in batch.positions(rows)])
    seen, masks = lineup.shown_to(bot, batch, rows)
    return bot.softened(bot.scores(seen, masks), masks)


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
        return view.forced_move() or view.rules.move_of(self.weigh(view)[0], view.seat)

    def advise(
        self,
        position: Mapping[str, Any] | View,
        explain: bool = False,
        names: Sequence[str] | None = None,
    ) -> dict[str, Any]:
        """The move, and the chance that the bot gives each legal move, in action order.

        `explain` adds `why`, which calls the seats by `names` if there are any. A lenient position
        also gets `warnings`.
        """
        view = self._read(position)
        advice = self._advice(view)
        if explain:
            advice["why"] = reasons.why(view, advice["move"], names)
        return advice if view.warnings is None else advice | {"warnings": list(view.warnings)}

    def _advice(self, view: View) -> dict[str, Any]:
        if forced := view.forced_move():
            return {"move": forced, "probabilities": [{"move": forced, "probability": 1.0}]}
        action, chances = self.weigh(view)
        probabilities = [
            {"move": view.rules.move_of(legal, view.seat), "probability": float(chances[legal])}
            for legal in view.mask.nonzero()[0]
        ]
        advice = {"move": view.rules.move_of(action, view.seat), "probabilities": probabilities}
        chance = self.win_chance(view)
        return advice if chance is None else advice | {"win_chance": chance}

    def win_chance(self, view: View) -> float | None:
        """The share of the win that the seat's side can expect among equals, if the bot knows."""
        return None

    def weigh(self, view: View) -> tuple[int, Array]:
        """The chosen action, and a probability for every action."""
        raise NotImplementedError

    def strategy(self, view: View) -> Array:
        """How often the bot really makes each move, where `weigh` may only rank them."""
        return self.weigh(view)[1]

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
    temperature: float
    shuffles_ties = False

    def __init__(self, name: str, rules: Rules, seed: int | None, temperature: float) -> None:
        super().__init__(name, rules, seed)
        if not isinstance(temperature, Real) or not 0 <= float(temperature) < math.inf:
            raise ParlourError(f"temperature must be 0 or more, not {quote(temperature)}")
        self.temperature = float(temperature)

    def scores(self, observations: Array, masks: Array) -> Array:
        """Float32, with the shape of `masks`."""
        raise NotImplementedError

    def act(self, observations: Array, masks: ArrayLike) -> Array:
        """A legal action for each row."""
        legal = checked_masks(observations, masks)
        return self._choose(self.scores(observations, legal), legal)

    def weigh(self, view: View) -> tuple[int, Array]:
        masks = view.mask[None]
        scores = self._scores_of(view)
        chances = self.softened(scores, masks)[0]
        if not view.may_recur:
            return int(self._choose(scores, masks)[0]), chances
        # With no log to show that its best move has failed, a bot would make it for ever.
        card = int(chances.argmax()) % len(view.rules.deck.cards)
        sure = int(view.public["located"]) >> card & 1
        if not len(view.log) or (self.shuffles_ties and not sure):
            chances = (1 - RESTLESS) * chances + RESTLESS * masks[0] / masks.sum()
        odds = np.log(chances.clip(1e-30)).astype(np.float32)[None]
        return int(choosing.sampled_actions(odds, masks, 1.0, self._stream)[0][0]), chances

    def strategy(self, view: View) -> Array:
        if view.may_recur:
            return self.weigh(view)[1]
        masks, scores = view.mask[None], self._scores_of(view)
        if self.temperature:
            return self.softened(scores, masks)[0]
        if self.shuffles_ties:
            legal = np.where(masks, scores.astype(float), -np.inf)[0]
            chosen = legal >= legal.max() - _TIE
        else:
            chosen = np.arange(masks.shape[1]) == self._choose(scores, masks)[0]
        return chosen / chosen.sum()

    def softened(self, scores: Array, masks: Array) -> Array:
        """Scores as the probabilities that `advise` gives."""
        below_best = np.where(masks, scores.astype(float), -np.inf)
        below_best -= below_best.max(axis=1, keepdims=True)
        weights = (
            below_best == 0 if self.shuffles_ties else np.exp(below_best / (self.temperature or 1))
        )
        return weights / weights.sum(axis=1, keepdims=True)

    def _scores_of(self, view: View) -> Array:
        viewed = self.encoding == lineup.VIEW
        seen = view.record if viewed else view.observe(lineup.layout_for(self, view.rules))[None]
        return self.scores(seen, view.mask[None])

    def _choose(self, scores: Array, masks: Array) -> Array:
        if self.temperature:
            return choosing.sampled_actions(scores, masks, self.temperature, self._stream)[0]
        return choosing.best_actions(scores, masks, self._stream if self.shuffles_ties else None)
