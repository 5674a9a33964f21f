"""Checking a user's position, and turning it into a `View` of what its seat knows."""

import contextlib
import functools
from collections.abc import Mapping
from typing import Any

from parlour.core.errors import ParlourError
from parlour.envs.errors import PositionError
from parlour.envs.positions.view import LENIENT_HINT, View
from parlour.envs.spec.rules import Rules

from .lenient import read_leniently, read_stated
from .schema import parse_position
from .strict import read_strictly


def read_position(position: object) -> View:
    """Check a position (a dict or JSON text), and rebuild what its seat knows.

    An invalid position raises `PositionError`.
    """
    fields = parse_position(position)
    try:
        game, players, options = fields["game"], fields.get("players", 4), fields.get("rules")
        rules = Rules(game, players, options) if options else _default_rules(game, players)
        if not rules.spec.reads_positions:
            raise ParlourError(f"{rules.game} cannot read positions: it has no `replay_event` hook")
        return (_read_or_hint if fields.get("strict", True) else read_leniently)(rules, fields)
    except PositionError:
        raise
    except ParlourError as error:
        raise PositionError(str(error)) from None


def _read_or_hint(rules: Rules, position: Mapping[str, Any]) -> View:
    try:
        return read_strictly(rules, position)
    except ParlourError as refusal:
        with contextlib.suppress(ParlourError):
            read_stated(rules, position)  # The hint helps only if a lenient reading would work.
            refusal.args = (f"{refusal}{LENIENT_HINT}",)
        raise


_default_rules = functools.lru_cache(maxsize=64)(Rules.of)
