"""Training independent runs: one after another, in worker processes, or on Ray."""

import functools
import pkgutil
import sys
import tempfile
from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from torch import nn

from parlour.core.errors import ParlourError, printable, quote
from parlour.core.files import read_bytes, write_atomically
from parlour.core.interrupts import ctrl_c_held
from parlour.core.workers import worker_count
from parlour.envs.spec.catalog import INSTALLED
from parlour.evaluation.cluster import runner
from parlour.policies.policy_file import MOST_BYTES

from .folder import contents, write_contents
from .recipe import Recipe
from .resources import check_resources, runs_at_once


@dataclass(frozen=True)
class Execution:
    """Where runs are trained, and whether they print. This does not change their results."""

    quiet: bool
    ray: str | None = None
    workers: int | None = 1

    def __post_init__(self) -> None:
        worker_count(self.workers)
        if self.ray and self.workers is not None:
            raise ParlourError("choose either workers or ray")

    def say(self, text: str) -> None:
        if not self.quiet:
            print(text, file=sys.stderr)


Trainer = Callable[[Recipe, Path, Mapping[str, Path], Execution], Any]
"""Trains a recipe into a folder, given the paths of the policies that it names."""


def run_all(
    trainer: Trainer, runs: Mapping[Path, Recipe], files: Mapping[str, Path], how: Execution
) -> Generator[Path, None, None]:
    """Train independent recipes into their folders, and yield the folders in order."""
    if not runs:
        return
    recipes = list(runs.values())
    workers = 1 if how.ray else runs_at_once(recipes, how.workers)
    here = not how.ray and workers == 1
    if not here and recipes[0].game not in INSTALLED:
        raise ParlourError(f"{recipes[0].game} is not installed, so no worker can train on it")
    if how.ray:
        sent = {name: read_bytes(path, "policy file", MOST_BYTES) for name, path in files.items()}
        jobs = [functools.partial(run_apart, trainer, recipe, sent) for recipe in recipes]
    else:
        how.say(f"runs to train: {len(runs)}, {workers} at a time")
        inner = how if here else Execution(quiet=True)
        jobs = [functools.partial(trainer, runs[folder], folder, files, inner) for folder in runs]
    names = {part.network for recipe in recipes for part in recipe.parts if part.imports_network}
    found = {name: pkgutil.resolve_name(name) for name in names}
    weights = {name: isinstance(one, nn.Module) and one.state_dict() for name, one in found.items()}
    jobs = [functools.partial(_with_weights, weights, job) for job in jobs]
    cpus, gpus = max(one.threads for one in recipes), any(one.needs_gpu for one in recipes)
    with runner(how.ray, cpus, int(gpus), workers) as run:
        for folder, made in zip(runs, run(jobs), strict=True):
            with ctrl_c_held():
                write_contents(folder, made if how.ray else {})
            how.say(f"finished {printable(str(folder))}")
            yield folder


def _with_weights(weights: Mapping[str, Any], job: Callable[[], Any]) -> Any:
    """Load the caller's weights into each `module:object` network, and then run the job.

    A worker imports the network again, which would give it different random initial weights.
    """
    for name, state in weights.items():
        try:
            module = pkgutil.resolve_name(name)
        except (ImportError, AttributeError) as error:
            raise ParlourError(f"a worker cannot import {quote(name)}: {quote(error)}") from None
        if state:
            module.load_state_dict(state)
    return job()


def run_apart(trainer: Trainer, recipe: Recipe, files: Mapping[str, bytes]) -> dict[Path, bytes]:
    """Train on another machine, given the bytes of the input files. Return the files written."""
    check_resources(recipe)
    with tempfile.TemporaryDirectory() as folder:
        paths = {name: Path(folder, f"{index}.onnx") for index, name in enumerate(files)}
        for name, data in files.items():
            write_atomically(paths[name], data)
        trainer(recipe, Path(folder, "run"), paths, Execution(quiet=True))
        return contents(Path(folder, "run"))
