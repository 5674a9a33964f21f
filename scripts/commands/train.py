"""`parlour train`."""

import itertools
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, TextIO

from typer import Context, Option

from parlour.core.console import reserved_stdout
from parlour.core.errors import ParlourError, as_key, printable, quote
from parlour.core.interrupts import ctrl_c_held

from .options import Game, Minutes, Overwrite, Ray, RuleList, Steps, parse_rules, print_table

# The flags that set the recipe key of the same name.
_KEYS = "players minutes steps algo encoding network init teacher device threads"


def command(
    context: Context,
    game: Game,
    config: Annotated[
        list[str] | None,
        Option(metavar="FILE", help="A TOML recipe or a preset. Repeat it to compare several."),
    ] = None,
    assignments: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="Set any recipe key. Repeat it for more keys."),
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Print the resolved recipe as TOML, and train nothing.")
    ] = False,
    players: Annotated[int | None, Option(help="The number of players.")] = None,
    rule: RuleList = None,
    minutes: Minutes = None,
    steps: Steps = None,
    seed: Annotated[
        list[int] | None, Option(help="The seed. Repeat it to train several seeds.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The run's folder, by default runs/GAME.")
    ] = None,
    algo: Annotated[str | None, Option(help="ppo or maskable-ppo.")] = None,
    encoding: Annotated[str | None, Option(help="hand, history, events or knowledge.")] = None,
    network: Annotated[
        str | None, Option(help="counting, mlp, residual, gru, transformer or module:object.")
    ] = None,
    canonical: Annotated[
        bool, Option("--canonical", help="Show the network the cards in the canonical order.")
    ] = False,
    opponent: Annotated[
        list[str] | None,
        Option(help="self, past (earlier snapshots) or a policy. Repeat for an even mix."),
    ] = None,
    population: Annotated[
        bool, Option("--population", help="Also train other seeds and exploiters as opponents.")
    ] = False,
    init: Annotated[str | None, Option(metavar="FILE", help="Fine-tune this policy.")] = None,
    teacher: Annotated[
        str | None, Option(metavar="POLICY", help="Distil this policy into the network.")
    ] = None,
    device: Annotated[str | None, Option(help="cpu or cuda.")] = None,
    threads: Annotated[int | None, Option(help="The most threads that one run may use.")] = None,
    resume: Annotated[bool, Option("--resume", help="Continue from the last checkpoint.")] = False,
    overwrite: Overwrite = False,
    workers: Annotated[
        int | None, Option(help="The most runs at once. By default, cores and memory decide.")
    ] = None,
    ray: Ray = None,
) -> None:
    """Train a policy, and write it to DIR/policy.onnx."""
    with ctrl_c_held():
        from parlour import training
        from parlour.training.layers import asked_settings, with_defaults
        from parlour.training.preflight import check_recipe
        from parlour.training.recipe_text import as_toml
        from parlour.training.run import resolve, run_folder

    flags = {key: context.params[key] for key in _KEYS.split()} | {
        "seed": seed or None,
        "rules": parse_rules(rule) or None,
        "canonical": canonical or None,
        "opponents": dict.fromkeys(opponent, 1) if opponent else None,
        "population": {"seeds": 3, "exploiters": 2} if population else None,
    }
    settings: dict[str, Any] = {key: value for key, value in flags.items() if value is not None}
    for key, value in map(_parse_assignment, assignments or ()):
        if key in settings:
            raise ParlourError(f"{quote(key)} is given twice")
        settings[key] = [value] if key == "seed" else value
    configs: Sequence[str | None] = config or (None,)
    seeds: Sequence[int | None] = settings.pop("seed", (None,))
    asked = asked_settings(game, configs[0], settings)  # Refuses any key that is not a recipe's.
    settings.pop("game", None)
    with reserved_stdout() as results:  # Keeps what a user's bot prints out of the results.
        if dry_run:
            folder = resume and run_folder(game, out)
            for file, number in itertools.product(configs, seeds):
                recipe, earlier = resolve(game, file, settings | {"seed": number}, resume=folder)
                print(as_toml(check_recipe(recipe, stored=bool(earlier))), file=results)
            return
        # With a population, only the members go to Ray, and the run stays here.
        sent_whole = ray and not resume and not asked.get("population")
        settings |= {"overwrite": overwrite, "ray": ray, "workers": workers}
        if len(configs) > 1 or len(seeds) > 1 or sent_whole:
            if resume:
                raise ParlourError("--resume takes one run")
            spreads = training.sweep(game, configs, seeds, out, **settings)
            _print_spreads(spreads, with_defaults(asked).baseline, results)
            return
        run = training.train(game, configs[0], out, seed=seeds[0], resume=resume, **settings)
        print(printable(str(run.policy)), file=results)


def _parse_assignment(text: str) -> tuple[str, Any]:
    """The value is TOML. Any other text is a string, because a shell removes the quotes."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise ParlourError(f"--set takes KEY=VALUE, not {quote(text)}")
    key = ".".join(map(as_key, key.split(".")))
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except (ValueError, RecursionError):
        return key, {"true": True, "false": False}.get(value.lower(), value)


def _print_spreads(spreads: Sequence[Any], baseline: str, file: TextIO) -> None:
    rows = [
        [
            spread.recipe,
            f"{spread.mean:.1%}",
            "{:.1%} to {:.1%}".format(*spread.interval) if spread.interval else "",
            "" if spread.deviation is None else f"{spread.deviation:.1%}",
            " ".join(f"{rate:.1%}" for rate in spread.win_rates),
        ]
        for spread in spreads
    ]
    header = ["recipe", "mean", "95% interval", "deviation", "each seed"]
    print_table(f"Win rate against {baseline}", header, rows, file)
    for spread in spreads:
        print(*map(printable, spread.policies), sep="\n", file=file)
