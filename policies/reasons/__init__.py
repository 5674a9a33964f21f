"""One-sentence explanations of moves, which agree with the probabilities of `View.holders`.

Each rule set's file has `reason(view, move, names, remembered)`. It reads only the view, so no
hidden card can change a reason.
"""

from collections.abc import Callable, Sequence

from parlour.core.errors import quote
from parlour.envs import ParlourError, View
from parlour.envs.engine.records import Array
from parlour.envs.spec import Move

from . import asking, sevens
from .chances import percentages

__all__ = ["AT_RANDOM", "percentages", "reason", "why"]

AT_RANDOM = "This move was picked at random"
_BY_RULE_SET = {"asking": asking.reason, "sevens": sevens.reason}


def reason(view: View, move: Move, names: Sequence[str], remembered: Array | None = None) -> str:
    """Explain a move from all that the seat knows, or only from the `remembered` events."""
    rule_set = view.rules.spec.rule_set
    if rule_set not in _BY_RULE_SET:
        raise ParlourError(f"{view.rules.game} has no reasons for moves, so none can be explained")
    return _BY_RULE_SET[rule_set](view, move, names, remembered)


def why(
    view: View,
    move: Move,
    names: Sequence[str] | None = None,
    explain: Callable[[View, Move, Sequence[str]], str] = reason,
) -> str:
    """Return the reason as a full sentence. `names` replaces default seat names like "seat 2"."""
    seats = range(view.rules.players)
    called = [f"seat {seat}" for seat in seats] if names is None else names
    if not isinstance(called, list | tuple) or len(called) != len(seats):
        raise ParlourError(f"names must list the {len(seats)} seats' names, not {quote(names)}")
    if "card" not in move:
        return f"There is no card to name, so the only move is to {move['type']}."
    sentence = explain(view, move, called)
    return (sentence[0].upper() + sentence[1:] if names is None else sentence) + "."
