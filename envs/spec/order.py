"""The canonical order of the cards, which is computed from the plain observation only.

The order therefore reveals no more than the encoding, and the same code serves envs, positions and
bots. Policy files depend on every detail, here and in frontends/js, so any change needs a new
`ORDER_VERSION`.

The *plain* order is the deck's own. `orders` has a row for each game, which gives the plain action
that each canonical action stands for. `salt` is a hash of the observation, for breaking ties.
"""

import inspect
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from parlour.envs.engine.encoding import EVENT_WIDTH, EVENTS, HISTORY, put, seat_block, show
from parlour.envs.engine.intrinsics import bits, count, keep_loops_rolled, lowest, members, scratch
from parlour.envs.engine.jit import brief_kernel, inlined, jit, kernel
from parlour.envs.engine.log import names_family
from parlour.envs.engine.records import Array, Record, divide, family_cards
from parlour.envs.engine.rule_set import hook
from parlour.envs.engine.stepping import step_one
from parlour.envs.engine.streams import scramble

from .sorting import WIDE, break_ties, permute

ORDER_VERSION = 1
_TWICE_WIDE = 2 * WIDE


class Ordering(NamedTuple):
    """An undealt game, which holds the rules, and the offsets of per-card and per-family parts."""

    games: Array
    card_parts: Array
    family_parts: Array


def whole_numbers(values: Any) -> Array | None:
    """Copy integers to an array that no other thread can change. Return None for other input."""
    try:
        array = np.asarray(values)
    except (TypeError, ValueError, RuntimeError):  # Ragged, or a tensor that NumPy cannot read.
        return None
    fits = array.ndim == 1 and (array.dtype.kind in "iu" or not len(array))
    return array.astype(np.int64) if fits else None


def plain_actions(orders: Array | None, actions: ArrayLike) -> Any:
    """Map canonical actions to plain ones. Invalid input is unchanged, so the batch rejects it."""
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
    """Put rows in the canonical order. Their last axis is indexed by plain action or by card."""
    if orders is None:
        return values
    shape = len(orders), *[1] * (values.ndim - 2), values.shape[-1]
    return np.take_along_axis(values, orders[:, : values.shape[-1]].reshape(shape), -1)


def in_plain_order(orders: Array | None, values: Array) -> Array:
    """The reverse of `in_order`."""
    return values if orders is None else in_order(orders.argsort(1), values)


@hook
def order_cards(
    rules: Record, offsets: Record, seen: Array, hand: int, salt: int, order: Array, /
) -> None:
    """Set `order[i]` to the card to show at index i.

    If any part is per family, each family's cards must stay together. The default is for a deck
    whose families and roles are interchangeable. It puts the families with the most held cards
    first, and puts the held cards last in each family.
    """
    ties, keys = scratch(np.int32, WIDE), scratch(np.int64, WIDE)
    ties[:] = keys[:] = 0
    break_ties(ties, salt)
    for family in range(rules.families):
        cards = family_cards(rules, family)
        for card in members(cards):
            in_family = (~hand >> card & 1) << 16 | ties[card]
            keys[card] = count(hand & cards) << 33 | np.int64(ties[family]) << 17 | in_family
    for card in range(rules.cards):
        place = 0
        for other in range(WIDE):
            place += keys[other] > keys[card]
        order[place] = card


@jit
def _rename_numbers(rules: Record, offsets: Record, seen: Array, order: Array) -> None:
    """Renumber the `events` encoding.

    An event's last number is 1 plus the index of its card or family, or 0 if it shows neither.
    """
    keep_loops_rolled()
    renamed, families = scratch(np.float32, _TWICE_WIDE), scratch(np.int32, WIDE)
    _order_families(rules, order, families)
    renamed[0] = 0
    for place in range(rules.cards):
        put(renamed, order[place] + 1, place + 1)
    for place in range(rules.families):
        put(renamed, WIDE + families[place] + 1, place + 1)
    for age in range(offsets.history_length):
        start = offsets.events + EVENT_WIDTH * age
        kind, named = seen[np.uint64(start)], np.int32(seen[np.uint64(start + 3)])
        if not kind:
            break
        put(seen, start + 3, renamed[np.uint64(named + WIDE * names_family(int(kind) - 1))])


@jit
def _rename_one_hots(rules: Record, offsets: Record, seen: Array, order: Array) -> None:
    """Renumber the `history` encoding. An event has a family and role, only a family, or none."""
    keep_loops_rolled()
    families, roles, places = rules.families, rules.family_size, scratch(np.int64, WIDE)
    for place in range(rules.cards):
        places[order[place]] = place
    for age in range(offsets.history_length):
        named = seen[offsets.events + (offsets.kinds + families + roles) * age + offsets.kinds :]
        family_bit, role_bit = bits(named, 0, families), bits(named, families, roles)
        if family_bit:
            family, role = lowest(family_bit), lowest(role_bit or 1)
            named[family] = named[families + role] = 0
            family, role = divide(places[family * roles + role], roles)
            named[family], named[families + role] = 1, role_bit != 0


@inlined
def _permute_parts(
    rules: Record, card_parts: Array, family_parts: Array, seen: Array, order: Array
) -> None:
    families = scratch(np.int32, WIDE)
    _order_families(rules, order, families)
    _permute_each(seen, card_parts, rules.cards, order)
    _permute_each(seen, family_parts, rules.families, families)


@inlined
def _permute_each(row: Array, starts: Iterable[int], length: int, order: Array) -> None:
    for start in starts:
        permute(row, start, length, order)


@inlined
def _order_families(rules: Record, order: Array, families: Array) -> None:
    reciprocal = divide(1 << 16, rules.family_size)[0] + 1  # Multiplying is faster than dividing.
    for place, first in enumerate(range(0, rules.cards, rules.family_size)):
        put(families, place, order[np.uint64(first)] * reciprocal >> 16)


@jit
def reorder_row(
    rules: Record, offsets: Record, card_parts: Array, family_parts: Array,
    seen: Array, mask: Array, order: Array,
) -> None:  # fmt: skip
    """Reorder an observation and mask in place. Write the card order to `order` (64 int32s)."""
    hand, sizes = bits(seen, offsets.hand, rules.cards), 0
    for step in range(rules.players):  # Hash the hand sizes too, to vary a hand's tie-breaks.
        size = seen[np.uint64(seat_block(offsets, step) + offsets.size)]
        sizes = sizes * WIDE + int(size * rules.cards + 0.5)
    mixed = scramble(scramble(np.uint64(hand)) + np.uint64(sizes))
    order_cards(rules, offsets, seen, hand, int(np.int64(mixed >> np.uint64(34))), order)
    _permute_each(mask, range(0, len(mask), rules.cards), rules.cards, order)
    _permute_parts(rules, card_parts, family_parts, seen, order)
    if offsets.encoding == EVENTS:
        _rename_numbers(rules, offsets, seen, order)
    elif offsets.encoding == HISTORY:
        _rename_one_hots(rules, offsets, seen, order)


@inlined
def _reorder(ordering: Ordering, offsets: Record, seen: Array, mask: Array, actions: Array) -> None:
    """`reorder_row`, which also writes the plain action for each canonical one."""
    (games, card_parts, family_parts), order = ordering, scratch(np.int32, WIDE)
    rules, cards = games[0].public.rules, games[0].public.rules.cards
    reorder_row(rules, offsets, card_parts, family_parts, seen, mask, order)
    for start in range(0, len(actions), cards):
        for place in range(cards):
            put(actions, start + place, start + order[np.uint64(place)])


@kernel
def reorder_rows(
    ordering: Ordering, plan: Array, rows: Array, observations: Array, masks: Array, orders: Array
) -> None:
    for row in rows:
        _reorder(ordering, plan[0], observations[row], masks[row], orders[row])


# For a single game, a call from Python costs more than the work, so these do several jobs in one.


@brief_kernel
def show_one_in_order(
    games: Array, logs: Array, seat: int, plan: Array, ordering: Ordering,
    out: Array, mask: Array, actions: Array,
) -> None:  # fmt: skip
    show(games[0], logs[0], seat, plan[0], out, mask)
    _reorder(ordering, plan[0], out, mask, actions)


# Use the plain function. Numba would otherwise spend time compiling the kernel separately too.
_step_one = jit(inspect.unwrap(step_one))


@brief_kernel
def step_one_in_order(action: int, out: Array, mask: Array, others: tuple[Any, ...]) -> int:
    """`stepping.step_one`, and then `show_one_in_order` for the next mover.

    The arguments that are the same for every move come as one tuple, which is faster to pass.
    """
    games, logs, forfeit, win, score, rewards, plan, ordering, actions = others
    outcome = _step_one(games, logs, action, forfeit, win, score, rewards)
    show(games[0], logs[0], max(games[0].seat, 0), plan[0], out, mask)
    _reorder(ordering, plan[0], out, mask, actions)
    return outcome


@kernel
def permute_rows(ordering: Ordering, rows: Array, orders: Array) -> None:
    """Reorder rows in place, by `orders` that came from other observations."""
    (games, card_parts, family_parts), order = ordering, scratch(np.int32, WIDE)
    rules = games[0].public.rules
    for row in range(len(rows)):
        for place in range(rules.cards):
            order[place] = orders[row, place]
        _permute_parts(rules, card_parts, family_parts, rows[row], order)
