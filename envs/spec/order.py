"""The canonical order of the cards, which is a function of the plain observation alone.

So it shows nothing that the encoding does not, and one kernel serves envs, positions and bots.
Policy files rest on every detail, here and in frontends/js: a change needs a new `ORDER_VERSION`.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from parlour.envs.engine.encoding import EVENT_WIDTH, EVENTS, HISTORY, put, seat_block
from parlour.envs.engine.intrinsics import bits, lowest, scratch
from parlour.envs.engine.jit import brief_kernel, jit, kernel
from parlour.envs.engine.log import FAMILY
from parlour.envs.engine.records import Array, Record, divide
from parlour.envs.engine.rule_set import hook
from parlour.envs.engine.streams import scramble

from .sorting import WIDE, permute

ORDER_VERSION = 1
_TWICE_WIDE = 2 * WIDE


class Ordering(NamedTuple):
    """What `reorder_rows` needs besides the offsets: a blank game, and where some parts start."""

    games: Array
    card_parts: Array
    family_parts: Array


def whole_numbers(values: Any) -> Array | None:
    """A copy, which no other thread can change after it is checked."""
    try:
        array = np.asarray(values)
    except (TypeError, ValueError, RuntimeError):  # Ragged, or a tensor that NumPy cannot read.
        return None
    fits = array.ndim == 1 and (array.dtype.kind in "iu" or not len(array))
    return array.astype(np.int64) if fits else None


def plain_actions(orders: Array | None, actions: ArrayLike) -> Any:
    """What actions stand for, one a row. Anything else is left as it is, for a batch to refuse."""
    if orders is None or (moves := whole_numbers(actions)) is None or len(moves) != len(orders):
        return actions
    _look_up(orders, moves)
    return moves


@brief_kernel
def _look_up(orders: Array, actions: Array) -> None:
    for row, action in enumerate(actions):
        if 0 <= action < orders.shape[1]:
            actions[row] = orders[row, action]


def in_order(orders: Array | None, values: Array) -> Array:
    """Rows of numbers, whose last axis is of plain actions or cards, in the canonical order."""
    if orders is None:
        return values
    shape = len(orders), *[1] * (values.ndim - 2), values.shape[-1]
    return np.take_along_axis(values, orders[:, : values.shape[-1]].reshape(shape), -1)


def in_plain_order(orders: Array | None, values: Array) -> Array:
    """The reverse of `in_order`."""
    return values if orders is None else in_order(orders.argsort(1), values)


@hook
def order_cards(rules: Record, at: Record, seen: Array, hand: int, salt: int, order: Array) -> None:
    """Write the card to show in each place. Families stay whole, if any part is by family."""
    raise NotImplementedError


@jit
def _rename_numbers(rules: Record, at: Record, seen: Array, order: Array, families: Array) -> None:
    """In the `events` encoding, each event's last number is its card or family plus 1, or 0."""
    renamed = scratch(np.float32, _TWICE_WIDE)
    renamed[0] = 0
    for place in range(rules.cards):
        put(renamed, order[place] + 1, place + 1)
    for place in range(rules.families):
        put(renamed, WIDE + families[place] + 1, place + 1)
    for age in range(at.history_length):
        start = at.events + EVENT_WIDTH * age
        kind, named = seen[np.uint64(start)], np.int32(seen[np.uint64(start + 3)])
        if not kind:
            break
        put(seen, start + 3, renamed[np.uint64(named + WIDE * (kind == FAMILY + 1))])


@jit
def _rename_one_hots(rules: Record, at: Record, seen: Array, order: Array) -> None:
    """In the `history` encoding, an event has a family and a role, only a family, or neither."""
    families, roles, places = rules.families, rules.family_size, scratch(np.int64, WIDE)
    for place in range(rules.cards):
        places[order[place]] = place
    for age in range(at.history_length):
        named = seen[at.events + (at.kinds + families + roles) * age + at.kinds :]
        family_bit, role_bit = bits(named, 0, families), bits(named, families, roles)
        if family_bit:
            family, role = lowest(family_bit), lowest(role_bit or 1)
            named[family] = named[families + role] = 0
            family, role = divide(places[family * roles + role], roles)
            named[family], named[families + role] = 1, role_bit != 0


@kernel
def reorder_rows(
    ordering: Ordering, plan: Array, rows: Array, observations: Array, masks: Array, orders: Array
) -> None:
    """Reorder row `rows[i]` in place, and write its plain actions to `orders[i]`."""
    rules, at = ordering.games[0].public.rules, plan[0]
    cards, roles = rules.cards, rules.family_size
    order, families = scratch(np.int32, WIDE), scratch(np.int32, WIDE)
    for place in range(WIDE):
        order[place] = families[place] = 0
    for index, row in enumerate(rows):
        seen = observations[row]
        hand, sizes = bits(seen, at.hand, cards), 0
        for step in range(rules.players):  # So that a hand's ties do not always go the same way.
            sizes = sizes * WIDE + int(seen[seat_block(at, step) + at.size] * cards + 0.5)
        mixed = scramble(scramble(np.uint64(hand)) + np.uint64(sizes))
        salt = int(np.int64(mixed >> np.uint64(34)))
        order_cards(rules, at, seen, hand, salt, order)
        for start in range(0, masks.shape[1], cards):
            permute(masks[row], start, cards, order)
            actions = orders[index, start:]
            for place in range(cards):
                actions[place] = start + order[place]
        for start in ordering.card_parts:
            permute(seen, start, cards, order)
        for place in range(rules.families):
            families[place] = divide(order[place * roles], roles)[0]
        for start in ordering.family_parts:
            permute(seen, start, rules.families, families)
        if at.encoding == EVENTS:
            _rename_numbers(rules, at, seen, order, families)
        elif at.encoding == HISTORY:
            _rename_one_hots(rules, at, seen, order)
