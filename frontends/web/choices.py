"""What a player may choose when setting up a table, in plain words."""

import re
from typing import Any

from parlour.envs import ParlourError, Rules
from parlour.envs.spec import GameSpec
from parlour.envs.spec.catalog import SPECS, spec_of
from parlour.envs.spec.options import Option
from parlour.envs.spec.rules import PLAYERS
from parlour.frontends.games import NARRATORS, narrator_of
from parlour.frontends.hosted_game import BOT_NAMES, fits
from parlour.frontends.service.roster import Roster

USUAL_OPPONENT = "easy"
OPPONENTS = {
    "beginner": "Beginner",
    "easy": "Easy",
    "medium": "Medium",
    "hard": "Hard",
    "grandmaster": "Very hard",
    "random": "Pure luck",
    "novice": "No memory",
    "expert": "By the book",
    "champion": "Old hand",
    "search": "Deep thinker",
}
"""The built-in bots, in the order that they are offered. A user's policy goes by its own name."""


def games() -> dict[str, Any]:
    return {
        rules.game: {
            "title": rules.spec.title,
            "aim": narrator_of(rules).aim(rules),
            "rule_set": rules.spec.rule_set,
            "players": list(PLAYERS),
            "names": BOT_NAMES,
            "options": {
                name: _described(name, option) for name, option in rules.spec.options.items()
            },
        }
        for rules in map(Rules.of, SPECS)
        if rules.spec.rule_set in NARRATORS
    }


def preview(roster: Roster, game: str, players: int, options: dict[str, Any]) -> dict[str, Any]:
    """What these choices would mean. If they do not fit: the `problem`, and the usual table."""
    spec, problem = spec_of(game), ""
    try:
        rules = Rules.of(game, players, **options)
    except ParlourError as error:
        rules, problem = Rules.of(game), _in_plain_words(spec, str(error))
    offered = [policy["name"] for policy in roster.listing()]
    return {
        "problem": problem,
        "how_to_play": [] if problem else narrator_of(rules).how_to_play(rules),
        "options": {
            name: {"value": rules.option(name), "choices": _choices(rules, name, option)}
            for name, option in spec.options.items()
        },
        "opponents": [
            (name, OPPONENTS.get(name, name))
            for name in dict.fromkeys([*OPPONENTS, *offered])
            if fits(roster[name], rules)
        ],
        "usual_opponent": USUAL_OPPONENT,
    }


def _described(name: str, option: Option) -> dict[str, str]:
    advice = ""
    if option.kind == "names":
        advice = "How many, or names" if _accepts(name, option, 3) else "Names"
        advice += " with commas between"
    return {"label": option.label, "kind": option.kind, "advice": advice}


def _choices(rules: Rules, name: str, option: Option) -> dict[str, str]:
    """An option that takes any card names only the common ones, so the rest follow."""
    cards = (
        rules.deck.cards if option.choices and _accepts(name, option, rules.deck.cards[0]) else ()
    )
    return {
        **option.choices,
        **{card: rules.deck.spoken(card) for card in cards if card not in option.choices},
    }


def _accepts(name: str, option: Option, value: Any) -> bool:
    try:
        option.check(name, value)
    except ParlourError:
        return False
    return True


def _in_plain_words(spec: GameSpec, message: str) -> str:
    """An error about options, with their labels in place of names that are not plain English."""
    words = {
        value: plain for option in spec.options.values() for value, plain in option.choices.items()
    }
    words |= {name: f"“{option.label}”" for name, option in spec.options.items()}
    message = re.sub(r"\w+_\w+", lambda name: words.get(name[0], name[0]), message)
    return f"{message[:1].upper()}{message[1:]}."
