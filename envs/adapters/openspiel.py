"""Making an OpenSpiel game. This module can be imported without OpenSpiel."""

import json
import urllib.parse
from typing import Any

from parlour.core.errors import require_extra
from parlour.envs.spec.layout import layout_of
from parlour.envs.spec.rules import Rules


def make_openspiel(
    game: str,
    players: int = 4,
    *,
    encoding: str = "knowledge",
    history_length: int | None = None,
    **rules: Any,
) -> Any:
    """Make a `pyspiel.Game` with the `win` reward. The last seat deals the first hand.

    `encoding` and `history_length` apply to observation tensors. Information states have perfect
    recall, so they have a tensor (in the `events` encoding) only if a game is one hand of at most
    4,096 events. The game type's `provides_information_state_tensor` says whether they have one.
    """
    require_extra("openspiel", "pyspiel")
    from .openspiel_game import SpielGame

    layout = layout_of(Rules.of(game, players, **rules), encoding, history_length)
    changed = layout.rules.changed
    parameters = {
        "players": layout.players,
        "rules": urllib.parse.quote(json.dumps(changed)) if changed else "",
        "encoding": layout.encoding,
        "history_length": layout.history_length if history_length else 0,
    }
    return SpielGame(layout.game, parameters)
