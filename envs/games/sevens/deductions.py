"""What the knocks make likely."""

from parlour.envs.engine import hooks
from parlour.envs.engine.jit import inlined
from parlour.envs.engine.records import Record, all_cards

from .records import SEVENS


@SEVENS.implements(hooks.estimated)
def unseen(public: Record, hand: int) -> int:
    return all_cards(public.rules) & ~public.down & ~hand


@inlined
def chance_of_holding(public: Record, seat: int, other: int, card: int) -> float:
    """The chance that `other` holds a card that `seat` cannot see."""
    total = 0
    for rival in range(public.rules.players):
        total += public.sizes[rival] * (rival != seat) * (~public.lacks[rival] >> card & 1)
    return public.sizes[other] * (~public.lacks[other] >> card & 1) / total
