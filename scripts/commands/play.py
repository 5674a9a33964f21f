"""`parlour play`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from parlour.core.files import check_writable
from parlour.envs import Rules, save_record

from .options import POLICY_HELP, Game, Players, RuleList, parse_rules


def command(
    game: Game,
    against: Annotated[
        str | None,
        Option(
            help=f"{POLICY_HELP} The default is champion, or grandmaster where that does not fit."
        ),
    ] = None,
    players: Players = 4,
    rule: RuleList = None,
    seed: Annotated[int | None, Option(help="Fixes the deal.")] = None,
    pace: Annotated[float, Option(min=0, max=60, help="Seconds between events.")] = 0.6,
    save: Annotated[Path | None, Option(metavar="FILE", help="Save the game's record.")] = None,
) -> None:
    """Play against bots in the terminal."""
    from parlour.frontends.hosted_game import HostedGame, fits
    from parlour.frontends.terminal import play

    rules = Rules.of(game, players, **parse_rules(rule))
    if against is None:
        against = "champion" if fits("champion", rules) else "grandmaster"
    if save:
        check_writable(save)
    hosted = HostedGame(rules, [None] + [against] * (players - 1), seed)
    hosted.check_bots()
    try:
        play(hosted, pace)
    finally:
        if save:
            save_record(hosted.game, save)
