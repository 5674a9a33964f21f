"""What both rule sets share: dealing, actions, the next hand, winners and rewards."""

import numpy as np

from . import asking, sevens
from .intrinsics import count, lowest
from .jit import inlined, jit
from .records import DEAL, MAX_SEATS, NO_CARD, NOBODY, Array, Record, divide, log_event, seat_after
from .streams import any_of, below, next_word, scramble, shuffle


@jit
def note_deal(table: Record) -> None:
    """Clear the public record for a new hand, keeping the dealer and a match's totals."""
    rules = table.rules
    table.turn = seat_after(rules, table.dealer, 1)
    table.pile = rules.cards - rules.dealt
    table.drawer, table.wanted, table.pivot = NOBODY, NO_CARD, NO_CARD
    table.down = table.quiet = table.located = 0
    table.begun = table.finished = table.stalled = False
    for seat in range(MAX_SEATS):
        table.draws[seat] = table.laid[seat] = table.holds[seat] = table.lacks[seat] = 0
        table.shown[seat] = table.asked[seat] = table.denied[seat] = 0
        table.scores[seat] *= rules.sevens
    each, over = divmod(rules.dealt, rules.players)
    for step in range(rules.players):
        table.sizes[seat_after(rules, table.turn, step)] = each + (step < over)
    if rules.sevens:
        sevens.note_deal(table)


@jit
def deal(game: Record, log: Array) -> None:
    table = game.table
    log_event(game, log, DEAL, table.dealer, NOBODY, NO_CARD)
    game.hand_start = game.logged
    note_deal(table)
    for seat in range(MAX_SEATS):
        game.hands[seat] = 0
    seat = table.dealer
    for place in range(table.rules.dealt):
        seat = seat_after(table.rules, seat, 1)
        game.hands[seat] |= 1 << game.deck[place]
    if table.rules.sevens:
        sevens.open_hand(game)
    else:
        asking.open_hand(game, log)


@jit
def prepare(game: Record, seed: np.uint64) -> None:
    """Choose a new game's dealer and deck, which the caller may replace before `deal`."""
    game.random = scramble(seed)
    game.logged = game.table.hands_played = 0
    for seat in range(MAX_SEATS):
        game.table.scores[seat] = game.unpaid[seat] = 0
    game.table.dealer = below(game, game.table.rules.players)
    shuffle(game)


@jit
def redeal(game: Record, log: Array) -> None:
    # Seeds with the top bit set are kept for evaluation, so that training never meets its deals.
    prepare(game, next_word(game) >> np.uint64(1))
    deal(game, log)


@jit
def winners(table: Record) -> int:
    return sevens.winners(table) if table.rules.sevens else asking.winners(table)


@jit
def end_hand(game: Record, log: Array) -> None:
    table, rules = game.table, game.table.rules
    tied = count(winners(table)) > (3 if rules.teams else 1)
    if table.hands_played + 1 < rules.hands or (rules.replay_ties and tied and not table.stalled):
        table.hands_played += 1
        table.dealer = seat_after(rules, table.dealer, 1)
        shuffle(game)
        deal(game, log)


@inlined
def seat_to_move(table: Record, seat: int, hand: int) -> int:
    """Whose turn it is, as far as one seat can tell."""
    if table.drawer != NOBODY:
        return table.drawer
    if table.turn == NOBODY and not table.finished and hand & table.playable:
        return seat
    return table.turn


@inlined
def legal(table: Record, seat: int, hand: int) -> tuple[int, int]:
    """The cards that a seat may name, and the blocks of the action space in which it may."""
    if seat_to_move(table, seat, hand) != seat or table.drawer != NOBODY:
        return 0, 0
    if table.rules.sevens:
        return hand & table.playable, 1
    return asking.askable(table.rules, hand), asking.targets(table, seat)


@inlined
def choices_of(game: Record) -> tuple[int, int]:
    return legal(game.table, game.seat, game.hands[game.seat])


@inlined
def allows(deck: int, cards: int, blocks: int, action: int) -> bool:
    block, card = divide(action, deck)
    return cards >> card & blocks >> block & 1 == 1


@inlined
def is_legal(game: Record, action: int) -> bool:
    cards, blocks = choices_of(game)
    return allows(game.table.rules.cards, cards, blocks, action)


@inlined
def random_choice(stream: Record, cards: int, blocks: int) -> tuple[int, int]:
    block = 0 if blocks == 1 else any_of(stream, blocks)
    return block, any_of(stream, cards)


@inlined
def move_at_random(stream: Record, game: Record, log: Array) -> None:
    cards, blocks = choices_of(game)
    block, card = random_choice(stream, cards, blocks)
    _name_card(game, log, block, card)


@inlined
def _name_card(game: Record, log: Array, block: int, card: int) -> None:
    if game.table.rules.sevens:
        sevens.play(game, log, card)
    else:
        asking.ask(game, log, seat_after(game.table.rules, game.seat, block + 1), card)
    if game.table.finished:
        end_hand(game, log)


@jit
def move(game: Record, log: Array, action: int) -> None:
    """Play a legal action, and everything that follows by itself."""
    block, card = (0, action) if game.table.rules.sevens else divide(action, game.table.rules.cards)
    _name_card(game, log, block, card)


@jit
def forfeit(game: Record, log: Array) -> None:
    if game.table.rules.sevens:
        move(game, log, lowest(game.hands[game.seat] & game.table.playable))
    else:
        asking.foul(game, log)
        if game.table.finished:
            end_hand(game, log)


@inlined
def pay(game: Record, win_weight: float, score_weight: float, rewards: Array) -> None:
    """Write the rewards for the move just made: the two kinds, each with its weight."""
    rules = game.table.rules
    unpaid = 0
    for seat in range(MAX_SEATS):
        unpaid += game.unpaid[seat]
    for seat in range(rules.players):
        rewards[seat] = 0
    if unpaid and score_weight:
        for seat in range(rules.players):
            share = float(game.unpaid[seat])
            if rules.teams:
                share = (share + game.unpaid[(seat + 2) % 6] + game.unpaid[(seat + 4) % 6]) / 3
            rewards[seat] = score_weight * (share - unpaid / rules.players)
    for seat in range(MAX_SEATS):
        game.unpaid[seat] = 0
    if game.seat == NOBODY:
        won = winners(game.table)
        for seat in range(rules.players):
            rewards[seat] += win_weight * ((won >> seat & 1) / count(won) - 1 / rules.players)
