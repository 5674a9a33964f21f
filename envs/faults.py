"""Words for what is wrong with a position that cannot have happened."""

from .engine import clues, replay
from .engine.records import DRAW, FAMILY, HIT, LUCKY_DRAW, MISS, PASS, PLAY, Array, Record
from .engine.sevens import RANKS, row_ends
from .errors import PositionError
from .rules import Rules


def against_the_rules(
    rules: Rules, view: Record, log: Array, fault: int, index: int
) -> PositionError:
    """An event that the table, as it stood, did not allow."""
    table, (kind, seat, target, card) = view["table"], log[index].tolist()
    name = f"the {rules.deck.families[card]} family" if kind == FAMILY else rules.deck.cards[card]
    due = f"it is seat {table['turn']}'s turn" if table["turn"] >= 0 else "no card has been played"
    reasons = {
        replay.HAND_IS_OVER: "the hand was already over",
        replay.OUT_OF_TURN: f"seat {seat} is out of turn: {due}",
        replay.MUST_DRAW: f"seat {table['drawer']} must draw first",
        replay.NO_DRAW_DUE: f"seat {seat} draws, but no draw is due",
        replay.SECRET_CARD: f"seat {view['seat']} cannot have seen the card that seat {seat} drew",
        replay.EMPTY_TARGET: f"seat {seat} asks seat {target}, which holds no cards",
        replay.ALREADY_DOWN: f"{name} is already down, and cannot be in two places",
        replay.NOT_PLAYABLE: f"{name} does not fit on the table",
        replay.NOT_COMPLETED: f"seat {seat} lays down {name}, which it has not just completed",
        replay.FAMILY_NOT_LAID: "one seat holds every card in play, and must lay its families down",
    }
    return PositionError(reasons[fault], index)


def hand_against_table(rules: Rules, view: Record, log: Array) -> PositionError | None:
    """A hand that disagrees with where the events have put the cards, if it does."""
    table, seat = view["table"], int(view["seat"])
    hand, received = int(view["hands"][seat]), int(table["holds"][seat])
    elsewhere = hand & int(table["down"] | table["located"]) & ~received
    blamed = [(_last_moved(rules, log, card), card) for card in _each(elsewhere | received & ~hand)]
    if blamed:
        index, card = min(blamed)
        name = rules.deck.cards[card]
        if hand >> card & 1:
            return PositionError(f"{name} is in two places: here, and in the hand", index)
        return PositionError(
            f"seat {seat} gets {name} and keeps it, but it is not in the hand", index
        )
    if hand.bit_count() != table["sizes"][seat]:
        return PositionError(
            f"the hand has the wrong size: {hand.bit_count()} cards, where the deal and the events "
            f"leave seat {seat} with {table['sizes'][seat]}"
        )
    return None


def against_the_cards(
    rules: Rules, view: Record, log: Array, clash: int, index: int, seat: int, card: int
) -> PositionError:
    """An event that needs a card to be where it cannot be."""
    name, family = rules.deck.cards[card], rules.deck.families[card // len(rules.deck.roles)]
    if clash == clues.KEPT_A_FAMILY:
        reason = f"seat {seat} holds the whole {family} family, and must lay it down"
        return PositionError(reason, index if index >= 0 else None)
    if clash == clues.HAS_NO_SUCH_FAMILY:
        return PositionError(f"seat {seat} asks for {name}, but can hold no {family} card", index)
    if clash == clues.CANNOT_LACK:
        deed = "knocks, but could play" if rules.sevens else "would have to lack, but holds,"
        return PositionError(f"seat {seat} {deed} {name}", index)
    denial = _first_denial(log[:index], seat, card)
    if denial is not None and rules.sevens:
        return PositionError(
            f"seat {seat} knocks, but could play {name}, as events[{index}] proves", denial
        )
    reason = (
        "the card is in two places"
        if denial is None
        else f"events[{denial}] shows that it lacked it"
    )
    return PositionError(f"seat {seat} cannot have {name}: {reason}", index)


def _each(cards: int) -> list[int]:
    return [card for card in range(cards.bit_length()) if cards >> card & 1]


def _last_moved(rules: Rules, log: Array, card: int) -> int:
    kinds, family = log["kind"], card // len(rules.deck.roles)
    moved = ((kinds == HIT) | (kinds == PLAY) | (kinds == LUCKY_DRAW)) & (log["card"] == card)
    return int((moved | (kinds == FAMILY) & (log["card"] == family)).nonzero()[0][-1])


def _first_denial(log: Array, seat: int, card: int) -> int | None:
    """The first event, since it last drew, in which a seat showed that it lacks a card."""
    denial, down, pivot = None, 0, 0
    for index, (kind, actor, target, named) in enumerate(log.tolist()):
        asked = named == card and (
            (kind == MISS and seat in (actor, target)) or (kind == HIT and seat == target)
        )
        knocked = kind == PASS and actor == seat and row_ends(down, pivot) >> card & 1
        if kind == PLAY:
            down, pivot = down | 1 << named, pivot if down else named % RANKS
        elif kind in (DRAW, LUCKY_DRAW) and actor == seat:
            denial = None
        elif denial is None and (asked or knocked):
            denial = index
    return denial
