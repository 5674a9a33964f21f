"""`parlour play`."""

import itertools
import math
from pathlib import Path
from typing import Annotated

from typer import Option

from parlour.core.interrupts import ctrl_c_held
from parlour.envs import ParlourError, Rules, save_record
from parlour.envs.positions.game_records import RECORD

from .options import POLICY_HELP, AnyTable, Game, Players, RuleList, parse_rules


def command(
    game: Game,
    against: Annotated[
        str | None,
        Option(
            help=f"{POLICY_HELP} The default is champion, or grandmaster if champion cannot play "
            "these rules."
        ),
    ] = None,
    players: Players = 4,
    rule: RuleList = None,
    seed: Annotated[int | None, Option(help="Fixes the deal.")] = None,
    pace: Annotated[float, Option(min=0, max=60, help="Seconds between events.")] = 0.6,
    any_table: AnyTable = False,
    save: Annotated[
        Path | None,
        Option(
            metavar="FILE", help="Save the game's record. An unfinished game never overwrites one."
        ),
    ] = None,
) -> None:
    """Play against bots in the terminal."""
    with ctrl_c_held():
        from parlour.frontends.games import narrator_of
        from parlour.frontends.hosted_game import HostedGame, fits
        from parlour.frontends.terminal import play
        from parlour.policies.loading import for_any_table

    if math.isnan(pace):
        raise ParlourError("--pace takes a number of seconds")
    rules = Rules.of(game, players, **parse_rules(rule))
    narrator_of(rules)  # Refuse a game that people cannot play, before looking for its bots.
    if against is None:
        against = "champion" if fits("champion", rules) else "grandmaster"
    if save:
        RECORD.check(save)
    bot = for_any_table(against, rules.game) if any_table else against
    hosted = HostedGame(rules, [None] + [bot] * (players - 1), seed)
    hosted.check_bots()
    try:
        play(hosted, pace)
    finally:
        if save:
            keep = not hosted.game.over and RECORD.check(save)
            path = _free_name_beside(save) if keep else save
            save_record(hosted.game, path)
            if keep:
                print(f"{save} is kept. This unfinished game is in {path}.")


def _free_name_beside(path: Path) -> Path:
    names = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(name for name in names if not name.exists())
