"""Training several recipes with several seeds, and comparing them."""

import contextlib
import json
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from parlour.core.errors import ParlourError, as_key, quote
from parlour.core.files import PathLike, write_atomically
from parlour.core.interrupts import ctrl_c_held
from parlour.core.version import __version__
from parlour.evaluation import evaluate
from parlour.evaluation.statistics import Interval, mean_interval

from .checkpoint import load_checkpoint
from .folder import CHECKPOINT, CURVE, POLICY, SUMMARY, claimed, run_files, swept_runs
from .jobs import Execution, run_all
from .layers import Config, naming
from .monitor import draw_curves
from .preflight import check_recipe
from .recipe import Recipe
from .resources import check_resources
from .run import resolve, run_folder, run_recipe

FINAL_DEALS = 2500


@dataclass(frozen=True)
class Spread:
    """One recipe's win rate for each seed, against `expert` (`random` if there is no expert).

    Attributes:
        recipe: The config's name, or "default".
        win_rates: Each policy's win rate, as `evaluate` gives it for `deals` deals with seed 0.
        deviation: The standard deviation of the win rates, or None for one seed.
        settings: The value used for every recipe key that had an effect, except the seed.
            `sweep(seeds=spread.seeds, **spread.settings)` repeats the runs.
        parlour: The release that trained the policies.
        interval: Student's 95% interval for the mean across seeds, or None for one seed.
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
    interval: Interval | None = None


def sweep(
    game: str,
    configs: Sequence[Config] = (None,),
    seeds: Sequence[int | None] = (None,),
    out: PathLike | None = None,
    *,
    ray: str | None = None,
    overwrite: bool = False,
    quiet: bool = False,
    workers: int | None = None,
    **settings: Any,
) -> list[Spread]:
    """Train every config with every seed, and return a result for each config.

    Args:
        configs: Each is as for `train`. Dicts are named config1, config2 and so on, by position.
        seeds: None stands for a config's own seed.
        out: The folder, by default runs/GAME. Each run goes into CONFIG-seedN inside it.
        ray: The address of a Ray cluster to train on, or "local".
        overwrite: Replace the sweep in the folder when the new sweep is finished.
        workers: The most runs to train at once. With None, the cores and the free memory decide.
        **settings: Recipe keys, which override every config.
    """
    if "seed" in map(as_key, settings):
        raise ParlourError("a sweep takes seeds, not seed")
    how = Execution(quiet, ray, workers)
    named = {_name(config, number): config for number, config in enumerate(configs, 1)}
    jobs = [
        (name, _checked(game, name, config, settings | {"seed": seed}, local=not ray))
        for name, config in named.items()
        for seed in seeds
    ]
    runs = {f"{name}-seed{recipe.seed}": recipe for name, recipe in jobs}
    if not runs or len(runs) < len(configs) * len(seeds):
        raise ParlourError("a sweep needs configs with different file names, and different seeds")
    folder = run_folder(game, out)
    files = [folder / SUMMARY, folder / CURVE]
    files += [path for run in swept_runs(folder) for path in run_files(run)]
    files += [path for label in runs for path in run_files(folder / label, runs[label].folders)]
    inputs = {name: Path(name) for recipe in runs.values() for name in recipe.files_read()}
    rates: dict[str, dict[str, float]] = {}  # By config, and then by run.
    curves: dict[str, list[Any]] = {}
    with claimed(folder, files, inputs, resume=False, overwrite=overwrite) as place:
        places = {place / label: recipe for label, recipe in runs.items()}
        with contextlib.closing(run_all(run_recipe, places, inputs, how)) as finished:
            for run, (name, recipe) in zip(finished, jobs, strict=True):
                table = {"players": recipe.players, "deals": FINAL_DEALS, **recipe.rules}
                score = evaluate(game, run / POLICY, recipe.baseline, workers=workers, **table)
                rates.setdefault(name, {})[run.name] = score.win_rate
                curves.setdefault(name, []).append(load_checkpoint(run / CHECKPOINT)[0].curve)
                spreads = [_spread(name, rates[name], runs, folder) for name in rates]
                with ctrl_c_held():
                    text = json.dumps([asdict(spread) for spread in spreads], indent=2)
                    write_atomically(place / SUMMARY, text.encode())
                    draw_curves(place / CURVE, recipe, curves)
    return spreads


def _name(config: Config, number: int) -> str:
    return f"config{number}" if isinstance(config, Mapping) else Path(config or "default").stem


def _checked(game: str, name: str, config: Config, settings: dict[str, Any], local: bool) -> Recipe:
    with naming(f"the sweep's recipe {quote(name)}"), ctrl_c_held():
        recipe = check_recipe(resolve(game, config, settings)[0])
        if local:
            check_resources(recipe)
        if misfit := recipe.metadata(any_deck=True).misfit(recipe.main_table()):
            raise ParlourError(f"it is scored at players and rules, but its policy {misfit}")
    return recipe


def _spread(name: str, rates: dict[str, float], runs: dict[str, Recipe], folder: Path) -> Spread:
    settings, several = runs[next(iter(rates))].stated(), len(rates) > 1
    del settings["seed"]
    return Spread(
        recipe=name,
        seeds=[runs[label].seed for label in rates],
        policies=[str(folder / label / POLICY) for label in rates],
        win_rates=list(rates.values()),
        mean=statistics.mean(rates.values()),
        deviation=statistics.stdev(rates.values()) if several else None,
        settings=settings,
        interval=mean_interval(np.array([*rates.values()])) if several else None,
    )
