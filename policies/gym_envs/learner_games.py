"""Games with one learner each, whose opponents move inside `step`."""

import inspect
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from parlour.core.errors import as_key, check_flag, quote, suggest, whole
from parlour.envs import IllegalMove, ParlourError, Rules
from parlour.envs.adapters.spaces import ILLEGAL_PENALTY, MOST_REDEALS, check_penalty, spaces_of
from parlour.envs.adapters.starts import Start
from parlour.envs.batch import MOST_THREADS
from parlour.envs.engine.jit import brief_kernel
from parlour.envs.engine.records import Array
from parlour.envs.render import check_render_mode, rendered
from parlour.envs.spec.catalog import spec_of
from parlour.envs.spec.layout import env_layout
from parlour.envs.spec.order import in_order, plain_actions
from parlour.envs.spec.rules import check_seat
from parlour.envs.step import Reward
from parlour.policies.loading import load_for
from parlour.policies.seating import Lineup, Seating, learner_batch

OVER, ILLEGAL, STALLED, WON = range(4)  # Indices into an `outcome`: four flags x games.


class UnknownKeyword(ParlourError, TypeError):
    """TorchRL passes extra keywords, and retries without one if the error has Python's wording."""


class LearnerGames:
    """The games behind the Gymnasium and Stable-Baselines3 envs, and those envs' arguments.

    `opponents` is one policy, a `Pool`, or a list with one of those for each other seat, from the
    learner's left. By default it is `expert`, or `random` in a game that has no `expert`.
    With `flat`, an observation has no mask.
    """

    def __init__(
        self,
        game: str,
        size: int,
        /,
        opponents: Any = None,
        players: int = 4,
        encoding: str = "knowledge",
        history_length: int | None = None,
        reward: Reward = "win",
        illegal: str = "forfeit",
        illegal_penalty: float = ILLEGAL_PENALTY,
        seat: int | None = None,
        flat: bool = False,
        render_mode: str | None = None,
        open_hands: bool = False,
        canonical: bool = False,
        threads: int = 1,
        **options: Any,
    ) -> None:
        _check_keywords(game, options)
        self.rules = rules = Rules.of(game, players, **options)
        self.layout = env_layout(rules, encoding, history_length, canonical)
        self.observation_space, self.action_space = spaces_of(self.layout, flat)
        self.render_mode = check_render_mode(render_mode)
        self._flat = check_flag("flat", flat)
        self._open_hands = check_flag("open_hands", open_hands)
        self._penalty = check_penalty(illegal_penalty, illegal)
        self._fixed_seat = None if seat is None else check_seat(rules, seat)
        if opponents is None:
            opponents = rules.spec.default_opponent
        self._seating = Seating(opponents, rules.players - 1, lambda bot: load_for(bot, rules))
        bots = self._seating.bots
        self.batch = learner_batch(self.layout, size, bots, reward, illegal=illegal, redeal=False)
        self.size = self.batch.size
        self.rows: Array = np.arange(self.size)
        self.seats: Array = np.zeros(self.size, np.int64)
        self._lineup = Lineup(self.batch, bots, threads=whole("threads", threads, 1, MOST_THREADS))
        self._earned: Array = np.zeros((self.size, rules.players), np.float32)
        self._orders: Array | None = None  # The canonical order of each latest observation.
        self._seeded = self._playable = False

    def seed(self, random: np.random.Generator) -> None:
        """From the next reset on, `random` decides the deals, seats and opponents' choices."""
        self._random, self._seeded = random, True
        for bot in self._seating.bots:
            bot.reseed(int(random.integers(2**63)))

    def reset(self, seed: int | None, start: Start) -> None:
        """Start every game again."""
        # An unseeded env takes its seed at the first reset, so its earlier copies get other seeds.
        if seed is not None or not self._seeded:
            self.seed(np.random.default_rng(seed))
        if not self._playable:
            self.batch.reset()  # A batch deals single rows only after its own first reset.
        self._restart_deals(self.size)
        self.deal(self.rows, start)
        self._playable = True

    def reset_each(self, rows: Array, seeds: Sequence[int | None], starts: Sequence[Start]) -> None:
        """Start some games again, each as a single env with that seed would."""
        if len(rows) < self.size:
            self.check_playable()
        elif self.size == 1:
            self.reset(seeds[0], starts[0])
            return
        elif not self._playable:
            self.reset(None, {})
        shared = self._random
        for row, seed, start in zip(rows, seeds, starts, strict=True):
            self.seed(shared if seed is None else np.random.default_rng(seed))
            self._restart_deals(1)
            self.deal(np.array([row]), start)
        given = [seed for seed in seeds if seed is not None]
        self.seed(np.random.default_rng([*given, 1]) if len(given) == self.size else shared)
        self._restart_deals(self.size)

    def deal(self, rows: Array, start: Start) -> None:
        """Start new games, and play each up to the learner's first move.

        A game that ends before that is dealt again, since a reset cannot be terminal.
        """
        random, view = self._random, start.get("position")
        seat = self._fixed_seat if view is None else view.seat
        if self._fixed_seat not in (None, seat):
            raise ParlourError(f"the position is seat {seat}'s, but seat={self._fixed_seat}")
        for _ in range(MOST_REDEALS):
            count = len(rows)
            seeds = self._deals.random_raw(count) >> 1  # Evaluation uses the seeds above 2**63.
            if view is None:
                self.batch.deal(rows, seeds, **start)
            else:
                games = [view.sample_deals(1, seed).game(0) for seed in seeds.tolist()]
                self.batch.load(games, rows)
            drawn = random.integers(self.rules.players, size=count if count > 1 else None)
            if not len(rows := self._begin(rows, drawn if seat is None else seat)):
                return
        self._playable = False
        raise ParlourError("these games always end before the learner's first move")

    def step(self, actions: ArrayLike, rows: Array | None = None) -> tuple[Array, Array]:
        """Play these games to each learner's next turn. Returns their rewards and an `outcome`."""
        self.check_playable()
        if self._orders is not None:
            actions = plain_actions(self._orders if rows is None else self._orders[rows], actions)
        try:
            step, moved = self.batch.step(actions, rows), self.rows if rows is None else rows
        except Exception as error:  # A reward function fails after the move has been made.
            self._playable = isinstance(error, IllegalMove)
            raise
        rewards, outcome = np.zeros(self.size, np.float32), np.zeros((4, self.size), bool)
        seats, earned = self.seats, self._earned
        _pay_for_moves(moved, seats, step.rewards, step.illegal, self._penalty, earned, outcome)
        self._play_opponents(rows)
        _settle(moved, seats, step.done, step.stalled, step.winners, earned, rewards, outcome)
        return rewards, outcome

    def observe(self, rows: Array | None = None) -> tuple[Array, Array]:
        """The learners' observations and masks, in new arrays."""
        seats = self.seats if rows is None else self.seats[rows]
        observations, masks, orders = self.batch._observe(rows, self.layout, seats)
        if rows is None:
            self._orders = orders
        return observations, masks

    def packed(self, observation: Array, mask: Array) -> Any:
        """An observation in the form of the observation space: an array, or a dict."""
        return observation if self._flat else {"observation": observation, "action_mask": mask}

    def masks(self) -> Array:
        self.check_playable()
        return in_order(self._orders, self.batch.last.action_mask).astype(bool)

    def render(self, row: int, mode: str | None) -> Any:
        self.check_playable()
        seat = None if self._open_hands else int(self.seats[row])
        return rendered(self.batch.scene(row, seat), check_render_mode(mode))

    def check_playable(self) -> None:
        if not self._playable:
            raise ParlourError("call reset() first")

    def _begin(self, rows: Array, seats: Any) -> Array:
        """Seat the players of new games, and let the opponents move until it is the learner's turn.

        Returns the rows whose games ended before the learner's first move.
        """
        self.seats[rows], self._earned[rows] = seats, 0
        self._lineup.seat(rows, self._seating.draw(self._random, np.zeros(len(rows), int), seats))
        self._play_opponents(None if len(rows) == self.size else rows)
        return rows[self.batch.last.done[rows]]

    def _restart_deals(self, games: int) -> None:
        self._deals = np.random.PCG64(self._random.integers(2**63))
        # Skipping these numbers makes a seed give the same games as in earlier releases.
        self._deals.advance(2 * games)

    def _play_opponents(self, rows: Array | None) -> None:
        # If a bot fails, its seat is still to move, and the learner must not move for it.
        playable, self._playable = self._playable, False
        self._lineup.play(rows, self._earned)
        self._playable = playable


class OnLearnerGames:
    """What the Gymnasium env and the vector env share. Setting `np_random` seeds the games."""

    _np_random: np.random.Generator | None
    _np_random_seed: int | None

    def __init__(self, games: LearnerGames) -> None:
        self._games = games
        self.rules, self.layout, self.render_mode = games.rules, games.layout, games.render_mode

    @property
    def np_random(self) -> np.random.Generator:
        return super().np_random  # type: ignore[misc]  # From Gymnasium's own class.

    @np_random.setter
    def np_random(self, value: np.random.Generator) -> None:
        self._np_random, self._np_random_seed = value, -1
        self._games.seed(value)


def _check_keywords(game: str, options: dict[str, Any]) -> None:
    spec = spec_of(game)
    for key in options:
        if as_key(key) not in spec.options:
            known = [*spec.options, *list(inspect.signature(LearnerGames).parameters)[2:-1]]
            raise UnknownKeyword(
                f"{spec.name} has no option {quote(key)}: {suggest(key, known)} "
                f"(unexpected keyword argument {quote(key)})"
            )


# The learners' bookkeeping is compiled: for one game, each NumPy call costs more than a move.


@brief_kernel
def _pay_for_moves(
    rows: Array, seats: Array, paid: Array, fouls: Array, penalty: float, earned: Array,
    outcome: Array,
) -> None:  # fmt: skip
    """Add the reward for each learner's own move, before the opponents' moves overwrite it."""
    for row in rows:
        earned[row, seats[row]] += np.float64(paid[row, seats[row]]) - penalty * fouls[row]
        outcome[ILLEGAL, row] = fouls[row]


@brief_kernel
def _settle(
    rows: Array, seats: Array, done: Array, stalled: Array, winners: Array, earned: Array,
    rewards: Array, outcome: Array,
) -> None:  # fmt: skip
    """Move each learner's total from `earned` to `rewards`, and write its game's `outcome`."""
    for row in rows:
        seat = seats[row]
        rewards[row], earned[row, seat] = earned[row, seat], 0
        outcome[OVER, row], outcome[STALLED, row] = done[row], stalled[row]
        outcome[WON, row] = done[row] and winners[row, seat]
