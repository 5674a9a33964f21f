"""A run's progress and weights in one `.npz` file: arrays and JSON, never a pickle."""

import hashlib
import io
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel

from parlour.core.errors import ParlourError, quote
from parlour.core.files import write_atomically
from parlour.core.version import __version__
from parlour.envs.engine.records import Array
from parlour.policies.policy_file import PolicyFile

from .recipe import FREE_ON_RESUME, Recipe


@dataclass(frozen=True)
class Check:
    """An evaluation during training, with the `metrics` of the latest update."""

    steps: int
    seconds: float
    win_rate: float
    interval: tuple[float, float]
    par: float
    sure_misses: float | None = None
    metrics: dict[str, float] = field(default_factory=dict, hash=False)


class Progress(BaseModel):
    version: Literal[1] = 1
    parlour: str | None = None
    """The release that wrote the checkpoint."""
    recipe: Recipe
    own_network: bool = False
    iterations: int = 0
    steps: int = 0
    seconds: float = 0
    curve: list[Check] = []
    best: Check | None = None
    """The check with the highest win rate, whose weights the checkpoint also holds."""
    digests: list[str] | None = None
    """The SHA-256 of each policy file that the run wrote. Releases up to 0.3.0 kept none."""

    def claim(self, policy: bytes) -> None:
        self.digests = [*(self.digests or ()), hashlib.sha256(policy).hexdigest()]

    def wrote(self, path: Path) -> bool:
        """Whether this run wrote the policy file. A user may have replaced it with another file."""
        file = PolicyFile.read(path)
        if self.digests is not None:
            return hashlib.sha256(file.data).hexdigest() in self.digests
        notes, own = file.metadata.recipe, self.recipe.model_dump(exclude={*FREE_ON_RESUME})
        plain = [key for key in own.keys() & notes if isinstance(own[key], str | int | float)]
        ends = self.steps, *(check.steps for check in self.curve)
        return notes.get("steps_trained") in ends and all(notes[key] == own[key] for key in plain)

    @property
    def fraction(self) -> float:
        """The share of the budget used so far, in steps or in minutes, whichever is larger."""
        by_steps = self.steps / self.recipe.steps if self.recipe.steps else 0
        by_time = self.seconds / 60 / self.recipe.minutes if self.recipe.minutes else 0
        return min(1, max(by_steps, by_time))


def save_checkpoint(path: Path, progress: Progress, arrays: dict[str, Array]) -> None:
    buffer, progress.parlour = io.BytesIO(), __version__
    named: dict[str, Any] = {"progress": np.array(progress.model_dump_json()), **arrays}
    np.savez(buffer, **named)
    write_atomically(path, buffer.getvalue())


def load_checkpoint(path: Path) -> tuple[Progress, dict[str, Array]]:
    if not path.is_file():
        raise ParlourError(f"there is no run to resume in {quote(str(path.parent))}")
    try:
        with np.load(path, allow_pickle=False) as file:
            arrays = dict(file)
        arrays.pop("allow_pickle", None)  # Release 0.1.0 stored this by mistake, on NumPy 2.0.
        return Progress.model_validate_json(str(arrays.pop("progress"))), arrays
    except (OSError, ValueError, KeyError, EOFError, TypeError, zipfile.BadZipFile):
        raise ParlourError(
            f"{quote(str(path))} is damaged, or is not a checkpoint of this release"
        ) from None
