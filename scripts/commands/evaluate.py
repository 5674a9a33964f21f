"""`parlour evaluate`."""

from typing import Annotated

from typer import Option

from parlour.envs.errors import printable

from .options import (
    POLICY_HELP,
    AsJson,
    Deals,
    Game,
    Players,
    Policy,
    Ray,
    RuleList,
    Seed,
    checked_rules,
    print_json,
)


def command(
    game: Game,
    policy: Policy,
    against: Annotated[str, Option(help=POLICY_HELP)] = "expert",
    players: Players = 4,
    rule: RuleList = None,
    deals: Deals = 2500,
    seed: Seed = 0,
    split: Annotated[bool, Option("--split", help="Give the policy every other seat.")] = False,
    as_json: AsJson = False,
    ray: Ray = None,
) -> None:
    """Score one policy against a table of another."""
    from parlour.evaluation import evaluate

    score = evaluate(
        game,
        policy,
        against,
        players,
        deals,
        seed,
        split=split,
        ray=ray,
        **checked_rules(game, players, rule),
    )
    if as_json:
        print_json(score)
    else:
        print(printable(f"{score.policy} against {score.against}: {score}"))
