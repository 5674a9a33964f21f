"""`parlour evaluate`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from parlour.core.console import reserved_stdout
from parlour.core.errors import printable
from parlour.envs import Pool

from .options import (
    AnyTable,
    AsJson,
    Deals,
    Game,
    Illegal,
    Players,
    Policy,
    Ray,
    RuleList,
    Seed,
    Workers,
    checked_rules,
    print_json,
)


def command(
    game: Game,
    policy: Policy,
    against: Annotated[
        list[str] | None,
        Option(
            help="The opponent: by default expert, or random if the game has no expert. Repeat for "
            "each seat, starting at the policy's left."
        ),
    ] = None,
    pool: Annotated[
        bool, Option("--pool", help="For each deal, each seat draws from the --against policies.")
    ] = False,
    players: Players = 4,
    rule: RuleList = None,
    deals: Deals = 2500,
    seed: Seed = 0,
    split: Annotated[bool, Option("--split", help="Give the policy alternate seats.")] = False,
    temperature: Annotated[float, Option(help="Above 0, a trained policy samples its moves.")] = 0,
    any_table: AnyTable = False,
    illegal: Illegal = None,
    results: Annotated[
        Path | None, Option(metavar="FILE", help="Write each deal's result here, as CSV.")
    ] = None,
    records: Annotated[
        Path | None, Option(metavar="DIR", help="Write every game's record here.")
    ] = None,
    as_json: AsJson = False,
    workers: Workers = None,
    ray: Ray = None,
) -> None:
    """Evaluate one policy against opponents."""
    from parlour.evaluation import evaluate

    opponents: Any = None
    if against:
        opponents = Pool(against) if pool else against if len(against) > 1 else against[0]
    with reserved_stdout() as output:
        score = evaluate(
            game,
            policy,
            opponents,
            players,
            deals,
            seed,
            split=split,
            temperature=temperature,
            any_table=any_table,
            illegal=illegal,
            results=results,
            records=records,
            workers=workers,
            ray=ray,
            **checked_rules(game, players, rule),
        )
        if as_json:
            print_json(score, output)
        else:
            print(printable(f"{score.policy} against {score.against}: {score}"), file=output)
