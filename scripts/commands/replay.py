"""`parlour replay`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from parlour.core.files import check_output, write_atomically
from parlour.envs import ParlourError, load_record
from parlour.envs.notation import describe
from parlour.envs.positions.game_records import stages

MOST_FRAMES = 2000


def command(
    record: Annotated[Path, Argument(help="A game saved as JSON.", show_default=False)],
    seat: Annotated[int | None, Option(help="Show only what this seat saw.")] = None,
    gif: Annotated[Path | None, Option(metavar="FILE", help="Draw the game as a GIF.")] = None,
) -> None:
    """Print a saved game, or draw it."""
    game = load_record(record)
    if gif is None:
        print(next(stages(game)).render(seat), end="\n\n")
        print(*(describe(game.rules, event) for event in game.events(seat)), sep="\n", end="\n\n")
        print(game.render(seat))
        return
    from parlour.envs.render.picture import as_gif

    if len(game.moves) > MOST_FRAMES:
        raise ParlourError(
            f"a GIF shows at most {MOST_FRAMES} moves, and this game has {len(game.moves)}"
        )
    check_output(gif, ".gif", b"GIF8", reads=[record])
    write_atomically(gif, as_gif(stage.scene(seat) for stage in stages(game)))
