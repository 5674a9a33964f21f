"""What a level remembers of an asking game, and its habit. Both read an `events` observation.

A habit is a simple rule by which a level sometimes moves, instead of using the network.
"""

import numpy as np

from parlour.envs.engine.encoding import EVENT_WIDTH
from parlour.envs.engine.intrinsics import scratch
from parlour.envs.engine.jit import inlined, jit
from parlour.envs.engine.log import DRAW, HIT, LUCKY_DRAW, MISS
from parlour.envs.engine.records import MAX_SEATS, Array, Record
from parlour.policies.networks.reading import event_at

USELESS = -1  # The rating of an ask that the level knows will miss.


@inlined
def _event_at(offsets: Record, events: Array, age: int) -> tuple[int, int, int, int]:
    """Make the card signed, because Numba gives a float for signed plus unsigned integers."""
    kind, seat, target, card = event_at(offsets, events, age)
    return kind, seat, target, int(np.int64(card))


@jit
def forget(offsets: Record, events: Array, span: float) -> None:
    """Set the events that a level has forgotten to zero.

    The level remembers the latest `span` asks between other seats. If `span` is 2.3, it also
    remembers the third-latest ask for about 30% of the cards, chosen by card number. It remembers
    the asks that it made or answered, and tracks each card that it handed over. It forgets a miss
    once the card has moved, because the miss is then outdated.
    """
    handed_over = moved = asks = 0
    for age in range(offsets.history_length):
        kind, _, target, card = _event_at(offsets, events, age)
        handed_over |= (kind == HIT and target == 0) << card
    for age in range(offsets.history_length):
        kind, seat, target, card = _event_at(offsets, events, age)
        if kind not in (HIT, MISS, LUCKY_DRAW):
            continue
        own, bit = seat == 0 or (target == 0 and kind != LUCKY_DRAW), 1 << card
        asks += not own and kind != LUCKY_DRAW
        recent = asks + (own or kind == LUCKY_DRAW) <= span + (card + 1) % 7 / 7
        if kind == MISS:
            kept = recent or (own and not moved & bit)
        else:
            kept = recent or own or handed_over & ~moved & bit != 0
            moved |= bit
        if not kept:
            event = events[EVENT_WIDTH * age : EVENT_WIDTH * (age + 1)]
            event[:] = 0
            if kind == LUCKY_DRAW:  # It still knows that a card was drawn.
                event[0], event[1] = DRAW + 1, seat + 1


@jit
def rate_asks(offsets: Record, events: Array, ratings: Array) -> None:
    """Rate an ask `USELESS` if these events prove that it will miss.

    Otherwise rate it 1 if its card is in the family that this seat last asked for, and 0 if not.
    """
    lacks, moved, drawn, family = scratch(np.int64, MAX_SEATS), 0, 0, -1
    lacks[:] = 0
    for age in range(offsets.history_length):
        kind, seat, target, card = _event_at(offsets, events, age)
        news = 1 << card & ~moved
        if kind in (HIT, MISS) and seat == 0 and family < 0:
            family = card // offsets.roles
        for other in range(offsets.players):
            if kind in (HIT, LUCKY_DRAW):
                lacks[other] |= news * (other != seat)
            elif kind == MISS and other in (seat, target) and not drawn >> other & 1:
                lacks[other] |= news
        moved |= news * (kind in (HIT, LUCKY_DRAW))
        drawn |= (kind in (DRAW, LUCKY_DRAW)) << seat
    for action in range(len(ratings)):
        target, named = divmod(action, offsets.cards)
        ratings[action] = (
            USELESS if lacks[target + 1] >> named & 1 else named // offsets.roles == family
        )
