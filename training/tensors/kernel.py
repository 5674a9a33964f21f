"""The work that a `TensorBatch` does for one game. A GPU runs it with one thread for each game.

It calls only the engine's own functions and hooks, so it serves every game. It trusts the shapes
of its arrays, but checks each action itself, because the host never reads the actions.
"""

from typing import NamedTuple

import numpy as np

from parlour.envs.engine import hooks, referee
from parlour.envs.engine.encoding import show
from parlour.envs.engine.intrinsics import scratch
from parlour.envs.engine.jit import inlined, kernel
from parlour.envs.engine.records import MAX_CARDS, MAX_SEATS, NOBODY, Array, divide, seat_after
from parlour.envs.engine.streams import below, scramble
from parlour.envs.spec.order import reorder_row
from parlour.envs.spec.sorting import WIDE
from parlour.policies.scripted.rating import scripted_action

DEAL, STEP, SHOW, CHOOSE = range(4)
# A *lineup* has a number for each seat: `LEARNER`, or the style of the scripted bot that plays it.
LEARNER = -1
# The widest observation and mask that a GPU thread builds on its stack.
STACK_WIDTH, STACK_ACTIONS = 1280, MAX_SEATS * MAX_CARDS


class Arrays(NamedTuple):
    """All that the kernel reads and writes. The first axis is the game, unless noted."""

    # The fields of a `Step`, which the kernel never reads back.
    observation: Array  # With `by_column`, the game is the second axis here and in the mask.
    action_mask: Array
    seat: Array
    rewards: Array
    done: Array
    stalled: Array
    illegal: Array
    scores: Array
    winners: Array

    games: Array
    logs: Array
    streams: Array  # Two for each game: one for `CHOOSE`, and one for the opponents.
    given: Array  # The action to `STEP`, the seed to `DEAL` (or -1 to skip), or what `CHOOSE` drew.
    hands: Array  # A set of cards for each seat, starting with the mover.
    hand_keys: Array  # A number that changes with every shuffle.
    lineups: Array  # Configurations x choices x seats. Each new game draws one of the choices.
    configurations: Array  # Each game's index into `lineups`.
    seated: Array  # The lineup that each game drew.

    # The layout of `observation`.
    offsets: Array
    card_parts: Array
    family_parts: Array
    orders: Array  # The card that is shown in each place. It has no columns unless canonical.


class Settings(NamedTuple):
    """The kernel's scalar arguments. Each is 64 bits wide, as the launch on a GPU requires."""

    task: int
    observer: int  # NOBODY stands for the mover.
    by_column: int
    win_weight: float
    score_weight: float


@inlined
def advance(row: int, arrays: Arrays, settings: Settings) -> None:
    if settings.task == CHOOSE:
        arrays.given[row] = _random_action(row, arrays)
        return
    if settings.task == STEP or (settings.task == DEAL and arrays.given[row] >= 0):
        _play(row, arrays, settings)
    _show(row, arrays, settings)


@kernel
def advance_rows(arrays: Arrays, settings: Settings) -> None:
    for row in range(len(arrays.games)):
        advance(row, arrays, settings)


@inlined
def _random_action(row: int, arrays: Arrays) -> int:
    game = arrays.games[row]
    cards, blocks = referee.choices_of(game)
    block, card = referee.random_choice(arrays.streams[row, 0], cards, blocks)
    shown_at = card
    for place in range(arrays.orders.shape[1]):
        if arrays.orders[row, place] == card:
            shown_at = place
    return block * game.public.rules.cards + shown_at


@inlined
def _legal_action(row: int, arrays: Arrays) -> int:
    """The given action in the plain order, or -1 if it is illegal or out of range."""
    game, action = arrays.games[row], arrays.given[row]
    rules = game.public.rules
    if not 0 <= action < rules.blocks * rules.cards:
        return -1
    if arrays.orders.shape[1]:
        block, place = divide(action, rules.cards)
        action = block * rules.cards + arrays.orders[row, place]
    return action if referee.is_legal(game, action) else -1


@inlined
def _play(row: int, arrays: Arrays, settings: Settings) -> None:
    """Deal or move, and then play the scripted seats until it is a learner's turn."""
    game, log, stream = arrays.games[row], arrays.logs[row], arrays.streams[row, 1]
    rules, paid = game.public.rules, scratch(np.float32, MAX_SEATS)
    arrays.done[row] = arrays.stalled[row] = arrays.illegal[row] = False
    for seat in range(rules.players):
        arrays.rewards[row, seat] = 0
    # Only the game in which the learner has just moved is reported, and not the next one.
    reporting, action = settings.task == STEP, -1
    if reporting:
        action = _legal_action(row, arrays)
        if action < 0:
            referee.forfeit(game, log)
            arrays.illegal[row] = True
    else:
        for seat in range(rules.players):
            arrays.scores[row, seat] = arrays.winners[row, seat] = 0
        stream.random = scramble(np.uint64(~arrays.given[row]))
        referee.prepare(game, np.uint64(arrays.given[row]))
        referee.deal(game, log)
    while True:
        if action >= 0:
            referee.move(game, log, action)
        if reporting or action >= 0:
            referee.pay(game, settings.win_weight, settings.score_weight, paid)
        for seat in range(rules.players * reporting):
            arrays.rewards[row, seat] += paid[seat]
        if game.seat == NOBODY or (settings.task == DEAL and action < 0):
            if reporting:
                _report_result(row, arrays)
            reporting = False
            referee.deal_until_playable(game, log)
            choice = below(stream, arrays.lineups.shape[1])
            for seat in range(rules.players):
                arrays.seated[row, seat] = arrays.lineups[arrays.configurations[row], choice, seat]
        style = int(np.int64(arrays.seated[row, game.seat]))
        if style == LEARNER:
            break
        action = scripted_action(game.public, game.seat, game.hands[game.seat], style, stream)
    arrays.seat[row], arrays.hand_keys[row] = game.seat, np.int64(game.random)
    for step in range(rules.players):
        arrays.hands[row, step] = game.hands[seat_after(rules, game.seat, step)]


@inlined
def _report_result(row: int, arrays: Arrays) -> None:
    game = arrays.games[row]
    arrays.done[row], arrays.stalled[row] = True, game.public.stalled
    winners = referee.winners(game)
    for seat in range(game.public.rules.players):
        arrays.scores[row, seat] = hooks.score(game.public, seat, game.hands[seat])
        arrays.winners[row, seat] = winners >> seat & 1


@inlined
def _show(row: int, arrays: Arrays, settings: Settings) -> None:
    game, offsets, by_column = arrays.games[row], arrays.offsets[0], settings.by_column
    seat = game.seat if settings.observer == NOBODY else settings.observer
    # A GPU interleaves its threads' stacks, so it is faster to build a row there and then store it
    # as a column: neighbouring threads then always touch neighbouring addresses.
    if by_column:
        seen = scratch(np.float32, STACK_WIDTH)[: len(arrays.observation)]
        mask = scratch(np.int8, STACK_ACTIONS)[: len(arrays.action_mask)]
    else:
        seen, mask = arrays.observation[row], arrays.action_mask[row]
    show(game, arrays.logs[row], seat, offsets, seen, mask)
    if arrays.orders.shape[1]:
        order, rules = scratch(np.int32, WIDE), game.public.rules
        reorder_row(rules, offsets, arrays.card_parts, arrays.family_parts, seen, mask, order)
        for place in range(arrays.orders.shape[1]):
            arrays.orders[row, place] = order[place]
    if by_column:
        for place in range(len(seen)):
            arrays.observation[place, row] = seen[place]
        for place in range(len(mask)):
            arrays.action_mask[place, row] = mask[place]
