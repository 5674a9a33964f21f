"""Rendering a scene as text."""

import itertools

from parlour.envs.notation import describe
from parlour.envs.spec.rules import Rules, setup_of

from .scene import Place, Scene


def heading(scene: Scene) -> str:
    rules = scene.rules
    parts = [rules.spec.title]
    if scene.hand_number > 1 or setup_of(rules).is_match:
        parts.append(f"hand {scene.hand_number}")
    if rules.hand_size:
        parts.append(f"pile {scene.pile}")
    if scene.winners:
        winners = " and ".join(map(str, scene.winners))
        parts.append(f"{'stalled, ' * scene.stalled}won by seat {winners}")
    return ", ".join(parts)


def standing(rules: Rules, place: Place) -> str:
    return rules.spec.score_text(place.score)


def hand_text(rules: Rules, hand: list[str]) -> str:
    groups = itertools.groupby(map(rules.deck.split, hand), lambda card: card[0])
    return " | ".join(
        " ".join([rules.deck.family_label(family), *(role for _, role in cards)])
        for family, cards in groups
    )


def rows_text(scene: Scene) -> list[str]:
    deck = scene.rules.deck
    return [
        deck.family_label(family)
        + "".join(
            f"{role if deck.name_of(family, role) in scene.rows else '·':>3}" for role in deck.roles
        )
        for family in deck.families
        if scene.rules.spec.shows_rows
    ]


def as_text(scene: Scene) -> str:
    rules, lines = scene.rules, [heading(scene), *rows_text(scene)]
    for seat, place in enumerate(scene.places):
        laid = f" ({', '.join(place.families)})" if place.families else ""
        hand = f"  {hand_text(rules, place.hand)}" if place.hand else ""
        marker = ">" if seat == scene.mover else " "
        lines.append(
            f"{marker} seat {seat}: {place.size} in hand, {standing(rules, place)}{laid}{hand}"
        )
    return "\n".join([*lines, *(describe(rules, event) for event in scene.latest)])
