"""Positions of the asking games: their events, their replay, and what they prove about the deal."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from parlour.core.errors import ParlourError
from parlour.envs.engine import deal_sampler, hooks
from parlour.envs.engine.deal_sampler import CANNOT_HOLD, CANNOT_LACK, FITS
from parlour.envs.engine.intrinsics import count, lowest, members
from parlour.envs.engine.jit import jit
from parlour.envs.engine.log import DRAW, FAMILY, FOUL, HIT, LUCKY_DRAW, MISS
from parlour.envs.engine.records import MAX_SEATS, NO_CARD, NOBODY, Array, Record, family_cards
from parlour.envs.errors import PositionError
from parlour.envs.spec import positions
from parlour.envs.spec.positions import Claim, EventType, PositionReader, Tally

from .rules import ASKING, advance, is_lucky, note_ask, note_draw, note_family, note_foul


def _ask_in_words(ask: dict[str, Any]) -> str:
    return f"asks seat {ask['target']} for {ask['card']}: {'given' if ask['given'] else 'no'}"


def _draw_in_words(draw: dict[str, Any]) -> str:
    return f"draws {draw.get('card') or 'a card'}"


TYPES = {
    "ask": EventType({HIT: "hit", MISS: "miss"}, _ask_in_words, ("target", "card", "given")),
    "draw": EventType({DRAW: "draw", LUCKY_DRAW: "lucky draw"}, _draw_in_words, ("card?",)),
    "family": EventType(
        {FAMILY: "family"}, "lays down the {family} family".format_map, ("family",)
    ),
    "foul": EventType({FOUL: "foul"}, "fouls".format_map),
}

_CODES = range(positions.OWN_FAULTS, positions.OWN_FAULTS + 6)
MUST_DRAW, NO_DRAW_DUE, SECRET_CARD, EMPTY_TARGET, NOT_COMPLETED, NOT_LAID = _CODES
FAULTS = {
    MUST_DRAW: "seat {public[drawer]} must draw first",
    NO_DRAW_DUE: "seat {seat} draws, but no draw is due",
    SECRET_CARD: "seat {observer} cannot have seen the card that seat {seat} drew",
    EMPTY_TARGET: "seat {seat} asks seat {target}, which holds no cards",
    NOT_COMPLETED: "seat {seat} lays down {name}, which it has not just completed",
    NOT_LAID: "one seat holds every card in play, and must lay its families down",
}
HAS_NO_SUCH_FAMILY, KEPT_A_FAMILY = CANNOT_LACK + 1, CANNOT_LACK + 2  # Kinds of conflict.


@ASKING.implements(hooks.replay_event)
def replay_event(public: Record, event: Record, before: Record, observer: int) -> int:
    seat, target, card = event.seat + 0, event.target + 0, event.card + 0
    if event.kind == FAMILY:
        return _replay_family(public, seat, card, before)
    if hooks.end_replay(public):
        return NOT_LAID
    if public.finished:
        return positions.HAND_IS_OVER
    if public.drawer != NOBODY and (event.kind != DRAW or seat != public.drawer):
        return MUST_DRAW
    if event.kind == DRAW:
        lucky = is_lucky(public, card)
        if public.drawer == NOBODY:
            return NO_DRAW_DUE
        if card != NO_CARD and seat != observer and not lucky:
            return SECRET_CARD
        event.kind = LUCKY_DRAW if lucky else DRAW
        note_draw(public, seat, lucky)
    elif seat != public.turn:
        return positions.OUT_OF_TURN
    elif event.kind == FOUL:
        note_foul(public, seat)
    elif not public.sizes[target]:
        return EMPTY_TARGET
    elif public.down >> card & 1:
        return positions.ALREADY_DOWN
    else:
        note_ask(public, seat, target, card, event.kind == HIT)
    return 0


@jit
def _replay_family(public: Record, seat: int, family: int, before: Record) -> int:
    if public.down & family_cards(public.rules, family):
        return positions.ALREADY_DOWN
    received = before.kind in (DRAW, LUCKY_DRAW) or (
        before.kind == HIT and before.card // public.rules.family_size == family
    )
    if public.sizes[seat] < public.rules.family_size or (
        public.begun and not (received and before.seat == seat)
    ):
        return NOT_COMPLETED
    note_family(public, seat, family)
    return 0


@ASKING.implements(hooks.end_replay)
def advance_if_possible(public: Record) -> int:
    """With every card in one hand, `advance` would search forever for a seat that can ask."""
    holders = 0
    for size in public.sizes:
        holders += size > 0
    if holders == 1 and public.pile == 0:
        return NOT_LAID
    advance(public)
    return 0


@ASKING.implements(hooks.constrain_deck)
def constrain_deck(
    view: Record, constraints: Record, events: Array, whole: bool, with_hand: bool
) -> tuple[int, int, int, int]:
    rules = view.public.rules
    next_place, down, grown = rules.dealt, 0, (1 << rules.players) - 1
    for index, event in enumerate(events):
        kind, seat, card = event.kind, event.seat + 0, event.card + 0
        held = lacked = 0
        if kind == FAMILY:
            held = family_cards(rules, card)
        else:
            keeper, kept = _none_complete(constraints, rules, grown, down)
            if kept != NO_CARD:
                return KEPT_A_FAMILY, index, keeper, kept
            grown = 0
        if kind in (DRAW, LUCKY_DRAW):
            constraints.received[seat] |= 1 << next_place
            if card != NO_CARD and not deal_sampler.confine(constraints, card, 1 << next_place):
                return CANNOT_HOLD, index, seat, card
            before = events[max(index - 1, 0)]
            if kind == DRAW and rules.lucky_draw and before.kind == MISS:
                lacked = 1 << before.card
            if kind == LUCKY_DRAW:
                deal_sampler.reveal(constraints, seat, card)
            next_place, grown = next_place + 1, 1 << seat
        elif kind in (HIT, MISS):
            if deal_sampler.note_lacking(constraints, seat, 1 << card) != NO_CARD:
                return CANNOT_LACK, index, seat, card
            if not _has_family(constraints, rules, seat, card // rules.family_size):
                return HAS_NO_SUCH_FAMILY, index, seat, card
            grown, seat = (kind == HIT) << seat, event.target + 0
            held, lacked = (kind == HIT) << card, (kind == MISS) << card
        wrong = deal_sampler.note_lacking(constraints, seat, lacked)
        if wrong != NO_CARD:
            return CANNOT_LACK, index, seat, wrong
        wrong = deal_sampler.note_giving_up(constraints, seat, held)
        if wrong != NO_CARD:
            return CANNOT_HOLD, index, seat, wrong
        if kind == HIT:
            deal_sampler.reveal(constraints, event.seat + 0, card)
        else:
            down |= held
    keeper, kept = _none_complete(constraints, rules, grown * whole, down)
    if kept != NO_CARD:
        return KEPT_A_FAMILY, len(events) - 1, keeper, kept
    return FITS, 0, 0, 0


@jit
def _slot(rules: Record, family: int, seat: int, cards: int) -> int:
    """Choose where to store a need, which is the constraint that a seat holds or lacks some card.

    Needs with the same family, seat and number of cards are about the same cards. They share a
    slot, because only the strictest has to be stored.
    """
    return 2 * ((family * MAX_SEATS + seat) * rules.family_size + count(cards) - 1)


@jit
def _has_family(constraints: Record, rules: Record, seat: int, family: int) -> bool:
    cards = family_cards(rules, family)
    if constraints.holds[seat] & cards:
        return True
    cards &= constraints.hidden
    slot = _slot(rules, family, seat, cards) + 1
    return deal_sampler.note_need(constraints, slot, True, cards, constraints.received[seat])


@jit
def _none_complete(constraints: Record, rules: Record, seats: int, down: int) -> tuple[int, int]:
    """Require that none of these seats holds a whole family, which it would have had to lay."""
    for seat in members(seats):
        for family in range(rules.families):
            cards = family_cards(rules, family)
            if cards & (down | ~(constraints.hidden | constraints.holds[seat])):
                continue
            hidden = cards & constraints.hidden
            slot, elsewhere = _slot(rules, family, seat, hidden), ~constraints.received[seat]
            if not deal_sampler.note_need(constraints, slot, False, hidden, elsewhere):
                return seat, lowest(cards)
    return 0, NO_CARD


class AskingReader(PositionReader):
    faults = FAULTS
    stand_ins: Mapping[str, str] = {"pass": "foul"}

    def explain_clash(
        self, log: Array, clash: int, index: int, seat: int, card: int
    ) -> tuple[str, int]:
        name, family = self.deck.cards[card], self.deck.families[card // len(self.deck.roles)]
        proof = "the card is in two places"
        if (denial := _first_denial(log[: max(index, 0)], seat, card)) is not None:
            proof = f"events[{denial}] shows that it lacked it"
        reasons = {
            KEPT_A_FAMILY: f"holds the whole {family} family, and must lay it down",
            HAS_NO_SUCH_FAMILY: f"asks for {name}, but can hold no {family} card",
            CANNOT_LACK: f"holds {name}, but this event shows that it does not",
            CANNOT_HOLD: f"cannot have {name}: {proof}",
        }
        return f"seat {seat} {reasons[clash]}", index

    def read_snapshot(self, position: Mapping[str, Any], public: Record) -> None:
        """Assume that it is the observer's turn. By default, the pile has all remaining cards."""
        seat, sizes, deck = position["seat"], position["sizes"], self.deck
        self._lay_listed(position.get("laid", [()] * self.players), public)
        in_play, most = len(deck.cards) - int(public["down"]).bit_count(), int(public["pile"])
        pile = position.get("pile", min(max(in_play - sum(sizes), 0), most))
        if pile > most:
            raise ParlourError(f"pile is {pile}, but under these rules it starts with {most} cards")
        hand = deck.set_of(position["hand"], "hand")
        for family, name in enumerate(deck.families):
            if not self.deck.family_set(family) & ~hand:
                raise ParlourError(
                    f"seat {seat} holds the whole {name} family, and must lay it down"
                )
        if in_play and not hand and not pile:
            raise ParlourError(f"seat {seat} has no cards and there is no pile, so it has no turn")
        public["pile"], public["begun"], public["finished"] = pile, True, not in_play
        public["turn"] = seat if in_play else NOBODY

    def snapshot(self, public: Record) -> dict[str, Any]:
        families = list(enumerate(self.deck.families))
        laid = public["laid"][: self.players].tolist()
        names = [[name for index, name in families if own >> index & 1] for own in laid]
        return {"laid": names, "pile": int(public["pile"])}

    def check_ending(self, log: Array, view: Record) -> None:
        for index, (kind, seat, _, family) in enumerate(log.tolist()):
            if kind == FAMILY and not view["public"]["laid"][seat] >> family & 1:
                name = self.deck.families[family]
                raise PositionError(f"the {name} family is not in seat {seat}'s `laid`", index)

    def follow(self, position: Mapping[str, Any], log: Array, view: Record, tally: Tally) -> None:
        public, hand, sizes = view["public"], int(view["hands"][view["seat"]]), tally.sizes
        quiet, missed, lucky_draw, layers = 0, None, self.options["lucky_draw"], {}
        for index, (kind, seat, target, card) in enumerate(log.tolist()):
            quiet = 0 if kind in (DRAW, FAMILY) else quiet + 1
            if kind == HIT:
                sizes[seat], sizes[target] = sizes[seat] + 1, sizes[target] - 1
            elif kind == DRAW:
                sizes[seat], tally.pile = sizes[seat] + 1, tally.pile - 1
                if lucky_draw and missed == (seat, card):
                    log["kind"][index] = LUCKY_DRAW
            elif kind == FAMILY and card not in layers and not hand & self.deck.family_set(card):
                layers[card] = seat
                sizes[seat] -= len(self.deck.roles)
            missed = (seat, card) if kind == MISS else None
        if "laid" in position:
            self._lay_listed(position["laid"], public)
        else:
            for family, seat in layers.items():
                self._lay(public, seat, family)
        public["quiet"], public["begun"] = min(quiet, self.options["stall_limit"]), True

    def claims(self, log: Array, view: Record) -> Iterator[Claim]:
        """Yield who holds or lacks cards, newest first, unless a later event outdated it."""
        down, roles = int(view["public"]["down"]), len(self.deck.roles)
        moved, drawn, spent = down, set[int](), [down] * self.players
        for kind, seat, target, card in reversed(log.tolist()):
            if kind in (DRAW, LUCKY_DRAW):
                drawn.add(seat)
            if kind in (HIT, LUCKY_DRAW) and not moved >> card & 1:
                moved |= 1 << card
                yield Claim(seat, 1 << card, True)
            if kind == MISS and not moved >> card & 1:
                yield from (
                    Claim(one, 1 << card, False) for one in (target, seat) if one not in drawn
                )
            if kind in (HIT, MISS):
                family = self.deck.family_set(card // roles)
                if not spent[seat] & family:
                    yield Claim(seat, family & ~(1 << card), True)
                spent[seat] |= family
                spent[target] |= family * (kind == HIT)
        for family in range(len(self.deck.families)):
            if not (cards := self.deck.family_set(family)) & down:  # No hand has a whole family.
                yield from (Claim(seat, cards, False) for seat in range(self.players))

    def may_recur(self, view: Record) -> bool:
        """It can repeat if its log is too short to count the moves since a draw or family."""
        public = view["public"]
        return bool(public["quiet"] >= min(view["logged"], public["rules"]["stall_limit"]))

    def remember(self, public: Record, claims: Sequence[Claim]) -> None:
        for seat, cards, held in claims:
            if held and not cards & int(public["holds"][seat]):
                public["shown"][seat] |= cards & ~int(public["located"] | public["lacks"][seat])

    def _lay_listed(self, laid: Sequence[Sequence[str]], public: Record) -> None:
        if len(laid) != self.players:
            raise ParlourError(
                f"laid needs a list of families for each of the {self.players} seats"
            )
        for seat, names in enumerate(laid):
            for family in map(self.deck.family, names):
                if public["down"] & self.deck.family_set(family):
                    raise ParlourError(
                        f"the {self.deck.families[family]} family is twice in `laid`"
                    )
                self._lay(public, seat, family)

    def _lay(self, public: Record, seat: int, family: int) -> None:
        public["down"] |= self.deck.family_set(family)
        public["laid"][seat] |= 1 << family
        public["scores"][seat] += 1


def _first_denial(log: Array, seat: int, card: int) -> int | None:
    """Find the first event since a seat's last draw that shows that it lacks a card."""
    denial = None
    for index, (kind, actor, target, named) in enumerate(log.tolist()):
        denied = (kind == MISS and seat in (actor, target)) or (kind == HIT and seat == target)
        if kind in (DRAW, LUCKY_DRAW) and actor == seat:
            denial = None
        elif denial is None and denied and named == card:
            denial = index
    return denial
