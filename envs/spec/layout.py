"""The observation encodings, and the layout that names every slice of them."""

import functools
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from parlour.core.errors import ParlourError, check_flag, one_of, quote, whole
from parlour.envs.engine import encoding as codes
from parlour.envs.engine.records import Array

from .game import Part
from .order import Ordering, permute_rows, reorder_rows
from .rules import Rules, blank_games, check_rules, setup_of

ENCODINGS = ("hand", "history", "knowledge", "events")
VERSION = 1
HISTORY_LENGTH, EVENTS_LENGTH, LONGEST_HISTORY = 32, 128, 4096
_CODES = {
    "hand": codes.HAND,
    "history": codes.HISTORY,
    "knowledge": codes.KNOWLEDGE,
    "events": codes.EVENTS,
    "state": codes.STATE,
}
_RESERVED = (
    *("encoding", "history_length", "table_width", "seat_width", "first_kind", "kinds"),
    *("events", "acted", "was_asked", "cards"),
)


@dataclass(frozen=True)
class Layout:
    """The position of each part in an observation. Get one from `layout_of`.

    The shared block comes first. A block for each seat follows, starting with the observer.

    Attributes:
        encoding: A name in `ENCODINGS`, or `state`.
        history_length: How many events `history` and `events` hold.
        table: Each part of the shared block, by name.
        seat: Each part of a seat's block, counted from that block's start.
        meanings: What each part holds, in words.
        high: The largest number that an observation can hold. The smallest is 0.
        version: The version of the encodings.
        canonical: Whether observations, masks and actions have the cards in the canonical order.
    """

    rules: Rules = field(compare=False, repr=False)
    game: str
    encoding: str
    players: int
    history_length: int
    table: dict[str, slice]
    seat: dict[str, slice]
    meanings: dict[str, str]
    high: float
    version: int = VERSION
    canonical: bool = False

    @functools.cached_property
    def table_width(self) -> int:
        """The size of the shared block."""
        return list(self.table.values())[-1].stop

    @functools.cached_property
    def seat_width(self) -> int:
        """The size of one seat's block."""
        return list(self.seat.values())[-1].stop if self.seat else 0

    @functools.cached_property
    def width(self) -> int:
        """The size of an observation."""
        return self.table_width + self.players * self.seat_width

    def split(self, observations: Any) -> dict[str, Any]:
        """Split an array or tensor of observations into its parts, by name.

        The last axis must be `width` long. Per-seat parts have the shape (..., players, size).
        """
        shape = (*observations.shape[:-1], self.players, self.seat_width)
        seats = observations[..., self.table_width :].reshape(shape)
        parts = {name: observations[..., part] for name, part in self.table.items()}
        return parts | {name: seats[..., part] for name, part in self.seat.items()}


class Plan(NamedTuple):
    """A layout in the form that compiled code uses. It is private, so it needs no validation."""

    offsets: Array
    width: int
    events_read: int
    ordering: Ordering | None = None

    def reorder(self, rules: Rules, observations: Array, masks: Array) -> Array | None:
        """If the layout is canonical, convert the arrays from deck order to canonical, in place.

        Returns `orders`, which maps each row's canonical actions to its actions in deck order.
        """
        if self.ordering is None:
            return None
        orders = np.empty(masks.shape, np.int16)
        shown = np.arange(len(masks)), observations, masks, orders
        rules.spec.compiled.run(reorder_rows, self.ordering, self.offsets, *shown)
        return orders


def layout_of(
    rules: Rules,
    encoding: str = "knowledge",
    history_length: int | None = None,
    canonical: bool = False,
) -> Layout:
    """Return the layout of an encoding, for `Game.observe`, `Batch.observe` and `View.observe`.

    Args:
        history_length: The number of events, up to 4,096. By default 128 for `events`, else 32.
        canonical: Show the cards in a canonical order, so that an MLP does not have to learn each
            family separately. `Game.action_order` maps actions back to the deck's order.
    """
    encoding = one_of("encoding", encoding, ENCODINGS)
    if history_length is None:
        history_length = EVENTS_LENGTH if encoding == "events" else HISTORY_LENGTH
    length = whole("history_length", history_length, 1, LONGEST_HISTORY)
    return _lay_out(check_rules(rules), encoding, length, check_flag("canonical", canonical))[0]


def env_layout(
    rules: Rules, encoding: str, history_length: int | None, canonical: bool = False
) -> Layout:
    """Like `layout_of`, but refuse a user's `history_length` if it would have no effect."""
    layout = layout_of(rules, encoding, history_length, canonical)
    if history_length is not None and "events" not in layout.table:
        raise ParlourError(
            f"history_length has no effect on the {layout.encoding} encoding: "
            "leave it out, or choose history or events"
        )
    return layout


def state_layout(rules: Rules) -> Layout:
    """The layout of `state()`, for critics: the `hand` encoding, plus each seat's `cards`."""
    return _lay_out(check_rules(rules), "state", HISTORY_LENGTH, False)[0]


def reorder_states(rules: Rules, states: Array, orders: Array) -> None:
    """Reorder the cards in states, in place, by the `orders` of their canonical observations."""
    if ordering := _lay_out(rules, "state", HISTORY_LENGTH, True)[1].ordering:
        permute_rows(ordering, states, orders)


def masks_only(rules: Rules) -> Plan:
    return _lay_out(rules, "hand", HISTORY_LENGTH, False)[1]._replace(width=0)


def plan_of(rules: Rules, layout: Layout) -> Plan:
    """Return a layout's plan. A layout for another configuration is refused."""
    if isinstance(layout, Layout) and type(length := layout.history_length) is int:
        encoding = one_of("encoding", layout.encoding, _CODES)
        if 1 <= length <= LONGEST_HISTORY:
            own, plan = _lay_out(rules, encoding, length, bool(layout.canonical))
            if layout is own or _form(layout) == _form(own):
                return plan
    raise ParlourError(f"that layout is not one of {rules}")


def _form(layout: Layout) -> tuple[Any, ...]:
    return layout.game, layout.players, layout.table, layout.seat


@functools.lru_cache(maxsize=1024)
def _lay_out(rules: Rules, encoding: str, length: int, canonical: bool) -> tuple[Layout, Plan]:
    _check_parts(rules)
    kinds, every = _kinds(rules), _parts(rules, length, *rules.deck.shape)
    parts = [part for part in every if encoding in (part.encodings or _CODES) and part.size]
    meanings, high = {part.name: part.meaning for part in parts}, max(part.high for part in parts)
    table, seat = _slices(parts, "table"), _slices(parts, "seat")
    layout = Layout(rules, rules.game, encoding, rules.players, length, table, seat, meanings, high)
    offsets = {
        "encoding": _CODES[encoding],
        "history_length": length,
        "table_width": layout.table_width,
        "seat_width": layout.seat_width,
        "first_kind": min(kinds),
        "kinds": max(kinds) - min(kinds) + 1,
        **dict.fromkeys((part.name for part in every), 0),
        **dict.fromkeys(("hand", "size"), 0),  # Some kernels name these even if a game lacks them.
        **{name: part.start for name, part in (table | seat).items()},
    }
    record = np.dtype([(name, "i8") for name in offsets], align=True)
    plan = Plan(
        np.array([tuple(offsets.values())], record), layout.width, length * ("events" in table)
    )
    if canonical:
        return replace(layout, canonical=True), plan._replace(ordering=_ordering(layout, parts))
    return layout, plan


def _check_parts(rules: Rules) -> None:
    """Compiled code trusts the parts' names and sizes, so a user's mistake must be refused."""
    parts, names = rules.spec.parts(setup_of(rules), *rules.deck.shape), set(_RESERVED)
    sizes = {"card": len(rules.deck.cards), "family": len(rules.deck.families)}
    if not any(part.block == "table" and not part.encodings for part in parts):
        raise ParlourError(f"{rules.game} needs a part in the shared block of every encoding")
    for part in parts:
        label = f"the part {quote(part.name)} of {rules.game}"
        if part.name in names:
            raise ParlourError(f"{label} needs another name, as this one is already in use")
        names.add(part.name)
        if part.block not in ("table", "seat") or not set(part.encodings) <= set(ENCODINGS):
            raise ParlourError(f"{label} needs the block table or seat, and a tuple of encodings")
        if part.per and part.size != sizes.get(part.per):
            raise ParlourError(f"{label} must have one number for each card or family, as in `per`")


def _ordering(layout: Layout, parts: list[Part]) -> Ordering:
    if not layout.rules.spec.has_canonical_order:
        raise ParlourError(f"{layout.game} has no canonical order")
    by_card = [part.name for part in parts if part.per == "card" and part.block == "table"]
    if "hand" not in by_card or "size" not in layout.seat:
        raise ParlourError(
            f"the canonical order of {layout.game} needs a shared part named hand with per='card', "
            "and a part named size for each seat"
        )
    columns = layout.split(np.arange(layout.width))
    starts = (
        [start for part in parts if part.per == per for start in columns[part.name][..., 0].flat]
        for per in ("card", "family")
    )
    return Ordering(blank_games(layout.rules, 1), *(np.array(some, np.int64) for some in starts))


def resized(layout: Layout, families: Any, roles: Any) -> Layout:
    """Return the layout for a deck of another shape. The sizes may be symbolic, for ONNX export."""
    parts = [
        part
        for part in _parts(layout.rules, layout.history_length, families, roles)
        if layout.encoding in (part.encodings or _CODES) and part.name in layout.meanings
    ]
    return replace(layout, table=_slices(parts, "table"), seat=_slices(parts, "seat"))


def legal_mask(layout: Layout, observations: Any) -> Any:
    """Compute the movers' action masks from only a batch of observations (an array or a tensor)."""
    return layout.rules.spec.legal_mask(layout.split(observations), layout.rules.deck)


def _slices(parts: list[Part], block: str) -> dict[str, slice]:
    slices, start = {}, 0
    for part in parts:
        if part.block == block:
            slices[part.name] = slice(start, start := start + part.size)
    return slices


def _kinds(rules: Rules) -> dict[int, str]:
    types = rules.spec.event_types.values()
    return {kind: name for type in types for kind, name in type.kinds.items()}


def _parts(rules: Rules, length: int, families: int, roles: int) -> list[Part]:
    deck, kinds, history = rules.deck, _kinds(rules), ("history",)
    slots = [kinds.get(kind, "unused") for kind in range(min(kinds), max(kinds) + 1)]
    one_hot = length * (len(slots) + families + roles)
    each = "Each event, newest first:"
    as_one_hot = f"{each} kind ({', '.join(slots)}), {', '.join(deck.nouns)}; each one-hot"
    numbered = ", ".join(f"{kind + 1} {name}" for kind, name in kinds.items())
    as_numbers = f"{each} kind ({numbered}), seat, target, card; as whole numbers"
    highest = float(max(len(deck.cards), max(kinds) + 1))
    asked = length * any("target" in event.keys for event in rules.spec.event_types.values())
    return [
        *rules.spec.parts(setup_of(rules), families, roles),
        Part("table", "events", one_hot, as_one_hot, history),
        Part("seat", "acted", length, "For each event, whether this seat did it", history),
        Part("seat", "was_asked", asked, "For each event, whether this seat was asked", history),
        Part("table", "events", length * codes.EVENT_WIDTH, as_numbers, ("events",), highest),
        Part("seat", "cards", families * roles, "The cards that it holds", ("state",), per="card"),
    ]
