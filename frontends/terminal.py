"""Playing a game in a terminal."""

import time

from rich.console import Console, Group
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from parlour.core.errors import fold, printable
from parlour.envs import ParlourError
from parlour.envs.render.text import hand_text, heading, rows_text, standing

from .games.results import Result, listed
from .hosted_game import HostedGame


def play(hosted: HostedGame, pace: float) -> None:
    """`pace` is the seconds between events."""
    console, game, narrator, told = Console(highlight=False), hosted.game, hosted.narrator, 0
    while True:
        for index in range(told, len(narrator.events)):
            if index in narrator.hand_results:
                console.print(_result_panel(narrator.hand_results[index]))
            for seat, words in narrator.talk(index):
                console.print(Text.assemble((f"{hosted.names[seat]:>5}: ", "cyan"), words))
            time.sleep(pace)
        told = len(narrator.events)
        if game.over:
            console.print(_result_panel(narrator.result()))
            console.print(
                f"Winner: {listed([hosted.names[seat] for seat in game.winners])}.", style="bold"
            )
            return
        if not hosted.persons_turn:
            hosted.advance()
        elif not _take_turn(hosted, console):
            return


def _scene_panel(hosted: HostedGame) -> Panel:
    rules, scene = hosted.rules, hosted.game.scene(hosted.viewer)
    seats = Table("seat", "player", "cards", "", box=None)
    for seat, place in enumerate(scene.places):
        laid = f" ({', '.join(place.families)})" if place.families else ""
        facts = filter(None, [standing(rules, place) + laid, hosted.narrator.note(seat)])
        seats.add_row(str(seat), hosted.names[seat], str(place.size), Text(", ".join(facts)))
    hand = Text("\nYour hand: " + hand_text(rules, scene.places[0].hand or []), "bold")
    rows = [Text(row, "red" if row[0] in "♥♦" else "") for row in rows_text(scene)]
    if summary := hosted.narrator.summary():
        rows.append(Text(summary))
    return Panel(Group(*rows, seats, hand), title=Text(heading(scene)), border_style="green")


def _result_panel(result: Result) -> Panel:
    standings = Table(show_header=False, box=None)
    for side in result.standings:
        standings.add_row(str(side.place), side.name, side.score)
    return Panel(
        Group(Text(result.why), standings), title=Text(result.headline), border_style="yellow"
    )


def _take_turn(hosted: HostedGame, console: Console) -> bool:
    """Ask until a move is legal. Returns False if the person leaves."""
    console.print(_scene_panel(hosted))
    prompt = Text(f"{hosted.narrator.terminal_prompt()} (or hint, rules, quit): ", "yellow")
    while True:
        try:
            typed = console.input(prompt)
            match fold(typed):
                case "quit" | "q":
                    return False
                case "hint":
                    console.print(Text("{words} {why}".format_map(hosted.hint())))
                case "rules":
                    console.print(Text("\n".join(hosted.narrator.how_to_play(hosted.rules))))
                case _:
                    hosted.play(hosted.narrator.read_move(typed))
                    return True
        except EOFError:
            return False
        except ParlourError as error:
            console.print(Text(printable(str(error)), "red"))
