"""Words for what is wrong with a position that cannot have happened."""

from parlour.envs.engine.log import FAMILY, MISS
from parlour.envs.engine.records import Array, Record
from parlour.envs.errors import PositionError
from parlour.envs.spec import ALREADY_DOWN, HAND_IS_OVER, OUT_OF_TURN
from parlour.envs.spec.rules import Rules

_FAULTS = {
    HAND_IS_OVER: "the hand was already over",
    OUT_OF_TURN: "seat {seat} is out of turn: it is seat {public[turn]}'s turn",
    ALREADY_DOWN: "{name} is already down, and cannot be in two places",
}


def against_the_rules(
    rules: Rules, view: Record, log: Array, fault: int, index: int
) -> PositionError:
    """An event that the table, as it stood, did not allow."""
    kind, seat, target, card = log[index].tolist()
    name = f"the {rules.deck.families[card]} family" if kind == FAMILY else rules.deck.cards[card]
    reason = {**_FAULTS, **rules.spec.faults}[fault].format(
        seat=seat, target=target, name=name, observer=view["seat"], public=view["public"]
    )
    return PositionError(reason, index)


def hand_against_table(rules: Rules, view: Record, log: Array) -> PositionError | None:
    """A hand that disagrees with where the events have put the cards, if it does."""
    public, seat = view["public"], int(view["seat"])
    hand, received = int(view["hands"][seat]), int(public["holds"][seat])
    elsewhere = hand & int(public["down"] | public["located"]) & ~received
    if wrong := elsewhere | received & ~hand:
        cards = map(rules.deck.card, rules.deck.names(wrong))
        index, card = min((_last_moved(rules, log, card), card) for card in cards)
        name = rules.deck.cards[card]
        if hand >> card & 1:
            return PositionError(f"{name} is in two places: here, and in the hand", index)
        return PositionError(
            f"seat {seat} gets {name} and keeps it, but it is not in the hand", index
        )
    if hand.bit_count() != public["sizes"][seat]:
        return PositionError(
            f"the hand has the wrong size: {hand.bit_count()} cards, where the deal and the events "
            f"leave seat {seat} with {public['sizes'][seat]}"
        )
    return None


def _last_moved(rules: Rules, log: Array, card: int) -> int:
    laid, family = log["kind"] == FAMILY, card // len(rules.deck.roles)
    moved = ~laid & (log["kind"] != MISS) & (log["card"] == card)
    return int((moved | laid & (log["card"] == family)).nonzero()[0][-1])
