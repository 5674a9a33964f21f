"""A view as numbers. Each function writes its slices in the order that `envs.encodings` names."""

import numpy as np

from .estimate import estimate_asks, sevens_chance, unseen_cards
from .intrinsics import count, lowest, store_bits
from .jit import inlined, jit
from .records import FAMILY, NO_CARD, PLAY, Array, Record, all_cards, seat_after, sees_card
from .referee import seat_to_move
from .sevens import RANKS

HAND, HISTORY, KNOWLEDGE, STATE, NOTHING = range(5)
QUIET_SCALE, TOTAL_SCALE = 100, 100


@inlined
def put(out: Array, at: int, value: float) -> int:
    out[np.uint64(at)] = value  # Unsigned, so that Numba does not look for a negative index.
    return at + 1


@inlined
def put_cards(out: Array, at: int, cards: int, deck: int, value: float = 1.0) -> int:
    """One number for each of 32 to 64 cards. The stores overlap, so none runs past the end."""
    store_bits(out, at, cards, value, 32)
    if deck > 48:
        store_bits(out, at + 32, cards >> 32, value, 16)
    store_bits(out, at + deck - 16, cards >> (deck - 16), value, 16)
    return at + deck


@inlined
def put_few(out: Array, at: int, bits: int, length: int) -> int:
    """One number for each of 4 to 16 bits."""
    if length >= 8:
        store_bits(out, at, bits, 1, 8)
        store_bits(out, at + length - 8, bits >> (length - 8), 1, 8)
    else:
        store_bits(out, at, bits, 1, 4)
        store_bits(out, at + length - 4, bits >> (length - 4), 1, 4)
    return at + length


@inlined
def put_mask(rules: Record, cards: int, blocks: int, out: Array) -> None:
    for block in range(1 if rules.sevens else rules.players - 1):
        put_cards(out, block * rules.cards, cards * (blocks >> block & 1), rules.cards, 1)


@inlined
def _asking_table(table: Record, hand: int, out: Array) -> int:
    rules = table.rules
    at = put_cards(out, 0, hand, rules.cards)
    at = put(out, at, table.pile / rules.cards)
    at = put(out, at, min(table.quiet, QUIET_SCALE) * (1 / QUIET_SCALE))
    at = put(out, at, table.quiet / rules.stall_limit)
    at = put(out, at, rules.dealt / rules.cards)
    at = put(out, at, rules.asked_goes_next)
    at = put(out, at, rules.lucky_draw)
    at = put(out, at, rules.fishing_penalty)
    at = put(out, at, rules.replacements)
    at = put(out, at, rules.teams)
    at = put(out, at, rules.open_memory)
    return put(out, at, rules.replay_ties)


@inlined
def _asking_seat(table: Record, other: int, step: int, mover: int, out: Array, at: int) -> int:
    rules = table.rules
    at = put(out, at, table.sizes[other] * (1 / rules.cards))
    at = put(out, at, table.scores[other] * (1 / rules.families))
    at = put(out, at, other == mover)
    at = put(out, at, rules.teams & (step > 0) & (step & 1 == 0))
    return put_few(out, at, table.laid[other] * rules.open_memory, rules.families)


@inlined
def _asking_knowledge(table: Record, other: int, out: Array, at: int) -> int:
    rules = table.rules
    live = all_cards(rules) & ~table.down
    lacks = (table.lacks[other] | table.located) & ~table.holds[other] & live
    at = put(out, at, unseen_cards(table, other) * (1 / rules.cards))
    at = put_few(out, at, table.laid[other], rules.families)
    at = put_cards(out, at, table.asked[other] & live, rules.cards)
    at = put_cards(out, at, table.holds[other], rules.cards)
    at = put_cards(out, at, lacks, rules.cards)
    at = put_cards(out, at, table.shown[other], rules.cards)
    return put_cards(out, at, 0, rules.cards)  # The chances go here afterwards.


@inlined
def _sevens_table(table: Record, hand: int, out: Array) -> int:
    rules = table.rules
    at = put_cards(out, 0, hand, 52)
    at = put_cards(out, at, table.down, 52)
    at = put_cards(out, at, table.playable, 52)
    at = put_few(out, at, 1 << table.pivot if table.begun else 0, RANKS)
    at = put(out, at, rules.first_card == RANKS + 6)
    at = put(out, at, rules.first_card == NO_CARD)
    at = put(out, at, rules.hands > 1)
    return put(out, at, (rules.hands - 1 - table.hands_played) * (1 / TOTAL_SCALE))


@inlined
def _sevens_seat(table: Record, other: int, mover: int, out: Array, at: int) -> int:
    at = put(out, at, table.sizes[other] * (1 / 52))
    at = put(out, at, (table.scores[other] - table.sizes[other]) * (1 / TOTAL_SCALE))
    return put(out, at, other == mover)


@inlined
def _sevens_knowledge(table: Record, seat: int, hand: int, other: int, out: Array, at: int) -> int:
    at = put_cards(out, at, table.laid[other], 52)
    at = put_cards(out, at, table.lacks[other] & ~table.down, 52)
    unseen = all_cards(table.rules) & ~table.down & ~hand
    if other == seat:
        return put_cards(out, at, 0, 52)
    end = put_cards(out, at, unseen, 52, table.sizes[other] / max(count(unseen), 1))
    knocked_on = 0
    for rival in range(table.rules.players):
        knocked_on |= table.lacks[rival] * (rival != seat) & unseen
    while knocked_on:
        card = lowest(knocked_on)
        out[at + card] = sevens_chance(table, seat, other, card)
        knocked_on &= knocked_on - 1
    return end


@jit
def _table_history(
    rules: Record, seat: int, log: Array, newest: int, known: int, length: int, out: Array, at: int
) -> int:
    kinds, first_kind = (2, PLAY) if rules.sevens else (6, 0)
    width = kinds + rules.families + rules.family_size
    for index in range(length * width):
        out[at + index] = 0
    for age in range(known):
        event, start = log[(newest - age) & (len(log) - 1)], at + age * width
        out[start + event.kind - first_kind] = 1
        card = event.card
        if event.kind == FAMILY:
            out[start + kinds + card] = 1
        elif card != NO_CARD and sees_card(event.kind, event.seat, seat):
            out[start + kinds + card // rules.family_size] = 1
            out[start + kinds + rules.families + card % rules.family_size] = 1
    return at + length * width


@jit
def _seat_history(
    rules: Record, other: int, log: Array, newest: int, known: int, length: int, out: Array, at: int
) -> int:
    for age in range(length):
        event = log[(newest - age) & (len(log) - 1)]
        out[at + age] = age < known and event.seat == other
        if not rules.sevens:
            out[at + length + age] = age < known and event.target == other
    return at + length * (1 if rules.sevens else 2)


@inlined
def encode(
    table: Record,
    seat: int,
    hand: int,
    log: Array,
    newest: int,
    known: int,
    encoding: int,
    length: int,
    out: Array,
) -> tuple[int, int]:
    """Write one observation. Returns the widths of the table's block and of each seat's.

    `newest` is the last event's place in the log, and `known` how many events the hand has had.
    """
    rules = table.rules
    mover, known = seat_to_move(table, seat, hand), min(known, length)
    at = _sevens_table(table, hand, out) if rules.sevens else _asking_table(table, hand, out)
    if encoding == HISTORY:
        at = _table_history(rules, seat, log, newest, known, length, out, at)
    table_width = seat_width = at
    for step in range(rules.players):
        other, start = seat_after(rules, seat, step), at
        if rules.sevens:
            at = _sevens_seat(table, other, mover, out, at)
        else:
            at = _asking_seat(table, other, step, mover, out, at)
        if encoding == HISTORY:
            at = _seat_history(rules, other, log, newest, known, length, out, at)
        elif encoding == KNOWLEDGE and rules.sevens:
            at = _sevens_knowledge(table, seat, hand, other, out, at)
        elif encoding == KNOWLEDGE:
            at = _asking_knowledge(table, other, out, at)
        elif encoding == STATE:
            at += rules.cards  # Only the referee can fill this.
        seat_width = at - start
    if encoding == KNOWLEDGE and not rules.sevens:
        first_chance = table_width + 2 * seat_width - rules.cards
        estimate_asks(table, seat, hand, encoding == KNOWLEDGE, out, first_chance, seat_width)
    return table_width, seat_width


@jit
def observe(game: Record, log: Array, seat: int, encoding: int, length: int, out: Array) -> None:
    """Hand the encoder one seat's view. Only STATE, for critics, then adds the other hands."""
    rules, known = game.table.rules, game.logged - game.hand_start
    table_width, seat_width = encode(
        game.table, seat, game.hands[seat], log, game.logged - 1, known, encoding, length, out
    )
    if encoding == STATE:
        for step in range(rules.players):
            at = table_width + (step + 1) * seat_width - rules.cards
            put_cards(out, at, game.hands[seat_after(rules, seat, step)], rules.cards)
