"""The rules of Sevens.

Functions of a `table` use public facts alone, so position replay shares them.
Functions of a `game` are the referee's, and see every hand.
"""

from .jit import inlined, jit
from .records import NO_CARD, NOBODY, PASS, PLAY, Array, Record, all_cards, log_event, seat_after

RANKS = 13
ACES = sum(1 << suit * RANKS for suit in range(4))
KINGS = ACES << RANKS - 1


@inlined
def row_ends(down: int, pivot: int) -> int:
    """The cards that may go next."""
    return (ACES << pivot | (down & ~KINGS) << 1 | (down & ~ACES) >> 1) & ~down


@jit
def note_deal(table: Record) -> None:
    rules = table.rules
    table.playable = all_cards(rules)
    if rules.first_card != NO_CARD:
        table.playable, table.turn = 1 << rules.first_card, NOBODY
    for seat in range(rules.players):
        table.scores[seat] += table.sizes[seat]


@inlined
def note_play(table: Record, seat: int, card: int) -> None:
    if not table.begun:
        table.begun, table.pivot = True, card % RANKS
    table.down |= 1 << card
    table.laid[seat] |= 1 << card
    table.playable = row_ends(table.down, table.pivot)
    table.sizes[seat] -= 1
    table.scores[seat] -= 1
    table.finished = table.sizes[seat] == 0
    table.turn = NOBODY if table.finished else seat_after(table.rules, seat, 1)


@inlined
def note_knock(table: Record, seat: int) -> None:
    table.lacks[seat] |= table.playable
    table.turn = seat_after(table.rules, seat, 1)


@jit
def winners(table: Record) -> int:
    best, seats = 1 << 16, 0
    for seat in range(table.rules.players):
        if table.scores[seat] < best:
            best, seats = table.scores[seat], 0
        if table.scores[seat] == best:
            seats |= 1 << seat
    return seats


@jit
def open_hand(game: Record) -> None:
    game.seat = seat_after(game.table.rules, game.table.dealer, 1)
    while not game.hands[game.seat] & game.table.playable:
        game.seat = seat_after(game.table.rules, game.seat, 1)


@inlined
def play(game: Record, log: Array, card: int) -> None:
    table = game.table
    game.hands[game.seat] ^= 1 << card
    game.unpaid[game.seat] += 1
    log_event(game, log, PLAY, game.seat, NOBODY, card)
    note_play(table, game.seat, card)
    while not table.finished and not game.hands[table.turn] & table.playable:
        log_event(game, log, PASS, table.turn, NOBODY, NO_CARD)
        note_knock(table, table.turn)
    game.seat = table.turn
