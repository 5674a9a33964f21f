"""Writing an observation. `offsets` is a record with a field for the start of each part."""

import numpy as np

from . import hooks
from .intrinsics import keep_loops_rolled, store_bits
from .jit import inlined, jit
from .log import names_family, sees_card
from .records import NO_CARD, NOBODY, Array, Record, divide, seat_after

HAND, HISTORY, KNOWLEDGE, EVENTS, STATE = range(5)
EVENT_WIDTH = 4


@inlined
def seat_block(offsets: Record, step: int) -> int:
    """Where an observation's parts start for the seat `step` places to the observer's left."""
    return offsets.table_width + step * offsets.seat_width


@inlined
def put(out: Array, start: int, value: float | np.int8) -> None:
    out[np.uint64(start)] = value  # Unsigned, so that Numba does not test for a negative index.


@jit
def _put_slowly(out: Array, start: int, bits: int, length: int, value: float) -> None:
    keep_loops_rolled()
    for index in range(length):
        put(out, start + index, value * (bits >> index & 1))


@inlined
def put_cards(out: Array, start: int, cards: int, deck: int, value: float = 1.0) -> None:
    """Write `value` or 0 for each card. The vector stores overlap, so none runs past the end."""
    if deck < 32:
        _put_slowly(out, start, cards, deck, float(value))
        return
    store_bits(out, start, cards, value, 32)
    if deck > 48:
        store_bits(out, start + 32, cards >> 32, value, 16)
    store_bits(out, start + deck - 16, cards >> (deck - 16), value, 16)


@inlined
def put_few(out: Array, start: int, bits: int, length: int) -> None:
    """Write 1 or 0 for each of up to 16 bits."""
    if length >= 8:
        store_bits(out, start, bits, 1, 8)
        store_bits(out, start + length - 8, bits >> (length - 8), 1, 8)
    elif length >= 4:
        store_bits(out, start, bits, 1, 4)
        store_bits(out, start + length - 4, bits >> (length - 4), 1, 4)
    else:
        _put_slowly(out, start, bits, length, 1.0)


@inlined
def put_zeros(out: Array, start: int, length: int) -> None:
    for index in range(length):
        put(out, start + index, 0.0)


@inlined
def put_mask(rules: Record, cards: int, blocks: int, out: Array) -> None:
    for block in range(rules.blocks):
        put_cards(out, block * rules.cards, cards * (blocks >> block & 1), rules.cards, 1)


@inlined
def _steps_to(rules: Record, observer: int, seat: int) -> int:
    return seat - observer + rules.players * (seat < observer)


@jit
def _put_history(
    game: Record, log: Array, seat: int, known: int, offsets: Record, out: Array
) -> None:
    """Write the ones of the one-hot parts. The caller has filled them with zeros."""
    rules, newest, ring = game.public.rules, game.logged - 1, len(log) - 1
    kinds, families, roles = offsets.kinds, rules.families, rules.family_size
    start, first_kind, acted, was_asked = (
        offsets.events,
        offsets.first_kind,
        offsets.acted,
        offsets.was_asked,
    )
    table_width, seat_width = offsets.table_width, offsets.seat_width
    for age in range(known):
        event = log[np.uint64((newest - age) & ring)]
        kind, actor, target, card = event.kind, event.seat, event.target, event.card
        put(out, start + kind - first_kind, 1.0)
        if names_family(kind):
            put(out, start + kinds + card, 1.0)
        elif card != NO_CARD and sees_card(kind, actor, seat):
            family, role = divide(card, roles)
            put(out, start + kinds + family, 1.0)
            put(out, start + kinds + families + role, 1.0)
        put(out, table_width + _steps_to(rules, seat, actor) * seat_width + acted + age, 1.0)
        if target != NOBODY:
            block = table_width + _steps_to(rules, seat, target) * seat_width
            put(out, block + was_asked + age, 1.0)
        start += kinds + families + roles


@inlined
def _put_run(players: int, observer: int, events: Array, out: Array) -> None:
    """Write the events, newest first. The loop has no branch, so that LLVM can vectorise it."""
    for age in range(len(events)):
        event, start = events[np.uint64(len(events) - 1 - age)], EVENT_WIDTH * age
        kind, actor, target, card = event.kind, event.seat, event.target, event.card
        put(out, start, np.int8(kind + 1))
        put(out, start + 1, np.int8(actor - observer + 1 + players * (actor < observer)))
        steps = target - observer + 1 + players * (target < observer)
        put(out, start + 2, np.int8(steps * (target != NOBODY)))
        put(out, start + 3, np.int8((card + 1) * sees_card(kind, actor, observer)))


@jit
def _put_events(
    game: Record, log: Array, seat: int, known: int, offsets: Record, out: Array
) -> None:
    players, end = game.public.rules.players, game.logged & (len(log) - 1)
    newer = min(known, end)  # Older events are at the end of the ring buffer.
    _put_run(players, seat, log[end - newer : end], out[offsets.events :])
    _put_run(
        players, seat, log[len(log) - known + newer :], out[offsets.events + EVENT_WIDTH * newer :]
    )
    put_zeros(
        out, offsets.events + EVENT_WIDTH * known, EVENT_WIDTH * (offsets.history_length - known)
    )


@inlined
def observe(game: Record, log: Array, seat: int, offsets: Record, out: Array) -> None:
    """The rule set gets only this seat's hand. STATE, the critics' encoding, adds all hands."""
    rules = game.public.rules
    known = min(game.logged - game.hand_start, offsets.history_length)
    if offsets.encoding == HISTORY:
        put_zeros(out, 0, len(out))
        _put_history(game, log, seat, known, offsets, out)
    hooks.encode(game.public, seat, game.hands[seat], offsets, out)
    if offsets.encoding == EVENTS:
        _put_events(game, log, seat, known, offsets, out)
    elif offsets.encoding == STATE:
        for step in range(rules.players):
            hand = game.hands[seat_after(rules, seat, step)]
            put_cards(out, seat_block(offsets, step) + offsets.cards, hand, rules.cards)


@inlined
def show(
    game: Record, log: Array, seat: int, offsets: Record, out: Array, mask: Array
) -> tuple[int, int]:
    """Write a seat's mask and, unless `out` is empty, its observation. Returns `hooks.legal`."""
    if len(out):
        observe(game, log, seat, offsets, out)
    cards, blocks = hooks.legal(game.public, seat, game.hands[seat])
    put_mask(game.public.rules, cards, blocks, mask)
    return cards, blocks
