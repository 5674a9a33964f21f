"""Scenes and events in words."""

import itertools

from parlour.envs.deck import SUIT_SIGNS
from parlour.envs.notation import Event
from parlour.envs.rules import GAMES, Rules

from .scene import Place, Scene


def describe(event: Event) -> str:
    seat, card = f"Seat {event['seat']}", event.get("card")
    match event["type"]:
        case "ask":
            return (
                f"{seat} asks seat {event['target']} for {card}: "
                f"{'given' if event['given'] else 'no'}."
            )
        case "family":
            return f"{seat} lays down the {event['family']} family."
        case "draw":
            return f"{seat} draws {card or 'a card'}."
        case "play":
            return f"{seat} plays {card}."
    return f"{seat} { {'pass': 'knocks', 'foul': 'fouls', 'deal': 'deals'}[event['type']] }."


def heading(scene: Scene) -> str:
    parts = [GAMES[scene.rules.game]]
    if scene.hand_number > 1 or "hands" in scene.rules.changed:
        parts.append(f"hand {scene.hand_number}")
    if scene.rules.hand_size:
        parts.append(f"pile {scene.pile}")
    if scene.winners:
        parts.append(
            ("stalled, " if scene.stalled else "")
            + "won by seat "
            + " and ".join(map(str, scene.winners))
        )
    return ", ".join(parts)


def standing(rules: Rules, place: Place) -> str:
    if rules.sevens:
        return f"score {place.score}"
    return f"{place.score} {'family' if place.score == 1 else 'families'}"


def hand_text(rules: Rules, hand: list[str]) -> str:
    deck, groups = rules.deck, []
    for family, cards in itertools.groupby(
        map(deck.card, hand), lambda card: card // len(deck.roles)
    ):
        name = SUIT_SIGNS[deck.families[family]] if rules.sevens else deck.families[family] + ":"
        groups.append(" ".join([name, *(deck.roles[card % len(deck.roles)] for card in cards)]))
    return " | ".join(groups)


def rows_text(scene: Scene) -> list[str]:
    ranks = scene.rules.deck.roles
    return [
        sign + "".join(f"{rank if rank + suit in scene.rows else '·':>3}" for rank in ranks)
        for suit, sign in SUIT_SIGNS.items()
        if scene.rules.sevens
    ]


def as_text(scene: Scene) -> str:
    lines = [heading(scene), *rows_text(scene)]
    for seat, place in enumerate(scene.places):
        laid = f" ({', '.join(place.families)})" if place.families else ""
        hand = f"  {hand_text(scene.rules, place.hand)}" if place.hand else ""
        marker = ">" if seat == scene.mover else " "
        lines.append(
            f"{marker} seat {seat}: {place.size} in hand, "
            f"{standing(scene.rules, place)}{laid}{hand}"
        )
    return "\n".join([*lines, *map(describe, scene.latest)])
