"""The rules of Happy Families and 7 Familles.

Functions of a `table` use public facts alone, so position replay shares them.
Functions of a `game` are the referee's, and see every hand.
"""

from . import memory
from .intrinsics import count, lowest
from .jit import inlined, jit
from .records import (
    DRAW,
    FAMILY,
    FOUL,
    HIT,
    LUCKY_DRAW,
    MISS,
    NO_CARD,
    NOBODY,
    Array,
    Record,
    all_cards,
    family_cards,
    log_event,
    seat_after,
)


@inlined
def families_touched(rules: Record, cards: int) -> int:
    """The first card of each family that has a card in the set."""
    cards |= cards >> 1
    cards |= cards >> 2
    cards |= cards >> (rules.family_size - 4)
    return cards & rules.family_firsts


@inlined
def askable(rules: Record, hand: int) -> int:
    return families_touched(rules, hand) * family_cards(rules, 0) & ~hand


@inlined
def targets(table: Record, seat: int) -> int:
    """Who may be asked: bit 0 is the seat to the left."""
    found = 0
    for step in range(1, table.rules.players):
        found |= (table.sizes[seat_after(table.rules, seat, step)] > 0) << (step - 1)
    return found


@inlined
def can_ask(table: Record, seat: int) -> bool:
    return 0 < table.sizes[seat] < table.rules.cards - table.pile - count(table.down)


@inlined
def is_lucky(table: Record, card: int) -> bool:
    return table.rules.lucky_draw and card == table.wanted and card != NO_CARD


@inlined
def note_ask(table: Record, seat: int, target: int, card: int, given: bool) -> None:
    memory.remember_ask(table, seat, target, card, given)
    table.begun = True
    table.quiet += 1
    if given:
        table.sizes[seat] += 1
        table.sizes[target] -= 1
    else:
        table.turn = target if table.rules.asked_goes_next else seat_after(table.rules, seat, 1)
        if table.pile:
            table.drawer, table.wanted = seat, card


@jit
def note_draw(table: Record, seat: int, lucky: bool) -> None:
    memory.remember_draw(table, seat)
    if lucky:
        memory.remember_holder(table, seat, table.wanted)
        table.turn = seat
    elif table.drawer == NOBODY:  # It drew because it could not ask.
        table.turn = seat_after(table.rules, seat, 1)
    elif is_lucky(table, table.wanted):  # The card asked for would have been shown.
        memory.remember_lack(table, seat, table.wanted)
    table.drawer, table.wanted = NOBODY, NO_CARD
    table.begun = True
    table.quiet = 0
    table.pile -= 1
    table.sizes[seat] += 1


@jit
def note_family(table: Record, seat: int, family: int) -> None:
    cards = family_cards(table.rules, family)
    memory.forget_family(table, cards)
    table.down |= cards
    table.laid[seat] |= 1 << family
    table.sizes[seat] -= table.rules.family_size
    table.scores[seat] += 1
    table.quiet = 0
    if table.rules.replacements and table.begun and table.pile:
        table.drawer = seat


@inlined
def note_foul(table: Record, seat: int) -> None:
    table.begun = True
    table.quiet += 1
    table.turn = seat_after(table.rules, seat, 1)


@inlined
def advance(table: Record) -> int:
    """Skip idle seats and end the hand if it is over. Returns the seat that must now draw."""
    if table.drawer != NOBODY:
        return table.drawer
    if table.down != all_cards(table.rules):
        while not can_ask(table, table.turn):
            if table.pile:
                return table.turn
            table.turn = seat_after(table.rules, table.turn, 1)
        if table.quiet < table.rules.stall_limit:
            return NOBODY
        table.stalled = True
    table.finished, table.turn = True, NOBODY
    return NOBODY


@jit
def winners(table: Record) -> int:
    best, seats = -1, 0
    for seat in range(table.rules.players):
        score = table.scores[seat] + 0
        if table.rules.teams:
            score += table.scores[(seat + 2) % 6] + table.scores[(seat + 4) % 6]
        if score > best:
            best, seats = score, 0
        if score == best:
            seats |= 1 << seat
    return seats


@inlined
def complete_families(rules: Record, hand: int) -> int:
    """The first card of each family that lies whole in the hand."""
    return rules.family_firsts & ~families_touched(rules, ~hand)


@jit
def lay_down(game: Record, log: Array, seat: int) -> None:
    rules = game.table.rules
    while complete_families(rules, game.hands[seat]):
        family = lowest(complete_families(rules, game.hands[seat])) // rules.family_size
        game.hands[seat] &= ~family_cards(rules, family)
        game.unpaid[seat] += game.table.begun
        log_event(game, log, FAMILY, seat, NOBODY, family)
        note_family(game.table, seat, family)


@jit
def draw(game: Record, log: Array, seat: int) -> None:
    card = game.deck[game.table.rules.cards - game.table.pile] + 0
    lucky = is_lucky(game.table, card)
    game.hands[seat] |= 1 << card
    log_event(game, log, LUCKY_DRAW if lucky else DRAW, seat, NOBODY, card)
    note_draw(game.table, seat, lucky)
    lay_down(game, log, seat)


@inlined
def settle(game: Record, log: Array) -> None:
    """Do all that involves no choice."""
    drawer = advance(game.table)
    while drawer != NOBODY:
        draw(game, log, drawer)
        drawer = advance(game.table)
    game.seat = game.table.turn


@jit
def open_hand(game: Record, log: Array) -> None:
    table = game.table
    for step in range(1, table.rules.players + 1):
        lay_down(game, log, seat_after(table.rules, table.dealer, step))
    settle(game, log)


@inlined
def ask(game: Record, log: Array, target: int, card: int) -> None:
    seat = game.seat
    given = game.hands[target] >> card & 1 == 1
    log_event(game, log, HIT if given else MISS, seat, target, card)
    note_ask(game.table, seat, target, card, given)
    if given:
        game.hands[target] ^= 1 << card
        game.hands[seat] ^= 1 << card
        if complete_families(game.table.rules, game.hands[seat]):
            lay_down(game, log, seat)
    settle(game, log)


@jit
def foul(game: Record, log: Array) -> None:
    log_event(game, log, FOUL, game.seat, NOBODY, NO_CARD)
    note_foul(game.table, game.seat)
    settle(game, log)
