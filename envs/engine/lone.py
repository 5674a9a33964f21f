"""Kernels for one game or view, which is an array of one row."""

import numpy as np

from . import hooks, referee
from .encoding import show
from .jit import brief_kernel
from .records import NOBODY, Array

REFUSED, FORFEITED, PAID, NEW_HAND = 16, 32, 64, 128


@brief_kernel
def shuffle(games: Array, seed: np.uint64) -> None:
    referee.prepare(games[0], seed)


@brief_kernel
def resume(games: Array, logs: Array) -> None:
    """Go on to the next choice, in a game that was made from a view."""
    hooks.settle(games[0], logs[0])
    referee.end_hand(games[0], logs[0])


@brief_kernel
def step(
    games: Array,
    logs: Array,
    action: int,
    forfeit: bool,
    win_weight: float,
    score_weight: float,
    rewards: Array,
) -> int:
    """Returns the next seat plus 1, with the flags above, in one cheap number."""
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
def observe(games: Array, logs: Array, seat: int, plan: Array, out: Array, mask: Array) -> None:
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
