"""Many seeds or recipes, side by side on Ray or one after another."""

import dataclasses
import itertools
import json
import statistics
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from parlour.core.errors import as_key, quote
from parlour.core.files import PathLike, check_writable, write_atomically
from parlour.core.version import __version__
from parlour.envs import ParlourError
from parlour.evaluation.cluster import runner
from parlour.evaluation.scoring import deals_for, score
from parlour.policies.loading import load_for, names_file, policy_file

from .checkpoint import Check
from .folder import CHECKPOINT, CURVE, POLICY
from .monitor import draw_curves
from .recipe import PAST, SELF, Recipe, asked_settings, with_defaults
from .run import train

SUMMARY, FINAL_DEALS = "summary.json", 2500


@dataclass(frozen=True)
class Spread:
    """One recipe's win rates against `expert`, a seed each."""

    recipe: str
    seeds: list[int]
    policies: list[str]
    win_rates: list[float]
    mean: float
    deviation: float | None
    parlour: str = __version__


@dataclass(frozen=True)
class _Job:
    """It carries every policy file that its recipe names, and brings back all that it made."""

    recipe: Recipe
    files: dict[str, bytes]
    quiet: bool

    def __call__(self) -> tuple[dict[str, bytes], list[Check], float]:
        with tempfile.TemporaryDirectory() as folder:
            moved = {
                name: str(Path(folder, f"{index}.onnx")) for index, name in enumerate(self.files)
            }
            for name, data in self.files.items():
                write_atomically(moved[name], data)
            settings = self.recipe.renamed(lambda name: moved.get(name, name)).model_dump()
            out = Path(folder, "run")
            run = train(settings.pop("game"), out=out, quiet=self.quiet, **settings)
            rules = self.recipe.main_table()
            result = score(
                rules,
                load_for(run.policy, rules),
                load_for("expert", rules),
                deals_for(0, FINAL_DEALS),
            )
            made = {
                str(path.relative_to(out)): path.read_bytes()
                for path in out.rglob("[!.]*")
                if path.is_file()
            }
            return made, run.curve, result.win_rate


def sweep(
    game: str,
    configs: Sequence[PathLike | None] = (None,),
    seeds: Sequence[int] = (0,),
    out: PathLike | None = None,
    *,
    ray: str | None = None,
    overwrite: bool = False,
    **settings: Any,
) -> list[Spread]:
    """Train every config with every seed, into `out/CONFIG-seedN`, and compare them."""
    names = ["default" if config is None else Path(config).stem for config in configs]
    if not names or not seeds or len(set(names)) < len(names) or len(set(seeds)) < len(seeds):
        raise ParlourError("a sweep needs configs with different file names, and different seeds")
    recipes = {
        f"{name}-seed{seed}": with_defaults(asked_settings(game, config, settings | {"seed": seed}))
        for (name, config), seed in itertools.product(zip(names, configs, strict=True), seeds)
    }
    first = next(iter(recipes.values()))
    folder = Path(out or f"runs/{first.game}")
    kept = [folder / CURVE, folder / SUMMARY, *(folder / label / CHECKPOINT for label in recipes)]
    if not overwrite and any(path.exists() for path in kept):
        raise ParlourError(
            f"{quote(str(folder))} already holds a run: use --overwrite or another --out"
        )
    jobs = [
        _Job(recipe, _files_named(recipe), quiet=ray is not None) for recipe in recipes.values()
    ]
    check_writable(folder / SUMMARY)
    gpus = int(any(recipe.device != "cpu" for recipe in recipes.values()))
    curves, rates = {}, {}
    with runner(ray, max(recipe.threads for recipe in recipes.values()), gpus) as run:
        for label, (made, curves[label], rates[label]) in zip(recipes, run(jobs), strict=True):
            for name, data in made.items():
                write_atomically(folder / label / name, data)
    spreads = []
    for name in names:
        labels = [f"{name}-seed{seed}" for seed in seeds]
        wins, policies = (
            [rates[label] for label in labels],
            [str(folder / label / POLICY) for label in labels],
        )
        deviation = statistics.stdev(wins) if len(wins) > 1 else None
        spreads.append(Spread(name, list(seeds), policies, wins, statistics.mean(wins), deviation))
    write_atomically(
        folder / SUMMARY, json.dumps([*map(dataclasses.asdict, spreads)], indent=2).encode()
    )
    draw_curves(folder / CURVE, str(first.main_table()), curves)
    return spreads


def _files_named(recipe: Recipe) -> dict[str, bytes]:
    parts, own = [recipe, *recipe.stages.values()], (SELF, PAST, *recipe.stages)
    policies = [name for part in parts for name in (part.init, part.teacher, *part.opponents)]
    named = [name for name in policies if name and as_key(name) not in own]
    return {name: policy_file(name, recipe.game).data for name in named if names_file(name)}
