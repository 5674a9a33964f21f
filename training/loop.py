"""The loop around a learner: its budget, its checks, its checkpoints and its policy files."""

import contextlib
import math
import random
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch

from parlour.core.errors import ParlourError
from parlour.core.interrupts import ctrl_c_held
from parlour.evaluation import evaluate

from .checkpoint import Check, Progress, save_checkpoint
from .export import export
from .folder import BEST, CHECKPOINT, CURVE, METRICS, POLICY, write_contents
from .learner import Learner
from .monitor import draw_curves, monitor, write_metrics
from .networks.base import Network, replica
from .networks.bot import TorchBot
from .ppo.ppo import PPO
from .ppo.tensor_ppo import TensorPPO, collector_reason
from .ppo.win_chance import fit_win_chance
from .recipe import Recipe

_CHECK_SEED = 2**40  # So that checks do not use the deals of a typical evaluation seed.
Callback = Callable[[Check], Any]


def new_learner(
    recipe: Recipe, network: Network, iterations: int, arrays: dict[str, Any]
) -> Learner:
    """A new learner, or one that continues from a checkpoint's `arrays`."""
    learner: Learner
    if recipe.algo == "ppo":
        learner = (PPO if collector_reason(recipe) else TensorPPO)(recipe, network, iterations)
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
    learner: Learner,
    progress: Progress,
    folder: Path,
    quiet: bool,
    callback: Callback | None = None,
    until: float = 1,
) -> bool:
    """Train until the share `until` of the budget is used. Return False if `callback` stops it."""
    save_checkpoint(folder / CHECKPOINT, progress, learner.arrays())
    if progress.fraction >= until:
        return True
    recipe, going = progress.recipe, True
    saved_at, started = progress.seconds, time.monotonic() - progress.seconds
    with monitor(progress, folder, quiet) as show:
        while going and (before := progress.fraction) < until:
            with ctrl_c_held():
                steps, metrics = learner.iterate(before)
                if not all(map(math.isfinite, metrics.values())) or not learner.is_finite():
                    raise ParlourError(
                        "the loss is no longer finite; the last good checkpoint is kept. "
                        "Try a lower learning_rate"
                    )
                progress.iterations += 1
                progress.steps += steps
                progress.seconds = time.monotonic() - started
                metrics["steps_per_second"] = progress.steps / progress.seconds
                if progress.iterations % recipe.snapshot_every == 0:
                    learner.take_snapshot()
                check_due = int(progress.fraction * recipe.checks) > int(before * recipe.checks)
                check = _check(learner, progress, metrics) if check_due else None
                show(metrics, check)
                save_due = progress.seconds - saved_at >= recipe.checkpoint_seconds
                if save_due or progress.fraction >= until:
                    save_checkpoint(folder / CHECKPOINT, progress, learner.arrays())
                    saved_at = progress.seconds
            if check and callback:
                going = (answer := callback(check)) is None or bool(answer)
    return going


def _check(learner: Learner, progress: Progress, metrics: dict[str, float]) -> Check:
    """Evaluate the learner, add the result to the curve, and keep the weights if they are best."""
    recipe, bot = progress.recipe, TorchBot(learner.network)
    bot.freeze()
    match = recipe.players, recipe.check_deals, _CHECK_SEED
    score = evaluate(recipe.game, bot, recipe.baseline, *match, workers=1, **recipe.rules)
    strength = score.win_rate, score.interval, score.par, score.sure_misses
    progress.curve.append(check := Check(progress.steps, progress.seconds, *strength, metrics))
    if progress.best is None or check.win_rate >= progress.best.win_rate:
        progress.best, learner.best_weights = check, learner.copy_weights()
    return check


def finish(learner: Learner, progress: Progress, folder: Path) -> None:
    """Write the run's plot, its metrics and its policy files."""
    if not progress.best or progress.curve[-1].steps < progress.steps:
        # A run that was resumed with a lower budget ends without a final check.
        _check(learner, progress, {})
    assert progress.best
    recipe, arrays, best = progress.recipe, learner.arrays(), replica(learner.network)
    best.load_state_dict(learner.best_weights, assign=True)
    draw_curves(folder / CURVE, recipe, {"policy": [progress.curve]})
    write_metrics(folder / METRICS, progress.curve)
    # Keyed by steps trained, so that there is only one export if the best check is the last.
    policies: dict[int, bytes] = {}
    for steps, network in ((progress.steps, learner.network), (progress.best.steps, best)):
        if steps not in policies:
            if recipe.win_chance_games:
                fit_win_chance(network, recipe)
            policies[steps] = exported(network, recipe, steps)
            progress.claim(policies[steps])
    save_checkpoint(folder / CHECKPOINT, progress, arrays)
    files = {Path(BEST): policies[progress.best.steps], Path(POLICY): policies[progress.steps]}
    write_contents(folder, files)


def exported(network: Network, recipe: Recipe, steps: int) -> bytes:
    """The policy file of a network that has trained for this many steps."""
    notes = recipe.stated() | {"steps_trained": steps}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, POLICY)
        export(network, path, network.layout, recipe.metadata(network=network.sizes, recipe=notes))
        return path.read_bytes()


@contextlib.contextmanager
def own_globals(recipe: Recipe) -> Iterator[None]:
    """Seed the global generators that torch and Stable-Baselines3 use, and then restore them."""
    with contextlib.ExitStack() as restore:
        restore.callback(torch.set_num_threads, torch.get_num_threads())
        restore.callback(np.random.set_state, np.random.get_state())
        restore.callback(random.setstate, random.getstate())
        restore.enter_context(torch.random.fork_rng([0] if recipe.device == "cuda" else []))
        torch.set_num_threads(1 if recipe.algo == "ppo" else recipe.threads)
        torch.manual_seed(recipe.seed)
        yield
