"""The loop around a learner: its budget, its checks, its checkpoints and its policy file."""

import contextlib
import math
import random
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch

from parlour.core.errors import ParlourError
from parlour.core.interrupts import ctrl_c_held
from parlour.evaluation import evaluate

from .checkpoint import Check, Progress, save_checkpoint
from .export import export
from .folder import CHECKPOINT
from .learner import Learner
from .monitor import Monitor
from .networks.base import Network
from .networks.bot import TorchBot
from .ppo.ppo import PPO
from .recipe import Recipe

_CHECK_SEED = 2**40  # Not the deals of an everyday evaluation seed.


def new_learner(
    recipe: Recipe, network: Network, iterations: int, arrays: dict[str, Any]
) -> Learner:
    """A new one, or one that goes on from a checkpoint's `arrays`."""
    learner: Learner
    if recipe.algo == "ppo":
        learner = PPO(recipe, network, iterations)
    else:
        from .sb3.learner import MaskableLearner  # Stable-Baselines3 is slow to import.

        learner = MaskableLearner(recipe, network, iterations)
    try:
        if arrays:
            learner.restore(arrays)
        else:
            learner.take_snapshot()
    except (KeyError, RuntimeError, ValueError):
        raise ParlourError(
            "the checkpoint does not fit this network: resume with the one that it was made with"
        ) from None
    return learner


def learn(
    learner: Learner, progress: Progress, folder: Path, quiet: bool, until: float = 1
) -> None:
    """Train until that share of the budget is spent."""
    recipe, monitor = progress.recipe, Monitor(folder, quiet or progress.fraction >= until)
    if progress.fraction == 1 and not progress.curve:  # The budget was lowered before any check.
        progress.curve.append(_check(learner.network, progress))
    save_checkpoint(folder / CHECKPOINT, progress, learner.arrays())
    saved_at, started = progress.seconds, time.monotonic() - progress.seconds
    with monitor.bar:
        while (spent := progress.fraction) < until:
            with ctrl_c_held():
                steps, metrics = learner.iterate(spent)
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
                    progress.curve.append(_check(learner.network, progress))
                monitor.show(progress, metrics, check_due)
                save_due = progress.seconds - saved_at >= recipe.checkpoint_seconds
                if save_due or progress.fraction >= until:
                    save_checkpoint(folder / CHECKPOINT, progress, learner.arrays())
                    saved_at = progress.seconds


def _check(network: Network, progress: Progress) -> Check:
    recipe, bot = progress.recipe, TorchBot(network)
    bot.freeze()
    score = evaluate(
        recipe.game, bot, "expert", recipe.players, recipe.check_deals, _CHECK_SEED, **recipe.rules
    )
    return Check(
        progress.steps,
        progress.seconds,
        score.win_rate,
        score.interval,
        score.par,
        score.sure_misses,
    )


def export_policy(network: Network, progress: Progress, path: Path) -> None:
    notes = progress.recipe.stated() | {"steps_trained": progress.steps}
    metadata = progress.recipe.metadata(network=network.sizes, recipe=notes)
    export(network, path, network.layout, metadata)


@contextlib.contextmanager
def own_globals(recipe: Recipe) -> Iterator[None]:
    """Torch and Stable-Baselines3 draw on global generators; the caller gets its own back."""
    with contextlib.ExitStack() as restore:
        restore.callback(torch.set_num_threads, torch.get_num_threads())
        restore.callback(np.random.set_state, np.random.get_state())
        restore.callback(random.setstate, random.getstate())
        restore.enter_context(torch.random.fork_rng([0] if recipe.device == "cuda" else []))
        torch.set_num_threads(1 if recipe.algo == "ppo" else recipe.threads)
        torch.manual_seed(recipe.seed)
        yield
