"""What every rule set shares: dealing, actions, the next hand, winners and rewards."""

import numpy as np

from . import hooks
from .intrinsics import count, keep_loops_rolled
from .jit import inlined, jit
from .log import DEAL, log_event
from .records import MAX_SEATS, NO_CARD, NOBODY, Array, Record, divide, seat_after
from .streams import any_of, below, next_word, scramble, shuffle


@jit
def clear_table(public: Record) -> None:
    """Reset the public record for a new hand."""
    rules = public.rules
    public.turn = seat_after(rules, public.dealer, 1)
    public.pile = rules.cards - rules.dealt
    public.down = public.located = 0
    public.begun = public.finished = public.stalled = False
    for seat in range(MAX_SEATS):
        public.laid[seat] = public.holds[seat] = public.lacks[seat] = 0
    each, over = divide(rules.dealt, rules.players)
    for step in range(rules.players):
        public.sizes[seat_after(rules, public.turn, step)] = each + (step < over)
    hooks.note_deal(public)


@jit
def _deal_hand(game: Record, log: Array) -> None:
    public = game.public
    log_event(game, log, DEAL, public.dealer, NOBODY, NO_CARD)
    game.hand_start = game.logged
    clear_table(public)
    for seat in range(MAX_SEATS):
        game.hands[seat] = 0
    seat = public.dealer
    for place in range(public.rules.dealt):
        seat = seat_after(public.rules, seat, 1)
        game.hands[seat] |= 1 << game.deck[place]
    hooks.open_hand(game, log)


@jit
def prepare(game: Record, seed: np.uint64) -> None:
    """Choose a new game's dealer and deck, which the caller may replace before `deal`."""
    game.random = scramble(seed)
    game.logged = game.public.hands_played = 0
    for seat in range(MAX_SEATS):
        game.public.scores[seat] = game.unpaid[seat] = 0
    game.public.dealer = below(game, game.public.rules.players)
    shuffle(game)


@jit
def deal(game: Record, log: Array) -> None:
    """Deal the first hand. With a very small deck, the game can be over straight away."""
    _deal_hand(game, log)
    end_hand(game, log)


@jit
def deal_until_playable(game: Record, log: Array) -> None:
    while game.seat == NOBODY:
        # Seeds with the top bit set are held out for evaluation, so training never uses them.
        prepare(game, next_word(game) >> np.uint64(1))
        deal(game, log)


@jit
def winners(game: Record) -> int:
    keep_loops_rolled()
    best, seats = -(1 << 62), 0
    for seat in range(game.public.rules.players):
        merit = hooks.merit(game, seat)
        if merit > best:
            best, seats = merit, 0
        seats |= (merit == best) << seat
    return seats


@jit
def end_hand(game: Record, log: Array) -> None:
    """If the hand is over and the rules require another, deal it."""
    public, rules = game.public, game.public.rules
    while public.finished and hooks.plays_again(
        game, count(winners(game)) * rules.sides > rules.players
    ):
        for seat in range(MAX_SEATS):
            game.left_over[seat] = game.hands[seat]
        public.hands_played += 1
        public.dealer = seat_after(rules, public.dealer, 1)
        shuffle(game)
        _deal_hand(game, log)


@inlined
def choices_of(game: Record) -> tuple[int, int]:
    """Bit sets of the mover's legal cards and action blocks. A finished game has no cards."""
    seat = max(game.seat, 0)
    return hooks.legal(game.public, seat, game.hands[seat])


@inlined
def allows(deck: int, cards: int, blocks: int, action: int) -> bool:
    block, card = divide(action, deck)
    return cards >> card & blocks >> block & 1 == 1


@inlined
def is_legal(game: Record, action: int) -> bool:
    cards, blocks = choices_of(game)
    return allows(game.public.rules.cards, cards, blocks, action)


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
    hooks.name_card(game, log, block, card)
    if game.public.finished:
        end_hand(game, log)


@inlined
def move(game: Record, log: Array, action: int) -> None:
    """Play a legal action, and everything that follows automatically."""
    block, card = divide(action, game.public.rules.cards)
    _name_card(game, log, block, card)


@jit
def forfeit(game: Record, log: Array) -> None:
    hooks.forfeit(game, log)
    end_hand(game, log)


@inlined
def side_total(rules: Record, points: Array, seat: int) -> int:
    """The sum of a seat's points and its partners' points."""
    total = 0
    for partner in range(divide(seat, rules.sides)[1], rules.players, rules.sides):
        total += points[partner]
    return total


@inlined
def pay(game: Record, win_weight: float, score_weight: float, rewards: Array) -> None:
    """Write the rewards for the last move: a weighted sum of the `win` and `score` rewards."""
    rules = game.public.rules
    unpaid = 0
    for seat in range(MAX_SEATS):
        unpaid += game.unpaid[seat]
    for seat in range(rules.players):
        rewards[seat] = 0
    if unpaid and score_weight:
        for seat in range(rules.players):
            share = float(game.unpaid[seat])
            if rules.sides < rules.players:
                share = side_total(rules, game.unpaid, seat) / (rules.players // rules.sides)
            rewards[seat] = score_weight * (share - unpaid / rules.players)
    for seat in range(MAX_SEATS):
        game.unpaid[seat] = 0
    if game.seat == NOBODY:
        won = winners(game)
        for seat in range(rules.players):
            rewards[seat] += win_weight * ((won >> seat & 1) / count(won) - 1 / rules.players)
