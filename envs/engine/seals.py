"""Records that leave the library carry a checksum, so compiled code can trust those that return."""

from typing import Any

import numpy as np

from .jit import kernel
from .records import MAX_CARDS, MAX_SEATS, Array, copy_of
from .streams import scramble

# What a seal says that its record is. Only `read_position` seals one as UNREAD, for `View`.
GAME, VIEW, UNREAD = range(1, 4)


def seal(records: Array, kind: int) -> Array:
    _seal(records.view(np.uint64).reshape(len(records), records.itemsize // 8), kind)
    return records


def unsealed(records: Any, dtype: np.dtype[np.void], kind: int) -> Array | None:
    """A copy of the records, or None unless they are as the library sealed them."""
    if not isinstance(records, np.ndarray) or records.ndim != 1 or records.dtype != dtype:
        return None
    own = copy_of(np.asarray(records)).view(dtype)
    claimed = own["seal"].copy()
    return own if (seal(own, kind)["seal"] == claimed).all() else None


@kernel
def _seal(records: Array, kind: int) -> None:
    for words in records:
        total = np.uint64(kind)
        for index in range(1, len(words)):
            total += scramble(words[index] + np.uint64(index) * np.uint64(0x9E3779B97F4A7C15))
        words[0] = total


@kernel
def copy_views(games: Array, rows: Array, views: Array) -> None:
    """Copy games, wiping all that their movers cannot see."""
    for index, row in enumerate(rows):
        views[index] = games[row]
        view = views[index]
        view.random = np.uint64(0)
        for place in range(MAX_CARDS):
            view.deck[place] = 0
        for seat in range(MAX_SEATS):
            view.hands[seat] *= seat == view.seat
            view.left_over[seat] = 0
