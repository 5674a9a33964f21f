"""Explanations of plays in Sevens."""

from collections.abc import Sequence

from parlour.envs import View
from parlour.envs.engine.records import Array
from parlour.envs.positions.view import view_record
from parlour.envs.spec import Move


def reason(view: View, move: Move, names: Sequence[str], remembered: Array | None) -> str:
    """If `remembered` is given, the bot does not count cards, so blocking is never the reason."""
    deck, record = view.rules.deck, view_record(view)[0]
    card, hand, public = deck.card(move["card"]), int(record["hands"][view.seat]), record["public"]
    choices = view.mask.nonzero()[0].tolist()

    def spoken(index: int) -> str:
        return deck.spoken(deck.cards[index])

    if not int(public["playable"]) >> card & 1:
        return f"The app allows {spoken(card)}, though by the usual rules it does not fit"
    if hand & int(public["playable"]) == 1 << card:
        return f"{spoken(card)} is the only card in hand that can be played"
    ways = _beyond(view, card)
    if not ways:
        return f"{spoken(card)} ends its row, so it lets no other card out"
    following = " and ".join(spoken(way[0]) for way in ways)
    if all(hand >> way[0] & 1 for way in ways):
        return f"{spoken(card)} lets out only {following}, already in hand"
    if own := [later for way in ways for later in way if hand >> later & 1]:
        farthest = max(own, key=lambda later: abs(later - card))
        return f"{spoken(card)} opens the way toward {spoken(farthest)}, which is in hand"
    blocked = {
        other: sum(not hand >> later & 1 for way in _beyond(view, other) for later in way)
        for other in choices
    }
    kept = max(choices, key=blocked.__getitem__)
    if remembered is None and blocked[kept] > blocked.get(card, 0):
        return f"Keeping {spoken(kept)} back blocks {blocked[kept]} cards in other hands"
    return f"{spoken(card)} lets out {following}, and leads to no card in hand"


def _beyond(view: View, card: int) -> list[list[int]]:
    """The cards that a playable card blocks, nearest first, in each direction that has any."""
    public, ranks = view_record(view)[0]["public"], len(view.rules.deck.roles)
    rank = card % ranks
    pivot = int(public["pivot"]) if public["begun"] else rank
    up = range(card + 1, card - rank + ranks) if rank >= pivot else ()
    down = range(card - 1, card - rank - 1, -1) if rank <= pivot else ()
    return [list(way) for way in (up, down) if way]
