"""One seat's view of a hand, rebuilt from a position, and the deals that fit it."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from .dealing import check_seed
from .engine import deck_search, stepping
from .engine.encode import NOTHING
from .engine.records import GAME, NOBODY, Array, Record
from .errors import ParlourError, PositionError, whole
from .layout import Layout
from .notation import Move
from .rules import Rules

MOST_DEALS = 1_000_000
SWEEPS = 12  # Proposals between two sampled deals, for each card that can move.


class View:
    """Made by `read_position`. It holds no card that its seat has not seen."""

    def __init__(
        self,
        rules: Rules,
        position: Mapping[str, Any],
        record: Array,
        logs: Array,
        clues: Array | None,
    ) -> None:
        self.rules, self.record, self.seat = rules, record, int(record["seat"][0])
        self.position = position
        self._logs, self._clues = logs, clues

    @property
    def table(self) -> Record:
        return self.record[0]["table"]

    @functools.cached_property
    def mask(self) -> Array:
        return self._show(NOTHING, 0, 0)[1]

    def observe(self, layout: Layout) -> Array:
        if (layout.game, layout.players) != (self.rules.game, self.rules.players):
            raise ParlourError(f"that layout is not one of {self.rules}")
        return self._show(layout.code, layout.history_length, layout.width)[0]

    def check_turn(self) -> None:
        if self.mask.any():
            return
        if self.table["finished"]:
            raise PositionError("the hand is over, so there is no move to make")
        mover = self.table["turn"] if self.table["drawer"] == NOBODY else self.table["drawer"]
        if mover != self.seat:
            whose = "the holder of the starting card" if mover == NOBODY else f"seat {mover}"
            raise PositionError(f"it is not seat {self.seat}'s turn: {whose} is to move")

    def forced_move(self) -> Move | None:
        """The knock or draw of a seat that has no card to name on its turn."""
        return None if self.mask.any() else {"type": "pass" if self.rules.sevens else "draw"}

    def sample_deals(self, count: int, seed: int | None = None) -> "Deals":
        """Ways that the hidden cards may lie, each as likely as the events alone make it."""
        if self._clues is None:
            raise PositionError("no deal that fits this position could be found in time")
        clues, games = self._clues.copy(), np.empty(whole("count", count, 1, MOST_DEALS), GAME)
        clues["random"] = np.random.SeedSequence(check_seed(seed)).generate_state(1, np.uint64)
        deck_search.sample(clues, self.record, games, SWEEPS)
        games["seat"] = self.seat if self.mask.any() else NOBODY
        return Deals(self.rules, games)

    def holders(self, samples: int = 1000) -> dict[str, list[float]]:
        """For each card in play, the chance that each seat holds it; the rest is the pile's."""
        chances, down = (
            self.sample_deals(samples, seed=0).hands.mean(axis=0),
            int(self.table["down"]),
        )
        cards = enumerate(self.rules.deck.cards)
        return {name: chances[:, card].tolist() for card, name in cards if not down >> card & 1}

    def _show(self, code: int, history_length: int, width: int) -> tuple[Array, Array]:
        out, mask = np.empty(width, np.float32), np.empty(self.rules.actions, np.int8)
        stepping.show_one(self.record, self._logs, self.seat, code, history_length, out, mask)
        return out, mask


class Deals:
    """Sampled deals. `games` is what `Batch.load` takes."""

    def __init__(self, rules: Rules, games: Array) -> None:
        self.rules, self.games = rules, games

    def __len__(self) -> int:
        return len(self.games)

    @property
    def hands(self) -> Array:
        """Whether each seat holds each card: deals x seats x cards."""
        sets = self.games["hands"][:, : self.rules.players, None]
        return (sets >> np.arange(len(self.rules.deck.cards)) & 1).astype(bool)

    @property
    def piles(self) -> Array:
        """Each deal's pile as card indices, top first."""
        size = len(self.rules.deck.cards)
        return self.games["deck"][:, size - self.games["table"]["pile"][0] : size]
