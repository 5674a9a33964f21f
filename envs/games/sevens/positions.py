"""What a position proves about the deck; a match's totals; and positions with no history."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from parlour.core.errors import ParlourError, whole
from parlour.envs.engine import hooks
from parlour.envs.engine.clues import (
    CANNOT_HOLD,
    CANNOT_LACK,
    FITS,
    note_giving_up,
    note_lacking,
    note_need,
)
from parlour.envs.engine.log import PLAY
from parlour.envs.engine.records import NO_CARD, NOBODY, Array, Record
from parlour.envs.errors import PositionError

from .deck import ANY_SEVEN, DOMINO
from .records import SEVENS
from .rules import rank_of, row_ends

if TYPE_CHECKING:
    from parlour.envs import Rules


@SEVENS.implements(hooks.gather_clues)
def gather_clues(
    view: Record, clues: Record, events: Array, whole: bool, with_hand: bool
) -> tuple[int, int, int, int]:
    public, rules = view.public, view.public.rules
    down, pivot, playable = 0, 0, rules.opening
    for index, event in enumerate(events):
        seat, card = event.seat + 0, event.card + 0
        if event.kind == PLAY:
            if note_giving_up(clues, seat, 1 << card) != NO_CARD:
                return CANNOT_HOLD, index, seat, card
            down, pivot = down | 1 << card, pivot if down else rank_of(rules, card)
            playable = row_ends(rules.family_firsts, rules.family_size, down, pivot)
        else:
            held = note_lacking(clues, seat, playable)
            if held != NO_CARD:
                return CANNOT_LACK, index, seat, held
    could_knock = public.begun or rules.knocks_first
    if whole and with_hand and could_knock and public.turn not in (NOBODY, view.seat):
        note_need(clues, 0, True, playable, clues.received[public.turn])  # It has not knocked.
    return FITS, 0, 0, 0


def ends_of_rows(rules: "Rules", down: int, pivot: int) -> int:
    return row_ends(rules.deck.firsts, len(rules.deck.roles), down, pivot)


def fixed_pivot(rules: "Rules") -> int | None:
    start, deck = rules.option("start"), rules.deck
    if start == DOMINO:
        return None
    return deck.roles.index("7" if start == ANY_SEVEN else deck.split(start)[1])


def explain_clash(
    rules: "Rules", log: Array, clash: int, index: int, seat: int, card: int
) -> PositionError:
    name, down, pivot = rules.deck.cards[card], 0, fixed_pivot(rules)
    if clash == CANNOT_LACK:
        return PositionError(f"seat {seat} knocks, but could play {name}", index)
    for earlier, (kind, actor, _, played) in enumerate(log[:index].tolist()):
        if kind == PLAY:
            down, pivot = down | 1 << played, pivot if down else played % len(rules.deck.roles)
        elif actor == seat and ends_of_rows(rules, down, pivot or 0) >> card & 1:
            reason = f"seat {seat} knocks, but could play {name}, as events[{index}] proves"
            return PositionError(reason, earlier)
    return PositionError(f"seat {seat} cannot have {name}: the card is in two places", index)


def most_points(rules: "Rules") -> int:
    """The most that one hand can cost a seat."""
    suits, ranks = rules.deck.shape
    held = -(-suits * ranks // rules.players)
    pips = sum(ranks - place // suits for place in range(held))
    return pips if rules.option("scoring") == "pips" else held


def match_keys(rules: "Rules", public: Record) -> dict[str, Any]:
    if rules.option("hands") == 1:
        return {}
    totals = public["scores"][: rules.players].tolist()
    return {"totals": totals, "hands_played": int(public["hands_played"])}


def read_match(rules: "Rules", position: Mapping[str, Any], public: Record) -> None:
    played = whole("hands_played", position.get("hands_played", 0), 0, rules.option("hands") - 1)
    totals = position.get("totals", [] if played else [0] * rules.players)
    if len(totals) != rules.players:
        raise ParlourError(f"totals needs one number for each of the {rules.players} seats")
    # Each hand has one winner, who scores 0, and costs every other seat at least 1.
    fewest_wins = [max(played - total, 0) for total in totals]
    most_wins = [played - -(-total // most_points(rules)) for total in totals]
    if min(most_wins) < 0 or not sum(fewest_wins) <= played <= sum(most_wins):
        raise ParlourError(f"{played} earlier hands cannot give the totals {totals}")
    public["hands_played"], public["scores"][: rules.players] = played, totals


def read_snapshot(rules: "Rules", position: Mapping[str, Any], public: Record) -> None:
    """It is taken to be the observer's turn, and nobody is known to lack anything."""
    if "table" not in position:
        raise ParlourError("`table` and `sizes` go together, in place of `events`")
    sizes, down = position["sizes"], rules.deck.set_of(position["table"], "table")
    each, extra = divmod(len(rules.deck.cards), rules.players)
    if max(sizes) > each + 1 or sizes.count(each + 1) > extra or sizes.count(0) > 1:
        raise ParlourError(f"no deal to {rules.players} players leads to the sizes {sizes}")
    if down:
        pivot = _pivot(rules, position.get("lead"), down)
        public["begun"], public["down"], public["pivot"] = True, down, pivot
        public["playable"], public["finished"] = ends_of_rows(rules, down, pivot), 0 in sizes
    if down or not public["rules"]["holder_starts"]:
        public["turn"] = NOBODY if public["finished"] else position["seat"]


def _pivot(rules: "Rules", named_lead: str | None, down: int) -> int:
    deck, start = rules.deck, rules.option("start")
    lead = {DOMINO: named_lead, ANY_SEVEN: None}.get(start, start)
    if lead is not None and not down >> deck.card(lead) & 1:
        raise ParlourError(f"the first card, {deck.cards[deck.card(lead)]}, is not on the table")
    known = fixed_pivot(rules) if lead is None else deck.card(lead) % len(deck.roles)
    ranks = range(len(deck.roles)) if known is None else [known]
    stranded = {rank: down & ~_reachable(rules, down, rank) for rank in ranks}
    pivots = [rank for rank in ranks if not stranded[rank]]
    if not pivots:
        card = deck.names(min(stranded.values(), key=int.bit_count))[0]
        raise ParlourError(f"{card} cannot be on the table: its row has a gap")
    if len({ends_of_rows(rules, down, pivot) for pivot in pivots}) > 1:
        raise ParlourError(
            "several ranks could have started these rows: name the first card as `lead`"
        )
    return pivots[len(pivots) // 2]


def _reachable(rules: "Rules", down: int, pivot: int) -> int:
    played = 0
    while more := ends_of_rows(rules, played, pivot) & down:
        played |= more
    return played
