"""The table in a terminal."""

import re
import time
from typing import Any

from rich.console import Console, Group
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from parlour.envs import IllegalMove, ParlourError
from parlour.envs.errors import fold, printable
from parlour.envs.render.text import hand_text, heading, rows_text, standing

from .hosted_game import Sitting


def play(sitting: Sitting, pace: float) -> None:
    console, game, told = Console(highlight=False), sitting.game, 0
    while True:
        for event in game.events(sitting.viewer, told):
            for seat, words in sitting.talk(event):
                console.print(Text.assemble((f"{sitting.names[seat]:>5}: ", "cyan"), words))
            time.sleep(pace)
            told += 1
        if game.over or sitting.persons_turn:
            console.print(_table(sitting))
        if game.over:
            console.print(
                f"Winner: {' and '.join(sitting.names[seat] for seat in game.winners)}.",
                style="bold",
            )
            return
        if not sitting.persons_turn:
            sitting.advance()
        elif not _take_turn(sitting, console):
            return


def _table(sitting: Sitting) -> Panel:
    rules, scene = sitting.rules, sitting.game.scene(sitting.viewer)
    seats = Table("seat", "player", "cards", "", box=None)
    for seat, place in enumerate(scene.places):
        laid = f" ({', '.join(place.families)})" if place.families else ""
        seats.add_row(
            str(seat), sitting.names[seat], str(place.size), Text(standing(rules, place) + laid)
        )
    hand = Text("\nYour hand: " + hand_text(rules, scene.places[0].hand or []), "bold")
    rows = [Text(row, "red" if row[0] in "♥♦" else "") for row in rows_text(scene)]
    return Panel(Group(*rows, seats, hand), title=Text(heading(scene)), border_style="green")


def _take_turn(sitting: Sitting, console: Console) -> bool:
    """Ask until a move is legal. Returns False if the person leaves."""
    moves = sitting.game.legal_moves()
    example = (
        " ".join(move["card"] for move in moves)
        if sitting.rules.sevens
        else _written(sitting, moves[0])
    )
    prompt = f"Play one of {example}" if sitting.rules.sevens else f"Ask, as in '{example}'"
    while True:
        try:
            typed = console.input(Text(f"{prompt} (or hint, quit): ", "yellow"))
        except EOFError:
            return False
        if fold(typed) in ("quit", "q"):
            return False
        try:
            if fold(typed) == "hint":
                console.print(
                    Text(f"The champion would choose: {_written(sitting, sitting.hint()['move'])}")
                )
            else:
                sitting.play(_read_move(sitting, typed))
                return True
        except ParlourError as error:
            console.print(Text(printable(str(error)), "red"))


def _written(sitting: Sitting, move: dict[str, Any]) -> str:
    return f"{sitting.names[move['target']]} {move['card']}" if "target" in move else move["card"]


def _read_move(sitting: Sitting, typed: str) -> dict[str, Any]:
    if sitting.rules.sevens:
        return {"type": "play", "card": typed}
    seats = {
        fold(word): seat for seat, name in enumerate(sitting.names) for word in (name, str(seat))
    }
    words = re.fullmatch(r"(?:ask )?(?:seat )?(\S+) (?:for )?(.+)", fold(typed))
    if not words or words[1] not in seats:
        raise IllegalMove(
            f"start with the player to ask, by name or seat: {', '.join(sitting.names[1:])}"
        )
    return {"type": "ask", "target": seats[words[1]], "card": words[2]}
