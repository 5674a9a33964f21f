"""One training run, from its recipe to its policy file."""

import contextlib
import tempfile
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from torch import nn

from parlour.core.errors import ParlourError, as_key, quote
from parlour.core.files import PathLike, write_atomically
from parlour.core.interrupts import ctrl_c_held
from parlour.core.version import __version__
from parlour.envs.spec.catalog import game_name
from parlour.policies.policy_file import PolicyFile

from .checkpoint import Check, Progress, load_checkpoint, save_checkpoint
from .folder import (
    BEST,
    CHECKPOINT,
    POLICY,
    RECIPE,
    RECIPE_HEADER,
    claimed,
    latest_checkpoint,
    run_files,
)
from .jobs import Execution, run_all
from .layers import Config, asked_settings, resumed, with_defaults
from .learner import Learner
from .loop import Callback, exported, finish, learn, new_learner, own_globals
from .networks.base import modes_kept
from .networks.factory import network_for
from .population import LEARNER, members_of, opponents_in
from .ppo.tensor_ppo import describe_rollouts
from .preflight import check_recipe, in_effect
from .recipe import STAGES, Recipe
from .recipe_text import as_toml, summary
from .resources import check_resources


@dataclass(frozen=True)
class Run:
    """A finished run. It can be passed wherever the path of a policy file is expected.

    Attributes:
        policy: The policy file with the final weights. `best.onnx` is in the same folder.
        steps: The steps that it trained for.
        seconds: How long those steps took, not counting its stages and population.
        curve: Its checks, each with `steps`, `seconds`, `win_rate`, `interval`, `par`,
            `sure_misses` and `metrics`.
        recipe: The value used for every key that had an effect. `train(**run.recipe)` repeats it.
        parlour: The release that trained it.
    """

    policy: Path
    steps: int
    seconds: float
    curve: list[Check]
    recipe: dict[str, Any]
    parlour: str = __version__

    def __fspath__(self) -> str:
        return str(self.policy)

    def __hash__(self) -> int:  # So that a run can be a key of `opponents`.
        return hash(self.policy)


def train(
    game: str,
    config: Config = None,
    out: PathLike | None = None,
    *,
    network: nn.Module | str | None = None,
    callback: Callback | None = None,
    resume: bool = False,
    overwrite: bool = False,
    quiet: bool = False,
    ray: str | None = None,
    workers: int | None = None,
    **settings: Any,
) -> Run:
    """Train a policy.

    Args:
        config: A TOML recipe, a dict of recipe keys, or the name of a preset or a shipped recipe.
        out: The run's folder, by default runs/GAME.
        network: The name of a built-in network, a torch module, which is trained in place, or
            `module:object`, which names a module to copy.
        callback: Called with each check. If it returns False, the run stops and writes its policy.
        resume: Continue from the folder's last checkpoint.
        overwrite: Replace the run in the folder when the new run is finished.
        ray: The address of a Ray cluster to train the population on, or "local".
        workers: The most population seeds to train at once. With None, cores and memory decide.
        **settings: Recipe keys, which override `config`. `reward` may be a function, as for an env.
    """
    if resume and overwrite:
        raise ParlourError("choose either resume or overwrite")
    if callback is not None and not callable(callback):
        raise ParlourError(f"callback must be a function that takes a check, not {quote(callback)}")
    name, module = (network, None) if isinstance(network, str) else (None, network)
    folder, how = run_folder(game, out), Execution(quiet, ray, workers)
    recipe, earlier = resolve(game, config, settings | {"network": name}, module, resume and folder)
    if ray and not any(part.population for part in recipe.parts):
        raise ParlourError("ray needs a population: to train other runs on Ray, use training.sweep")
    finished = earlier and _is_finished(earlier, latest_checkpoint(folder).parent)
    if finished:
        how.say(f"{quote(str(folder))} is already finished")
    if not finished or module is not None:
        with ctrl_c_held():
            check_resources(recipe)
            recipe = check_recipe(recipe, module, stored=bool(earlier))
    # A run may replace the policy that it starts from, since its checkpoint holds those weights.
    inputs = recipe.files_read(replaced=[(folder / own).resolve() for own in (POLICY, BEST)])
    with claimed(folder, run_files(folder, recipe.folders), inputs, resume, overwrite) as place:
        try:
            progress = run_recipe(recipe, place, {}, how, module, callback)
        except KeyboardInterrupt as stop:
            if (place / CHECKPOINT).exists():
                advice = "use --resume" + ", not --overwrite" * overwrite
                stop.add_note(f"stopped. To continue, {advice}")
            raise
        except MemoryError:
            raise ParlourError("the run is out of memory: lower games or rollout_steps") from None
    if not progress.wrote(folder / POLICY):
        warnings.warn(f"{POLICY} is not from this run, and is kept as it is", stacklevel=2)
    made = PolicyFile.read(folder / POLICY).metadata
    stated = {key: value for key, value in made.recipe.items() if key in Recipe.model_fields}
    release = made.parlour or "0.1.0"
    return Run(folder / POLICY, progress.steps, progress.seconds, progress.curve, stated, release)


def run_folder(game: str, out: PathLike | None) -> Path:
    return Path(out or f"runs/{game_name(game)}")


def resolve(
    game: str,
    config: Config,
    flags: dict[str, Any],
    module: nn.Module | None = None,
    resume: Path | Literal[False] = False,
) -> tuple[Recipe, Progress | None]:
    """The recipe that these arguments ask for, and the progress of the run to `resume`, if any."""
    asked, progress = asked_settings(game, config, flags), None
    if module is not None:
        asked.pop("network", None)  # The module overrides the config, as any keyword does.
    # Release 0.2.0 wrote no checkpoint of the whole run until its stages were finished.
    if resume and (latest_checkpoint(resume).exists() or not asked.get("stages")):
        progress, _ = load_checkpoint(latest_checkpoint(resume))
        recipe = progress.recipe = resumed(progress.recipe, asked)
    else:
        recipe = with_defaults(asked, own_network=module is not None)
    given = [as_key(key.split(".")[0]) for key, value in flags.items() if value is not None]
    file = "config" if isinstance(config, Mapping) else f"config {config}"
    sources = {key: file if config and key not in (*given, "game") else "argument" for key in asked}
    return recipe.noting(sources), progress


def run_recipe(
    recipe: Recipe,
    folder: Path,
    files: Mapping[str, Path],
    how: Execution,
    module: nn.Module | None = None,
    callback: Callback | None = None,
) -> Progress:
    """Train the parts of a checked recipe that are not yet in this folder, stages first.

    `files` gives the path of each policy that the recipe calls by another name, such as a stage.
    """
    if not (folder / CHECKPOINT).exists():
        start = Progress(recipe=recipe, own_network=module is not None, digests=[])
        save_checkpoint(folder / CHECKPOINT, start, {})
    progress, arrays = load_checkpoint(folder / CHECKPOINT)
    resumed(progress.recipe, recipe.model_dump())  # Raises if the stored recipe differs.
    progress.recipe = recipe
    # A user's module must still receive the saved weights, so that case does not return here.
    if module is None and _is_finished(progress, folder):
        return progress
    if module is None and progress.own_network:
        raise ParlourError("this run trains a network of your own: resume it with network=")
    for policy in filter(Path.exists, (folder / POLICY, folder / BEST)):
        if not progress.wrote(policy):
            raise ParlourError(
                f"cannot write {quote(str(policy))}: it is from another run. Move it"
            )
        progress.claim(policy.read_bytes())
    for name, stage in recipe.stages.items():
        run_recipe(stage, folder / STAGES / name, files, how)
        files = {**files, name: folder / STAGES / name / POLICY}

    with own_globals(recipe), modes_kept(module):
        network = network_for(recipe.with_paths(files), module, arrays).to(recipe.device)
        recipe = progress.recipe = in_effect(recipe, network, module is not None)
        header = f"{RECIPE_HEADER} {__version__}. To change a setting, edit a copy.\n"
        write_atomically(folder / RECIPE, (header + as_toml(recipe)).encode())
        how.say(f"{summary(recipe, folder)}\n  rollouts: {describe_rollouts(recipe, network)}")
        plan = recipe.with_paths(files).fitted_to((recipe.steps or 0) - progress.steps)
        with contextlib.closing(new_learner(plan, network, progress.iterations, arrays)) as learner:
            _learn_with_population(learner, progress, folder, how, callback)
            with ctrl_c_held():
                finish(learner, progress, folder)
    return progress


def _learn_with_population(
    learner: Learner, progress: Progress, folder: Path, how: Execution, callback: Callback | None
) -> None:
    """Train the seeds. Then alternate: train the learner, and train an exploiter against it."""
    recipe, network = progress.recipe, learner.network
    rounds = members_of(recipe, network)
    for index, members in enumerate(rounds):
        runs = {folder / name: member for name, member in members.items()}
        missing = {place: runs[place] for place in runs if not (place / POLICY).exists()}
        if missing and progress.fraction == 1:
            warnings.warn("the budget ran out before training against these members", stacklevel=1)
        with tempfile.TemporaryDirectory() as scratch:
            files = {LEARNER: Path(scratch, POLICY)} if index and missing else {}
            if files:
                with ctrl_c_held():
                    write_atomically(files[LEARNER], exported(network, recipe, progress.steps))
            list(run_all(run_recipe, missing, files, how))
        if recipe.population:
            learner.meet([opponent for place in runs for opponent in opponents_in(place, network)])
        if not learn(learner, progress, folder, how.quiet, callback, (index + 1) / len(rounds)):
            return


def _is_finished(progress: Progress, folder: Path) -> bool:
    """Whether the budget is used up and the final policy has been written.

    A policy with fewer steps than the checkpoint was written before the budget was raised. A
    policy from another run also counts as final, so that it is not replaced.
    """
    if progress.fraction < 1 or not (folder / POLICY).is_file():
        return False
    steps = PolicyFile.read(folder / POLICY).metadata.recipe.get("steps_trained")
    return steps == progress.steps or not progress.wrote(folder / POLICY)
