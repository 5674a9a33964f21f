"""One training run, from its recipe to its policy file."""

import contextlib
import math
import random
import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from parlour.core.errors import as_key, quote
from parlour.core.files import PathLike
from parlour.core.interrupts import ctrl_c_held
from parlour.envs import ParlourError, held_out_deals
from parlour.envs.engine.records import Array
from parlour.evaluation.scoring import score
from parlour.policies.loading import load_for
from parlour.policies.policy_file import Metadata

from .checkpoint import Check, Progress, load_checkpoint, save_checkpoint
from .export import checked_graph, export
from .folder import CHECKPOINT, CURVE, LOGS, POLICY, STAGES, claimed, refuse_earlier
from .learner import Learner
from .monitor import Monitor, draw_curves
from .networks.base import NetworkBot
from .networks.factory import network_for
from .ppo.self_play import SelfPlay
from .recipe import Recipe, asked_settings, checked, layered, with_defaults
from .win_chance import fit_win_chance

_CHECK_SEED = 2**40  # Not the deals of an everyday evaluation seed.
_MAY_CHANGE_ON_RESUME = {"minutes", "steps", "device"}


@dataclass(frozen=True)
class Run:
    """A finished run. It can stand for its policy file wherever a path is wanted."""

    policy: Path
    steps: int
    seconds: float
    curve: list[Check]

    def __fspath__(self) -> str:
        return str(self.policy)


def train(
    game: str,
    config: PathLike | None = None,
    out: PathLike | None = None,
    *,
    network: nn.Module | None = None,
    resume: bool = False,
    overwrite: bool = False,
    quiet: bool = False,
    **settings: Any,
) -> Run:
    """Train a policy into the folder `out`. `settings` are recipe keys, and override `config`.

    `network` is a module of your own, from observations to logits, or to logits and values.
    """
    asked = asked_settings(game, config, settings)
    folder = Path(out or f"runs/{asked['game']}")
    if resume and overwrite:
        raise ParlourError("choose either resume or overwrite")
    # A run that was stopped during its stages has no checkpoint of its own yet.
    if resume and ((folder / CHECKPOINT).exists() or not asked.get("stages")):
        progress, arrays = _resumed(folder, asked)
    else:
        progress, arrays = Progress(recipe=with_defaults(asked)), None
    for recipe in (*progress.recipe.stages.values(), progress.recipe):
        if not recipe.minutes and not recipe.steps:
            raise ParlourError("the recipe needs minutes or steps")
        if recipe.device == "cuda" and not torch.cuda.is_available():
            raise ParlourError("device cuda: this build of torch sees no CUDA device")
    if progress.recipe.stages and not resume and not overwrite:
        refuse_earlier(folder)
    made: dict[str, str] = {}
    for name, stage in progress.recipe.stages.items():
        made[name] = str(_stage(stage, made, folder / STAGES / name, resume, overwrite, quiet))
    return _run(progress, arrays, made, folder, resume, overwrite, quiet, network)


def _stage(
    recipe: Recipe, made: dict[str, str], folder: Path, resume: bool, overwrite: bool, quiet: bool
) -> Path:
    """A stage's policy file, trained as far as it still needs to be."""
    progress, arrays = Progress(recipe=recipe), None
    if resume and (folder / CHECKPOINT).exists():
        progress, arrays = _resumed(folder, recipe.model_dump(exclude_none=True))
    if progress.fraction < 1 or not (folder / POLICY).exists():
        _run(progress, arrays, made, folder, resume, overwrite, quiet)
    return folder / POLICY


def _run(
    progress: Progress,
    arrays: dict[str, Array] | None,
    made: dict[str, str],
    folder: Path,
    resume: bool,
    overwrite: bool,
    quiet: bool,
    network: nn.Module | None = None,
) -> Run:
    """`arrays` are a checkpoint's, to go on from. `made` has the policy file of each stage."""
    recipe = progress.recipe.renamed(lambda name: made.get(as_key(name), name))
    with (
        _own_globals(recipe),
        contextlib.closing(_learner(recipe, progress.iterations, network, arrays or ())) as learner,
    ):
        if arrays is None:
            learner.take_snapshot()
        else:
            try:
                learner.restore(arrays)
            except (KeyError, RuntimeError, ValueError):
                raise ParlourError(
                    "the checkpoint does not fit this network: "
                    "resume with the one that it was made with"
                ) from None
        with claimed(folder, resume, overwrite):
            _learn(learner, progress, folder, Monitor(folder / LOGS, quiet))
            if recipe.win_chance_games:
                fit_win_chance(learner.network, recipe)
            _save_policy(learner, progress, folder / POLICY)
            draw_curves(folder / CURVE, str(recipe.main_table()), {"policy": progress.curve})
    return Run(folder / POLICY, progress.steps, progress.seconds, progress.curve)


def _learn(learner: Learner, progress: Progress, folder: Path, monitor: Monitor) -> None:
    recipe = progress.recipe
    save_checkpoint(folder / CHECKPOINT, progress, learner.arrays())
    saved_at, started = progress.seconds, time.monotonic() - progress.seconds
    with monitor.bar:
        while progress.fraction < 1:
            with ctrl_c_held():
                _iterate(learner, progress, monitor, started)
                if (
                    progress.fraction == 1
                    or progress.seconds - saved_at >= recipe.checkpoint_seconds
                ):
                    save_checkpoint(folder / CHECKPOINT, progress, learner.arrays())
                    saved_at = progress.seconds
    if not progress.curve:
        progress.curve.append(_check(learner, progress))


def _iterate(learner: Learner, progress: Progress, monitor: Monitor, started: float) -> None:
    recipe, spent = progress.recipe, progress.fraction
    entropy_weight = recipe.entropy + spent * (recipe.final_entropy - recipe.entropy)
    learner.copying = recipe.copying(spent)
    steps, metrics = learner.iterate(recipe.rate(spent), entropy_weight)
    if not all(map(math.isfinite, metrics.values())) or not learner.is_finite():
        raise ParlourError(
            "the loss is no longer finite; the last good checkpoint is kept. "
            "Try a lower learning_rate"
        )
    progress.iterations += 1
    progress.steps += steps
    progress.seconds = time.monotonic() - started
    if progress.iterations % recipe.snapshot_every == 0:
        learner.take_snapshot()
    check_due = int(progress.fraction * recipe.checks) > int(spent * recipe.checks)
    if check_due:
        progress.curve.append(_check(learner, progress))
    monitor.show(progress, metrics, check_due)


def _check(learner: Learner, progress: Progress) -> Check:
    rules, deals = (
        progress.recipe.main_table(),
        held_out_deals(_CHECK_SEED, progress.recipe.check_deals),
    )
    result = score(
        rules, load_for(NetworkBot(learner.network), rules), load_for("expert", rules), deals
    )
    return Check(
        steps=progress.steps,
        seconds=progress.seconds,
        win_rate=result.win_rate,
        interval=result.interval,
        par=result.par,
    )


def _learner(
    recipe: Recipe, iterations: int, module: nn.Module | None, saved: Collection[str]
) -> Learner:
    network = network_for(recipe, module, saved).to(recipe.device)
    if recipe.win_chance_games and not network.can_judge:
        raise ParlourError("win_chance_games needs our network for events, history or hand")
    if module is not None:  # Better to refuse it now than after training it.
        checked_graph(network, recipe.main_table(), network.layout)
    if recipe.algo == "ppo":
        return SelfPlay(recipe, network, iterations)
    from .sb3.learner import MaskableLearner

    return MaskableLearner(recipe, network, iterations)


def _save_policy(learner: Learner, progress: Progress, path: Path) -> None:
    recipe, network = progress.recipe, learner.network
    notes = recipe.model_dump(mode="json") | {"steps_trained": progress.steps}
    tables = [rules for rules, _ in recipe.mix()]
    metadata = Metadata.of(
        tables, network.layout, recipe.fits_any_rules, network=network.sizes, recipe=notes
    )
    export(network, path, recipe.main_table(), network.layout, metadata)


def _resumed(folder: Path, asked: dict[str, Any]) -> tuple[Progress, dict[str, Array]]:
    progress, arrays = load_checkpoint(folder / CHECKPOINT)
    before = progress.recipe.model_dump()
    progress.recipe = checked(layered(before, asked))
    for key, value in progress.recipe.model_dump().items():
        if value != before[key] and key not in _MAY_CHANGE_ON_RESUME:
            raise ParlourError(
                f"this run has {key} = {quote(before[key])}, and cannot resume with {quote(value)}"
            )
    return progress, arrays


@contextlib.contextmanager
def _own_globals(recipe: Recipe) -> Iterator[None]:
    """Torch and Stable-Baselines3 draw on global generators; the caller gets its own back."""
    threads, numpy_state, python_state = (
        torch.get_num_threads(),
        np.random.get_state(),
        random.getstate(),
    )
    torch.set_num_threads(1 if recipe.algo == "ppo" else recipe.threads)
    try:
        with torch.random.fork_rng(devices=[0] if recipe.device == "cuda" else []):
            torch.manual_seed(recipe.seed)
            yield
    finally:
        torch.set_num_threads(threads)
        np.random.set_state(numpy_state)
        random.setstate(python_state)
