"""Running a policy file's graph in ONNX Runtime, and sample positions to test it on."""

import functools
import math
import os
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnxruntime

from parlour.core.errors import ParlourError, printable, quote
from parlour.envs import Batch, Layout
from parlour.envs.engine.records import Array

from .policy_file import PolicyFile

ROWS_AT_ONCE = 256  # So that the layers stay in the processor's cache.
MOST_SECONDS = 5  # The time limit for ROWS_AT_ONCE rows, if the graph has a loop.
MOST_STATE = 1_000_000
_MOVES_IN = (0, 2, 5, 10, 20, 35, 60, 100, 150)
_QUIET = 4  # At this log level, ONNX Runtime does not also print the errors that it raises.


class Graph:
    """`inputs` gives the shape of each input by name, and `outputs` names the outputs."""

    def __init__(self, file: PolicyFile) -> None:
        self._file = file
        try:
            session = _session(file.data)
        except Exception as error:  # ONNX Runtime's errors have no common base class.
            raise self.fault(f"cannot run: {_cause(error)}") from None
        self.inputs = {given.name: given.shape for given in session.get_inputs()}
        self.outputs = {output.name for output in session.get_outputs()}

    def fault(self, what: str) -> ParlourError:
        return ParlourError(f"policy {quote(self._file.name)} {what}")

    def state_shape(self) -> list[int]:
        """The shape of one row's memory."""
        shape = self.inputs["state"][1:]
        if not all(isinstance(size, int) for size in shape) or math.prod(shape) > MOST_STATE:
            raise self.fault(
                "needs a state with fixed sizes in every dimension but the batch, "
                f"and at most {MOST_STATE:,} numbers a row, not {quote(shape)}"
            )
        return shape

    def run(self, names: Sequence[str], deck: tuple[int, int], **inputs: Array) -> list[Array]:
        """The outputs of those names. Each of `inputs` has a row for each observation."""
        inputs = {name: np.asarray(rows, np.float32) for name, rows in inputs.items()}
        shared = {"deck": np.zeros(deck, np.float32)} if "deck" in self.inputs else {}
        parts = []
        for start in range(0, max(len(inputs["observation"]), 1), ROWS_AT_ONCE):
            some = {name: rows[start : start + ROWS_AT_ONCE] for name, rows in inputs.items()}
            parts.append(self._run_once(list(names), shared | some))
        try:
            return [np.concatenate(pieces, dtype=np.float32) for pieces in zip(*parts, strict=True)]
        except (TypeError, ValueError):
            raise self.fault("must give a row of numbers for each observation") from None

    def _run_once(self, names: list[str], inputs: dict[str, Array]) -> list[Array]:
        options, alarm = None, None
        if self._file.loops:
            options = onnxruntime.RunOptions()
            options.log_severity_level = _QUIET
            alarm = threading.Timer(MOST_SECONDS, setattr, (options, "terminate", True))
            alarm.start()
        try:
            return _session(self._file.data).run(names, inputs, options)
        except Exception as error:
            if options and options.terminate:
                raise self.fault(f"has a loop that ran for over {MOST_SECONDS} seconds") from None
            raise self.fault(f"cannot run on these observations: {_cause(error)}") from None
        finally:
            if alarm:
                alarm.cancel()


def _cause(error: Exception) -> str:
    """The last words of ONNX Runtime's message, which name the cause."""
    return printable(" ".join(word[:80] for word in str(error).split()[-30:]))


def new_session(data: bytes) -> Any:
    if os.environ.get("ORT_DISABLE_TELEMETRY") == "1":
        # The variable has no effect if the user's program loaded ONNX Runtime before Parlour.
        onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = _QUIET
    return onnxruntime.InferenceSession(
        data, options, ["CPUExecutionProvider"], enable_fallback=False
    )


# Sessions are cached here, because a `Graph` that held its own session could not be pickled.
_session = functools.lru_cache(maxsize=32)(new_session)


def trial_positions(layout: Layout, rows: int) -> tuple[Array, ...]:
    """Observations and masks from every stage of some random games, the earliest first."""
    games = math.ceil(rows / len(_MOVES_IN))
    batch, seen = Batch(layout.rules, games, rows, None, layout.history_length), []
    batch.reset()
    for move in range(max(_MOVES_IN) + 1):
        if move in _MOVES_IN:
            seen.append(batch.observe(None, layout))
        batch.step(batch.random_actions())
    return tuple(np.concatenate(parts)[-rows:] for parts in zip(*seen, strict=True))
