"""The rules of Happy Families and 7 Familles. Position replay shares the functions of a `table`."""

from parlour.envs.engine import hooks
from parlour.envs.engine.intrinsics import count, lowest
from parlour.envs.engine.jit import inlined, jit
from parlour.envs.engine.log import DRAW, FAMILY, FOUL, HIT, LUCKY_DRAW, MISS, log_event
from parlour.envs.engine.records import (
    MAX_SEATS,
    NO_CARD,
    NOBODY,
    Array,
    Record,
    all_cards,
    family_cards,
    seat_after,
)
from parlour.envs.engine.referee import side_total

from . import deductions
from .deductions import askable, families_touched
from .records import ASKING, MOST_HANDS


@ASKING.implements(hooks.note_deal)
def note_deal(table: Record) -> None:
    table.drawer, table.wanted, table.quiet = NOBODY, NO_CARD, 0
    for seat in range(MAX_SEATS):
        table.scores[seat] = table.draws[seat] = 0
        table.shown[seat] = table.asked[seat] = table.denied[seat] = 0


@ASKING.implements(hooks.seat_to_move)
def seat_to_move(table: Record, seat: int, hand: int) -> int:
    return table.turn if table.drawer == NOBODY else table.drawer


@ASKING.implements(hooks.legal)
def legal(table: Record, seat: int, hand: int) -> tuple[int, int]:
    """Block 0 asks the seat to the left."""
    if table.turn != seat or table.drawer != NOBODY:
        return 0, 0
    targets = 0
    for step in range(1, table.rules.players):
        targets |= (table.sizes[seat_after(table.rules, seat, step)] > 0) << (step - 1)
    return askable(table.rules, hand), targets


@inlined
def is_lucky(table: Record, card: int) -> bool:
    return table.rules.lucky_draw and card == table.wanted and card != NO_CARD


@inlined
def note_ask(table: Record, seat: int, target: int, card: int, given: bool) -> None:
    deductions.remember_ask(table, seat, target, card, given)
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
    deductions.remember_draw(table, seat)
    if lucky:
        deductions.remember_holder(table, seat, table.wanted)
        table.turn = seat
    elif is_lucky(table, table.wanted):  # The card asked for would have been shown.
        deductions.remember_lack(table, seat, table.wanted)
    table.drawer, table.wanted = NOBODY, NO_CARD
    table.begun = True
    table.quiet = 0
    table.pile -= 1
    table.sizes[seat] += 1


@jit
def note_family(table: Record, seat: int, family: int) -> None:
    cards = family_cards(table.rules, family)
    deductions.forget_family(table, cards)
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
def advance(table: Record) -> None:
    """Skip idle seats until one can ask or must draw, and end the hand if it is over."""
    if table.drawer != NOBODY:
        return
    if table.down != all_cards(table.rules):
        in_hands = table.rules.cards - table.pile - count(table.down)
        while not 0 < table.sizes[table.turn] < in_hands:
            idle, table.turn = table.turn, seat_after(table.rules, table.turn, 1)
            if table.pile:
                table.drawer = idle
                return
        if table.quiet < table.rules.stall_limit:
            return
        table.stalled = True
    table.finished, table.turn = True, NOBODY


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


@ASKING.implements(hooks.settle)
def settle(game: Record, log: Array) -> None:
    table = game.table
    advance(table)
    while table.drawer != NOBODY:
        draw(game, log, table.drawer)
        advance(table)
    game.seat = table.turn


@ASKING.implements(hooks.open_hand)
def open_hand(game: Record, log: Array) -> None:
    table = game.table
    for step in range(1, table.rules.players + 1):
        lay_down(game, log, seat_after(table.rules, table.dealer, step))
    hooks.settle(game, log)


@ASKING.implements(hooks.name_card)
def ask(game: Record, log: Array, block: int, card: int) -> None:
    seat = game.seat
    target = seat_after(game.table.rules, seat, block + 1)
    given = game.hands[target] >> card & 1 == 1
    log_event(game, log, HIT if given else MISS, seat, target, card)
    note_ask(game.table, seat, target, card, given)
    if given:
        game.hands[target] ^= 1 << card
        game.hands[seat] ^= 1 << card
        if complete_families(game.table.rules, game.hands[seat]):
            lay_down(game, log, seat)
    hooks.settle(game, log)


@ASKING.implements(hooks.forfeit)
def foul(game: Record, log: Array) -> None:
    log_event(game, log, FOUL, game.seat, NOBODY, NO_CARD)
    note_foul(game.table, game.seat)
    hooks.settle(game, log)


@ASKING.implements(hooks.merit)
def families_of_side(game: Record, seat: int) -> int:
    return side_total(game.table.rules, game.table.scores, seat)


@ASKING.implements(hooks.plays_again)
def replays_tie(game: Record, tied: bool) -> bool:
    table = game.table
    allowed = table.rules.replay_ties and table.hands_played + 1 < MOST_HANDS
    return allowed and tied and not table.stalled


@ASKING.implements(hooks.is_consistent)
def is_consistent(game: Record) -> bool:
    """No family is kept whole, and each seat holds what it has shown that it does."""
    rules = game.table.rules
    for seat in range(rules.players):
        hand, shown = game.hands[seat], game.table.shown[seat]
        false_proofs = families_touched(rules, shown) ^ families_touched(rules, shown & hand)
        if false_proofs or complete_families(rules, hand):
            return False
    return True
