"""A saved game state, for `Batch.load`. Users cannot change it, so compiled code can trust it."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from parlour.core.errors import ParlourError

from .engine.log import EVENT
from .engine.records import NOBODY, Array
from .spec.rules import Rules


class FrozenGame:
    """The engine's record and the events of the hand in play, as bytes that never change."""

    __slots__ = ("_events", "_record", "_rules")

    def __init__(self, rules: Rules, record: bytes, events: bytes) -> None:
        self._rules, self._record, self._events = rules, record, events

    def __repr__(self) -> str:
        return f"<a game of {self._rules}>"


def freeze(rules: Iterable[Rules], records: Array, logs: Iterable[Array]) -> Array:
    """Save games in an array of objects, so that NumPy can index, repeat and concatenate them."""
    raw, size = records.tobytes(), records.itemsize
    games = (
        FrozenGame(own, raw[row * size : (row + 1) * size], log.tobytes())
        for row, (own, log) in enumerate(zip(rules, logs, strict=True))
    )
    return np.fromiter(games, object, len(records))


def thaw(games: Any, rules: list[Rules], most_events: int | None) -> tuple[Array, Array]:
    """Return new records and their latest events. Each game must have its row's configuration."""
    games = games.tolist() if isinstance(games, np.ndarray) else games
    listed = isinstance(games, list | tuple) and len(games) == len(rules)
    if not listed or not all(isinstance(game, FrozenGame) for game in games):
        raise ParlourError(f"expected {len(rules)} games, from Deals.games or Batch.games")
    if [game._rules for game in games] != rules:
        raise ParlourError(f"those games are not played under {rules[0]}")
    joined = bytearray().join(game._record for game in games)
    records = np.frombuffer(joined, rules[0].spec.compiled.record)
    if (records["seat"] == NOBODY).any():
        raise ParlourError("those games were not taken at a moment when a seat had a card to name")
    kept = [game._events[-(most_events or 0) * EVENT.itemsize :] for game in games]
    records["hand_start"], records["logged"] = 0, [len(log) // EVENT.itemsize for log in kept]
    longest = max(map(len, kept))
    logs = np.frombuffer(b"".join(log.ljust(longest, b"\0") for log in kept), EVENT)
    return records, logs.reshape(len(games), longest // EVENT.itemsize)
