"""One seat's view of a hand, rebuilt from a position, and the deals that fit it."""

import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from parlour.core.errors import ParlourError, quote, whole
from parlour.envs.dealing import check_seed
from parlour.envs.engine import deal_sampler, stepping
from parlour.envs.engine.log import DRAW, EVENT, LUCKY_DRAW
from parlour.envs.engine.records import NOBODY, Array, copy_of
from parlour.envs.errors import PositionError
from parlour.envs.frozen import freeze
from parlour.envs.game import Game
from parlour.envs.notation import standing_of
from parlour.envs.render.scene import Scene, scene_of
from parlour.envs.spec import Move
from parlour.envs.spec.layout import Layout, Plan, masks_only, plan_of
from parlour.envs.spec.rules import Rules, reader_of

from .claims import MOST_UNDECIDED

MOST_DEALS = 1_000_000
LENIENT_HINT = '; to get a move anyway, add "strict": false'
SWEEPS = 12  # Markov chain steps between two sampled deals, for each hidden card.
FITTINGS, FITTING_DEALS, SMOOTHING = 2, 200, 0.02


class Reading(NamedTuple):
    """A position in the engine's form: its record, its events, and the constraints on the deal."""

    rules: Rules
    position: Mapping[str, Any]
    record: Array
    logs: Array
    constraints: Array | None


class View:
    """All that one seat knows, from `read_position`. It holds no card that the seat has not seen.

    Attributes:
        position: The position, with its keys normalised.
        warnings: How a lenient position breaks the rules. None for a strict position.
        exact: Whether the position is known to be possible, so that a game can continue from it.
    """

    warnings: tuple[str, ...] | None = None
    exact = True

    def __init__(self, reading: Reading) -> None:
        if not isinstance(reading, Reading):
            raise ParlourError("a View is made by read_position")
        self._reading, self.position = reading, reading.position
        self._seat, self._chances = int(reading.record["seat"][0]), dict[int, Array]()

    @property
    def rules(self) -> Rules:
        """The position's rules."""
        return self._reading.rules

    @property
    def seat(self) -> int:
        """The observer."""
        return self._seat

    @property
    def mask(self) -> Array:
        """The seat's legal actions, as int8. They are all zeros off turn."""
        return self._mask.copy()

    @property
    def strict_position(self) -> Mapping[str, Any]:
        """The position without its lenient-only keys. It is empty if this view is not `exact`."""
        return self.position

    @property
    def may_recur(self) -> bool:
        """Whether a round of misses could repeat this position, so that a bot would loop."""
        whole_log = "events" in self.strict_position
        return not whole_log and reader_of(self.rules).may_recur(self._reading.record[0])

    def observe(self, layout: Layout) -> Array:
        """Return the observation that an env would give the seat in this position."""
        return view_shown(self, layout)[0][0]

    def check_turn(self) -> None:
        """Raise `PositionError` unless it is the seat's turn."""
        if self._mask.any():
            return
        if self._reading.record[0]["public"]["finished"]:
            raise PositionError("the hand is over, so there is no move to make")
        mover = standing_of(self.rules, self._reading.record, self._seat).mover
        if mover != self._seat:
            whose = "the holder of the starting card" if mover is None else f"seat {mover}"
            raise PositionError(
                f"it is not seat {self._seat}'s turn: {whose} is to move{LENIENT_HINT}"
            )

    def forced_move(self) -> Move | None:
        """Return a `draw` or a `pass` if the seat has no card to name, and otherwise None."""
        return None if self._mask.any() else {"type": self._idle_move}

    def sample_deals(
        self, count: int, seed: int | None = None, belief: ArrayLike | None = None
    ) -> "Deals":
        """Sample up to a million deals, uniformly among those that fit the events.

        The deals come from a Markov chain, so consecutive ones are correlated. `belief` biases
        them toward the given probability that each seat holds each card (seats x cards).
        """
        return Deals(self, count, seed, belief)

    def holders(self, samples: int = 1000) -> dict[str, list[float]]:
        """For each card in play, estimate the probability that each seat holds it.

        The remainder is for the pile. A probability is 0 or 1 only if that is certain.
        """
        if whole("samples", samples, 1, MOST_DEALS) not in self._chances:
            self._chances[samples] = _chances(self._deduced, samples)
        chances = self._chances[samples][:-1]
        down, cards = int(self._reading.record[0]["public"]["down"]), self.rules.deck.cards
        return {name: chances[:, n].tolist() for n, name in enumerate(cards) if not down >> n & 1}

    @property
    def _deduced(self) -> Reading:
        """The reading with deductions about the hands, which a strict reading already has."""
        return self._reading

    def _answer(self, move: Move) -> dict[str, Any]:
        return {"move": move}

    @property
    def _idle_move(self) -> str:
        draws = self._reading.record[0]["public"]["pile"] and "draw" in self.rules.spec.event_types
        return "draw" if draws else "pass"

    @functools.cached_property
    def _mask(self) -> Array:
        return self._show(self._reading, masks_only(self.rules))[1]

    def _show(self, reading: Reading, plan: Plan) -> tuple[Array, Array]:
        out, mask = np.empty(plan.width, np.float32), np.empty(reading.rules.actions, np.int8)
        run = reading.rules.spec.compiled.run
        run(stepping.show_one, reading.record, reading.logs, self._seat, plan.offsets, out, mask)
        return out, mask


def view_shown(view: View, layout: Layout) -> tuple[Array, Array, Array | None]:
    """For bots: the observation, the mask and any canonical `orders`, as batches of one."""
    plan = plan_of(view.rules, layout)
    seen, _ = view._show(view._deduced if layout.encoding == "knowledge" else view._reading, plan)
    observations, masks = seen[None], view.mask[None]
    return observations, masks, plan.reorder(view.rules, observations, masks)


def view_answer(view: View, move: Move) -> dict[str, Any]:
    """For bots: an answer's `move` and, if the position has `allowed`, its index in that list."""
    return view._answer(move)


def view_record(view: View) -> Array:
    """For the library's own bots: a copy of the view's engine record, as an array of one."""
    return copy_of(view._deduced.record)


def view_log(view: View) -> Array:
    """For the library's own bots: the events as the engine numbers them, oldest first."""
    return view._reading.logs[0, : view._reading.record["logged"][0]].copy()


def view_scene(view: View) -> Scene:
    """The current state as the view's seat sees it, for renderers."""
    return scene_of(view.rules, view._reading.record, view._reading.logs[0], view.seat)


class Deals:
    """Deals that fit a view, as `View.sample_deals` returns them."""

    def __init__(self, view: View, count: int, seed: int | None, belief: ArrayLike | None) -> None:
        if not isinstance(view, View):
            raise ParlourError(f"expected a view from read_position, not {quote(view)}")
        if not view.exact:
            raise PositionError("no game can go on from a position that the rules do not allow")
        log_odds = 0 if belief is None else _fit_log_odds(view._deduced, belief, seed)
        self._records = _sample(view._deduced, count, seed, log_odds)
        self._records["seat"] = view.seat if view.mask.any() else NOBODY
        self._rules, self._log = view.rules, view_log(view)
        self._whole_hand = "events" in view.strict_position

    def __len__(self) -> int:
        return len(self._records)

    @property
    def rules(self) -> Rules:
        """The view's rules."""
        return self._rules

    @property
    def hands(self) -> Array:
        """Whether each seat holds each card: deals x seats x cards."""
        return _hands_in(self._rules, self._records)

    @property
    def piles(self) -> Array:
        """Each deal's pile as card indices, top first."""
        size = len(self._rules.deck.cards)
        return self._records["deck"][:, size - self._records["public"]["pile"][0] : size].copy()

    @functools.cached_property
    def games(self) -> Array:
        """Each deal with its history, in an array of opaque objects that `Batch.load` takes."""
        return freeze([self._rules] * len(self), self._records, self._logs_of(self._records))

    def game(self, index: int) -> Game:
        """Return a game that continues from the position, with one of the deals."""
        row = whole("index", index, -len(self), len(self) - 1) % len(self)
        record = copy_of(self._records[row : row + 1])
        return Game._from_deal(self._rules, record, self._logs_of(record)[0], self._whole_hand)

    def _logs_of(self, records: Array) -> Array:
        """Copy the events for each deal, and fill in every drawn card from that deal's deck."""
        logs = self._log.view("i4")[None].repeat(len(records), 0).view(EVENT)
        draws = np.flatnonzero(np.isin(self._log["kind"], (DRAW, LUCKY_DRAW)))
        drawn = len(self._rules.deck.cards) - records["public"]["pile"][:, None]
        places = (drawn - len(draws) + np.arange(len(draws))).clip(0)
        logs["card"][:, draws] = np.take_along_axis(records["deck"], places, 1)
        return logs


def _sample(reading: Reading, count: int, seed: int | None, log_odds: Array | float = 0) -> Array:
    """Sample deals as engine records, biased by the `log_odds` that each seat got each card."""
    if not reading.rules.spec.samples_deals:
        raise PositionError(
            f"{reading.rules.game} cannot sample hidden cards: it has no `constrain_deck` hook"
        )
    if reading.constraints is None:
        raise PositionError("no deal that fits this position could be found in time")
    records = np.zeros(whole("count", count, 1, MOST_DEALS), reading.record.dtype)
    constraints, rules = copy_of(reading.constraints), reading.rules
    constraints["random"] = np.random.SeedSequence(check_seed(seed)).generate_state(1, np.uint64)
    constraints["log_odds"][0, : rules.players, : len(rules.deck.cards)] = log_odds
    deal_sampler.sample(constraints, reading.record, records, SWEEPS)
    return records


def _chances(reading: Reading, samples: int) -> Array:
    """Return probabilities of shape holders x cards. The last holder is the pile.

    If a holder could have a card but has it in no sample, one sample is counted, to avoid a 0.
    """
    rules, undecided = reading.rules, 0
    held = _hands_in(rules, _sample(reading, samples, seed=0)).sum(0)
    counts, constraints = np.vstack([held, samples - held.sum(0)]), reading.constraints
    assert constraints is not None
    hidden, received = int(constraints["hidden"][0]), constraints["received"][0, : rules.players]
    places = np.append(received, ~received.sum())[:, None]
    allowed = constraints["allowed"][0, : counts.shape[1]] & places
    for holder, card in np.argwhere((counts == 0) & (allowed != 0)).tolist():
        if hidden >> card & 1:
            trial, outcome = copy_of(constraints), deal_sampler.UNDECIDED
            trial["allowed"][0, card] = allowed[holder, card]
            if undecided < MOST_UNDECIDED:
                outcome = deal_sampler.find_deck(trial, counts.shape[1])
            undecided += outcome == deal_sampler.UNDECIDED
            counts[holder, card] = outcome != deal_sampler.IMPOSSIBLE
    return counts / counts.sum(0)


def _hands_in(rules: Rules, records: Array) -> Array:
    sets = records["hands"][:, : rules.players, None].astype("<i8").view(np.uint8)
    return np.unpackbits(sets, 2, len(rules.deck.cards), "little").view(bool)


def _fit_log_odds(reading: Reading, belief: ArrayLike, seed: int | None) -> Array:
    """Find log odds that make the samples match the belief, by iterative proportional fitting."""
    shape = reading.rules.players, len(reading.rules.deck.cards)
    try:
        wanted = np.array(belief, float)
    except (TypeError, ValueError, RuntimeError, OverflowError):
        wanted = np.empty(0)
    if wanted.shape != shape or not ((wanted >= 0) & (wanted <= 1)).all():
        raise ParlourError(f"belief must be chances from 0 to 1, of shape {shape}")
    log_odds = np.zeros(shape)
    for _ in range(FITTINGS):
        found = _hands_in(reading.rules, _sample(reading, FITTING_DEALS, seed, log_odds)).mean(0)
        log_odds += _odds_against_pile(wanted) - _odds_against_pile(found)
    return log_odds


def _odds_against_pile(chances: Array) -> Array:
    pile = (1 - chances.sum(axis=0)).clip(0)
    return np.log((chances + SMOOTHING) / (pile + SMOOTHING))
