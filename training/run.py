"""One training run, from its recipe to its policy file."""

import contextlib
import math
import random
import shutil
import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from filelock import FileLock, Timeout
from torch import nn

from parlour.envs import ParlourError, held_out_deals
from parlour.envs.errors import quote
from parlour.envs.files import PathLike, check_writable
from parlour.evaluation.scoring import score
from parlour.policies.loading import load_for
from parlour.policies.policy_file import Metadata

from .checkpoint import Check, Progress, load_checkpoint, save_checkpoint
from .export import checked_graph, export
from .learner import Learner
from .monitor import Monitor, draw_curves
from .networks.base import NetworkBot
from .networks.factory import network_for
from .ppo.self_play import SelfPlay
from .recipe import Recipe, asked_settings, checked, layered, with_defaults
from .win_chance import fit_win_chance

POLICY, CHECKPOINT, CURVE, LOGS = "policy.onnx", "checkpoint.npz", "curve.png", "tensorboard"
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
    progress, arrays = (
        load_checkpoint(folder / CHECKPOINT)
        if resume
        else (Progress(recipe=with_defaults(asked)), None)
    )
    if resume:
        progress.recipe = _resumed_recipe(progress.recipe, asked)
    recipe = progress.recipe
    if not recipe.minutes and not recipe.steps:
        raise ParlourError("the recipe needs minutes or steps")
    if recipe.device == "cuda" and not torch.cuda.is_available():
        raise ParlourError("device cuda: this build of torch sees no CUDA device")
    with (
        _own_globals(recipe),
        contextlib.closing(_learner(progress, network, arrays or ())) as learner,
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
        with _claimed(folder, resume, overwrite):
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
        while (spent := progress.fraction) < 1:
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
            if progress.fraction == 1 or progress.seconds - saved_at >= recipe.checkpoint_seconds:
                save_checkpoint(folder / CHECKPOINT, progress, learner.arrays())
                saved_at = progress.seconds
    if not progress.curve:
        progress.curve.append(_check(learner, progress))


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


def _learner(progress: Progress, module: nn.Module | None, saved: Collection[str]) -> Learner:
    recipe = progress.recipe
    network = network_for(recipe, module, saved).to(recipe.device)
    if recipe.win_chance_games and not network.can_judge:
        raise ParlourError("win_chance_games needs our network for events, history or hand")
    if module is not None:  # Better to refuse it now than after training it.
        checked_graph(network, recipe.main_table(), network.layout)
    if recipe.algo == "ppo":
        return SelfPlay(recipe, network, progress.iterations)
    from .sb3.learner import MaskableLearner

    return MaskableLearner(recipe, network, progress.iterations)


def _save_policy(learner: Learner, progress: Progress, path: Path) -> None:
    recipe, network = progress.recipe, learner.network
    notes = recipe.model_dump(mode="json") | {"steps_trained": progress.steps}
    tables = [rules for rules, _ in recipe.mix()]
    metadata = Metadata.of(
        tables, network.layout, recipe.fits_any_rules, network=network.sizes, recipe=notes
    )
    export(network, path, recipe.main_table(), network.layout, metadata)


def _resumed_recipe(saved: Recipe, asked: dict[str, Any]) -> Recipe:
    before = saved.model_dump()
    recipe = checked(layered(before, asked))
    for key, value in recipe.model_dump().items():
        if value != before[key] and key not in _MAY_CHANGE_ON_RESUME:
            raise ParlourError(
                f"this run has {key} = {quote(before[key])}, and cannot resume with {quote(value)}"
            )
    return recipe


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


@contextlib.contextmanager
def _claimed(folder: Path, resume: bool, overwrite: bool) -> Iterator[None]:
    label = quote(str(folder))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout:
        raise ParlourError(f"another process is training in {label}") from None
    except OSError as error:
        raise ParlourError(f"cannot write to {label}: {error.strerror}") from None
    with lock:
        earlier = [
            folder / name for name in (POLICY, CURVE, LOGS, CHECKPOINT) if (folder / name).exists()
        ]
        if earlier and not resume and not overwrite:
            raise ParlourError(
                f"{label} already holds a run: use --resume, --overwrite or another --out"
            )
        for path in earlier if overwrite else []:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        for path in (folder / POLICY, folder / CURVE, folder / LOGS / "events"):
            check_writable(path)
        yield
