"""A bot that plays from a policy file."""

import functools
from typing import Any

import numpy as np
import onnxruntime

from parlour.envs import Game, ParlourError, Rules, lineup
from parlour.envs.engine.records import Array
from parlour.envs.errors import quote

from .bots import ScoringBot
from .policy_file import PolicyFile

_ROWS_AT_ONCE = 256  # So that the layers stay in the processor's cache.


class TrainedBot(ScoringBot):
    def __init__(
        self, file: PolicyFile, rules: Rules, seed: int | None = None, temperature: float = 0
    ) -> None:
        super().__init__(file.name, rules, seed, temperature)
        self.file, self.encoding = file, file.metadata.encoding
        self.history_length = file.metadata.history_length
        self.check_fits(rules)
        game = Game(rules, seed=0)
        trial = game.observe(game.seat or 0, lineup.layout_for(self, rules))
        self.scores(trial["observation"][None], trial["action_mask"][None])

    def check_fits(self, rules: Rules) -> None:
        if misfit := self.file.metadata.misfit(rules):
            raise ParlourError(f"policy {quote(self.name)} {misfit}")

    def scores(self, observations: Array, masks: Array) -> Array:
        logits = self.run("logits", observations)
        if logits.shape != masks.shape:
            raise ParlourError(
                f"policy {quote(self.name)} gave logits of shape {logits.shape}, not {masks.shape}"
            )
        if np.isnan(logits).any():
            raise ParlourError(f"policy {quote(self.name)} gave logits that are not numbers")
        return logits.clip(-1e30, 1e30)

    def run(self, output: str, observations: Array) -> Array:
        """One of the graph's outputs for a batch."""
        given = np.asarray(observations, np.float32)
        try:
            parts = [
                _session(self.file.data).run(
                    [output], {"observation": given[start : start + _ROWS_AT_ONCE]}
                )[0]
                for start in range(0, len(given), _ROWS_AT_ONCE)
            ]
            return np.concatenate(parts, dtype=np.float32)
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            reason = quote(str(error).splitlines()[0][-78:])
            raise ParlourError(
                f"policy {quote(self.name)} cannot run on these observations: {reason}"
            ) from None


@functools.lru_cache(maxsize=32)
def _session(data: bytes) -> Any:
    """Kept apart from the bot, because a session cannot be pickled."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(
        data, options, ["CPUExecutionProvider"], enable_fallback=False
    )
