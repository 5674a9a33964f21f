"""How the scripted bots choose, in compiled code. Ratings get the public record and one hand."""

import math

import numpy as np

from parlour.envs.engine import hooks, referee
from parlour.envs.engine.intrinsics import lowest, scratch
from parlour.envs.engine.jit import jit, kernel
from parlour.envs.engine.records import MAX_ACTIONS, NOBODY, Array, Record
from parlour.envs.engine.rule_set import hook
from parlour.envs.engine.stepping import ILLEGAL, Outputs, Settings, report
from parlour.envs.engine.streams import below

RANDOM, NOVICE, EXPERT = range(3)


@hook
def rate_moves(table: Record, seat: int, hand: int, style: int, scores: Array) -> None:
    """Put a whole number in the zeroed score of each legal action. By default, all are alike."""


@kernel
def rate(views: Array, style: int, scores: Array) -> bool:
    """Fill zeroed `scores`, if they are as wide as the action space."""
    for row, view in enumerate(views):
        rules, seat = view.table.rules, view.seat
        if scores.shape[1] != rules.cards * rules.blocks:
            return False
        if style != RANDOM and seat != NOBODY:
            rate_moves(view.table, seat, view.hands[seat], style, scores[row])
    return True


@jit
def _best_action(table: Record, seat: int, hand: int, style: int, stream: Record) -> int:
    """The choice that `choosing.pick_best` makes of `rate`'s scores, with the same draw."""
    scores, ties = scratch(np.float32, MAX_ACTIONS), scratch(np.int64, MAX_ACTIONS)
    for action in range(table.rules.cards * table.rules.blocks):
        scores[action] = 0
    if style != RANDOM:
        rate_moves(table, seat, hand, style, scores)
    legal, blocks = hooks.legal(table, seat, hand)
    best, tied = -math.inf, 0
    while blocks:
        first, cards = lowest(blocks) * table.rules.cards, legal
        blocks &= blocks - 1
        while cards:
            action = first + lowest(cards)
            cards &= cards - 1
            score = scores[np.uint64(action)]
            best, tied = max(best, score), tied * (score <= best)
            ties[np.uint64(tied)] = action
            tied += score == best
    return ties[below(stream, tied) if tied > 1 else 0]


@kernel
def choose(
    games: Array, logs: Array, rows: Array, settings: Settings, plan: Array, out: Outputs,
    style: int, streams: Array, actions: Array,
) -> None:  # fmt: skip
    for index, row in enumerate(rows):
        game, seat = games[row], games[row].seat
        if seat != NOBODY:
            actions[index] = _best_action(game.table, seat, game.hands[seat], style, streams[0])


@kernel
def play(
    games: Array, logs: Array, rows: Array, settings: Settings, plan: Array, out: Outputs,
    styles: Array, streams: Array, seated: Array, rewards: Array, waiting: Array,
) -> None:  # fmt: skip
    """A move in each game in turn, as `Lineup.play` makes them, until no bot is to move."""
    size = len(rows)
    for index in range(size):
        waiting[index] = rows[index]
    first_round = True
    while size:
        kept = 0
        for row in waiting[:size]:
            game, seat = games[row], games[row].seat
            bot = NOBODY if seat == NOBODY else seated[row, seat]
            if not 0 <= bot < len(styles):
                if not first_round:
                    out.flags[ILLEGAL, row] = False
                    report(game, logs[row], row, False, plan[0], out)
                continue
            action = _best_action(game.table, seat, game.hands[seat], styles[bot], streams[bot])
            referee.move(game, logs[row], action)
            referee.pay(game, settings.win_weight, settings.score_weight, out.rewards[row])
            for paid in range(rewards.shape[1]):
                rewards[row, paid] += out.rewards[row, paid]
            waiting[kept] = row
            kept += 1
        size, first_round = kept, False
