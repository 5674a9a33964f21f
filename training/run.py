"""One training run, from its recipe to its policy file."""

import contextlib
import functools
import sys
import tempfile
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from torch import nn

from parlour.core.errors import ParlourError, quote
from parlour.core.files import PathLike, write_atomically
from parlour.core.interrupts import ctrl_c_held
from parlour.core.version import __version__
from parlour.evaluation.cluster import runner
from parlour.policies.policy_file import PolicyFile

from .checkpoint import Check, Progress, load_checkpoint, save_checkpoint
from .folder import (
    CHECKPOINT,
    CURVE,
    POLICY,
    claimed,
    contents,
    latest_checkpoint,
    run_files,
    write_contents,
)
from .loop import export_policy, learn, new_learner, own_globals
from .monitor import draw_curves
from .networks.base import modes_kept
from .networks.factory import network_for
from .population import grow_population
from .ppo.win_chance import fit_win_chance
from .preflight import check_recipe
from .recipe import STAGES, Config, Recipe, asked_settings, resumed, with_defaults
from .resources import check_resources


@dataclass(frozen=True)
class Run:
    """A finished run. It can stand for its policy file wherever a path is wanted.

    Attributes:
        policy: The policy file.
        steps: The steps that it trained for.
        seconds: How long those took, without its stages and population.
        curve: Its checks against `expert`, each with `steps`, `seconds`, `win_rate`, `interval`,
            `par` and `sure_misses`.
        recipe: Every key that had an effect, so that `train(**run.recipe)` trains it again.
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
    resume: bool = False,
    overwrite: bool = False,
    quiet: bool = False,
    ray: str | None = None,
    **settings: Any,
) -> Run:
    """Train a policy.

    Args:
        game: The game's name.
        config: A TOML recipe, the name of one in configs/, or a dict of recipe keys.
        out: The run's folder, by default runs/GAME.
        network: `counting`, `mlp`, `gru` or `transformer`; a torch module of your own; or
            `module:object` for one.
        resume: Go on from the folder's last checkpoint. Only the budget and device may change.
        overwrite: Replace the run in the folder, once the new one is finished.
        quiet: Show no progress.
        ray: The address of a Ray cluster to train the population on, or "local".
        **settings: Recipe keys, which override `config`.

    Returns:
        The finished run.
    """
    if resume and overwrite:
        raise ParlourError("choose either resume or overwrite")
    name, module = (network, None) if isinstance(network, str) else (None, network)
    asked = asked_settings(game, config, settings | {"network": name})
    if module is not None:
        asked.pop("network", None)  # It lies over a config's, as any keyword does.
    folder = Path(out or f"runs/{asked['game']}")
    checkpoint = latest_checkpoint(folder)
    # Earlier releases wrote no checkpoint of the whole run before its stages were finished.
    if resume and (checkpoint.exists() or not asked.get("stages")):
        progress, _ = load_checkpoint(checkpoint)
        recipe = progress.recipe = resumed(progress.recipe, asked)
        finished = _is_finished(progress, checkpoint.parent)
    else:
        recipe, finished = with_defaults(asked, own_network=module is not None), False
    if ray and not any(part.population for part in recipe.parts):
        raise ParlourError("ray needs a population to train: for whole runs on Ray, use sweep")
    if finished and not quiet:
        print(f"{quote(str(folder))} is already finished", file=sys.stderr)
    if finished and not progress.wrote(checkpoint.parent / POLICY):
        warnings.warn(f"{POLICY} is not from this run, and is kept as it is", stacklevel=2)
    if not finished or module is not None:
        with ctrl_c_held():
            check_resources(recipe)
            recipe = check_recipe(recipe, module, stored=resume and checkpoint.exists())
    # A run may replace the policy that it starts from, since its checkpoint holds those weights.
    inputs = recipe.files_read(replaced=(folder / POLICY).resolve())
    with claimed(folder, run_files(folder, recipe.folders), inputs, resume, overwrite) as place:
        try:
            progress = run_recipe(recipe, place, {}, quiet, module, ray)
        except KeyboardInterrupt as stop:
            if (place / CHECKPOINT).exists():
                stop.add_note("stopped. To go on, use --resume" + ", not --overwrite" * overwrite)
            raise
        except MemoryError:
            raise ParlourError("the run is out of memory: lower games or rollout_steps") from None
    made = PolicyFile.read(folder / POLICY).metadata
    stated = {key: value for key, value in made.recipe.items() if key in Recipe.model_fields}
    release = made.parlour or "0.1.0"
    return Run(folder / POLICY, progress.steps, progress.seconds, progress.curve, stated, release)


def run_recipe(
    recipe: Recipe,
    folder: Path,
    files: Mapping[str, Path],
    quiet: bool,
    module: nn.Module | None = None,
    ray: str | None = None,
) -> Progress:
    """Train whatever a checked recipe still lacks in this folder, its stages first.

    `files` has the path of any policy that the recipe names by something else.
    """
    if not (folder / CHECKPOINT).exists():
        start = Progress(recipe=recipe, own_network=module is not None, digests=[])
        save_checkpoint(folder / CHECKPOINT, start, {})
    progress, arrays = load_checkpoint(folder / CHECKPOINT)
    resumed(progress.recipe, recipe.model_dump())  # A stage, too, must be the one asked for.
    if module is None and _is_finished(progress.model_copy(update={"recipe": recipe}), folder):
        return progress  # With a module the run goes on, to give the module its weights back.
    if (policy := folder / POLICY).exists():
        if not progress.wrote(policy):
            raise ParlourError(
                f"cannot write {quote(str(policy))}: it is from another run. Move it"
            )
        progress.claim(policy.read_bytes())
    progress.recipe = recipe
    if module is None and progress.own_network:
        raise ParlourError("this run trains a network of your own: resume it with network=")
    for name, stage in recipe.stages.items():
        run_recipe(stage, folder / STAGES / name, files, quiet, ray=ray)
        files = {**files, name: folder / STAGES / name / POLICY}

    plan = recipe.with_paths(files).fitted_to((recipe.steps or 0) - progress.steps)
    with own_globals(recipe), modes_kept(module):
        network = network_for(plan, module, arrays).to(recipe.device)
        with contextlib.closing(new_learner(plan, network, progress.iterations, arrays)) as learner:
            if recipe.population:
                train_members = functools.partial(_train_members, quiet=quiet, ray=ray)
                grow_population(learner, progress, folder, quiet, train_members)
            learn(learner, progress, folder, quiet)
        with ctrl_c_held(), tempfile.TemporaryDirectory() as scratch:
            arrays = learner.arrays()
            draw_curves(folder / CURVE, str(recipe.main_table()), {"policy": progress.curve})
            if recipe.win_chance_games:
                fit_win_chance(network, recipe)
            export_policy(network, progress, Path(scratch, POLICY))
            progress.claim(data := Path(scratch, POLICY).read_bytes())
            save_checkpoint(folder / CHECKPOINT, progress, arrays)
            write_atomically(policy, data)
    return progress


def run_apart(
    recipe: Recipe, files: Mapping[str, bytes], quiet: bool
) -> tuple[dict[Path, bytes], list[Check]]:
    """A run for any machine: it is given the files that it reads, and gives back all it made."""
    check_resources(recipe)
    with tempfile.TemporaryDirectory() as folder:
        paths = {name: Path(folder, f"{index}.onnx") for index, name in enumerate(files)}
        for name, data in files.items():
            write_atomically(paths[name], data)
        curve = run_recipe(recipe, Path(folder, "run"), paths, quiet).curve
        return contents(Path(folder, "run")), curve


def _train_members(
    members: Mapping[Path, Recipe], files: Mapping[str, Path], quiet: bool, ray: str | None
) -> None:
    if ray is None or not members:
        for folder, member in members.items():
            if not quiet:
                print(f"training the population's {folder.name}", file=sys.stderr)
            run_recipe(member, folder, files, quiet)
        return
    sent = {name: path.read_bytes() for name, path in files.items()}
    jobs = [functools.partial(run_apart, member, sent, quiet=True) for member in members.values()]
    first = next(iter(members.values()))
    with runner(ray, first.threads, int(first.needs_gpu)) as run:
        for folder, (made, _) in zip(members, run(jobs), strict=True):
            write_contents(folder, made)


def _is_finished(progress: Progress, folder: Path) -> bool:
    """The policy is written last. One with fewer steps is from before the budget was raised."""
    if progress.fraction < 1 or not (folder / POLICY).is_file():
        return False
    steps = PolicyFile.read(folder / POLICY).metadata.recipe.get("steps_trained")
    return steps == progress.steps or not progress.wrote(folder / POLICY)
