"""The kernels behind `Batch`, `Game` and `View`, which check every argument first."""

from typing import NamedTuple

import numpy as np

from . import hooks, referee
from .encoding import show
from .intrinsics import prefetch
from .jit import brief_kernel, inlined, jit, kernel
from .records import NOBODY, Array, Record

# Rows of `Outputs.flags`.
DONE, STALLED, ILLEGAL = range(3)
# A larger batch outgrows the cache, so a step fetches the busy bytes of each row ahead of time.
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
    """`choices` is each mover's legal cards and blocks, kept where they are quick to read."""

    observations: Array
    masks: Array
    seats: Array
    rewards: Array
    flags: Array
    scores: Array
    winners: Array
    choices: Array


@brief_kernel
def order_of(indices: Array, bound: int) -> int:
    order, last = ASCENDING, -1
    for index in indices:
        if not 0 <= index < bound:
            return OUT_OF_RANGE
        order, last = max(order, UNORDERED * (index <= last)), index
    return order


@jit
def _report_result(game: Record, row: int, scores: Array, winners: Array) -> None:
    won = referee.winners(game)
    for seat in range(scores.shape[1]):
        scores[row, seat] = hooks.score(game.public, seat, game.hands[seat])
        winners[row, seat] = won >> seat & 1


@inlined
def report(game: Record, log: Array, row: int, redeal: bool, at: Record, out: Outputs) -> None:
    """Write how a game stands, deal again if it is over, and show it to its next mover."""
    out.flags[DONE, row], out.flags[STALLED, row] = game.seat == NOBODY, game.public.stalled
    if game.seat == NOBODY:
        _report_result(game, row, out.scores, out.winners)
        if redeal:
            referee.deal_until_playable(game, log)
    out.seats[row] = game.seat
    out.choices[row, 0], out.choices[row, 1] = show(
        game, log, max(game.seat, 0), at, out.observations[row], out.masks[row]
    )


@kernel
def deal(games: Array, logs: Array, rows: Array, seeds: Array, deck: Array, dealer: int) -> None:
    """Deal new games. An empty `deck`, or a `dealer` of NOBODY, is left to the seed."""
    for index, row in enumerate(rows):
        game = games[row]
        referee.prepare(game, seeds[index])
        for place, card in enumerate(deck):
            game.deck[place] = card
        if dealer != NOBODY:
            game.public.dealer = dealer
        referee.deal(game, logs[row])


@kernel
def open_rows(
    games: Array, logs: Array, rows: Array, redeal: bool, plan: Array, out: Outputs
) -> None:
    """Write the outputs for games that no move has led to."""
    for row in rows:
        if redeal:
            referee.deal_until_playable(games[row], logs[row])
        out.flags[ILLEGAL, row] = False
        for seat in range(out.rewards.shape[1]):
            out.rewards[row, seat] = out.scores[row, seat] = out.winners[row, seat] = 0
        report(games[row], logs[row], row, redeal, plan[0], out)


@brief_kernel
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
    """Move each row, then show it to its next mover. `first_refused` has passed the actions."""
    for index, row in enumerate(rows):
        if len(games) > CACHED_GAMES and index + AHEAD < len(rows):
            soon = rows[index + AHEAD]
            prefetch(games, soon, GAME_BYTES)
            prefetch(logs, soon, LOG_BYTES)
            prefetch(out.masks, soon, OUTPUT_BYTES)
            prefetch(out.observations, soon, OUTPUT_BYTES)
        game, log = games[row], logs[row]
        out.flags[ILLEGAL, row] = False
        if game.seat == NOBODY:
            for seat in range(out.rewards.shape[1]):
                out.rewards[row, seat] = 0
            continue
        if not settings.forfeit or referee.is_legal(game, actions[index]):
            referee.move(game, log, actions[index])
        else:
            referee.forfeit(game, log)
            out.flags[ILLEGAL, row] = True
        referee.pay(game, settings.win_weight, settings.score_weight, out.rewards[row])
        report(game, log, row, settings.redeal, plan[0], out)


@kernel
def show_rows(
    games: Array, logs: Array, rows: Array, seats: Array, plan: Array, out: Array, masks: Array
) -> None:
    """Write what `seats[i]` sees of game `rows[i]` to row `i`. With no seats, it is the mover."""
    for index, row in enumerate(rows):
        seat = seats[index] if len(seats) else max(games[row].seat, 0)
        show(games[row], logs[row], seat, plan[0], out[index], masks[index])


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


# The rest take one game or view, as an array of one row.


@brief_kernel
def shuffle_one(games: Array, seed: np.uint64) -> None:
    referee.prepare(games[0], seed)


@brief_kernel
def resume_one(games: Array, logs: Array) -> None:
    """Go on to the next choice, in a game that was made from a view."""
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
    """Returns the next seat plus 1, with the outcome's flags, in one cheap number."""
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
    """The scores, mover and winners as a seat sees them, or for NOBODY as the referee does."""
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
    """Rebuild the public record from outside events. Returns the first fault and its index."""
    view = views[0]
    referee.clear_table(view.public)
    for index, event in enumerate(events):
        fault = hooks.replay_event(view.public, event, events[max(index - 1, 0)], view.seat)
        if fault:
            return fault, index
    return hooks.end_replay(view.public), len(events) - 1
