"""Reading a lenient position, which may follow other rules or have an incomplete history."""

import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from parlour.core.errors import ParlourError, one_of
from parlour.envs.engine import stepping
from parlour.envs.engine.records import Array, Record, copy_of
from parlour.envs.notation import standing_of
from parlour.envs.spec import Move
from parlour.envs.spec.positions import Tally
from parlour.envs.spec.rules import Rules, reader_of

from .claims import fit_claims, remember
from .schema import SNAPSHOT_KEYS
from .strict import (
    NO_EVENTS,
    blank_view,
    check_apart,
    check_sizes,
    event_log,
    foreign_keys,
    read_strictly,
    ring_of,
)
from .view import Reading, View, view_log, view_record

CARDLESS_MOVES = ("pass", "draw")


class Stated(NamedTuple):
    """What a position states: the current state without deductions, and the app's legal moves."""

    record: Array
    log: Array
    allowed: list[int | str]  # For each allowed move, its action, or "pass" or "draw".
    warnings: list[str]
    is_partial: bool  # The snapshot shows that the events do not go back to the deal.


def read_stated(rules: Rules, position: Mapping[str, Any]) -> Stated:
    """Read what a position states. This raises only if it makes no sense under any rules."""
    record, reader = blank_view(rules, _with_dealer(rules, position)), reader_of(rules)
    log = event_log(rules, position.get("events", []), reader.stand_ins)
    stepping.replay(record, NO_EVENTS)
    view, public, seat = record[0], record[0]["public"], position["seat"]
    tally = Tally(public["sizes"][: rules.players].tolist(), int(public["pile"]))
    if foreign := foreign_keys(rules, position):
        tally.warnings.append(f"`{foreign[0]}` means nothing in {rules.game}, and is left out")
        position = {key: value for key, value in position.items() if key not in foreign}
    reader.follow(position, log, view, tally)
    hand, down = int(view["hands"][seat]), int(public["down"])
    check_apart(rules, hand, down)
    if "allowed" not in position and down.bit_count() == len(rules.deck.cards):
        raise ParlourError("the hand is over, so there is no move to make")
    allowed = _read_allowed(rules, position, hand, down)
    counted = sum(tally.sizes) + tally.pile + down.bit_count()
    more_down = counted > len(rules.deck.cards) and rules.spec.snapshot_keys[0] in position
    other_sizes = "dealer" not in position and position.get("sizes", tally.sizes) != tally.sizes
    is_partial = more_down or (other_sizes and bool(len(log)))
    _settle_sizes(rules, position, public, tally, is_partial)
    public["turn"], view["logged"] = seat, len(log)
    return Stated(record, log, allowed, tally.warnings, is_partial)


def _with_dealer(rules: Rules, position: Mapping[str, Any]) -> Mapping[str, Any]:
    """Fill in a missing dealer. By default, the dealer is right of the first seat to move."""
    if "dealer" in position or _is_snapshot(position):
        return position
    moves = (event for event in position.get("events", ()) if event["type"] != "family")
    first = next(moves, position)["seat"]
    dealer = next(reader_of(rules).dealers(position, first), (first - 1) % rules.players)
    return {**position, "dealer": dealer}


def _is_snapshot(position: Mapping[str, Any]) -> bool:
    return "sizes" in position and not position.get("events")


def _read_allowed(
    rules: Rules, position: Mapping[str, Any], hand: int, down: int
) -> list[int | str]:
    allowed, types = list[int | str](), (rules.spec.move_type, *CARDLESS_MOVES)
    for index, move in enumerate(position.get("allowed", ())):
        try:
            if (name := one_of("move type", move["type"], types)) in CARDLESS_MOVES:
                allowed.append(name)
            else:
                allowed.append(action := rules.action_of({**move, "type": name}, position["seat"]))
                _check_card(rules, action % len(rules.deck.cards), hand, down)
        except ParlourError as error:
            raise ParlourError(f"allowed[{index}]: {error}") from None
    return allowed


def _check_card(rules: Rules, card: int, hand: int, down: int) -> None:
    if down >> card & 1:
        raise ParlourError(f"{rules.deck.cards[card]} is already on the table")
    if not rules.spec.names_target and not hand >> card & 1:
        raise ParlourError(f"{rules.deck.cards[card]} is not in the hand")


def _settle_sizes(
    rules: Rules, position: Mapping[str, Any], public: Record, tally: Tally, is_partial: bool
) -> None:
    """Trust the hand first, then `sizes` and `pile`, and then the events. No card counts twice."""
    seat, held, cards = position["seat"], len(position["hand"]), len(rules.deck.cards)
    sizes = [max(size, 0) for size in position.get("sizes", tally.sizes)]
    if "sizes" in position:
        check_sizes(rules, sizes)
        if sizes[seat] != held:
            tally.warnings.append(f"sizes gives seat {seat} {sizes[seat]} cards, but it has {held}")
    else:
        for move in position.get("allowed", ()):
            if (target := move.get("target", rules.players)) < rules.players:
                sizes[target] = max(sizes[target], 1)
    sizes[seat] = held
    spare = cards - int(public["down"]).bit_count() - sum(sizes)
    pile = position.get("pile", max(min(tally.pile, spare), 0))
    if pile > cards:
        raise ParlourError(f"pile is {pile}, but the deck has {cards} cards")
    spare -= pile
    if spare and ("sizes" in position or not is_partial):
        tally.warnings.append(f"the hands, pile and table add up to {cards - spare}, not {cards}")
    others = [other for other in range(rules.players) if other != seat]
    for _ in range(-spare):
        largest = max(others, key=sizes.__getitem__)
        if sizes[largest] >= pile:
            sizes[largest] -= 1
        else:
            pile -= 1
    for _ in range(0 if "sizes" in position else spare):
        sizes[min(others, key=sizes.__getitem__)] += 1
    public["sizes"][: rules.players], public["pile"] = sizes, pile


def read_leniently(rules: Rules, position: Mapping[str, Any]) -> View:
    stated, strict = read_stated(rules, position), None
    public = stated.record[0]["public"]
    try:
        if stated.is_partial and not _is_snapshot(position):
            _by_the_rules(rules, _snapshot(rules, position, public), public)
            reader_of(rules).check_ending(stated.log, stated.record[0])
        else:
            strict = _by_the_rules(rules, _with_dealer(rules, position), public)
    except ParlourError as fault:
        stated.warnings.insert(0, str(fault))
    return LenientView(rules, position, stated, strict)


def _snapshot(rules: Rules, position: Mapping[str, Any], public: Record) -> dict[str, Any]:
    """Turn a position into a snapshot. The events supply any keys that the position lacks."""
    sizes = public["sizes"][: rules.players].tolist()
    derived = reader_of(rules).snapshot(public) if position.get("events") else {}
    return {**derived, **position, "events": [], "sizes": sizes}


def _by_the_rules(rules: Rules, position: Mapping[str, Any], public: Record) -> View:
    """Return the strict view. Raise unless it matches `public` and the observer is to move."""
    dropped = ("strict", "allowed", *(("events",) if _is_snapshot(position) else SNAPSHOT_KEYS))
    strict = read_strictly(rules, {k: v for k, v in position.items() if k not in dropped})
    record = view_record(strict)
    replayed = record[0]["public"]
    if replayed["finished"]:
        raise ParlourError("by the rules, the hand is over")
    if standing_of(strict.rules, record, strict.seat).mover != strict.seat:
        raise ParlourError(f"by the rules, it is not seat {strict.seat}'s turn")
    compared = ("sizes", "pile", "down", *(() if _is_snapshot(position) else ("laid",)))
    if any((replayed[name] != public[name]).any() for name in compared):
        raise ParlourError("the events do not match the snapshot, so the snapshot is used")
    return strict


class LenientView(View):
    """The game as the app describes it. `strict` is its strict view, if it has one."""

    def __init__(
        self, rules: Rules, position: Mapping[str, Any], stated: Stated, strict: View | None = None
    ) -> None:
        super().__init__(Reading(rules, position, stated.record, ring_of(stated.log), None))
        self._strict, self._allowed, warnings = strict, stated.allowed, list(stated.warnings)
        self._entries = position.get("allowed", ())
        actions = [action for action in stated.allowed if isinstance(action, int)]
        if strict and not actions:  # The strict mask is empty if the seat must draw first.
            self._mask = strict.mask
        legal = self._mask
        self._agrees = strict is not None and bool((strict.mask == legal).all())
        # A truncated history can look complete if we guess the dealer, so that is never `exact`.
        self.exact = self._agrees and ("dealer" in position or _is_snapshot(position))
        if strict and not self._agrees:
            warnings.append(f"by the rules, seat {self.seat} must {strict._idle_move} first")
        if "allowed" in position:
            allowed = np.isin(np.arange(rules.actions), actions).astype(np.int8)
            # A bot can judge only the moves that our rules allow.
            self._mask = allowed & legal
            if actions and not self._mask.any():
                self._mask, self.exact, self._agrees = allowed, False, False
                warnings.append("no move in `allowed` is one that the rules allow")
            moves = [rules.move_of(action, self.seat) for action in self._mask.nonzero()[0]]
            self.position = {**position, "allowed": moves or [self.forced_move()]}
        self.warnings = tuple(warnings)

    def check_turn(self) -> None:
        """Do nothing, because a lenient position is always the observer's turn."""

    def forced_move(self) -> Move | None:
        move = super().forced_move()
        if move and self._allowed and move["type"] not in self._allowed:
            return {"type": self._allowed[0]}
        return move

    def _answer(self, move: Move) -> dict[str, Any]:
        if not self._allowed:
            return {"move": move}
        key = self.rules.action_of(move, self.seat) if "card" in move else move["type"]
        entry = self._entries[index := self._allowed.index(key)]
        own = {"id": entry["id"]} if "id" in entry else {}
        return {"move": {**move, **own}, "allowed_index": index}

    @property
    def strict_position(self) -> Mapping[str, Any]:
        return self._strict.position if self._strict and self.exact else {}

    @functools.cached_property
    def _deduced(self) -> Reading:
        """Use the engine's deductions if the position follows the rules.

        Otherwise use the newest facts about who holds or lacks a card that do not conflict.
        """
        if self._strict and self._agrees:
            return self._strict._deduced
        rules, record = self.rules, copy_of(self._reading.record)
        view, public = record[0], record[0]["public"]
        claims = list(reader_of(rules).claims(view_log(self), view))
        constraints, met = fit_claims(rules, view, claims)
        remember(rules, public, met)
        # Count every card that is unaccounted for as part of the pile, so that the totals add up.
        in_play = len(rules.deck.cards) - int(public["down"]).bit_count()
        public["pile"] = in_play - sum(public["sizes"].tolist())
        return self._reading._replace(record=record, constraints=constraints)
