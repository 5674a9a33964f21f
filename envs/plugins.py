"""Adding users' games: by a call, or from the entry-point group `parlour.games`."""

import functools
import importlib.metadata
import re
import warnings

from parlour.core.errors import ParlourError, as_key, fold, printable, quote

from .engine import hooks
from .engine.log import DEAL, DRAW, names_family
from .registration import register_ids
from .spec import GameSpec, catalog
from .spec.game import PLAYERS

GROUP = "parlour.games"
_EVENT_KEYS = {"target", "card", "card?", "given", "family"}


def register_game(spec: GameSpec | type[GameSpec]) -> None:
    """Add a game to this process, with its Gymnasium and PettingZoo ids.

    `spec` is a subclass of `kit.GameSpec`, or an instance. Registering it again does nothing.
    """
    spec = spec() if isinstance(spec, type) and issubclass(spec, GameSpec) else spec
    if not isinstance(spec, GameSpec):
        raise ParlourError(f"a game is a subclass of kit.GameSpec, not {quote(spec)}")
    _check_parts(spec)
    _check_events(spec)
    if type(catalog.SPECS.get(spec.name)) is type(spec):
        return
    words = spec.name.replace("_", " ").title()
    spec.title = spec.title or words
    spec.env_id = spec.env_id or f"parlour/{words.replace(' ', '')}-v0"
    if not re.fullmatch(r"(\w+/)?\w+-v0", spec.env_id):
        raise ParlourError(f"the env_id of {spec.name} must look like 'parlour/MyGame-v0'")
    for other in catalog.SPECS.values():
        if taken := _names(spec) & _names(other):
            raise ParlourError(f"the name {min(taken)!r} already belongs to the game {other.name}")
    register_ids(spec)
    catalog.register(spec)


def _names(spec: GameSpec) -> set[str]:
    return {spec.env_id, *map(fold, (spec.name, spec.title, *spec.also_called))}


def _check_parts(spec: GameSpec) -> None:
    kind = type(spec)
    missing = [name for name in ("name", "compiled", "event_types") if not hasattr(spec, name)]
    missing += [name for name in ("set_up", "parts") if getattr(kind, name) is vars(GameSpec)[name]]
    if missing:
        raise ParlourError(f"the game {kind.__name__} needs `{missing[0]}`")
    if not isinstance(spec.name, str) or not re.fullmatch("[a-z][a-z0-9_]*", spec.name):
        raise ParlourError(f"a game's name is in lower_case_words, unlike {quote(spec.name)}")
    for hook in (hooks.legal, hooks.name_card, hooks.encode):
        if not spec.compiled.supplies(hook):
            raise ParlourError(f"the game {spec.name} needs the hook `{hook.__name__}`")
    if not isinstance(spec.players, range) or not set() < set(spec.players) <= set(PLAYERS):
        raise ParlourError(f"the `players` of {spec.name} must be a range within {PLAYERS}")


def _check_events(spec: GameSpec) -> None:
    """Check that each event type's JSON keys fit its kinds, which are what the engine acts on."""
    if not spec.event_types:
        raise ParlourError(f"the game {spec.name} needs at least one event type")
    for name, (kinds, _, keys) in spec.event_types.items():
        faults = {
            f"may only have the keys {sorted(_EVENT_KEYS)}": not set(keys) <= _EVENT_KEYS,
            "needs kinds from the kit, or from OWN_KINDS up to 100": not kinds
            or any(kind == DEAL or not 0 <= kind <= 100 for kind in kinds),
            "has `card?`, but only a DRAW hides its card": "card?" in keys and DRAW not in kinds,
            "must have `family` if, and only if, its kinds name a family": any(
                names_family(kind) != ("family" in keys) for kind in kinds
            ),
        }
        for reason, found in faults.items():
            if found:
                raise ParlourError(f"the event type {quote(name)} of {spec.name} {reason}")


def load_games() -> None:
    """Register the env ids of the built-in games, and then load the plug-ins."""
    for spec in catalog.SPECS.values():
        register_ids(spec)
    catalog.INSTALLED.update(catalog.SPECS)
    for entry in importlib.metadata.entry_points(group=GROUP):
        catalog.INSTALLED.add(entry.name)
        _load(entry, may_wait=True)


def _load(entry: importlib.metadata.EntryPoint, may_wait: bool) -> None:
    try:
        register_game(entry.load())
    except (Exception, SystemExit) as error:  # No plug-in may stop the other games from loading.
        if may_wait and "partially initialized" in str(error):  # A circular import.
            catalog.WAITING.append(functools.partial(_load, entry, may_wait=False))
            return
        reason = printable(f"{type(error).__name__}: {error}".partition("\n")[0])
        message = f"the game {quote(entry.name)} failed to load from {entry.value}: {reason}"
        catalog.BROKEN[as_key(entry.name)] = message
        warnings.warn(message, stacklevel=1)
