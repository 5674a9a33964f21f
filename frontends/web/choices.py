"""What a player may choose when setting up a game, in plain words."""

import bisect
import re
from typing import Any

from parlour.core.errors import tidy_keys
from parlour.envs import ParlourError, Rules
from parlour.envs.spec.catalog import SPECS
from parlour.envs.spec.options import LONGEST_NAME, Option
from parlour.envs.spec.rules import PLAYERS, usual_rules
from parlour.frontends.games import NARRATORS, narrator_of
from parlour.frontends.games.narrator import Narrator
from parlour.frontends.games.results import listed
from parlour.frontends.hosted_game import BOT_NAMES, fits
from parlour.frontends.service.roster import Roster
from parlour.policies import BUILT_IN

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
"""The built-in bots, in the order that they are offered. A user's policy keeps its own name."""
_COMMAS = ",;\N{FULLWIDTH COMMA}\N{IDEOGRAPHIC COMMA}"


def games() -> dict[str, Any]:
    return {
        rules.game: {
            "title": rules.spec.title,
            "aim": narrator_of(rules).aim(rules),
            "rule_set": rules.spec.rule_set,
            "players": list(PLAYERS),
            "names": BOT_NAMES,
            "options": {
                name: {"label": option.label, "kind": option.kind}
                for name, option in rules.spec.options.items()
            },
        }
        for rules in (Rules.of(name) for name, spec in SPECS.items() if spec.rule_set in NARRATORS)
    }


def preview(roster: Roster, game: str, players: int, form: dict[str, Any]) -> dict[str, Any]:
    """Describe the form's choices. If they conflict, give the `problem` and the default rules."""
    rules, problem, idle = usual_rules(game), "", {}
    narrator = narrator_of(rules)
    try:
        rules, given = _read_form(rules, players, form)
        idle = narrator.idle_options(rules, given)
    except ParlourError as error:
        problem = f"{str(error)[:1].upper()}{str(error)[1:]}."
    in_force = narrator.in_force(rules)
    users_own = [policy["name"] for policy in roster.listing() if policy["name"] not in BUILT_IN]
    names = {name: OPPONENTS.get(name, name) for name in [*OPPONENTS, *users_own]}
    fitting = [name for name in names if fits(roster[name], rules)]
    house_rules = narrator.house_rules(rules)
    described = f"{rules.spec.title} with {listed([f'{players} players', *house_rules])}"
    return {
        "problem": problem,
        "rules": rules.changed,
        "house_rules": house_rules,
        "how_to_play": [] if problem else narrator.how_to_play(rules),
        "options": {
            name: {
                "value": in_force.get(name, rules.option(name)),
                "choices": _choices(rules, name, option),
                "idle": name in idle,
                "advice": idle.get(name) or _advice(narrator, name, option),
            }
            for name, option in rules.spec.options.items()
        },
        "opponents": [(name, names[name]) for name in fitting],
        "unfit": {
            name: f"{shown} was not trained for {described}, so another opponent takes its place."
            for name, shown in names.items()
            if name not in fitting and not problem
        },
        "usual_opponent": USUAL_OPPONENT,
    }


def _read_form(usual: Rules, players: int, form: dict[str, Any]) -> tuple[Rules, dict[str, Any]]:
    """The rules and the options that the form asks for. An error uses the form's own words."""
    narrator, options = narrator_of(usual), usual.spec.options
    given = {
        name: _read_field(narrator, name, options[name], typed)
        for name, typed in tidy_keys(form, options).items()
    }
    try:
        return Rules(usual.game, players, given), given
    except ParlourError as error:
        plain = dict(narrator.plain_words)
        for name, option in options.items():  # Name each card as the form's own list does.
            shown = _choices(usual, name, option)
            plain |= {card: shown[card] for card in usual.deck.cards if card in shown}
        message = re.sub(r"'.*|\w+", lambda word: plain.get(word[0], word[0]), str(error))
        raise ParlourError(message) from None


def _read_field(narrator: type[Narrator], name: str, option: Option, typed: Any) -> Any:
    """Try the input as text, as a number, then as a list. Return the first the option accepts."""
    readings = [typed]
    if isinstance(typed, str):
        if re.fullmatch(r"\s*\d{1,9}(,\d{3}){0,2}\s*", typed):
            readings.append(int(typed.replace(",", "")))
        for separators in (_COMMAS, _COMMAS + r"\s"):
            words = re.split(f"[{separators}]", typed)
            readings.append([word for word in words if word.strip()])
    for reading in readings:
        if _accepts(name, option, reading):
            return reading
    raise ParlourError(f"“{option.label}” needs {_advice(narrator, name, option) or 'a choice'}")


def _advice(narrator: type[Narrator], name: str, option: Option) -> str:
    """Say what may be typed. Only an option's check knows its limits, so bisection finds them."""
    if name in narrator.advice or option.kind in ("flag", "choice"):
        return narrator.advice.get(name, "")
    least = 1 if _accepts(name, option, 1) else 2
    most = bisect.bisect(range(2**30), False, least, key=lambda n: not _accepts(name, option, n))
    names = f", or as many different names of up to {LONGEST_NAME} letters, with commas between"
    return f"a number from {least} to {most - 1:,}{names if option.kind == 'names' else ''}"


def _choices(rules: Rules, name: str, option: Option) -> dict[str, str]:
    """An option that accepts any card lists only the common ones, so add the other cards."""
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
