"""One seat's view of a hand, rebuilt from a position, and the deals that fit it."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from parlour.core.errors import ParlourError, whole
from parlour.envs import parcels
from parlour.envs.arguments import check_chances
from parlour.envs.dealing import check_seed
from parlour.envs.engine import deal_sampler, lone, seals
from parlour.envs.engine.records import NOBODY, Array, Record, copy_of
from parlour.envs.errors import PositionError
from parlour.envs.game import Game
from parlour.envs.render.scene import standing_of
from parlour.envs.spec import Move
from parlour.envs.spec.layout import Layout, Plan, masks_only, plan_of
from parlour.envs.spec.rules import Rules, check_rules

MOST_DEALS = 1_000_000
LENIENT_HINT = '; to be answered all the same, add "strict": false'
SWEEPS = 12  # Proposals between two sampled deals, for each card that can move.
FITTINGS, FITTING_DEALS, SMOOTHING = 2, 200, 0.02


class View:
    """Made by `read_position`. It holds no card that its seat has not seen."""

    warnings: tuple[str, ...] | None = None
    """What a lenient reading had to take on trust. None for a strict position."""
    exact = True
    """Whether the position could have happened under the rules, so that play can go on from it."""

    def __init__(
        self,
        rules: Rules,
        position: Mapping[str, Any],
        record: Array,
        logs: Array,
        clues: Array | None,
    ) -> None:
        self._rules, self.position = check_rules(rules), position
        own = seals.unsealed(record, rules.spec.compiled.record, seals.UNREAD)
        if own is None:
            raise ParlourError("a View is made by read_position")
        self._record, self._logs, self._clues = seals.seal(own, seals.VIEW), logs, clues
        self._seat = int(own["seat"][0])

    @property
    def rules(self) -> Rules:
        return self._rules

    @property
    def seat(self) -> int:
        return self._seat

    @property
    def record(self) -> Array:
        return copy_of(self._record)

    @property
    def public(self) -> Record:
        return self.record[0]["public"]

    @property
    def mask(self) -> Array:
        return self._mask.copy()

    @property
    def log(self) -> Array:
        """The events as the engine numbers them, oldest first."""
        return self._logs[0, : self._record["logged"][0]].copy()

    @property
    def strict_position(self) -> Mapping[str, Any]:
        """As much of the position as a strict reading takes. Empty unless it is `exact`."""
        return self.position

    @property
    def may_recur(self) -> bool:
        """Whether a fruitless round could bring back this very position, and so the same move."""
        whole_log = "events" in self.strict_position
        return not whole_log and self._rules.spec.lenient.may_recur(self._record[0])

    def observe(self, layout: Layout) -> Array:
        return self._show(plan_of(self._rules, layout))[0]

    def check_turn(self) -> None:
        if self._mask.any():
            return
        if self.public["finished"]:
            raise PositionError("the hand is over, so there is no move to make")
        mover = standing_of(self._rules, self._record, self._seat).mover
        if mover != self._seat:
            whose = "the holder of the starting card" if mover is None else f"seat {mover}"
            raise PositionError(
                f"it is not seat {self._seat}'s turn: {whose} is to move{LENIENT_HINT}"
            )

    def forced_move(self) -> Move | None:
        """The knock or draw of a seat that has no card to name on its turn."""
        return None if self._mask.any() else {"type": self._rules.spec.forced_move}

    def sample_deals(
        self, count: int, seed: int | None = None, belief: ArrayLike | None = None
    ) -> "Deals":
        """Ways that the hidden cards may lie, each as likely as the events alone make it.

        `belief` tilts them toward a chance that each seat holds each card: seats x cards.
        """
        if not self.exact:
            raise PositionError("no game can go on from a position that the rules do not allow")
        games = self._sample(count, seed, 0 if belief is None else self._leanings(belief, seed))
        games["seat"] = self._seat if self._mask.any() else NOBODY
        history = parcels.History(self._rules, self.log, "events" in self.strict_position)
        return Deals(self._rules, parcels.pack(games, history))

    def holders(self, samples: int = 1000) -> dict[str, list[float]]:
        """For each card in play, the chance that each seat holds it; the rest is the pile's."""
        chances = Deals(self._rules, self._sample(samples, seed=0)).hands.mean(axis=0)
        down, cards = int(self.public["down"]), enumerate(self._rules.deck.cards)
        return {name: chances[:, card].tolist() for card, name in cards if not down >> card & 1}

    def _leanings(self, belief: ArrayLike, seed: int | None) -> Array:
        """Log odds under which samples come near the belief, by iterative proportional fitting."""
        shape = self._rules.players, len(self._rules.deck.cards)
        wanted, leanings = check_chances("belief", belief, shape), np.zeros(shape)
        for _ in range(FITTINGS):
            games = self._sample(FITTING_DEALS, seed, leanings)
            found = Deals(self._rules, games).hands.mean(axis=0)
            leanings += _odds_against_pile(wanted) - _odds_against_pile(found)
        return leanings

    def _sample(self, count: int, seed: int | None, leanings: Array | float = 0) -> Array:
        if self._clues is None:
            raise PositionError("no deal that fits this position could be found in time")
        games = np.empty(whole("count", count, 1, MOST_DEALS), self._record.dtype)
        clues = copy_of(self._clues)
        clues["random"] = np.random.SeedSequence(check_seed(seed)).generate_state(1, np.uint64)
        clues["leanings"][0, : self._rules.players, : len(self._rules.deck.cards)] = leanings
        deal_sampler.sample(clues, self._record, games, SWEEPS)
        return games

    @functools.cached_property
    def _mask(self) -> Array:
        return self._show(masks_only(self._rules))[1]

    def _show(self, plan: Plan) -> tuple[Array, Array]:
        out, mask = np.empty(plan.width, np.float32), np.empty(self._rules.actions, np.int8)
        run = self._rules.spec.compiled.run
        run(lone.observe, self._record, self._logs, self._seat, plan.offsets, out, mask)
        return out, mask


def view_record(view: View) -> Array:
    """For the library's own bots: the view as an array of one engine record, to be read only."""
    return view.record


def view_log(view: View) -> Array:
    """For the library's own bots: the events as the engine numbers them, oldest first."""
    return view.log


def _odds_against_pile(chances: Array) -> Array:
    pile = (1 - chances.sum(axis=0)).clip(0)
    return np.log((chances + SMOOTHING) / (pile + SMOOTHING))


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
        return self.games["deck"][:, size - self.games["public"]["pile"][0] : size].copy()

    def game(self, index: int) -> Game:
        """One deal as a game that goes on from the position, with its history."""
        rules = check_rules(self.rules)
        parcel = self.games[[whole("index", index, -len(self), len(self) - 1)]]
        games, ((_, logs),) = parcels.unpack(rules, parcel, rules.blank_games(1))
        return Game._from_deal(rules, games, logs[0], parcel["history"][0].whole_hand)
