"""The log of a game's events: a ring buffer whose length is a power of two."""

import numpy as np

from .jit import inlined
from .records import Array, Record

# If `names_family(kind)`, `card` is a family's index. In a DEAL event, `seat` is the dealer.
EVENT = np.dtype([("kind", "i1"), ("seat", "i1"), ("target", "i1"), ("card", "i1")], align=True)
# The `events` encoding publishes these numbers. They must never change.
HIT, MISS, DRAW, LUCKY_DRAW, FAMILY, FOUL, PLAY, PASS, DEAL = range(9)
# The FAMILY_ kinds are like HIT, MISS and LUCKY_DRAW, but name a family. A rule set's own kinds
# start at OWN_KINDS, and their `card` is a card that every seat sees, or NO_CARD.
FAMILY_HIT, FAMILY_MISS, FAMILY_DRAW, OWN_KINDS = range(DEAL + 1, DEAL + 5)
MOST_EVENTS_A_MOVE = 128  # A move can exceed this if later hands end as soon as they are dealt.


def new_logs(size: int, events: int) -> Array:
    """Empty logs that each hold at least the last `events` events."""
    return np.zeros((size, 1 << (max(events, 1) - 1).bit_length()), EVENT)


def with_room(logs: Array, needed: int) -> Array:
    """The logs, grown if necessary to hold `needed` events. They must not have wrapped around."""
    if needed <= logs.shape[1]:
        return logs
    grown = new_logs(len(logs), needed)
    grown.view("i4")[:, : logs.shape[1]] = logs.view("i4")
    return grown


def latest_events(game: Record, log: Array, start: int) -> Array:
    """The events from index `start` on, as far as the log still holds them."""
    end = int(game["logged"])
    if end <= len(log):
        return log[start:end]
    return log[np.arange(max(start, end - len(log)), end) % len(log)]


@inlined
def log_event(game: Record, log: Array, kind: int, seat: int, target: int, card: int) -> None:
    event = log[game.logged & (len(log) - 1)]
    event.kind, event.seat, event.target, event.card = kind, seat, target, card
    game.logged += 1


@inlined
def names_family(kind: int) -> bool:
    return (kind == FAMILY) | (kind > DEAL) & (kind < OWN_KINDS)


@inlined
def sees_card(kind: int, actor: int, observer: int) -> bool:
    """Whether a seat saw the card that an event names."""
    return (kind != DRAW) | (actor == observer)
