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
    """Where a run and its inner runs are trained. This does not change their results."""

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
    workers = 1 if how.ray or not runs else runs_at_once(runs.values(), how.workers)
    if not runs or (not how.ray and workers == 1):
        for folder, recipe in runs.items():
            trainer(recipe, folder, files, how)
            yield folder
        return
    if (game := next(iter(runs.values())).game) not in INSTALLED:
        raise ParlourError(f"{game} is not installed, so other processes cannot train on it")
    if how.ray:
        sent = {name: read_bytes(path, "policy file", MOST_BYTES) for name, path in files.items()}
        jobs = [functools.partial(run_apart, trainer, recipe, sent) for recipe in runs.values()]
    else:
        how.say(f"training {len(runs)} runs, {workers} at a time")
        jobs = [
            functools.partial(_run_in_place, trainer, runs[folder], folder, files)
            for folder in runs
        ]
    names = {part.network for run in runs.values() for part in run.parts if part.imports_network}
    found = {name: pkgutil.resolve_name(name) for name in names}
    weights = {name: isinstance(one, nn.Module) and one.state_dict() for name, one in found.items()}
    jobs = [functools.partial(_with_weights, weights, job) for job in jobs]
    cpus, gpus = max(r.threads for r in runs.values()), any(r.needs_gpu for r in runs.values())
    with runner(how.ray, cpus, int(gpus), workers) as run:
        for folder, made in zip(runs, run(jobs), strict=True):
            with ctrl_c_held():
                write_contents(folder, made)
            how.say(f"finished {printable(str(folder))}")
            yield folder


def _with_weights(weights: Mapping[str, Any], job: Callable[[], Any]) -> Any:
    """A module that another process imports gets new random weights. Give it the caller's."""
    for name, state in weights.items():
        try:
            module = pkgutil.resolve_name(name)
        except (ImportError, AttributeError) as error:
            raise ParlourError(f"a worker cannot import {quote(name)}: {quote(error)}") from None
        if state:
            module.load_state_dict(state)
    return job()


def _run_in_place(
    trainer: Trainer, recipe: Recipe, folder: Path, files: Mapping[str, Path]
) -> dict[Path, bytes]:
    trainer(recipe, folder, files, Execution(quiet=True))
    return {}


def run_apart(trainer: Trainer, recipe: Recipe, files: Mapping[str, bytes]) -> dict[Path, bytes]:
    """A run on another machine: it is sent the files that it reads, and returns those it wrote."""
    check_resources(recipe)
    with tempfile.TemporaryDirectory() as folder:
        paths = {name: Path(folder, f"{index}.onnx") for index, name in enumerate(files)}
        for name, data in files.items():
            write_atomically(paths[name], data)
        trainer(recipe, Path(folder, "run"), paths, Execution(quiet=True))
        return contents(Path(folder, "run"))
