"""What frontends/js takes from Python: python -m parlour.scripts.checks.javascript

It writes the package's names and numbers, and the test vectors. Neither depends on any weights.
"""

import json
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from parlour.envs import GAMES, Game, Rules, layout_of, read_position
from parlour.envs.engine import log
from parlour.envs.engine.records import MAX_CARDS, MAX_SEATS
from parlour.envs.games.asking import deck as family_deck
from parlour.envs.games.asking import spec as asking
from parlour.envs.games.sevens import deck as suit_deck
from parlour.envs.games.sevens import spec as sevens
from parlour.envs.positions import schema
from parlour.envs.spec.options import LONGEST_NAME
from parlour.policies import choosing, load, memory, policy_file
from parlour.policies.levels import settings as levels

PACKAGE = Path("frontends/js")
VECTOR_HISTORY = 8
_MOST = {
    "stall_limit": asking.MOST_STALL_LIMIT,
    "hands": sevens.MOST_HANDS,
    "suits": len(suit_deck.SUIT_SIGNS),
}
_TABLES: list[tuple[str, int, dict[str, Any]]] = [
    ("happy_families", 4, {}),
    ("happy_families", 2, {"families": 5, "stall_limit": 70}),
    ("happy_families", 6, {"teams": True, "fishing_penalty": True, "tiebreak": "replay"}),
    ("sept_familles", 4, {}),
    ("sept_familles", 3, {"roles": 3, "lucky_draw": True, "next_turn": "asked", "hand_size": 2}),
    ("sevens", 4, {}),
    ("sevens", 3, {"start": "domino", "hands": 3, "scoring": "pips", "suits": 2}),
    ("sevens", 5, {"start": "any_seven", "ranks": [*"789", "10", *"JQKA"]}),
]


def _game(name: str) -> dict[str, Any]:
    rules = Rules.of(name)
    options = {}
    for key, option in rules.spec.options.items():
        options[key] = {"default": option.default, "kind": option.kind}
        if key in _MOST:
            options[key]["most"] = _MOST[key]
        if option.choices and key != "start":  # Any card may start.
            options[key]["choices"] = list(option.choices)
    return {
        "name": name,
        "ruleSet": rules.spec.rule_set,
        "alsoCalled": [rules.spec.title, *rules.spec.also_called],
        "families": rules.deck.families,
        "roles": rules.deck.roles,
        "options": options,
        "levels": {level: weakness._asdict() for level, weakness in levels.ladder(name).items()},
    }


def generated() -> str:
    kinds = ("hit", "miss", "draw", "luckyDraw", "family", "foul", "play", "knock")
    limits = {
        "seats": MAX_SEATS,
        "cards": MAX_CARDS,
        "families": asking.MOST_FAMILIES,
        "roles": asking.MOST_ROLES,
        "name": LONGEST_NAME,
        "bytes": schema.MOST_BYTES,
        "events": schema.MOST_EVENTS,
        "points": schema.MOST_POINTS,
        "allowed": schema.MOST_ALLOWED,
        "memory": memory.MOST_EVENTS,
    }
    signs = suit_deck.SUIT_SIGNS
    words: dict[str, Any] = {
        "trades": family_deck.TRADES,
        "kin": family_deck._KIN,
        "roles": family_deck._ROLE_WORDS,
        "suits": {suit: (signs[suit], *more) for suit, more in suit_deck._SUIT_WORDS.items()},
        "ranks": suit_deck.RANK_WORDS,
    }
    maps = [f"{name}: new Map({_json([*table.items()])})" for name, table in words.items()]
    maps.append(f"ownNames: {_json(family_deck.OWN_NAMES)}")
    # Each address is written out, so that a bundler can follow it.
    weights = [
        f'{game}: () => new URL("../weights/grandmaster_{game}.onnx", import.meta.url)'
        for game in GAMES
    ]
    constants = {
        "GAMES": ('import("./types.d.ts").Game[]', _lines("[]", map(_json, map(_game, GAMES)))),
        "WEIGHTS": ("Record<string, () => URL>", _lines("{}", weights)),
        "WORDS": (None, _lines("{}", maps)),
        "KINDS": (None, _json(dict(zip(kinds, range(log.HIT + 1, log.DEAL + 1), strict=True)))),
        "LIMITS": (None, _json(limits)),
        "POSITION_KEYS": (None, _json([*schema.Position.__annotations__])),
        "SNAPSHOT_KEYS": ('(keyof import("./index.d.ts").Position)[]', _json(schema.SNAPSHOT_KEYS)),
        "VERSION_1_RULES": (
            "Record<string, Record<string, unknown[]>>",
            _json(policy_file.VERSION_1_RULES),
        ),
        "EXPLORATION_NOISE": (None, _json(choosing.EXPLORATION_NOISE)),
        "LEVELS": (None, _json(levels.LEVELS)),
        "HABITS": (None, _json({habit.name: habit for habit in levels.Habit})),
        "LEVEL_TEMPERATURE": (None, _json(levels.TEMPERATURE)),
    }
    return "// Written by `python -m parlour.scripts.checks.javascript`. Do not edit.\n" + "".join(
        f"\n{f'/** @type {{{type}}} */{chr(10)}' if type else ''}export const {name} = {value};\n"
        for name, (type, value) in constants.items()
    )


def _positions(rules: Rules) -> Iterator[dict[str, Any]]:
    """Yield an early position, and then three versions of a late one.

    Those have only the last events, a random half of the events, and no events.
    """
    game, chance = Game(rules, seed=1), random.Random(1)
    bot = load("expert", rules.game, rules.players, 1, **rules.changed)
    seen: list[tuple[Any, ...]] = []
    while game.seat is not None and len(seen) < 45:
        seen.append((game.position(game.seat), game.legal_moves(), game.scene()))
        game.play(bot.move(seen[-1][0]))
    yield seen[min(9, len(seen) // 2)][0]
    position, moves, scene = seen[-len(seen) // 5]
    events, lenient = position["events"], position | {"strict": False}
    yield lenient | {"events": events[-5:], "allowed": [*moves[-2:], {"type": "pass"}]}
    yield lenient | {"events": [event for event in events if chance.random() < 0.5][-12:]}
    table: dict[str, Any] = {"sizes": [place.size for place in scene.places]}
    if "table" in rules.spec.snapshot_keys:
        table["table"] = [event["card"] for event in events if "card" in event]
    else:
        table["laid"] = [
            [event["family"] for event in events if "family" in event and event["seat"] == seat]
            for seat in range(rules.players)
        ]
    yield {key: lenient[key] for key in lenient if key not in ("dealer", "events")} | table


def _vector(position: dict[str, Any]) -> dict[str, Any]:
    view = read_position(position)
    seen = view.observe(layout_of(view.rules, "events", VECTOR_HISTORY))
    numbers = [round(number, 6) if number % 1 else int(number) for number in seen.tolist()]
    return {"position": position, "observation": numbers, "legal": view.mask.nonzero()[0].tolist()}


def vectors() -> str:
    tables = [Rules(*table) for table in _TABLES]
    listed = (_json(_vector(position)) for rules in tables for position in _positions(rules))
    header = f'"version": 1, "encoding": "events", "history_length": {VECTOR_HISTORY}'
    return f'{{{header}, "vectors": {_lines("[]", listed)}}}\n'


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _lines(brackets: str, items: Any) -> str:
    return f"{brackets[0]}\n  " + ",\n  ".join(items) + f"\n{brackets[1]}"


FILES = {"src/generated.js": generated, "test/vectors.json": vectors}

if __name__ == "__main__":
    for file, text in FILES.items():
        (PACKAGE / file).write_text(text(), encoding="utf-8", newline="\n")
