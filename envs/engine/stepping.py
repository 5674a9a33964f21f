"""The kernels of `Batch`, `Game` and `View`. Those classes check every argument first."""

from typing import NamedTuple

import numpy as np

from . import hooks, referee
from .encoding import show
from .intrinsics import keep_loops_rolled, prefetch
from .jit import brief_kernel, inlined, jit, kernel
from .records import NOBODY, Array, Record

DONE, STALLED, ILLEGAL = range(3)  # The rows of `Outputs.flags`.
# A batch of more than CACHED_GAMES does not fit in the processor's cache. While it steps one
# row, `step` then prefetches the first bytes of the row that is AHEAD rows later.
CACHED_GAMES, AHEAD = 4096, 3
GAME_BYTES, LOG_BYTES, OUTPUT_BYTES = 768, 128, 4096
ASCENDING, UNORDERED, OUT_OF_RANGE = range(3)
# Flags of the outcome of `step_one`.
REFUSED, FORFEITED, PAID, NEW_HAND = 16, 32, 64, 128


class Settings(NamedTuple):
    redeal: bool
    forfeit: bool
    win_weight: float
    score_weight: float


class Outputs(NamedTuple):
    """The arrays that a step writes, with a row for each game (a column in `flags`).

    `choices` holds each mover's `hooks.legal`, so that checking an action need not read the game.
    `orders` maps each canonical action to the plain (deck-order) one. It is empty unless canonical.
    """

    observations: Array
    masks: Array
    seats: Array
    rewards: Array
    flags: Array
    scores: Array
    winners: Array
    choices: Array
    orders: Array


@brief_kernel
def order_of(indices: Array, bound: int) -> int:
    """OUT_OF_RANGE if any index is out of range, else ASCENDING (strictly) or UNORDERED."""
    order, last = ASCENDING, -1
    for index in indices:
        if not 0 <= index < bound:
            return OUT_OF_RANGE
        order, last = max(order, UNORDERED * (index <= last)), index
    return order


@jit
def _report_result(game: Record, row: int, scores: Array, winners: Array) -> None:
    keep_loops_rolled()
    won = referee.winners(game)
    for seat in range(scores.shape[1]):
        scores[row, seat] = hooks.score(game.public, seat, game.hands[seat])
        winners[row, seat] = won >> seat & 1


@inlined
def report(game: Record, log: Array, row: int, redeal: bool, offsets: Record, out: Outputs) -> None:
    """Write a game's status, deal again if it is over, and write the next mover's observation."""
    out.flags[DONE, row], out.flags[STALLED, row] = game.seat == NOBODY, game.public.stalled
    if game.seat == NOBODY:
        _report_result(game, row, out.scores, out.winners)
        if redeal:
            referee.deal_until_playable(game, log)
    out.seats[row] = game.seat
    out.choices[row, 0], out.choices[row, 1] = show(
        game, log, max(game.seat, 0), offsets, out.observations[row], out.masks[row]
    )


@kernel
def deal(games: Array, logs: Array, rows: Array, seeds: Array, deck: Array, dealer: int) -> None:
    """Deal new games. If `deck` is empty or `dealer` is NOBODY, the seed chooses that value."""
    for index, row in enumerate(rows):
        game = games[row]
        referee.prepare(game, seeds[index])
        for place, card in enumerate(deck):
            game.deck[place] = card
        if dealer != NOBODY:
            game.public.dealer = dealer
        referee.deal(game, logs[row])


@inlined
def _plain_action(orders: Array, row: int, action: int) -> int:
    return orders[row, action] if len(orders) else action


@brief_kernel
def first_refused(
    choices: Array, orders: Array, rows: Array, actions: Array, deck: int, size: int, forfeit: bool
) -> int:
    """The index of the first action that must raise, or -1. A finished game ignores its action."""
    for index, row in enumerate(rows):
        cards, blocks, action = choices[row, 0], choices[row, 1], actions[index]
        if cards and not (
            0 <= action < size
            and (forfeit or referee.allows(deck, cards, blocks, _plain_action(orders, row, action)))
        ):
            return index
    return -1


@kernel
def step(
    games: Array,
    logs: Array,
    rows: Array,
    actions: Array,
    settings: Settings,
    plan: Array,
    out: Outputs,
) -> None:
    """Make a move in each row, and write the outputs. `first_refused` must accept the actions.

    With no actions, write the outputs of games that were just dealt or loaded. One kernel does
    both jobs because a second kernel would double the time to compile.
    """
    for index, row in enumerate(rows):
        if len(games) > CACHED_GAMES and index + AHEAD < len(rows):
            soon = rows[index + AHEAD]
            prefetch(games, soon, GAME_BYTES)
            prefetch(logs, soon, LOG_BYTES)
            prefetch(out.masks, soon, OUTPUT_BYTES)
            prefetch(out.observations, soon, OUTPUT_BYTES)
        game, log = games[row], logs[row]
        out.flags[ILLEGAL, row] = False
        if len(actions) and game.seat != NOBODY:
            action = _plain_action(out.orders, row, actions[index])
            if not settings.forfeit or referee.is_legal(game, action):
                referee.move(game, log, action)
            else:
                referee.forfeit(game, log)
                out.flags[ILLEGAL, row] = True
            referee.pay(game, settings.win_weight, settings.score_weight, out.rewards[row])
        else:
            _clear(out.rewards[row])
            if len(actions):
                continue
            _clear(out.scores[row])
            _clear(out.winners[row])
            if settings.redeal:
                referee.deal_until_playable(game, log)
        report(game, log, row, settings.redeal, plan[0], out)


@jit
def _clear(row: Array) -> None:
    keep_loops_rolled()
    for seat in range(len(row)):
        row[seat] = 0


@kernel
def show_rows(
    games: Array, logs: Array, rows: Array, seats: Array, plan: Array, out: Array, masks: Array
) -> None:
    """Write what `seats[i]` sees of game `rows[i]` to row `i`. Empty `seats` means the movers."""
    for index, row in enumerate(rows):
        seat = seats[index] if len(seats) else max(games[row].seat, 0)
        show(games[row], logs[row], seat, plan[0], out[index], masks[index])


@kernel
def random_actions(
    choices: Array, orders: Array, deck: int, streams: Array, actions: Array
) -> None:
    for row in range(len(choices)):
        block = card = 0
        if choices[row, 0]:
            block, card = referee.random_choice(streams[row], choices[row, 0], choices[row, 1])
        shown = 0 if len(orders) else card
        for place in range(np.uint64(deck if len(orders) else 0)):
            shown += np.int64(place) * (orders[row, place] == card)
        actions[row] = block * deck + shown


@kernel
def random_playouts(
    games: Array, streams: Array, scratch: Array, log: Array, rewards: Array
) -> int:
    """Play out a copy of each game at random, and write `win` rewards. Returns the move count."""
    moves = 0
    for row in range(len(games)):
        scratch[0] = games[row]
        game, stream = scratch[0], streams[row]
        while game.seat != NOBODY:
            referee.move_at_random(stream, game, log)
            moves += 1
        referee.pay(game, 1.0, 0.0, rewards[row])
    return moves


# The kernels below take one game or view, as an array of one row.


@brief_kernel
def shuffle_one(games: Array, seed: np.uint64) -> None:
    referee.prepare(games[0], seed)


@brief_kernel
def resume_one(games: Array, logs: Array) -> None:
    """Advance to the next decision, in a game that was made from a view."""
    hooks.settle(games[0], logs[0])
    referee.end_hand(games[0], logs[0])


@brief_kernel
def step_one(
    games: Array,
    logs: Array,
    action: int,
    forfeit: bool,
    win_weight: float,
    score_weight: float,
    rewards: Array,
) -> int:
    """Returns `next seat + 1` plus the outcome's flags. A tuple would be slower to return."""
    game, log, outcome, hand_start = games[0], logs[0], 0, games[0].hand_start
    if referee.is_legal(game, action):
        referee.move(game, log, action)
    elif forfeit and game.seat != NOBODY:
        referee.forfeit(game, log)
        outcome = FORFEITED
    else:
        return REFUSED
    referee.pay(game, win_weight, score_weight, rewards)
    for reward in rewards:
        outcome |= PAID * (reward != 0)
    return outcome + NEW_HAND * (game.hand_start != hand_start) + game.seat + 1


@brief_kernel
def show_one(games: Array, logs: Array, seat: int, plan: Array, out: Array, mask: Array) -> None:
    show(games[0], logs[0], seat, plan[0], out, mask)


@brief_kernel
def standing(games: Array, viewer: int, scores: Array) -> tuple[int, int]:
    """Write the scores as `viewer` sees them (NOBODY sees all). Returns the mover and winners."""
    game = games[0]
    for seat in range(len(scores)):
        seen = viewer in (NOBODY, seat) or game.seat == NOBODY
        scores[seat] = hooks.score(game.public, seat, game.hands[seat] * seen)
    if game.seat == NOBODY:
        return NOBODY, referee.winners(game)
    if viewer == NOBODY:
        return game.seat, 0
    return hooks.seat_to_move(game.public, viewer, game.hands[viewer]), 0


@brief_kernel
def replay(views: Array, events: Array) -> tuple[int, int]:
    """Rebuild the public record from a user's events. Returns the first error and its index."""
    view = views[0]
    referee.clear_table(view.public)
    for index, event in enumerate(events):
        fault = hooks.replay_event(view.public, event, events[max(index - 1, 0)], view.seat)
        if fault:
            return fault, index
    return hooks.end_replay(view.public), len(events) - 1
