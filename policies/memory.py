"""Rebuilding a seat's earlier observations from a position, for bots that have memory."""

from collections.abc import Iterator

import numpy as np

from parlour.envs import Layout, PositionError, View
from parlour.envs.engine import hooks, referee
from parlour.envs.engine.encoding import show
from parlour.envs.engine.jit import kernel
from parlour.envs.engine.log import DEAL, DRAW, FAMILY, FOUL, HIT, LUCKY_DRAW, MISS, PLAY, new_logs
from parlour.envs.engine.records import NO_CARD, Array, copy_of
from parlour.envs.positions.view import view_log, view_record
from parlour.envs.spec.layout import plan_of

MOST_EVENTS = 5000  # This bounds the time, since the bot runs once for each of its earlier moves.


def earlier_turns(view: View, layout: Layout) -> Iterator[tuple[Array, Array]]:
    """Yield an observation and a mask for each earlier turn, oldest first, as batches of one.

    If the history is incomplete or breaks the rules, yield nothing, so the memory stays empty.
    """
    if any(kind > DEAL for event in view.rules.spec.event_types.values() for kind in event.kinds):
        raise PositionError(
            f"a bot cannot rebuild its memory from a position of {view.rules.game}: "
            "play it in an env, a batch or a match"
        )
    if not view.exact:
        return
    record, log, plan = copy_of(view_record(view)), view_log(view), plan_of(view.rules, layout)
    if len(log) > MOST_EVENTS:
        raise PositionError(f"a bot with memory reads at most {MOST_EVENTS:,} events")
    ring, replayed = new_logs(1, len(log))[0], 0
    ring[: len(log)] = log
    ring["kind"][ring["kind"] == LUCKY_DRAW] = DRAW  # The replay detects lucky draws again.
    for index, hand in _hands_held(view, log, int(record[0]["hands"][view.seat])):
        seen = np.empty((1, plan.width), np.float32), np.empty((1, view.rules.actions), np.int8)
        view.rules.spec.compiled.run(
            _replay, record, ring, replayed, index, hand, plan.offsets, *seen
        )
        plan.reorder(view.rules, *seen)
        replayed = index
        yield seen


def _hands_held(view: View, log: Array, hand: int) -> list[tuple[int, int]]:
    """For each of the observer's moves, the event index and the hand held before that move."""
    turns = []
    for index, (kind, seat, target, card) in reversed(list(enumerate(log.tolist()))):
        own = seat == view.seat
        if own and kind == DRAW and card == NO_CARD:
            if view.warnings is None:
                raise PositionError("a bot with memory needs the card of each of its draws", index)
            return []  # A lenient position must get an answer, so leave the memory empty.
        if own and kind == FAMILY:
            hand |= view.rules.deck.family_set(card)
        elif (own and kind in (DRAW, LUCKY_DRAW, PLAY, HIT)) or (kind, target) == (HIT, view.seat):
            hand ^= 1 << card
        if own and kind in (HIT, MISS, PLAY, FOUL):
            turns.append((index, hand))
    return turns[::-1]


@kernel
def _replay(
    views: Array, log: Array, start: int, stop: int, hand: int, plan: Array, observations: Array,
    masks: Array,
) -> None:  # fmt: skip
    """Apply the events from `start` up to `stop` to the view, then observe it with `hand`."""
    view = views[0]
    if start == 0:
        referee.clear_table(view.public)
    for index in range(start, stop):
        hooks.replay_event(view.public, log[index], log[max(index - 1, 0)], view.seat)
    hooks.end_replay(view.public)
    view.logged, view.hands[view.seat] = stop, hand
    show(view, log, view.seat, plan[0], observations[0], masks[0])
