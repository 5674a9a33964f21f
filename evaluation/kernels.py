"""The compiled parts of a match: the loop for compiled bots, and the test for a sure miss."""

import numpy as np

from parlour.envs import Layout, Rules, layout_of
from parlour.envs.engine import referee
from parlour.envs.engine.encoding import show
from parlour.envs.engine.intrinsics import scratch
from parlour.envs.engine.jit import jit, kernel
from parlour.envs.engine.records import NOBODY, Array
from parlour.envs.engine.stepping import Outputs, Settings, report
from parlour.envs.spec.layout import plan_of
from parlour.policies.choosing import MOST_ACTIONS
from parlour.policies.compiled import Buffers, bot_action, bot_arguments
from parlour.policies.seating import Lineup

ROUNDS = 32  # The moves in each game between two checks for Ctrl-C.


def counts_sure_misses(rules: Rules) -> bool:
    """Whether the game has asks, and `knowledge` gives the chance that each one succeeds."""
    return len(_chance_columns(layout_of(rules, "knowledge"))) == rules.actions


def _chance_columns(layout: Layout) -> Array:
    """For each action, the index of its chance in an observation."""
    parts = layout.split(np.arange(layout.width))
    given = layout.rules.spec.names_target and "chance" in layout.seat
    return parts["chance"][1:].flatten() if given else np.empty(0, np.int64)


def sure_to_miss(layout: Layout, seen: Array, masks: Array, asks: Array) -> Array:
    """For each ask, whether it is certain to fail although another legal ask could succeed."""
    misses = np.empty(len(asks), bool)
    _find_sure_misses(_chance_columns(layout), seen, masks, asks, misses)
    return misses


def play_rounds(lineup: Lineup, rows: Array, watched: int, tallies: Array) -> None:
    """Make several moves in each game, as the Python loop would, but without holding the GIL.

    `tallies` has each bot's count of moves, then of sure misses for the first `watched` bots.
    """
    batch, layout = lineup.batch, layout_of(lineup.batch.rules, "knowledge")
    plan, seen = plan_of(batch.rules, layout).offsets, np.empty(layout.width, np.float32)
    watch = watched, plan, _chance_columns(layout), seen
    players, streams, buffers = bot_arguments(batch, lineup.bots)
    compiled = _play_scripted if buffers is None else _play_any
    batch._apply(compiled, rows, players, streams, buffers, lineup.seated, *watch, tallies)


@jit
def _is_sure_miss(columns: Array, seen: Array, mask: Array, ask: int) -> bool:
    """The chances are estimates, but a chance of 0 is exact."""
    if ask < 0 or ask >= len(columns) or seen[columns[ask]] != 0 or not mask[ask]:
        return False
    hopeful = 0
    for action, column in enumerate(columns):
        hopeful += mask[action] != 0 and seen[column] != 0
    return hopeful > 0


@kernel
def _find_sure_misses(
    columns: Array, seen: Array, masks: Array, asks: Array, misses: Array
) -> None:
    for row, ask in enumerate(asks):
        misses[row] = _is_sure_miss(columns, seen[row], masks[row], ask)


def _play_rounds(
    games: Array, logs: Array, rows: Array, settings: Settings, plan: Array, out: Outputs,
    players: Array, streams: Array, buffers: Buffers | None, seated: Array,
    watched: int, knowledge: Array, columns: Array, seen: Array, tallies: Array,
) -> None:  # fmt: skip
    mask = scratch(np.int8, MOST_ACTIONS)
    for _ in range(ROUNDS):  # The games take turns, since a bot has one random stream for all.
        for row in rows:
            game, log, seat = games[row], logs[row], games[row].seat
            if seat != NOBODY:
                bot = seated[row, seat]
                action = bot_action(game, log, players, bot, streams, buffers)
                tallies[0, bot] += 1
                if bot < watched:
                    show(game, log, seat, knowledge[0], seen, mask)
                    tallies[1, bot] += _is_sure_miss(columns, seen, mask, action)
                referee.move(game, log, action)
    for row in rows:
        report(games[row], logs[row], row, False, plan[0], out)


# `RuleSet.run` allows each kernel only one signature.
_play_scripted, _play_any = kernel(_play_rounds), kernel(_play_rounds)
