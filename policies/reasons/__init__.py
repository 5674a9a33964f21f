"""A sentence for a player on a move: facts that the seat can be sure of, or that it is a guess.

Each rule set's file has `why(view, move, names)`. It reads only the view, so any bot's move can be
given a reason, and no hidden card can change one.
"""

from collections.abc import Sequence

from parlour.core.errors import quote
from parlour.envs import ParlourError, View
from parlour.envs.spec import Move

from . import asking, sevens

_BY_RULE_SET = {"asking": asking.why, "sevens": sevens.why}


def why(view: View, move: Move, names: Sequence[str] | None = None) -> str:
    """`names` has one for each seat, in place of "seat 2"."""
    seats, rule_set = range(view.rules.players), view.rules.spec.rule_set
    called = [f"seat {seat}" for seat in seats] if names is None else names
    if not isinstance(called, list | tuple) or len(called) != len(seats):
        raise ParlourError(f"names must list the {len(seats)} seats' names, not {quote(names)}")
    if "card" not in move:
        sentence = f"There is no card to name, so the only move is to {move['type']}"
    elif rule_set in _BY_RULE_SET:
        sentence = _BY_RULE_SET[rule_set](view, move, called)
    else:
        raise ParlourError(f"{view.rules.game} has no reasons: add {rule_set} to policies/reasons")
    return (sentence[0].upper() + sentence[1:] if names is None else sentence) + "."
