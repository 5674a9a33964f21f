"""How `reset(options=…)` chooses the start of a game, in every kind of env."""

import difflib
import warnings
from collections.abc import Mapping
from typing import Any

from parlour.core.errors import ParlourError, as_key, quote
from parlour.envs.errors import PositionError
from parlour.envs.positions.reading import read_position
from parlour.envs.positions.view import View
from parlour.envs.spec.rules import Rules

Start = dict[str, Any]
"""A `deck` and a `dealer`, either of which may be missing; or a `position`, as a `View`."""
_KEYS = "deck", "dealer", "position"
_NEAR_MISS = 0.75


def read_start(options: Mapping[str, Any] | None, rules: Rules) -> Start:
    """Ignore unknown keys, because frameworks pass their own. Warn if a key looks like a typo."""
    if not options:
        return {}
    if not isinstance(options, Mapping):
        raise ParlourError(f"options must be a dict, not {quote(options)}")
    start = {}
    for written, value in options.items():
        if (key := as_key(written)) not in _KEYS:
            for meant in difflib.get_close_matches(key, _KEYS, 1, _NEAR_MISS):
                message = f"reset ignores the option {quote(written)}: did you mean {meant!r}?"
                warnings.warn(message, stacklevel=2)
        elif value is not None:
            start[key] = value
    if "position" not in start:
        return start
    if len(start) > 1:
        raise ParlourError("reset takes either a position, or a deck and a dealer")
    position = start["position"]
    view = position if isinstance(position, View) else read_position(position)
    if view.rules != rules:
        raise PositionError(f"this env plays {rules}, but the position is for {view.rules}")
    if view.sample_deals(1, seed=0).game(0).over:
        raise PositionError("the game is already over in this position")
    return {"position": view}
