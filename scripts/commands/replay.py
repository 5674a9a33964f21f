"""`parlour replay`."""

import dataclasses
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from parlour.core.console import reserved_stdout
from parlour.core.files import FileKind
from parlour.envs import Game, ParlourError, load_record
from parlour.envs.notation import describe
from parlour.envs.positions.game_records import stages
from parlour.envs.render.text import as_text

from .options import AsJson, print_result

MOST_FRAMES = 2000
GIF = FileKind("a GIF", rb"\AGIF8")


def command(
    record: Annotated[Path, Argument(help="A game saved as JSON.", show_default=False)],
    seat: Annotated[int | None, Option(help="Show only what this seat saw.")] = None,
    gif: Annotated[Path | None, Option(metavar="FILE", help="Draw the game as a GIF.")] = None,
    review: Annotated[
        bool, Option("--review", help="Judge each decision, and pick out the turning points.")
    ] = False,
    policy: Annotated[str | None, Option(help="The reviewer, by default grandmaster.")] = None,
    as_json: AsJson = False,
) -> None:
    """Print a saved game, draw it, or review it."""
    if (policy or as_json) and not review:
        raise ParlourError("--policy and --json need --review")
    game = load_record(record)
    if gif:
        _draw(game, seat, gif, record)
    if review:
        from parlour import evaluation

        with reserved_stdout() as output:
            result = evaluation.review(game, policy or "grandmaster", seat=seat)
            print_result(result, as_json, output)
    elif not gif:
        print(_cards_and_scores(next(stages(game)), seat), end="\n\n")
        print(*(describe(game.rules, event) for event in game.events(seat)), sep="\n", end="\n\n")
        print(_cards_and_scores(game, seat))


def _cards_and_scores(game: Game, seat: int | None) -> str:
    """The text render without its latest events, which the full list already has."""
    return as_text(dataclasses.replace(game.scene(seat), latest=[]))


def _draw(game: Game, seat: int | None, gif: Path, record: Path) -> None:
    from parlour.envs.render.picture import as_gif

    if len(game.moves) > MOST_FRAMES:
        raise ParlourError(
            f"a GIF shows at most {MOST_FRAMES} moves, and this game has {len(game.moves)}"
        )
    GIF.check(gif, reads=[record])
    GIF.write(gif, as_gif(stage.scene(seat) for stage in stages(game)))
