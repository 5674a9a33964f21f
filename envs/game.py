"""One game, played a move at a time."""

import copy
import functools
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from . import dealing, notation
from .adapters.spaces import check_render_mode
from .engine import stepping
from .engine.encode import NOTHING
from .engine.jit import unchecked
from .engine.records import GAME, Array, Record
from .errors import IllegalMove, ParlourError, whole
from .layout import Layout, state_layout
from .notation import Event, Move, Position
from .render import Scene, rendered
from .render.scene import scene_of
from .rules import Rules

_ONLY_ROW = np.zeros(1, np.int64)
_NO_OBSERVATION = np.empty(0, np.float32)
_EXAMPLE = np.zeros(1, GAME), dealing.new_logs(1, 1)


# For one game, checking a kernel's arguments takes longer than running it.
@functools.cache
def _step_one() -> Callable[..., int]:
    return unchecked(stepping.step_one, *_EXAMPLE, 0, False, 0.0, 0.0, np.empty(0, np.float32))


@functools.cache
def _show_one() -> Callable[..., None]:
    return unchecked(stepping.show_one, *_EXAMPLE, 0, 0, 0, _NO_OBSERVATION, np.empty(0, np.int8))


class Game:
    """The referee of one game. It knows every hand; give bots `position(seat)` and no more."""

    def __init__(
        self,
        rules: Rules,
        seed: int | None = None,
        deck: Sequence[str] | None = None,
        dealer: int | None = None,
        illegal: str = "raise",
        reward: str = "win",
    ) -> None:
        self.rules, self.seed, self.illegal = rules, dealing.check_seed(seed), illegal
        self._forfeit, self._weights = dealing.forfeits(illegal), dealing.reward_weights(reward)
        self._games, self._logs = rules.blank_games(1), dealing.new_logs(1, 2048)
        seeds = np.array([self.seed], np.uint64)
        dealing.deal(rules, self._games, self._logs, _ONLY_ROW, seeds, deck, dealer)
        self._first_deal = self._games.tobytes()  # NumPy copies a record slowly, field by field.
        self._action_count, self._room = rules.actions, 1
        self._seat = int(self._games["seat"][0])
        self._history: list[tuple[int, int]] = []
        self.rewards: Array = np.zeros(rules.players, np.float32)
        """What the last move paid each seat; the array is reused."""

    @property
    def cards(self) -> list[str]:
        return list(self.rules.deck.cards)

    @property
    def players(self) -> int:
        return self.rules.players

    @property
    def seat(self) -> int | None:
        """The seat to move, or None once the game is over."""
        return None if self._seat < 0 else self._seat

    @property
    def over(self) -> bool:
        return self._seat < 0

    @property
    def stalled(self) -> bool:
        return bool(self._table["stalled"])

    @property
    def scores(self) -> list[int]:
        return self._table["scores"][: self.players].tolist()

    @property
    def winners(self) -> list[int]:
        """The winning seats; empty until the game is over."""
        won = stepping.winners_of(self._games) if self.over else 0
        return [seat for seat in range(self.players) if won >> seat & 1]

    @property
    def moves(self) -> list[Move]:
        """Every move so far, forfeited ones included."""
        return [notation.move_of(self.rules, seat, action) for seat, action in self._history]

    @property
    def first_deal(self) -> tuple[list[str], int]:
        """The deck and the dealer of the first hand."""
        game, cards = np.frombuffer(self._first_deal, GAME)[0], self.rules.deck.cards
        return [cards[card] for card in game["deck"][: len(cards)]], int(game["table"]["dealer"])

    def legal_moves(self) -> list[Move]:
        """The mover's moves, in the order of their action indices."""
        mask = np.empty(self._action_count, np.int8)
        _show_one()(self._games, self._logs, max(self._seat, 0), NOTHING, 0, _NO_OBSERVATION, mask)
        return [notation.move_of(self.rules, self._seat, action) for action in mask.nonzero()[0]]

    def play(self, move: Mapping[str, Any]) -> None:
        """Make a move, and whatever follows by itself."""
        if self.over:
            raise IllegalMove("the game is over")
        self.step(notation.action_of(self.rules, self._seat, move))

    def step(self, action: Any) -> int:
        """`play`, by action index. Returns the flags of `kernels.rows.step_one`."""
        try:
            action = operator.index(action)
        except TypeError:
            raise self._refusal(action) from None
        if not 0 <= action < self._action_count or self._seat < 0:
            raise self._refusal(action)
        if not self._room:
            self._logs, self._room = dealing.with_room(self._logs, self._games)
        win, score = self._weights
        outcome = _step_one()(
            self._games, self._logs, action, self._forfeit, win, score, self.rewards
        )
        if outcome == stepping.REFUSED:
            raise self._refusal(action)
        self._history.append((self._seat, action))
        self._room -= 1
        self._seat = outcome % stepping.REFUSED - 1
        return outcome

    def position(self, seat: int) -> Position:
        """All that one seat knows of the hand in play."""
        return notation.position_of(self.rules, self._games[0], self._logs[0], self._check(seat))

    def events(self, seat: int | None = None, start: int = 0) -> list[Event]:
        """The whole game's events as one seat saw them, or for None with every drawn card.

        Unlike a position, this runs across hands, and each hand opens with a `deal` event.
        """
        log = self._logs[0, start : self._games["logged"][0]]
        return notation.events_of(self.rules, log, None if seat is None else self._check(seat))

    def observe(self, seat: int, layout: Layout) -> dict[str, Array]:
        """One seat's observation, in new arrays."""
        if not 0 <= seat < self.rules.players == layout.players or layout.game != self.rules.game:
            raise ParlourError(f"{self.rules} has no such seat or layout")
        out, mask = np.empty(layout.width, np.float32), np.empty(self._action_count, np.int8)
        _show_one()(self._games, self._logs, seat, layout.code, layout.history_length, out, mask)
        return {"observation": out, "action_mask": mask}

    def state(self) -> Array:
        """Every hand and the table, with seats counted from seat 0."""
        return self.observe(0, state_layout(self.rules))["observation"]

    def scene(self, seat: int | None = None) -> Scene:
        """The table as it lies, from one seat or with every hand open."""
        return scene_of(
            self.rules, self._games, self._logs[0], None if seat is None else self._check(seat)
        )

    def render(self, seat: int | None = None, mode: str = "ansi") -> Any:
        """The scene as text, or for `rgb_array` as pixels."""
        return rendered(self.scene(seat), check_render_mode(mode))

    def copy(self) -> "Game":
        """A game that goes on identically and independently."""
        twin = copy.copy(self)
        twin._games, twin._logs = self._games.copy(), self._logs.copy()
        twin._history, twin.rewards = list(self._history), self.rewards.copy()
        return twin

    @property
    def _table(self) -> Record:
        return self._games[0]["table"]

    def _check(self, seat: int) -> int:
        return whole("seat", seat, 0, self.players - 1)

    def _refusal(self, action: object) -> IllegalMove:
        return IllegalMove(notation.why_refused(self.rules, self._games[0], action))


def new_game(
    game: str,
    players: int = 4,
    seed: int | None = None,
    deck: Sequence[str] | None = None,
    dealer: int | None = None,
    illegal: str = "raise",
    **rules: Any,
) -> Game:
    """Deal a game. `deck` (card names, top first) and `dealer` fix the first hand."""
    return Game(Rules.of(game, players, **rules), seed, deck, dealer, illegal)
