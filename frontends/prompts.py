"""A position in words, for a language model."""

from collections.abc import Mapping
from itertools import groupby
from typing import Any

from parlour.envs import PositionError, Rules, View, read_position
from parlour.envs.notation import describe, events_of
from parlour.envs.positions.view import view_log, view_scene
from parlour.envs.render.text import heading, standing

from .games import narrator_of
from .games.results import counted, listed


def prompt(position: Mapping[str, Any] | View) -> str:
    """Tell a language model all that a seat knows, and how to answer. It is given no deductions.

    The text gives the rules, the events so far, the state of the game, the hand and the legal
    moves. If it is not the seat's turn, the text asks for no move.
    """
    view = as_view(position)
    # What changes least comes first, for servers that cache the start of a prompt.
    sections = [
        _rules(view.rules),
        [f"You are seat {view.seat}.", "What has happened, oldest first:", *_events(view)],
        _table(view),
        [f"Your hand: {_names(view.rules, view.position['hand']) or 'no cards'}"],
        [how_to_answer(view)],
    ]
    return "\n\n".join("\n".join(lines) for lines in sections)


def as_view(position: Mapping[str, Any] | View) -> View:
    return position if isinstance(position, View) else read_position(position)


def how_to_answer(view: View) -> str:
    """The legal moves and the reply format. A model that copies the format makes no valid move."""
    try:
        view.check_turn()
    except PositionError:
        return "You have no move to make now."
    if forced := view.forced_move():
        return f"It is your turn. You have no card to name, so you must {forced['type']}."
    cards: dict[int | None, list[str]] = {}
    for action in view.mask.nonzero()[0]:
        move = view.rules.move_of(action, view.seat)
        cards.setdefault(move.get("target"), []).append(move["card"])
    verb = view.rules.spec.move_type
    if None in cards:
        choices = [f"You may {verb} one of: {_names(view.rules, cards[None])}"]
        form = '{"card": "<card>"}'
    else:
        seats: dict[str, list[str]] = {}
        for seat in sorted(cards, key=str):
            seats.setdefault(_names(view.rules, cards[seat]), []).append(f"seat {seat}")
        choices = [f"You may {verb} {' or '.join(who)} for one of: {c}" for c, who in seats.items()]
        form = '{"target": <seat number>, "card": "<card>"}'
    return "\n".join(["It is your turn.", *choices, f"End your reply with one move, as {form}"])


def _rules(rules: Rules) -> list[str]:
    deck, (family, role) = rules.deck, rules.deck.nouns
    lines = [
        f"You are playing the card game {rules.spec.title}. These are the rules of this table.",
        *narrator_of(rules).how_to_play(rules),
        f"A card's name is its {role} and its {family}. "
        f"The {family} is one of: {', '.join(deck.families)}",
        f"The players sit in seats 0 to {rules.players - 1}, and play goes round in that order.",
    ]
    if rules.spec.names_target:
        lines.append("An illegal move is a foul: no card moves, and the next player goes.")
    return lines


def _events(view: View) -> list[str]:
    """Many fouls in a row share one line, so that illegal replies do not lengthen the prompt."""
    events, lines = events_of(view.rules, view_log(view), None), list[str]()
    for are_fouls, group in groupby(events, lambda event: event["type"] == "foul"):
        run = [describe(view.rules, event) for event in group]
        is_long = are_fouls and len(run) > view.rules.players
        lines += [f"The seats foul in turn, {len(run)} times in all."] if is_long else run
    return lines or ["Nothing."]


def _table(view: View) -> list[str]:
    rules, scene, position = view.rules, view_scene(view), view.position
    lines = [f"The table now ({heading(scene)}):"]
    totals = dict(enumerate(position.get("totals", ()) if position.get("hands_played") else ()))
    for seat, place in enumerate(scene.places):
        facts = [f"Seat {seat} holds {counted(place.size, 'card')}"]
        if rules.spec.names_target:
            laid = f" ({', '.join(place.families)})" if place.families else ""
            facts.append(f"has laid down {standing(rules, place)}{laid}")
        if seat in totals:
            facts.append(f"has {counted(totals[seat], 'point')} from earlier hands")
        if seat != view.seat and (seat - view.seat) % rules.sides == 0:
            facts.append("is your partner")
        lines.append(listed(facts) + ".")
    if "dealer" in position:
        lines.append(f"Seat {position['dealer']} dealt.")
    if rules.spec.shows_rows:
        lines.append(f"In the rows: {_names(rules, scene.rows) or 'no cards'}")
    return lines


def _names(rules: Rules, cards: list[str]) -> str:
    """List the cards in the deck's order and spelling, even if an app wrote them differently."""
    return ", ".join(rules.deck.cards[card] for card in sorted(map(rules.deck.card, cards)))
