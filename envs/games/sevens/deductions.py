"""What the knocks make likely."""

from parlour.envs.engine import hooks
from parlour.envs.engine.jit import inlined
from parlour.envs.engine.records import Record, all_cards

from .records import SEVENS


@SEVENS.implements(hooks.estimated)
def unseen(table: Record, hand: int) -> int:
    return all_cards(table.rules) & ~table.down & ~hand


@inlined
def chance_of_holding(table: Record, seat: int, other: int, card: int) -> float:
    """The chance that `other` holds a card that `seat` cannot see."""
    total = 0
    for rival in range(table.rules.players):
        total += table.sizes[rival] * (rival != seat) * (~table.lacks[rival] >> card & 1)
    return table.sizes[other] * (~table.lacks[other] >> card & 1) / total
