"""`parlour train`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, TextIO

from typer import Option

from parlour.core.console import reserved_stdout
from parlour.core.errors import ParlourError, printable
from parlour.core.interrupts import ctrl_c_held

from .options import Game, Minutes, Overwrite, Ray, RuleList, Steps, parse_rules, print_table


def command(
    game: Game,
    config: Annotated[
        list[str] | None, Option(metavar="FILE", help="A TOML recipe; repeat to compare several.")
    ] = None,
    players: Annotated[int | None, Option(help="Seats at the table.")] = None,
    rule: RuleList = None,
    minutes: Minutes = None,
    steps: Steps = None,
    seed: Annotated[list[int] | None, Option(help="Repeat to train several seeds.")] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The run's folder, by default runs/GAME.")
    ] = None,
    algo: Annotated[str | None, Option(help="ppo or maskable-ppo.")] = None,
    encoding: Annotated[str | None, Option(help="hand, history, events or knowledge.")] = None,
    network: Annotated[
        str | None, Option(help="counting, mlp, gru, transformer, or module:object for your own.")
    ] = None,
    canonical: Annotated[
        bool, Option("--canonical", help="Train a plain network on the cards in a canonical order.")
    ] = False,
    opponent: Annotated[
        list[str] | None, Option(help="self, past or a policy; repeat for an even mix.")
    ] = None,
    population: Annotated[
        bool, Option("--population", help="Also train other seeds and exploiters to play against.")
    ] = False,
    init: Annotated[str | None, Option(metavar="FILE", help="Fine-tune this policy.")] = None,
    teacher: Annotated[
        str | None, Option(metavar="POLICY", help="Learn from this policy's probabilities.")
    ] = None,
    device: Annotated[str | None, Option(help="cpu or cuda.")] = None,
    threads: Annotated[int | None, Option(help="Cores for one run.")] = None,
    resume: Annotated[bool, Option("--resume", help="Go on from the last checkpoint.")] = False,
    overwrite: Overwrite = False,
    ray: Ray = None,
) -> None:
    """Train a policy, and write it to DIR/policy.onnx."""
    with ctrl_c_held():
        from parlour import training
        from parlour.training.recipe import asked_settings

    settings: dict[str, Any] = {
        "players": players,
        "rules": parse_rules(rule) or None,
        "minutes": minutes,
        "steps": steps,
        "algo": algo,
        "encoding": encoding,
        "network": network,
        "canonical": canonical or None,
        "init": init,
        "teacher": teacher,
        "device": device,
        "threads": threads,
        "opponents": dict.fromkeys(opponent, 1) if opponent else None,
        "population": {"seeds": 3, "exploiters": 2} if population else None,
    }
    configs: Sequence[str | None] = config or (None,)
    seeds: Sequence[int | None] = seed or (None,)
    with reserved_stdout() as results:  # An opponent or a teacher may print.
        # With a population, it is the members that go to Ray, and the run stays here.
        sent_whole = (
            ray and not resume and "population" not in asked_settings(game, configs[0], settings)
        )
        if len(configs) > 1 or len(seeds) > 1 or sent_whole:
            if resume:
                raise ParlourError("--resume takes one run")
            spreads = training.sweep(
                game, configs, seeds, out, ray=ray, overwrite=overwrite, **settings
            )
            _print_spreads(spreads, results)
            return
        settings |= {"seed": seeds[0], "resume": resume, "overwrite": overwrite, "ray": ray}
        run = training.train(game, configs[0], out, **settings)
        print(printable(str(run.policy)), file=results)


def _print_spreads(spreads: Sequence[Any], file: TextIO) -> None:
    rows = [
        [
            spread.recipe,
            f"{spread.mean:.1%}",
            "" if spread.deviation is None else f"{spread.deviation:.1%}",
            " ".join(f"{rate:.1%}" for rate in spread.win_rates),
        ]
        for spread in spreads
    ]
    print_table("Wins against expert", ["recipe", "mean", "deviation", "each seed"], rows, file)
    for spread in spreads:
        print(*map(printable, spread.policies), sep="\n", file=file)
