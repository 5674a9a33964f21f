"""Positions of Sevens: their events, their replay, and what they prove about the deal."""

from collections.abc import Iterator, Mapping
from typing import Any

from parlour.core.errors import ParlourError, whole
from parlour.envs.engine import deal_sampler, hooks
from parlour.envs.engine.deal_sampler import CANNOT_HOLD, CANNOT_LACK, FITS
from parlour.envs.engine.log import PASS, PLAY
from parlour.envs.engine.records import NO_CARD, NOBODY, Array, Record
from parlour.envs.errors import PositionError
from parlour.envs.spec import positions
from parlour.envs.spec.positions import Claim, EventType, PositionReader, Tally

from .deck import ANY_SEVEN, DOMINO
from .rules import SEVENS, most_points, note_knock, note_play, rank_of, row_ends

TYPES = {
    "play": EventType({PLAY: "play"}, "plays {card}".format_map, ("card",)),
    "pass": EventType({PASS: "knock"}, "knocks".format_map),
}

NOT_PLAYABLE, KNOCKS_FIRST = positions.OWN_FAULTS, positions.OWN_FAULTS + 1
FAULTS = {
    NOT_PLAYABLE: "{name} does not fit on the table",
    KNOCKS_FIRST: "seat {seat} knocks, but it must lead: no card has been played",
}


@SEVENS.implements(hooks.replay_event)
def replay_event(public: Record, event: Record, before: Record, observer: int) -> int:
    seat, card = event.seat + 0, event.card + 0
    if public.finished:
        return positions.HAND_IS_OVER
    if public.turn not in (seat, NOBODY):
        return positions.OUT_OF_TURN
    if event.kind == PASS:
        if not public.begun and not public.rules.knocks_first:
            return KNOCKS_FIRST
        note_knock(public, seat)
    elif public.playable >> card & 1:
        note_play(public, seat, card)
    else:
        return positions.ALREADY_DOWN if public.down >> card & 1 else NOT_PLAYABLE
    return 0


@SEVENS.implements(hooks.constrain_deck)
def constrain_deck(
    view: Record, constraints: Record, events: Array, whole: bool, with_hand: bool
) -> tuple[int, int, int, int]:
    public, rules = view.public, view.public.rules
    down, pivot, playable = 0, 0, rules.opening
    for index, event in enumerate(events):
        seat, card = event.seat + 0, event.card + 0
        if event.kind == PLAY:
            if deal_sampler.note_giving_up(constraints, seat, 1 << card) != NO_CARD:
                return CANNOT_HOLD, index, seat, card
            down, pivot = down | 1 << card, pivot if down else rank_of(rules, card)
            playable = row_ends(rules.family_firsts, rules.family_size, down, pivot)
        else:
            held = deal_sampler.note_lacking(constraints, seat, playable)
            if held != NO_CARD:
                return CANNOT_LACK, index, seat, held
    could_knock = public.begun or rules.knocks_first
    if whole and with_hand and could_knock and public.turn not in (NOBODY, view.seat):
        # The seat to move has not knocked, so it can play.
        deal_sampler.note_need(constraints, 0, True, playable, constraints.received[public.turn])
    return FITS, 0, 0, 0


class SevensReader(PositionReader):
    faults = FAULTS

    def explain_clash(
        self, log: Array, clash: int, index: int, seat: int, card: int
    ) -> tuple[str, int]:
        name, down, pivot = self.deck.cards[card], 0, self._likeliest_pivots(None, 0)[0]
        if clash == CANNOT_LACK:
            return f"seat {seat} knocks, but could play {name}", index
        for earlier, (kind, actor, _, played) in enumerate(log[:index].tolist()):
            if kind == PLAY:
                down, pivot = down | 1 << played, pivot if down else played % len(self.deck.roles)
            elif actor == seat and self._ends_of_rows(down, pivot) >> card & 1:
                reason = f"seat {seat} knocks, but could play {name}, as events[{index}] proves"
                return reason, earlier
        return f"seat {seat} cannot have {name}: the card is in two places", index

    def match_keys(self, public: Record) -> dict[str, Any]:
        if self.options["hands"] == 1:
            return {}
        totals = public["scores"][: self.players].tolist()
        return {"totals": totals, "hands_played": int(public["hands_played"])}

    def read_match(self, position: Mapping[str, Any], public: Record) -> None:
        played = whole(
            "hands_played", position.get("hands_played", 0), 0, self.options["hands"] - 1
        )
        totals = self._checked(position.get("totals", [] if played else [0] * self.players))
        most = most_points(self.deck, self.players, self.options["scoring"])
        # Each hand has one winner, who scores 0. Every other seat scores at least 1.
        fewest_wins = [max(played - total, 0) for total in totals]
        most_wins = [played - -(-total // most) for total in totals]
        if min(most_wins) < 0 or not sum(fewest_wins) <= played <= sum(most_wins):
            raise ParlourError(f"{played} earlier hands cannot give the totals {totals}")
        public["hands_played"], public["scores"][: self.players] = played, totals

    def read_snapshot(self, position: Mapping[str, Any], public: Record) -> None:
        """Assume that it is the observer's turn, and that no seat is known to lack a card."""
        if "table" not in position:
            raise ParlourError("a snapshot needs `table` as well as `sizes`")
        sizes, down = position["sizes"], self.deck.set_of(position["table"], "table")
        each, extra = divmod(len(self.deck.cards), self.players)
        if max(sizes) > each + 1 or sizes.count(each + 1) > extra or sizes.count(0) > 1:
            raise ParlourError(f"no deal to {self.players} players leads to the sizes {sizes}")
        if down:
            self._show_rows(public, down, self._proven_pivot(position.get("lead"), down))
            public["finished"] = 0 in sizes
        if down or not public["rules"]["holder_starts"]:
            public["turn"] = NOBODY if public["finished"] else position["seat"]

    def snapshot(self, public: Record) -> dict[str, Any]:
        table = self.deck.names(int(public["down"]))
        starts = [
            name for name in table if self.deck.card(name) % len(self.deck.roles) == public["pivot"]
        ]
        return {"table": table, "lead": starts[0]} if starts else {"table": table}

    def dealers(self, position: Mapping[str, Any], first: int) -> Iterator[int]:
        """The holder of the starting card moves first, so only the hand sizes show who dealt."""
        if self.options["start"] in (ANY_SEVEN, DOMINO):
            return
        seats, (each, extra) = range(self.players), divmod(len(self.deck.cards), self.players)
        plays = [event["seat"] for event in position.get("events", ()) if event["type"] == "play"]
        known = dict(enumerate(position.get("sizes", ())))
        known[position["seat"]] = len(position["hand"])
        for dealer in ((first - 1 + step) % self.players for step in seats):
            dealt = (each + ((seat - dealer - 1) % self.players < extra) for seat in seats)
            sizes = [size - plays.count(seat) for seat, size in enumerate(dealt)]
            if all(0 < size == known.get(seat, size) for seat, size in enumerate(sizes)):
                yield dealer

    def check_ending(self, log: Array, view: Record) -> None:
        """Undo the moves, newest first, and check that each was possible."""
        down, pivot, turn = int(view["public"]["down"]), int(view["public"]["pivot"]), view["seat"]
        for index, (kind, seat, _, card) in reversed(list(enumerate(log.tolist()))):
            if (seat + 1) % self.players != turn:
                raise PositionError(
                    f"seat {turn} moves next, but is not left of seat {seat}", index
                )
            down, turn = down ^ (1 << card if kind == PLAY else 0), seat
            if kind == PLAY and not self._ends_of_rows(down, pivot) >> card & 1:
                name = self.deck.cards[card]
                raise PositionError(f"{name} is not on the table, or did not fit there", index)

    def follow(self, position: Mapping[str, Any], log: Array, view: Record, tally: Tally) -> None:
        public, hand = view["public"], int(view["hands"][view["seat"]])
        players: dict[int, int] = {}
        for kind, seat, _, card in log.tolist():
            if kind == PLAY and card not in players and not hand >> card & 1:
                players[card] = seat
                tally.sizes[seat] -= 1
        down = sum(1 << card for card in players)
        if "table" in position:
            down = self.deck.set_of(position["table"], "table")
        pivots = self._likeliest_pivots(position.get("lead"), down)
        first = next((card % len(self.deck.roles) for card in players), None)
        pivot = first if first in pivots else pivots[len(pivots) // 2]
        if "table" not in position:
            down = self._without_gaps(down, pivot) & ~hand
        self._show_rows(public, down, pivot)
        for card, seat in players.items():
            public["laid"][seat] |= 1 << card & down
        public["scores"][: self.players] = self._checked(position.get("totals", [0] * self.players))
        public["hands_played"] = min(position.get("hands_played", 0), self.options["hands"] - 1)

    def claims(self, log: Array, view: Record) -> Iterator[Claim]:
        """A seat that knocked lacks each card that was certainly playable then, and still is."""
        public = view["public"]
        down, pivot, denied = int(public["down"]), int(public["pivot"]), [0] * self.players
        ends = int(public["playable"])
        for kind, seat, _, card in reversed(log.tolist()):
            if kind == PLAY and down >> card & 1:
                down &= ~(1 << card)
                ends &= self._ends_of_rows(down, pivot)
            elif kind != PLAY and (news := ends & ~denied[seat]):
                denied[seat] |= news
                for end in range(len(self.deck.cards)):
                    if news >> end & 1:
                        yield Claim(seat, 1 << end, False)

    def _checked(self, totals: list[int]) -> list[int]:
        if len(totals) != self.players:
            raise ParlourError(f"totals needs one number for each of the {self.players} seats")
        return totals

    def _ends_of_rows(self, down: int, pivot: int) -> int:
        return row_ends(self.deck.firsts, len(self.deck.roles), down, pivot)

    def _show_rows(self, public: Record, down: int, pivot: int) -> None:
        if down:
            public["begun"], public["down"], public["pivot"] = True, down, pivot
            public["playable"] = self._ends_of_rows(down, pivot)

    def _likeliest_pivots(self, lead: str | None, down: int) -> list[int]:
        """The ranks that may have started the rows. By default, those played in most suits."""
        start, ranks = self.options["start"], len(self.deck.roles)
        if start == ANY_SEVEN:
            return [self.deck.roles.index("7")]
        if (first := lead if start == DOMINO else start) is not None:
            return [self.deck.card(first) % ranks]
        counts = [(down >> rank & self.deck.firsts).bit_count() for rank in range(ranks)]
        return [rank for rank in range(ranks) if counts[rank] == max(counts)]

    def _proven_pivot(self, named_lead: str | None, down: int) -> int:
        deck, start = self.deck, self.options["start"]
        lead = {DOMINO: named_lead, ANY_SEVEN: None}.get(start, start)
        if lead is not None and not down >> (first := deck.card(lead)) & 1:
            raise ParlourError(f"the first card, {deck.cards[first]}, is not on the table")
        pivots = self._likeliest_pivots(lead, down)
        for name in deck.names(down):
            if self._without_gaps(1 << deck.card(name), pivots[0]) & ~down:
                raise ParlourError(f"{name} cannot be on the table: its row has a gap")
        if len({self._ends_of_rows(down, pivot) for pivot in pivots}) > 1:
            raise ParlourError(
                "several ranks could have started these rows: name the first card as `lead`"
            )
        return pivots[len(pivots) // 2]

    def _without_gaps(self, down: int, pivot: int) -> int:
        """Add the cards that must have been played before these."""
        for card in range(len(self.deck.cards)):
            if down >> card & 1:
                low, high = sorted((card, card - card % len(self.deck.roles) + pivot))
                down |= (2 << high) - (1 << low)
        return down
