"""The one table of games, to which each adds itself."""

from parlour.core.errors import one_of

from .game import GameSpec

SPECS: dict[str, GameSpec] = {}
GAMES: dict[str, str] = {}
"""Each game's title, by its name."""


def register(spec: GameSpec) -> None:
    SPECS[spec.name], GAMES[spec.name] = spec, spec.title


def spec_of(name: object) -> GameSpec:
    """The game that `name` spells."""
    if isinstance(name, str) and name in SPECS:
        return SPECS[name]
    others = {other: spec for spec in SPECS.values() for other in (spec.title, *spec.also_called)}
    try:
        return others[one_of("game", name, others)]
    except ValueError:
        return SPECS[one_of("game", name, SPECS)]


def game_name(name: object) -> str:
    return spec_of(name).name
