"""Playing a batch of games for a learner."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch

from parlour.core.errors import check_flag, fold, quote, whole
from parlour.envs import ParlourError, Rules, layout_of
from parlour.envs.dealing import check_seed
from parlour.envs.engine.records import Array
from parlour.envs.spec.order import in_order, plain_actions
from parlour.envs.step import Reward
from parlour.policies.loading import load_for
from parlour.policies.policy import Bot
from parlour.policies.seating import CALLER, SELF, Lineup, Seating, learner_batch

from .buffer import Buffer
from .rollout import Rollout

MOST_STEPS = 1_000_000


class Collector:
    """Collects rollouts from games that continue between calls. A finished game is dealt again.

    Args:
        size: How many games are played at once.
        opponents: With None, the learner plays every seat. Otherwise it takes a random seat, and
            the opponents are given as for a Gymnasium env. "self" means the learner's own policy.
        reward: A name, a pair of weights or a function, as for a batch.
        seed: Fixes the deals, the seats and the opponents.
        canonical: Use the canonical card order for the inputs and the actions of `act`. The
            rollout's observations, masks, actions and hands are then in that order too.
        skip_forced: When only one action is legal, make it without calling `act` or storing a row.
        states: Keep each decision's global state, for a central critic.
        onlookers: Bots, such as a teacher, that do not play but whose moves you will ask for in
            the games of `batch`. The batch keeps the events that they need.
        **rules: The game's options.

    Attributes:
        rules, layout, batch: The configuration, the layout of the observations, and the games.
        rows: The rows of `batch` that `act` is being asked about.
        games: For each of those rows, the number of its game, which is unique in this collector.
        seats: The seat that is to move in each of those rows.
        starts: Whether it is that seat's first decision of the hand. Reset a recurrent state there.
        orders: With `canonical`, an array for each of those rows that maps a canonical action to
            the same action in the plain card order. Otherwise None.
        states: With `states=True`, those rows of `Rollout.states`. Otherwise None.
        moves: How many moves have been made so far, by every seat.
    """

    def __init__(
        self,
        game: str,
        size: int = 512,
        encoding: str = "knowledge",
        opponents: Any = None,
        reward: Reward = "score",
        seed: int | None = None,
        *,
        players: int = 4,
        history_length: int | None = None,
        canonical: bool = False,
        skip_forced: bool = False,
        states: bool = False,
        onlookers: Sequence[Any] = (),
        **rules: Any,
    ) -> None:
        self.rules = Rules.of(game, players, **rules)
        self.layout = layout_of(self.rules, encoding, history_length, canonical)
        self._random = np.random.default_rng(check_seed(seed))
        if not isinstance(opponents, Seating):
            opponents = SELF if opponents is None else opponents
            opponents = Seating(opponents, self.rules.players - 1, self._load)
        self._seating, bots = opponents, opponents.bots
        watching = [
            one if isinstance(one, Bot) else load_for(one, self.rules, 0) for one in onlookers
        ]
        self.batch = learner_batch(
            self.layout,
            size,
            [*bots, *watching],
            reward,
            seed=int(self._random.integers(2**63)),
            keep_events=any(bot.has_memory for bot in watching),  # Such a bot reads positions.
        )
        self._configurations = opponents.share_out(self.batch.size)
        for index, variant in enumerate(opponents.configurations):
            self.batch.vary(variant, np.flatnonzero(self._configurations == index))
        self.batch.reset()
        self._lineup = Lineup(self.batch, bots, opponents.draw(self._random, self._configurations))
        # For each bot, then the learner: is it called for forced moves? A bot with memory must be.
        self._always_asked = np.array([*(bot.has_memory for bot in bots), not skip_forced])
        self.rows = self.games = self.seats = np.arange(0)
        self.starts, self.moves = np.zeros(0, bool), 0
        self.states: Array | None = None
        self._keeps_states = check_flag("states", states)
        self._buffer = Buffer(self.batch.size, self.rules.players)
        self._held: list[int] = []  # The number of decisions in each step that is held back.
        self._observe()  # It creates the columns, so that even an empty rollout has their shapes.
        self._extras_form: dict[str, str] | None = None

    def collect(
        self,
        act: Callable[..., Any],
        steps: int = 64,
        whole_games: bool = False,
        lookahead: int = 0,
    ) -> Rollout:
        """Make some moves in every game, by whichever seat is to move.

        Args:
            act: Maps the learner's `(observations, masks)` to `actions`, `(actions, values)` or
                `(actions, values, extras)`, as arrays or tensors. `extras` is a dict of further
                arrays with a row for each observation, such as log-probabilities, to be kept in
                the rollout. An invalid result raises `ParlourError`, and no move is made.
            steps: How many moves to make in each game.
            whole_games: Hold each decision back until its game is over.
            lookahead: Hold each decision back until this many more moves are made, so that its
                advantage uses the later rewards. The first rollout makes that many extra moves.

        Returns:
            The finished transitions: the same seat has made its next decision, or the game is over.
            The others, and any that `whole_games` or `lookahead` holds back, come in a later call.
        """
        steps = whole("steps", steps, 1, MOST_STEPS)
        lookahead = whole("lookahead", lookahead, 0, MOST_STEPS)
        self._buffer.forget_taken()
        for _ in range(steps + max(lookahead - len(self._held), 0)):
            self._step(act)
            self._held.append(len(self.rows))
        self._held = self._held[len(self._held) - lookahead :]
        return self._buffer.take(whole_games, sum(self._held))

    def _step(self, act: Callable[..., Any]) -> None:
        batch, seats = self.batch, self.batch.movers()
        movers = self._lineup.seated[np.arange(batch.size), seats]
        asked = self._always_asked[movers] | (batch.last.action_mask.sum(1, np.uint16) != 1)
        actions = batch.random_actions()  # This is the right action where only one is legal.
        self.rows = rows = np.flatnonzero(asked & (movers == CALLER))
        if len(rows):
            self.games, self.seats = self._buffer.games[rows], seats[rows].astype(np.int64)
            self.starts = self._lineup.starts(rows)
            chosen, values, extras = self._checked(act(*self._observe()))
            self._lineup.note_decisions(rows)
            actions[rows] = plain_actions(self.orders, chosen)
            self._buffer.write(self._buffer.extras, extras)
        if len(theirs := np.flatnonzero(asked & (movers != CALLER))):
            actions[theirs] = self._lineup.choose(theirs)
        step = batch.step(actions)
        if len(rows):
            self._buffer.add(rows, seats[rows], chosen, values)
        self._buffer.pay(step.rewards, step.done)
        if self._seating.bots and len(over := np.flatnonzero(step.done)):
            self._seating.finished(self._lineup.seated[over], step.winners[over])
            self._lineup.seat(over, self._seating.draw(self._random, self._configurations[over]))
        self.moves += batch.size

    def _observe(self) -> tuple[Array, Array]:
        """The observations and masks of `rows`. They are also copied into the buffer."""
        observations, masks, self.orders = self.batch._observe(self.rows, self.layout)
        hands = in_order(self.orders, self.batch.hands(self.rows))
        seen = {"observations": observations, "masks": masks, "hands": hands}
        if self._keeps_states:
            self.states = seen["states"] = self.batch.state(self.rows, self.layout, seats=None)
        self._buffer.write(self._buffer.columns, seen)
        return observations, masks

    def _checked(self, answer: Any) -> tuple[Array, Array, dict[str, Array]]:
        """The actions, values and extras in what `act` returned."""
        count = len(self.rows)
        given = answer if isinstance(answer, tuple) and len(answer) > 1 else (answer, None)
        actions, values, extras, *surplus = given if len(given) > 2 else (*given, {})
        if surplus or not isinstance(extras, Mapping):
            raise ParlourError(
                "act must give any arrays after actions and values by name: "
                "return actions, values, {'log_probs': log_probs}"
            )
        actions, values = array_of(actions), np.zeros(count) if values is None else array_of(values)
        self.batch.check(plain_actions(self.orders, actions), self.rows)
        if values.size != count or values.dtype.kind not in "fiu" or not np.isfinite(values).all():
            raise ParlourError(f"act must give {count} finite values, or none, not {quote(values)}")
        arrays = {name: array_of(extra) for name, extra in extras.items()}
        for name, array in arrays.items():
            if array.shape[:1] != (count,):
                raise ParlourError(
                    f"act must give {count} rows of {quote(name)}, not {array.shape}"
                )
        form = {name: f"{array.dtype}{array.shape[1:]}" for name, array in arrays.items()}
        if self._extras_form not in (None, form):
            raise ParlourError(
                f"act must give the same extras each time: {quote(self._extras_form)}, "
                f"not {quote(form)}"
            )
        self._extras_form = form
        return actions, values.reshape(count).copy(), arrays

    def _load(self, policy: Any) -> Any:
        if isinstance(policy, str) and fold(policy) == SELF:
            return SELF
        return load_for(policy, self.rules, int(self._random.integers(2**32)))


def array_of(given: Any) -> Array:
    """A tensor or an array, with no gradient, in a type that NumPy has."""
    if torch.is_tensor(given):
        given = (given.float() if given.dtype == torch.bfloat16 else given).numpy(force=True)
    return np.asarray(given)
