"""Games as `Batch.load` takes them: sealed records, each with the events of its hand."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from parlour.core.errors import ParlourError

from .engine import seals
from .engine.log import DRAW, EVENT, LUCKY_DRAW
from .engine.records import Array
from .spec.rules import Rules


class History:
    """The events of one hand. Rows share it, and NumPy's copies of them keep it."""

    def __init__(self, rules: Rules, events: Array, whole_hand: bool = False) -> None:
        self.whole_hand = whole_hand
        self._table, self._events = (rules.game, rules.players, rules.deck.shape), events.tobytes()

    def in_games(self, rules: Rules, games: Array) -> Array:
        """The events for each game, with every drawn card as its own deck has it."""
        if self._table != (rules.game, rules.players, rules.deck.shape):
            raise ParlourError(f"those games are not played under {rules}")
        logs = np.frombuffer(self._events, "i4")[None].repeat(len(games), 0).view(EVENT)
        draws = np.flatnonzero(np.isin(logs["kind"][0], (DRAW, LUCKY_DRAW)))
        drawn = len(rules.deck.cards) - games["public"]["pile"][:, None]
        places = (drawn - len(draws) + np.arange(len(draws))).clip(0)
        logs["card"][:, draws] = np.take_along_axis(games["deck"], places, 1)
        return logs


@functools.cache
def _parcel(record: np.dtype[np.void]) -> np.dtype[np.void]:
    return np.dtype([*((name, record[name]) for name in record.names or ()), ("history", "O")])


def pack(games: Array, histories: History | Sequence[History]) -> Array:
    """`games` must be the caller's own copy."""
    parcels: Any = np.empty(len(games), _parcel(games.dtype))
    parcels[list(games.dtype.names or ())], parcels["history"] = (
        seals.seal(games, seals.GAME),
        histories,
    )
    return parcels


def unpack(rules: Rules, parcels: Any, like: Array) -> tuple[Array, list[tuple[Array, Array]]]:
    """The games, and for each history among them, its rows and their logs.

    Each must be played under the rules of its row of `like`.
    """
    record, size = like.dtype, len(like)
    if (
        not isinstance(parcels, np.ndarray)
        or parcels.dtype != _parcel(record)
        or parcels.shape != (size,)
    ):
        raise ParlourError(f"expected {size} games of {rules.game} from sample_deals")
    games = seals.unsealed(parcels[list(record.names or ())].astype(record), record, seals.GAME)
    histories = parcels["history"].tolist()
    if games is None or not all(isinstance(history, History) for history in histories):
        raise ParlourError("those games have been edited: load them as sample_deals gave them")
    if (games["public"]["rules"] != like["public"]["rules"]).any():
        raise ParlourError(f"those games are not played under {rules}")
    sharing: dict[History, list[int]] = {}
    for row, history in enumerate(histories):
        sharing.setdefault(history, []).append(row)
    return games, [
        (np.array(rows), history.in_games(rules, games if len(rows) == size else games[rows]))
        for history, rows in sharing.items()
    ]
