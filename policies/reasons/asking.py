"""Explanations of asks."""

from collections.abc import Iterator, Sequence

from parlour.envs import PositionError, View
from parlour.envs.engine.log import HIT, LUCKY_DRAW, MISS
from parlour.envs.engine.records import Array
from parlour.envs.positions.view import view_log, view_record
from parlour.envs.spec import Move
from parlour.envs.spec.rules import reader_of

from .chances import Prospects, percentages, prospects


def reason(view: View, move: Move, names: Sequence[str], remembered: Array | None) -> str:
    if remembered is not None:
        return _from_memory(view, move, names, remembered)
    try:
        chances, asks = percentages(view)[move["card"]], prospects(view)
    except PositionError:  # The sampler gave up, so there are no card probabilities.
        return _from_memory(view, move, names, view_log(view))
    lacking = [seat for seat in _askable_seats(view) if not chances[seat]]
    percent = chances[move["target"]]
    if not asks.percent.any():
        return f"No ask can hit now, so this one for {move['card']} will miss"
    passed_over = [*_likelier_guess(view, move, names, asks)] if percent else []
    if percent < asks.percent.max() == 100:
        passed_over.insert(0, _sure_ask(view, names, asks))
    if not passed_over:
        return _about_the_ask(view, move, names, view_log(view), lacking, percent)
    briefly = _about_the_ask(view, move, names, view_log(view)[:0], [], percent)
    return "; ".join([briefly, *passed_over])


def _askable_seats(view: View) -> list[int]:
    sizes = view_record(view)[0]["public"]["sizes"]
    return [seat for seat in range(view.rules.players) if seat != view.seat and sizes[seat]]


def _from_memory(view: View, move: Move, names: Sequence[str], events: Array) -> str:
    """Claim certainty only for what these events show directly, and give no probability."""
    record, card = view_record(view)[0], view.rules.deck.card(move["card"])
    others = _askable_seats(view)
    claims, taker = set(reader_of(view.rules).claims(events, record)), _takers(events).get(card)
    lacking = [
        seat for seat in others if taker not in (None, seat) or (seat, 1 << card, False) in claims
    ]
    alone = not record["public"]["pile"] and {*others} - {*lacking} == {move["target"]}
    percent = 0 if move["target"] in lacking else 100 if taker is not None or alone else None
    return _about_the_ask(view, move, names, events, lacking, percent)


def _about_the_ask(
    view: View,
    move: Move,
    names: Sequence[str],
    events: Array,
    lacking: list[int],
    percent: int | None,
) -> str:
    deck, target, name = view.rules.deck, move["target"], move["card"]
    card, who = deck.card(name), names[target]
    if percent == 0:
        return f"{who} does not hold {name}, so this ask will miss"
    family = deck.family_set(card // len(deck.roles)) & ~deck.set_of(view.position["hand"], "hand")
    takers, asked = _takers(events), _last_asked(view, events, target, card)
    if percent == 100:
        if takers.get(card) == target:
            return f"{who} was seen to get {name}, and still holds it"
        if asked:
            return f"{who} asked for {asked}, and by elimination it holds {name}"
        return f"Nobody else can have {name}, so {who} holds it"
    guess = "This is a guess" + (f", {percent}% likely to hit" if percent else "")
    if held := [other for other, seat in takers.items() if seat == target and family >> other & 1]:
        return f"{guess}: {who} holds {deck.cards[held[0]]}"
    if asked:
        return f"{guess}: {who} asked for {asked}"
    return f"{guess}: {names[lacking[0]]} does not hold {name}" if lacking else guess


def _sure_ask(view: View, names: Sequence[str], asks: Prospects) -> str:
    """Mention an ask that is sure to succeed, but was not chosen."""
    action = (asks.completing if asks.completing.any() else asks.percent).argmax()
    sure = view.rules.move_of(int(action), view.seat)
    known = f"{names[sure['target']]} is sure to hold {sure['card']}"
    if asks.completing.any():
        return f"{known}, and that family could be completed now"
    return f"{known}, but that can wait: it would complete no family, and could be lost again"


def _likelier_guess(view: View, move: Move, names: Sequence[str], asks: Prospects) -> Iterator[str]:
    """If another uncertain ask is much likelier to hit, name it with its drawback, if any."""
    made = view.rules.action_of(move, view.seat)
    best = int((asks.percent * asks.much_likelier[made]).argmax())
    if not asks.much_likelier[made, best]:
        return
    other = view.rules.move_of(best, view.seat)
    offer = f"{names[other['target']]} may hold {other['card']} ({asks.percent[best]}%)"
    if asks.reveals_more[made, best]:
        yield f"{offer}, but that ask would reveal that you hold that family"
    elif asks.further_off[made, best]:
        yield f"{offer}, but that family is further from complete"


def _takers(events: Array) -> dict[int, int]:
    """The seat that was last seen to get each card."""
    return {card: seat for kind, seat, _, card in events.tolist() if kind in (HIT, LUCKY_DRAW)}


def _last_asked(view: View, events: Array, seat: int, card: int) -> str | None:
    """Another card of this family that the seat has asked for since it last gave one away."""
    deck = view.rules.deck
    for kind, actor, target, named in reversed(events.tolist()):
        if kind in (HIT, MISS) and named // len(deck.roles) == card // len(deck.roles):
            if (kind, target) == (HIT, seat):
                break
            if actor == seat and named != card:
                return deck.cards[named]
    return None
