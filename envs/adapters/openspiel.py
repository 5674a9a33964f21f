"""The way in to OpenSpiel, which can be imported without it."""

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
    """Make an OpenSpiel game, which pays the `win` reward. The last seat deals the first hand.

    Information states have perfect recall. So they have a tensor, the `events` encoding, only where
    a game is one hand of at most 4,096 events: `provides_information_state_tensor` says so.

    Args:
        game: A name in `GAMES`.
        players: From 2 to 8.
        encoding: That of its observation tensors.
        history_length: How many events its tensors hold. An information state's holds them all.
        **rules: The game's rule options.

    Returns:
        A `pyspiel.Game`.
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
