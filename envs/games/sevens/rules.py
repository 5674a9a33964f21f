"""The rules of Sevens. Position replay shares the functions of a `table`."""

from parlour.envs.engine import hooks
from parlour.envs.engine.intrinsics import count
from parlour.envs.engine.jit import inlined
from parlour.envs.engine.log import PASS, PLAY, log_event
from parlour.envs.engine.records import NO_CARD, NOBODY, Array, Record, divide, seat_after

from .records import NO_RANK, SEVENS


@inlined
def row_ends(lowest_cards: int, ranks: int, down: int, pivot: int) -> int:
    """The cards that may go next. Python calls this too."""
    highest_cards = lowest_cards << (ranks - 1)
    neighbours = (down & ~highest_cards) << 1 | (down & ~lowest_cards) >> 1
    return (lowest_cards << pivot | neighbours) & ~down


@inlined
def rank_of(rules: Record, card: int) -> int:
    return divide(card, rules.family_size)[1]


@SEVENS.implements(hooks.note_deal)
def note_deal(table: Record) -> None:
    table.playable, table.pivot = table.rules.opening, NO_RANK
    if table.rules.holder_starts:
        table.turn = NOBODY


@SEVENS.implements(hooks.seat_to_move)
def seat_to_move(table: Record, seat: int, hand: int) -> int:
    if table.turn == NOBODY and not table.finished and hand & table.playable:
        return seat
    return table.turn


@SEVENS.implements(hooks.legal)
def legal(table: Record, seat: int, hand: int) -> tuple[int, int]:
    if hooks.seat_to_move(table, seat, hand) != seat:
        return 0, 0
    return hand & table.playable, 1


@inlined
def note_play(table: Record, seat: int, card: int) -> None:
    rules = table.rules
    if not table.begun:
        table.begun, table.pivot = True, rank_of(rules, card)
    table.down |= 1 << card
    table.laid[seat] |= 1 << card
    table.playable = row_ends(rules.family_firsts, rules.family_size, table.down, table.pivot)
    table.sizes[seat] -= 1
    table.finished = table.sizes[seat] == 0
    table.turn = NOBODY if table.finished else seat_after(rules, seat, 1)


@inlined
def note_knock(table: Record, seat: int) -> None:
    table.lacks[seat] |= table.playable
    table.turn = seat_after(table.rules, seat, 1)


@inlined
def knock_round(game: Record, log: Array) -> None:
    table = game.table
    while not table.finished and not game.hands[table.turn] & table.playable:
        log_event(game, log, PASS, table.turn, NOBODY, NO_CARD)
        note_knock(table, table.turn)
    game.seat = table.turn


@SEVENS.implements(hooks.settle)
def settle(game: Record, log: Array) -> None:
    table = game.table
    if table.begun or not table.rules.holder_starts:
        knock_round(game, log)
        return
    for seat in range(table.rules.players):
        if game.hands[seat] & table.playable:
            game.seat = seat


@SEVENS.implements(hooks.name_card)
def play(game: Record, log: Array, block: int, card: int) -> None:
    rules = game.table.rules
    game.hands[game.seat] ^= 1 << card
    game.unpaid[game.seat] += 1 + (rank_of(rules, card) if rules.pips else 0)
    log_event(game, log, PLAY, game.seat, NOBODY, card)
    note_play(game.table, game.seat, card)
    knock_round(game, log)


@SEVENS.implements(hooks.score)
def score(table: Record, seat: int, hand: int) -> int:
    rules = table.rules
    if not rules.pips:
        return table.scores[seat] + table.sizes[seat]
    total = table.scores[seat] + 0
    for rank in range(rules.family_size):
        total += (rank + 1) * count(hand >> rank & rules.family_firsts)
    return total


@SEVENS.implements(hooks.merit)
def lowest_wins(game: Record, seat: int) -> int:
    return -hooks.score(game.table, seat, game.hands[seat])


@SEVENS.implements(hooks.plays_again)
def match_goes_on(game: Record, tied: bool) -> bool:
    table = game.table
    if table.hands_played + 1 >= table.rules.hands:
        return False
    for seat in range(table.rules.players):
        table.scores[seat] = hooks.score(table, seat, game.hands[seat])
    return True
