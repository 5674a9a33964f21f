"""The compiled loop that plays scripted bots and counting networks without returning to Python."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numba import from_dtype, types

from parlour.envs import Batch, ParlourError, Rules, layout_of
from parlour.envs.engine import hooks, referee
from parlour.envs.engine.encoding import show
from parlour.envs.engine.intrinsics import count, lowest, prefetch, scratch
from parlour.envs.engine.jit import inlined, jit, kernel
from parlour.envs.engine.records import NOBODY, STREAM, Array, Record
from parlour.envs.engine.stepping import ILLEGAL, Outputs, Settings, report
from parlour.envs.engine.streams import next_word
from parlour.envs.spec.layout import plan_of

from .choosing import MOST_ACTIONS
from .networks.compiling import address_of_kernel, call
from .networks.network import MASK, NETWORK, ROW, WORK, CompiledNetwork, workspace
from .policy import Bot
from .scripted.rating import scripted_action


class NetworkPlayer(NamedTuple):
    """`Bot.compiled` for a bot with a network. For a scripted bot, that attribute is its style.

    The kernel `act(player, seen, mask, stream, work, action)` cannot see any hidden card.
    """

    act: Any
    network: CompiledNetwork
    temperature: float
    span: float = 0
    lapse: float = 0
    style: int = 0


# A bot's record in the loop. `act` is its kernel's address, or 0 for a scripted bot.
_NUMBERS = [(name, "f8") for name in ("temperature", "span", "lapse")]
PLAYER = np.dtype([("style", "i8"), ("act", "i8"), *_NUMBERS, ("network", NETWORK)], align=True)
_ACT = from_dtype(PLAYER), ROW, MASK, from_dtype(STREAM)[::1], WORK, types.int64[::1]
Buffers = tuple[Array, Array, Array]
"""What networks need: each bot's layout offsets, an observation buffer, and a buffer for layers."""


def play_compiled(
    batch: Batch, bots: Sequence[Bot], seated: Array, rows: Array, rewards: Array, threads: int
) -> None:
    """`Lineup.play` for `compiled` bots. With several threads, no bot may draw random numbers."""
    waiting = np.empty(len(rows), np.int64)

    def arguments(part: slice) -> tuple[Any, ...]:
        return *bot_arguments(batch, bots), seated, rewards, waiting[part]

    if threads > 1:
        batch._apply_on_threads(_play_any, rows, threads, arguments)
    else:  # A single env runs this at every step, so avoid the overhead of managing threads.
        players, streams, buffers = bot_arguments(batch, bots)
        play = _play_scripted if buffers is None else _play_any
        batch._apply(play, rows, players, streams, buffers, seated, rewards, waiting)


def choose_compiled(batch: Batch, bot: Bot, rows: Array, threads: int = 1) -> Array:
    """`Bot.choose`, for a bot that plays by a compiled network."""
    actions, start = np.zeros(len(rows), np.int64), bot._stream.copy()

    def arguments(part: slice) -> tuple[Any, ...]:
        players, stream, buffers = bot_arguments(batch, [bot])
        stream = stream if part.stop == len(rows) else start.copy()
        if part.start and bot.compiled.temperature:  # Sampling draws one number for each row.
            _skip(stream, part.start)
        return players, stream, buffers, actions[part]

    batch._apply_on_threads(_choose, rows, threads, arguments)
    return actions


def bot_arguments(batch: Batch, bots: Sequence[Bot]) -> tuple[Any, ...]:
    players, plans, width, widest = _seat(batch.rules, *[bot.compiled for bot in bots])
    streams = bots[0]._stream if len(bots) == 1 else _joined_streams(bots)
    buffers = (plans, np.empty(width, np.float32), workspace(widest)) if widest else None
    return players, streams, buffers


@functools.lru_cache(maxsize=64)
def _seat(rules: Rules, *bots: int | NetworkPlayer) -> tuple[Array, Array, int, int]:
    """Each bot's record and offsets, and the widths of the widest observation and layer.

    The records hold addresses inside the networks. The cache's key keeps those networks alive.
    """
    players, plans, widest = np.zeros(len(bots), PLAYER), [], 0
    for index, bot in enumerate(bots):
        if isinstance(bot, int):
            players["style"][index], layout = bot, layout_of(rules, "hand")
        else:
            own = bot.network.layout
            layout = layout_of(rules, own.encoding, own.history_length)
            act, network = address_of_kernel(bot.act, *_ACT), bot.network.for_layout(layout)
            players[index] = bot.style, act, bot.temperature, bot.span, bot.lapse, network.record[0]
            widest = max(widest, network.widest)
        plans.append(plan_of(rules, layout))
    offsets = np.concatenate([plan.offsets for plan in plans], dtype=plans[0].offsets.dtype)
    return players, offsets, max(plan.width for plan in plans), widest


@kernel
def _skip(streams: Array, count: int) -> None:
    for _ in range(count):
        next_word(streams[0])


def _joined_streams(bots: Sequence[Bot]) -> Array:
    """One array of the bots' random streams. Each bot's own stream becomes a view of it."""
    streams = np.frombuffer(bytearray().join(bot._stream.tobytes() for bot in bots), STREAM)
    for index, bot in enumerate(bots):
        bot._stream = streams[index : index + 1]
    return streams


@jit
def _network_action(
    game: Record, log: Array, player: Record, bot: int, stream: Array, buffers: Buffers
) -> int:
    plans, seen, work = buffers
    rules, offsets = game.public.rules, player.network.offsets
    cards, blocks = hooks.legal(game.public, game.seat, game.hands[game.seat])
    if count(cards) * count(blocks) == 1:
        if player.temperature:  # Sampling draws a number for every move.
            next_word(stream[0])
        return lowest(blocks) * rules.cards + lowest(cards)
    if min(game.logged - game.hand_start, offsets.history_length) > len(log):
        raise ParlourError("this batch keeps fewer events than the policy reads")
    seen = seen[: offsets.table_width + offsets.players * offsets.seat_width]
    mask = scratch(np.int8, MOST_ACTIONS)[: rules.blocks * rules.cards]
    action = scratch(np.int64, 1)
    show(game, log, game.seat, plans[bot], seen, mask)
    call(player.act, (player, seen, mask, stream, work, action))
    return action[0]


@inlined
def bot_action(
    game: Record, log: Array, players: Array, bot: int, streams: Array, buffers: Buffers | None
) -> int:
    player, stream = players[bot], streams[bot : bot + 1]
    if buffers is not None and player.act:
        return _network_action(game, log, player, bot, stream, buffers)
    return scripted_action(game.public, game.seat, game.hands[game.seat], player.style, stream[0])


@kernel
def _choose(
    games: Array, logs: Array, rows: Array, settings: Settings, plan: Array, out: Outputs,
    players: Array, streams: Array, buffers: Buffers, actions: Array,
) -> None:  # fmt: skip
    for index, row in enumerate(rows):
        if games[row].seat != NOBODY:
            game, log = games[row], logs[row]
            actions[index] = _network_action(game, log, players[0], 0, streams, buffers)


def _play(
    games: Array, logs: Array, rows: Array, settings: Settings, plan: Array, out: Outputs,
    players: Array, streams: Array, buffers: Buffers | None,
    seated: Array, rewards: Array, waiting: Array,
) -> None:  # fmt: skip
    """Loop over the games as `Lineup.play` does, one move in each, until it is no bot's turn."""
    size = len(rows)
    for index in range(size):
        waiting[index] = rows[index]
    first_round = True
    while size:
        kept = 0
        for index, row in enumerate(waiting[:size]):
            game, log, seat = games[row], logs[row], games[row].seat
            bot = NOBODY if seat == NOBODY else seated[row, seat]
            if not 0 <= bot < len(players):
                if not first_round:
                    out.flags[ILLEGAL, row] = False
                    report(game, log, row, False, plan[0], out)
                continue
            if buffers is not None and players[bot].act:
                soon = waiting[min(index + 1, size - 1)]  # Networks evict games from CPU caches.
                prefetch(games, soon, games.strides[0])
                prefetch(logs, soon, 4 * players[bot].network.offsets.history_length)
            action = bot_action(game, log, players, bot, streams, buffers)
            referee.move(game, log, action)
            referee.pay(game, settings.win_weight, settings.score_weight, out.rewards[row])
            for paid in range(rewards.shape[1]):
                rewards[row, paid] += out.rewards[row, paid]
            waiting[kept] = row
            kept += 1
        size, first_round = kept, False


# Each kernel takes one set of types. If `buffers` is None, Numba leaves out the code for networks.
_play_scripted, _play_any = kernel(_play), kernel(_play)
