"""Bots that play from a policy file."""

import copy
import functools
import threading
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import onnxruntime
from numpy.typing import ArrayLike

from parlour.core.errors import quote
from parlour.envs import Game, ParlourError, Rules, View, lineup
from parlour.envs.engine.records import Array

from .bots import ScoringBot, checked_masks
from .graph_tuning import tuned
from .policy_file import PolicyFile
from .recall import earlier_observations

_ROWS_AT_ONCE = 256  # So that the layers stay in the processor's cache.
MOST_SECONDS = 5  # For that many rows, in a graph with a loop.
MOST_STATE = 1_000_000


class TrainedBot(ScoringBot):
    def __init__(
        self, file: PolicyFile, rules: Rules, seed: int | None = None, temperature: float = 0
    ) -> None:
        super().__init__(file.name, rules, seed, temperature)
        self.file, self.encoding = file, file.metadata.encoding
        self.history_length = file.metadata.history_length
        self.check_fits(rules)
        self._inputs = _inputs(file)
        self._outputs = {output.name for output in _session(file.data).get_outputs()}
        game = Game(rules, seed=0)
        trial = game.observe(game.seat or 0, lineup.layout_for(self, rules))
        self.scores(trial["observation"][None], trial["action_mask"][None])

    def check_fits(self, rules: Rules) -> None:
        if misfit := self.file.metadata.misfit(rules):
            raise ParlourError(f"policy {quote(self.name)} {misfit}")

    def at(self, rules: Rules) -> Self:
        """This bot, on the same random stream, for a table that may have another deck."""
        if rules.deck.shape == self.rules.deck.shape:
            return self
        twin = copy.copy(self)
        twin.rules = rules
        return twin

    def act(self, observations: Array, masks: ArrayLike) -> Array:
        legal = checked_masks(observations, masks)
        free = np.count_nonzero(legal, axis=1) > 1
        if self.temperature or free.all():  # Sampling draws a number for every row.
            return super().act(observations, legal)
        actions = legal.argmax(axis=1)
        if free.any():
            actions[free] = super().act(np.asarray(observations)[free], legal[free])
        return actions

    def scores(self, observations: Array, masks: Array) -> Array:
        return self._checked(self.run("logits", observations), masks)

    def gives(self, output: str) -> bool:
        """Whether `run` can give this output."""
        return output in self._outputs and "state" not in self._inputs

    def read_off(self, output: str, view: View) -> Array | None:
        """An output for one view, if the graph gives it."""
        if not self.gives(output):
            return None
        seen = view.observe(lineup.layout_for(self, view.rules))
        return self.at(view.rules).run(output, seen[None])[0]

    def win_chance(self, view: View) -> float | None:
        chance = self.read_off("win_chance", view)
        if chance is not None and (chance.shape or not 0 <= chance <= 1):
            raise ParlourError(f"policy {quote(self.name)} gave a win_chance of {quote(chance)}")
        return None if chance is None else float(chance)

    def run(self, output: str, observations: Array) -> Array:
        """One of the graph's outputs for a batch."""
        return self.outputs([output], observations)[0]

    def outputs(self, names: Sequence[str], observations: Array, **more: Array) -> list[Array]:
        """Several of the graph's outputs, from one pass. `more` are inputs with a row for each."""
        rows = {"observation": np.asarray(observations, np.float32), **more}
        shared = {}
        if "deck" in self._inputs:
            shared["deck"] = np.zeros(self.rules.deck.shape, np.float32)
        parts = [
            self._run(
                list(names),
                shared | {name: part[start : start + _ROWS_AT_ONCE] for name, part in rows.items()},
            )
            for start in range(0, max(len(observations), 1), _ROWS_AT_ONCE)
        ]
        try:
            return [np.concatenate(pieces, dtype=np.float32) for pieces in zip(*parts, strict=True)]
        except (TypeError, ValueError):
            raise ParlourError(
                f"policy {quote(self.name)} must give a row of numbers for each observation"
            ) from None

    def _scores_of(self, view: View) -> Array:
        seen = view.observe(lineup.layout_for(self, view.rules))
        return self.at(view.rules).scores(seen[None], view.mask[None])

    def _checked(self, logits: Array, masks: Array) -> Array:
        if logits.shape != masks.shape:
            raise ParlourError(
                f"policy {quote(self.name)} gave logits of shape {logits.shape}, not {masks.shape}"
            )
        if np.isnan(logits).any():
            raise ParlourError(f"policy {quote(self.name)} gave logits that are not numbers")
        return logits.clip(-1e30, 1e30)

    def _run(self, names: list[str], inputs: dict[str, Array]) -> list[Array]:
        options, alarm = None, None
        if self.file.loops:
            options = onnxruntime.RunOptions()
            options.log_severity_level = 4
            alarm = threading.Timer(MOST_SECONDS, setattr, (options, "terminate", True))
            alarm.start()
        try:
            return _session(self.file.data).run(names, inputs, options)
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            if options and options.terminate:
                raise ParlourError(
                    f"policy {quote(self.name)} has a loop that ran for over {MOST_SECONDS} seconds"
                ) from None
            raise ParlourError(
                f"policy {quote(self.name)} cannot run on these observations: {_gist(error)}"
            ) from None
        finally:
            if alarm:
                alarm.cancel()


class RecurrentBot(TrainedBot):
    """For a graph with the input `state`, which starts at zeros, and the output `next_state`."""

    def initial_state(self, count: int) -> Array:
        shape = self._inputs["state"][1:]
        if (
            not all(isinstance(size, int) for size in shape)
            or np.prod(shape, 0, float) > MOST_STATE
        ):
            raise ParlourError(
                f"policy {quote(self.name)} needs a state of fixed sizes after the batch's, "
                f"and of at most {MOST_STATE:,} numbers a row, not {quote(shape)}"
            )
        return np.zeros((count, *shape), np.float32)

    def act(  # type: ignore[override]
        self, observations: Array, masks: ArrayLike, state: Array
    ) -> tuple[Array, Array]:
        """A legal action for each row, and the state to give at that seat's next move."""
        legal = checked_masks(observations, masks)
        scores, state = self._advance(observations, legal, state)
        return self._choose(scores, legal), state

    def scores(self, observations: Array, masks: Array) -> Array:
        """At a seat's first move of a hand."""
        return self._advance(observations, masks, self.initial_state(len(masks)))[0]

    def _scores_of(self, view: View) -> Array:
        layout, state = lineup.layout_for(self, view.rules), self.initial_state(1)
        now = view.observe(layout)[None], view.mask[None]
        bot = self.at(view.rules)
        for seen, mask in [*earlier_observations(view, layout), now]:
            scores, state = bot._advance(seen, mask, state)
        return scores

    def _advance(self, observations: Array, masks: Array, state: Array) -> tuple[Array, Array]:
        state = np.asarray(state, np.float32)
        logits, after = self.outputs(["logits", "next_state"], observations, state=state)
        if after.shape != state.shape:
            raise ParlourError(
                f"policy {quote(self.name)} turned a state of {state.shape} into {after.shape}"
            )
        return self._checked(logits, masks), after


def trained_bot(
    file: PolicyFile, rules: Rules, seed: int | None = None, temperature: float = 0
) -> TrainedBot:
    kind = RecurrentBot if "state" in _inputs(file) else TrainedBot
    return kind(file, rules, seed, temperature)


def _inputs(file: PolicyFile) -> dict[str, list[Any]]:
    """The shape of each input."""
    try:
        return {given.name: given.shape for given in _session(file.data).get_inputs()}
    except Exception as error:  # As in `_run`.
        raise ParlourError(f"policy {quote(file.name)} cannot run: {_gist(error)}") from None


def _gist(error: Exception) -> str:
    return quote(str(error).partition("\n")[0][-78:])


@functools.lru_cache(maxsize=32)
def _session(data: bytes) -> Any:
    """Kept apart from the bot, because a session cannot be pickled."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(
        tuned(data), options, ["CPUExecutionProvider"], enable_fallback=False
    )
