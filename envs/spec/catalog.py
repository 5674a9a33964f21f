"""The registry of games."""

from collections.abc import Callable

from parlour.core.errors import ParlourError, as_key, one_of

from .game import GameSpec

SPECS: dict[str, GameSpec] = {}
GAMES: dict[str, str] = {}
"""Each game's title, by its name."""
INSTALLED: set[str] = set()
"""The built-in and plug-in games. Unlike other games, these are registered in every new process."""
BROKEN: dict[str, str] = {}
"""For each plug-in that failed to load, a message with the reason."""
WAITING: list[Callable[[], None]] = []
"""Functions that retry the plug-ins that could not load yet because of a circular import."""


def register(spec: GameSpec) -> None:
    SPECS[spec.name], GAMES[spec.name] = spec, spec.title


def spec_of(name: object) -> GameSpec:
    """Find a game by its name or title, in any letter case."""
    if isinstance(name, str) and name in SPECS:
        return SPECS[name]
    while WAITING:
        WAITING.pop()()
    others = {other: spec for spec in SPECS.values() for other in (spec.title, *spec.also_called)}
    try:
        return others[one_of("game", name, others)]
    except ValueError:
        if isinstance(name, str) and as_key(name) in BROKEN.keys() - SPECS.keys():
            raise ParlourError(BROKEN[as_key(name)]) from None
        return SPECS[one_of("game", name, SPECS)]


def game_name(name: object) -> str:
    return spec_of(name).name
