"""Many games, stepped together in compiled code."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from . import dealing, notation
from .dealing import Reward
from .engine import crew
from .engine import stepping as kernels
from .engine.encode import HISTORY, NOTHING
from .engine.records import STREAM, Array
from .errors import IllegalMove, ParlourError, whole
from .layout import HISTORY_LENGTH, Layout, layout_of
from .notation import Position
from .render.scene import Scene, scene_of
from .rules import Rules
from .threads import Crew

MOST_GAMES = 10_000_000


class Step(NamedTuple):
    """A batch after a move. The batch reuses these arrays: copy whatever you keep.

    The first three describe the next decision. The rest describe the move just made, and
    `scores` and `winners` mean something only where `done` is set.
    """

    observation: Array
    action_mask: Array
    seat: Array
    rewards: Array
    done: Array
    stalled: Array
    illegal: Array
    scores: Array
    winners: Array


class Batch:
    """See `batch` for the arguments."""

    def __init__(
        self,
        rules: Rules,
        size: int,
        seed: int | None = None,
        encoding: str | None = "knowledge",
        history_length: int = HISTORY_LENGTH,
        reward: Reward = "win",
        illegal: str = "raise",
        redeal: bool = True,
        keep_events: bool = False,
        threads: int = 1,
    ) -> None:
        self.rules, self.size = rules, whole("size", size, 1, MOST_GAMES)
        self.layout = layout_of(rules, encoding or "hand", history_length)
        code = NOTHING if encoding is None else self.layout.code
        self._settings = (
            bool(redeal),
            *dealing.reward_weights(reward),
            code,
            self.layout.history_length,
        )
        # Whole logs move as they grow, which helper threads could not follow.
        self._crew = (
            Crew(threads) if whole("threads", threads, 1, 256) > 1 and not keep_events else None
        )
        self._forfeit, self._keep_events = dealing.forfeits(illegal), keep_events
        self._random = np.random.default_rng(dealing.check_seed(seed))
        self._games = rules.blank_games(size)
        self._logs = dealing.new_logs(size, max(history_length, 256 * keep_events))
        self._streams = np.zeros(size, STREAM)
        self._all_rows, self._actions = np.arange(size), np.zeros(size, np.int64)
        self._deck, self._action_count, self._dealt = len(rules.deck.cards), rules.actions, False
        self._choices = np.zeros((size, 2), np.int64)
        self._variants: dict[int, Rules] = {}
        seats = (size, rules.players)
        self._flags = np.zeros((3, size), bool)
        self._outputs = (
            np.zeros((size, 0 if encoding is None else self.layout.width), np.float32),
            np.zeros((size, rules.actions), np.int8),
            np.zeros(size, np.int64),
            np.zeros(seats, np.float32),
            self._flags,
            np.zeros(seats, np.int32),
            np.zeros(seats, bool),
            self._choices,
        )

    @property
    def last(self) -> Step:
        """The batch as it stands."""
        observation, mask, seat, rewards, flags, scores, winners, _ = self._outputs
        return Step(observation, mask, seat, rewards, flags[0], flags[1], flags[2], scores, winners)

    @property
    def games(self) -> Array:
        """The referee's records, for compiled code that may see every hand."""
        return self._games

    def vary(self, rules: Rules, rows: ArrayLike) -> None:
        """Before `reset`, give some rows other options for the same game and table size."""
        if self._dealt or (rules.game, rules.players) != (self.rules.game, self.rules.players):
            raise ParlourError(f"rows can vary only the options of {self.rules}, before reset()")
        which = _indices("rows", rows, self.size)
        self._games[which] = rules.blank_games(1)
        self._variants |= dict.fromkeys(which.tolist(), rules)

    def reset(self, seed: int | None = None, deals: ArrayLike | None = None) -> Step:
        """Deal every row. `deals` gives a seed for each: the game of `new_game(seed=…)`."""
        if seed is not None:
            self._random = np.random.default_rng(dealing.check_seed(seed))
        self._streams["random"] = dealing.training_seeds(self._random, self.size)
        self._dealt = True
        return self.deal(self._all_rows, deals)

    def deal(
        self,
        rows: ArrayLike,
        deals: ArrayLike | None = None,
        deck: Sequence[str] | None = None,
        dealer: int | None = None,
    ) -> Step:
        """Start new games in some rows."""
        which = self._rows(rows)
        seeds = (
            dealing.training_seeds(self._random, len(which))
            if deals is None
            else np.array(deals, np.uint64)
        )
        if seeds.shape != which.shape:
            raise ParlourError(
                f"expected {len(which)} deal seeds, not an array of shape {seeds.shape}"
            )
        dealing.deal(self.rules, self._games, self._logs, which, seeds, deck, dealer)
        return self._show_new(which)

    def load(self, games: Array) -> Step:
        """Put a game in every row, such as the deals that `sample_deals` returns."""
        if games.dtype != self._games.dtype or games.shape != self._games.shape:
            raise ParlourError(f"expected {self.size} games from sample_deals")
        if (games["table"]["rules"] != self._games["table"]["rules"]).any():
            raise ParlourError(f"those games are not played under {self.rules}")
        if (games["seat"] < 0).any():
            raise ParlourError(
                "those deals were not sampled at a moment when their seat had a card to name"
            )
        self._games[:] = games
        self._games["logged"] = self._games["hand_start"] = 0
        self._streams["random"] = dealing.training_seeds(self._random, self.size)
        self._dealt = True
        return self._show_new(self._all_rows)

    def step(self, actions: ArrayLike, rows: ArrayLike | None = None) -> Step:
        """Make one move in every game, or in the given rows, leaving the others as they are."""
        which, moves = self._moves(actions, rows)
        if self._crew and rows is None:
            self._actions[:] = moves
            if self._crew.run(crew.STEP, self._work()):
                return self.last
        self._refuse_any(which, moves, self._forfeit)
        if self._keep_events:
            self._logs, _ = dealing.with_room(self._logs, self._games)
        kernels.step(
            self._games, self._logs, which, moves, self._forfeit, self._settings, self._outputs
        )
        return self.last

    def check(self, actions: ArrayLike, rows: ArrayLike | None = None) -> None:
        """Raise `IllegalMove` unless every action is legal, whatever the `illegal` mode."""
        self._refuse_any(*self._moves(actions, rows), forfeit=False)

    def random_actions(self) -> Array:
        """A uniformly random legal action for every game."""
        self._rows(None)
        if self._crew:
            self._crew.run(crew.SAMPLE, self._work())
        else:
            kernels.random_actions(self._choices, self._deck, self._streams, self._actions)
        return self._actions.copy()

    def random_playouts(self) -> tuple[Array, int]:
        """Play a copy of every game to its end at random: the `win` rewards, and the moves made."""
        rewards = np.empty((len(self._rows(None)), self.rules.players), np.float32)
        scratch, log = self.rules.blank_games(1), dealing.new_logs(1, 1)[0]
        return rewards, kernels.random_playouts(self._games, self._streams, scratch, log, rewards)

    def observe(
        self, rows: ArrayLike | None, layout: Layout, seats: ArrayLike | None = None
    ) -> tuple[Array, Array]:
        """New observations and masks for some rows in any layout, by default for their movers."""
        which = self._rows(rows)
        if layout.players != self.rules.players or layout.game != self.rules.game:
            raise ParlourError(f"that layout is not one of {self.rules}")
        if (
            layout.code == HISTORY
            and not self._keep_events
            and layout.history_length > self._logs.shape[1]
        ):
            raise ParlourError(f"this batch keeps only its last {self._logs.shape[1]} events")
        out = np.empty((len(which), layout.width), np.float32)
        masks = np.empty((len(which), self.rules.actions), np.int8)
        observers = self._observers(which, seats)
        kernels.show(
            self._games,
            self._logs,
            which,
            observers,
            layout.code,
            layout.history_length,
            out,
            masks,
        )
        return out, masks

    def views(self, rows: ArrayLike | None = None) -> Array:
        """The movers' views as records for compiled code, with every hidden card wiped."""
        which = self._rows(rows)
        views = np.empty(len(which), self._games.dtype)
        kernels.copy_views(self._games, which, views)
        return views

    def positions(
        self, rows: ArrayLike | None = None, seats: ArrayLike | None = None
    ) -> list[Position]:
        """Some rows as positions, by default their movers'."""
        if not self._keep_events:
            raise ParlourError("positions need a batch made with keep_events=True")
        which = self._rows(rows)
        return [
            notation.position_of(
                self._variants.get(row, self.rules), self._games[row], self._logs[row], seat
            )
            for row, seat in zip(which, self._observers(which, seats).tolist(), strict=True)
        ]

    def scene(self, row: int, seat: int | None = None) -> Scene:
        """One game's table as it lies, from one seat or with every hand open."""
        return scene_of(
            self._variants.get(row, self.rules), self._games[[row]], self._logs[row], seat
        )

    def _work(self) -> tuple[Any, ...]:
        arrays = (self._games, self._logs, self._streams, self._all_rows, self._actions)
        return *arrays, self._deck, self._action_count, self._forfeit, self._settings, self._outputs

    def _moves(self, actions: ArrayLike, rows: ArrayLike | None) -> tuple[Array, Array]:
        which, given = self._rows(rows), np.asarray(actions)
        if given.shape != which.shape or given.dtype.kind not in "iu":
            raise IllegalMove(
                f"expected {len(which)} whole-number actions, "
                f"not {given.dtype} of shape {given.shape}"
            )
        if rows is not None and np.bincount(which).max(initial=0) > 1:
            raise ParlourError("rows must not repeat")
        return which, np.ascontiguousarray(given, np.int64)

    def _refuse_any(self, which: Array, moves: Array, forfeit: bool) -> None:
        refused = kernels.first_refused(
            self._choices, which, moves, self._deck, self._action_count, forfeit
        )
        if refused >= 0:
            row, action = which[refused], int(moves[refused])
            raise IllegalMove(
                f"game {row}: {notation.why_refused(self.rules, self._games[row], action)}"
            )

    def _show_new(self, which: Array) -> Step:
        step = self.last
        kernels.list_choices(self._games, which, self._choices)
        step.seat[which] = self._games["seat"][which]
        step.rewards[which] = step.scores[which] = step.winners[which] = self._flags[:, which] = 0
        for start in range(
            0, len(which), 4096
        ):  # In parts, to keep a huge batch's peak memory down.
            part = which[start : start + 4096]
            observations, step.action_mask[part] = self.observe(part, self.layout)
            step.observation[part] = observations[:, : step.observation.shape[1]]
        return step

    def _rows(self, rows: ArrayLike | None) -> Array:
        if not self._dealt:
            raise ParlourError("call reset() first")
        return self._all_rows if rows is None else _indices("rows", rows, self.size)

    def _observers(self, which: Array, seats: ArrayLike | None) -> Array:
        if seats is None:
            return np.maximum(self._outputs[2][which], 0)
        return np.broadcast_to(
            _indices("seats", np.atleast_1d(seats), self.rules.players), which.shape
        ).copy()


def _indices(what: str, values: ArrayLike, bound: int) -> Array:
    array = np.asarray(values)
    if array.ndim != 1 or (
        len(array) and (array.dtype.kind not in "iu" or array.min() < 0 or array.max() >= bound)
    ):
        raise ParlourError(f"{what} must be a list of whole numbers from 0 to {bound - 1}")
    return np.ascontiguousarray(array, np.int64)


def batch(
    game: str,
    size: int = 1024,
    players: int = 4,
    seed: int | None = None,
    encoding: str | None = "knowledge",
    *,
    history_length: int = HISTORY_LENGTH,
    reward: Reward = "win",
    illegal: str = "raise",
    redeal: bool = True,
    keep_events: bool = False,
    threads: int = 1,
    **rules: Any,
) -> Batch:
    """`size` games that step together.

    With `encoding=None` a step writes only masks. With `redeal=False` a finished game stays
    `done`, with a `seat` of -1, and ignores its action. `keep_events` keeps whole logs, which
    `positions` needs. Results do not depend on `threads`.
    """
    table = Rules.of(game, players, **rules)
    return Batch(
        table, size, seed, encoding, history_length, reward, illegal, redeal, keep_events, threads
    )
