"""Many seeds or recipes, side by side on Ray or one after another."""

import itertools
import json
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from parlour.core.errors import ParlourError, as_key, quote
from parlour.core.files import PathLike, write_atomically
from parlour.core.interrupts import ctrl_c_held
from parlour.core.version import __version__
from parlour.evaluation import evaluate
from parlour.evaluation.cluster import runner
from parlour.policies.policy_file import PolicyFile

from .checkpoint import Check
from .folder import CURVE, POLICY, SUMMARY, claimed, run_files, swept_runs, write_contents
from .monitor import draw_curves
from .preflight import check_recipe
from .recipe import Config, Recipe, asked_settings, naming, with_defaults
from .resources import check_resources
from .run import run_apart

FINAL_DEALS = 2500


@dataclass(frozen=True)
class Spread:
    """One recipe's win rates against `expert`, a seed each.

    Attributes:
        recipe: The config's name, or "default".
        seeds: The seeds.
        policies: Each seed's policy file.
        win_rates: Each one's share of the wins, as `evaluate` gives it with seed 0.
        mean: Their mean.
        deviation: Their standard deviation, or None for one seed.
        settings: Every recipe key that had an effect, but for the seed, so that
            `sweep(seeds=spread.seeds, **spread.settings)` trains them again.
        deals: The deals that each was scored on.
        parlour: The release that trained them.
    """

    recipe: str
    seeds: list[int]
    policies: list[str]
    win_rates: list[float]
    mean: float
    deviation: float | None
    settings: dict[str, Any]
    deals: int = FINAL_DEALS
    parlour: str = __version__


@dataclass(frozen=True)
class _Job:
    """One run and its score. It carries every policy file that it reads."""

    name: str
    recipe: Recipe
    files: dict[str, bytes]
    quiet: bool

    @property
    def label(self) -> str:
        return f"{self.name}-seed{self.recipe.seed}"

    def __call__(self) -> tuple[dict[Path, bytes], list[Check], float]:
        recipe = self.recipe
        made, curve = run_apart(recipe, self.files, self.quiet)
        policy = PolicyFile.parse(made[Path(POLICY)], self.label)
        score = evaluate(recipe.game, policy, "expert", recipe.players, FINAL_DEALS, **recipe.rules)
        return made, curve, score.win_rate


def sweep(
    game: str,
    configs: Sequence[Config] = (None,),
    seeds: Sequence[int | None] = (None,),
    out: PathLike | None = None,
    *,
    ray: str | None = None,
    overwrite: bool = False,
    quiet: bool = False,
    **settings: Any,
) -> list[Spread]:
    """Train every config with every seed, and compare them.

    Args:
        game: The game's name.
        configs: TOML recipes, names of those in configs/, or dicts of recipe keys, which are
            named config1, config2 and so on. None is the default recipe.
        seeds: The seeds. None is a config's own.
        out: The folder, by default runs/GAME. Each run goes into CONFIG-seedN inside it.
        ray: The address of a Ray cluster to train on, or "local".
        overwrite: Replace the sweep in the folder, once the new one is finished.
        **settings: Recipe keys, which override every config.

    Returns:
        A result for each config.
    """
    if "seed" in map(as_key, settings):
        raise ParlourError("a sweep takes seeds, not seed")
    jobs = [
        _job(game, _name(config, number), config, settings | {"seed": seed}, not ray, quiet)
        for (number, config), seed in itertools.product(enumerate(configs, 1), seeds)
    ]
    labels, recipes = {job.label for job in jobs}, [job.recipe for job in jobs]
    if not jobs or len(labels) < len(jobs) or len({job.name for job in jobs}) < len(configs):
        raise ParlourError("a sweep needs configs with different file names, and different seeds")
    folder = Path(out or f"runs/{recipes[0].game}")
    files = [folder / SUMMARY, folder / CURVE]
    files += [path for run in swept_runs(folder) for path in run_files(run)]
    files += [path for job in jobs for path in run_files(folder / job.label, job.recipe.folders)]
    inputs = [name for job in jobs for name in job.files]
    cpus, gpus = max(one.threads for one in recipes), any(one.needs_gpu for one in recipes)
    curves, rates = {}, []
    with (
        claimed(folder, files, inputs, resume=False, overwrite=overwrite) as place,
        runner(ray, cpus, int(gpus)) as run,
    ):
        for job, (made, curves[job.label], rate) in zip(jobs, run(jobs), strict=True):
            rates.append(rate)
            spreads = _spreads(list(zip(jobs, rates, strict=False)), folder)
            with ctrl_c_held():  # The summary always names the runs that are there.
                write_contents(place / job.label, made)
                summary = json.dumps([asdict(spread) for spread in spreads], indent=2)
                write_atomically(place / SUMMARY, summary.encode())
                draw_curves(place / CURVE, str(recipes[0].main_table()), curves)
    return spreads


def _name(config: Config, number: int) -> str:
    return f"config{number}" if isinstance(config, Mapping) else Path(config or "default").stem


def _job(
    game: str, name: str, config: Config, settings: dict[str, Any], local: bool, quiet: bool
) -> _Job:
    with naming(f"the sweep's recipe {quote(name)}"), ctrl_c_held():
        recipe = check_recipe(with_defaults(asked_settings(game, config, settings)))
        if local:
            check_resources(recipe)
        if misfit := recipe.metadata(any_deck=True).misfit(recipe.main_table()):
            raise ParlourError(f"it is scored at players and rules, but its policy {misfit}")
        files = {path: PolicyFile.read(path).data for path in recipe.files_read()}
    return _Job(name, recipe, files, quiet or not local)


def _spreads(finished: list[tuple[_Job, float]], folder: Path) -> list[Spread]:
    spreads = []
    for name, group in itertools.groupby(finished, lambda pair: pair[0].name):
        jobs, rates = zip(*group, strict=True)
        spread = Spread(
            recipe=name,
            seeds=[job.recipe.seed for job in jobs],
            policies=[str(folder / job.label / POLICY) for job in jobs],
            win_rates=list(rates),
            mean=statistics.mean(rates),
            deviation=statistics.stdev(rates) if len(rates) > 1 else None,
            settings={
                key: value for key, value in jobs[0].recipe.stated().items() if key != "seed"
            },
        )
        spreads.append(spread)
    return spreads
