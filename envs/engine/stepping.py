"""Entry points over arrays of games. One game is an array of one row."""

import numpy as np

from . import referee
from .encode import NOTHING, observe, put_mask
from .intrinsics import prefetch
from .jit import inlined, kernel
from .records import MAX_CARDS, MAX_SEATS, NOBODY, Array, Record

# Columns of a step's `flags`.
DONE, STALLED, ILLEGAL = range(3)
# A larger batch outgrows the cache, so a step fetches the busy bytes of each row ahead of time.
CACHED_GAMES, AHEAD = 4096, 3
GAME_BYTES, LOG_BYTES, OUTPUT_BYTES = 704, 128, 4096


@kernel
def start(games: Array, logs: Array, rows: Array, seeds: Array, deck: Array, dealer: int) -> None:
    """Deal new games. An empty `deck`, or a `dealer` of NOBODY, is left to the seed."""
    for index, row in enumerate(rows):
        game = games[row]
        referee.prepare(game, seeds[index])
        for place, card in enumerate(deck):
            game.deck[place] = card
        if dealer != NOBODY:
            game.table.dealer = dealer
        referee.deal(game, logs[row])


@kernel
def list_choices(games: Array, rows: Array, choices: Array) -> None:
    """A batch keeps each mover's legal cards and blocks apart, where they are quick to read."""
    for row in rows:
        game = games[row]
        seat = max(game.seat, 0)
        choices[row, 0], choices[row, 1] = referee.legal(game.table, seat, game.hands[seat])


@kernel
def first_refused(
    choices: Array, rows: Array, actions: Array, deck: int, size: int, forfeit: bool
) -> int:
    """The index of the first action that must raise, or -1. A finished game ignores its action."""
    for index, row in enumerate(rows):
        cards, blocks, action = choices[row, 0], choices[row, 1], actions[index]
        if cards and not (
            0 <= action < size and (forfeit or referee.allows(deck, cards, blocks, action))
        ):
            return index
    return -1


@inlined
def _show(
    game: Record, log: Array, seat: int, encoding: int, length: int, out: Array, mask: Array
) -> tuple[int, int]:
    if encoding != NOTHING:
        observe(game, log, seat, encoding, length, out)
    cards, blocks = referee.legal(game.table, seat, game.hands[seat])
    put_mask(game.table.rules, cards, blocks, mask)
    return cards, blocks


@kernel
def step(
    games: Array,
    logs: Array,
    rows: Array,
    actions: Array,
    forfeit: bool,
    settings: tuple[bool, float, float, int, int],
    outputs: tuple[Array, ...],
) -> None:
    """Move each row, then show it to its next mover. `first_refused` has passed the actions."""
    redeal, win_weight, score_weight, encoding, length = settings
    observations, masks, seats, rewards, flags, scores, winners, choices = outputs
    for index, row in enumerate(rows):
        if len(games) > CACHED_GAMES and index + AHEAD < len(rows):
            soon = rows[index + AHEAD]
            prefetch(games, soon, GAME_BYTES)
            prefetch(logs, soon, LOG_BYTES)
            prefetch(masks, soon, OUTPUT_BYTES)
            prefetch(observations, soon, OUTPUT_BYTES)
        game, log = games[row], logs[row]
        flags[ILLEGAL, row] = False
        if game.seat == NOBODY:
            for seat in range(rewards.shape[1]):
                rewards[row, seat] = 0
            continue
        if not forfeit or referee.is_legal(game, actions[index]):
            referee.move(game, log, actions[index])
        else:
            referee.forfeit(game, log)
            flags[ILLEGAL, row] = True
        referee.pay(game, win_weight, score_weight, rewards[row])
        flags[DONE, row], flags[STALLED, row] = game.seat == NOBODY, game.table.stalled
        if game.seat == NOBODY:
            won = referee.winners(game.table)
            for seat in range(rewards.shape[1]):
                scores[row, seat], winners[row, seat] = game.table.scores[seat], won >> seat & 1
            if redeal:
                referee.redeal(game, log)
        seats[row] = game.seat
        choices[row, 0], choices[row, 1] = _show(
            game, log, max(game.seat, 0), encoding, length, observations[row], masks[row]
        )


@kernel
def show(
    games: Array,
    logs: Array,
    rows: Array,
    seats: Array,
    encoding: int,
    length: int,
    observations: Array,
    masks: Array,
) -> None:
    """Write what `seats[i]` sees of game `rows[i]` to row `i` of the outputs."""
    for index, row in enumerate(rows):
        seat = seats[index]
        _show(games[row], logs[row], seat, encoding, length, observations[index], masks[index])


@kernel
def show_one(
    games: Array, logs: Array, seat: int, encoding: int, length: int, out: Array, mask: Array
) -> None:
    _show(games[0], logs[0], seat, encoding, length, out, mask)


REFUSED, FORFEITED, PAID = 16, 32, 64


@kernel
def step_one(
    games: Array,
    logs: Array,
    action: int,
    forfeit: bool,
    win_weight: float,
    score_weight: float,
    rewards: Array,
) -> int:
    """Move a lone game. Returns the next seat plus 1, with the flags above, in one cheap number."""
    game, log, outcome = games[0], logs[0], 0
    if referee.is_legal(game, action):
        referee.move(game, log, action)
    elif forfeit:
        referee.forfeit(game, log)
        outcome = FORFEITED
    else:
        return REFUSED
    referee.pay(game, win_weight, score_weight, rewards)
    for reward in rewards:
        outcome |= PAID * (reward != 0)
    return outcome + game.seat + 1


@kernel
def winners_of(games: Array) -> int:
    return referee.winners(games[0].table)


@kernel
def random_actions(choices: Array, deck: int, streams: Array, actions: Array) -> None:
    for row in range(len(choices)):
        actions[row] = 0
        if choices[row, 0]:
            block, card = referee.random_choice(streams[row], choices[row, 0], choices[row, 1])
            actions[row] = block * deck + card


@kernel
def random_playouts(
    games: Array, streams: Array, scratch: Array, log: Array, rewards: Array
) -> int:
    """Finish a copy of every game at random, and write its `win` rewards. Returns the moves."""
    moves = 0
    for row in range(len(games)):
        scratch[0] = games[row]
        game, stream = scratch[0], streams[row]
        while game.seat != NOBODY:
            referee.move_at_random(stream, game, log)
            moves += 1
        referee.pay(game, 1.0, 0.0, rewards[row])
    return moves


@kernel
def copy_views(games: Array, rows: Array, views: Array) -> None:
    """Copy games, wiping all that their movers cannot see."""
    for index, row in enumerate(rows):
        views[index] = games[row]
        view = views[index]
        view.random = np.uint64(0)
        for place in range(MAX_CARDS):
            view.deck[place] = 0
        for seat in range(MAX_SEATS):
            view.hands[seat] *= seat == view.seat
