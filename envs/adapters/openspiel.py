"""The way in to OpenSpiel, which can be imported without it."""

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
    """A `pyspiel.Game` that pays the `win` reward. The last seat deals the first hand.

    `encoding` is that of its observation tensors. Its information state tensors are the `events`
    encoding, and recall `history_length` events.
    """
    require_extra("openspiel", "pyspiel")
    from .openspiel_game import game_for

    table = Rules.of(game, players, **rules)
    layout = layout_of(table, encoding, history_length)
    return game_for(table, layout.encoding, history_length and layout.history_length)
