"""One game, played a move at a time."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy import empty

from parlour.core.errors import ParlourError, one_of, whole

from . import dealing, frozen, notation
from .engine import stepping
from .engine.log import DEAL, FOUL, latest_events, new_logs, with_room
from .engine.records import NO_CARD, NOBODY, Array, copy_of
from .engine.stepping import FORFEITED, NEW_HAND, PAID, REFUSED, show_one, step_one
from .errors import IllegalMove
from .notation import Event, Position, standing_of
from .render import RENDER_MODES, Scene, rendered
from .render.scene import scene_of
from .spec import Move
from .spec.layout import Layout, Plan, layout_of, masks_only, plan_of, reorder_states, state_layout
from .spec.order import show_one_in_order, step_one_in_order
from .spec.rules import (
    Rules,
    blank_games,
    check_action,
    check_rules,
    check_seat,
    reader_of,
    setup_of,
)
from .step import Reward, RewardStep, Step, paid_by, reward_weights, with_moves

_FLOAT32, _INT8, _INT16 = map(np.dtype, ("f4", "i1", "i2"))  # NumPy converts a type on every call.
_ONLY_ROW = np.zeros(1, np.int64)
_MOVES_OF_ROOM = 16  # The log always grows to fit this many more moves.
_HandsAndScores = tuple[list[int], list[int]]


class Game:
    """The referee of one game. It knows every hand, so give bots only `position(seat)`.

    `new_game` describes most arguments. `reward` is as for `batch`. `layout` is the layout of
    the observations that a reward function gets. By default it has the `knowledge` encoding.
    """

    def __init__(
        self,
        rules: Rules,
        seed: int | None = None,
        deck: Sequence[str] | None = None,
        dealer: int | None = None,
        illegal: str = "raise",
        reward: Reward = "win",
        layout: Layout | None = None,
    ) -> None:
        self._rules, self._seed = check_rules(rules), dealing.check_seed(seed)
        self._last_plan: tuple[Layout, Plan] | None = None
        self._configure(illegal, reward, layout)
        self._given: tuple[Array, int] | None = dealing.first_hand(rules, deck, dealer)
        self._games, self._room = blank_games(rules, 1), _MOVES_OF_ROOM
        self._logs = new_logs(1, 2 * _MOVES_OF_ROOM * setup_of(rules).most_events_a_move)
        self._run, seeds = rules.spec.compiled.run, np.array([self._seed], np.uint64)
        self._run(stepping.deal, self._games, self._logs, _ONLY_ROW, seeds, *self._given)
        self._action_count, self._seat = rules.actions, int(self._games["seat"][0])
        self._rewards = np.zeros(rules.players, np.float32)
        self._history: list[tuple[int, int]] = []
        self._earlier_hands: list[_HandsAndScores] = []
        self._players, self._outcome = rules.players, 0
        # Once the mover has observed in a canonical layout: the layout, the mover's `action_order`,
        # the observation's width, and the arguments of `step_one_in_order`.
        self._mover_order: tuple[Layout, Array, int, tuple[Any, ...]] | None = None
        self._unread: dict[str, Array] | None = None  # Made by `step`, for the next `observe`.

    def _configure(self, illegal: str, reward: Reward, layout: Layout | None) -> None:
        self._illegal = illegal
        self._settings = (dealing.forfeits(illegal), *reward_weights(reward))
        self._reward_function = reward if callable(reward) else None
        if callable(reward):
            self._reward_layout = layout_of(self._rules) if layout is None else layout
            plan_of(self._rules, self._reward_layout)  # Refuse a wrong layout before any move.

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "_run"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Copies must not share arrays, and unpickled arrays may be read-only."""
        vars(self).update(state)
        self._games, self._logs, self._rewards = map(
            copy_of, (self._games, self._logs, self._rewards)
        )
        self._history, self._earlier_hands = list(self._history), list(self._earlier_hands)
        self._run, self._mover_order, self._unread = self._rules.spec.compiled.run, None, None

    @property
    def rules(self) -> Rules:
        """The game's configuration."""
        return self._rules

    @property
    def seed(self) -> int:
        """The seed of the game's deals, whether it was given or drawn at random."""
        return self._seed

    @property
    def illegal(self) -> str:
        """What an illegal move does: `raise` or `forfeit`."""
        return self._illegal

    @property
    def rewards(self) -> Array:
        """Each seat's reward for the last move. The array is reused."""
        return self._rewards[:]

    @property
    def forfeited(self) -> bool:
        """Whether the last move was illegal, and so forfeited."""
        return bool(self._outcome & FORFEITED)

    @property
    def cards(self) -> list[str]:
        """The cards' names, in the order of their indices."""
        return list(self._rules.deck.cards)

    @property
    def players(self) -> int:
        """The number of seats."""
        return self._players

    @property
    def seat(self) -> int | None:
        """The seat to move, or None once the game is over."""
        return None if self._seat < 0 else self._seat

    @property
    def over(self) -> bool:
        """Whether the game has ended."""
        return self._seat < 0

    @property
    def stalled(self) -> bool:
        """Whether the game ended because it reached the stall limit."""
        return self._games["public"]["stalled"].item()

    @property
    def scores(self) -> list[int]:
        """The referee's scores. With `scoring=pips`, they reveal hidden cards during the game."""
        return standing_of(self._rules, self._games, None).scores

    @property
    def winners(self) -> list[int]:
        """The winning seats; empty until the game is over."""
        return standing_of(self._rules, self._games, None).winners

    @property
    def moves(self) -> list[Move]:
        """Every move so far, forfeited ones included."""
        return [self._rules.move_of(action, seat) for seat, action in self._history]

    @property
    def first_deal(self) -> tuple[list[str], int]:
        """The deck and the dealer of the first hand."""
        if self._given is None:
            raise ParlourError("this game began at a position that does not give all its moves")
        (order, dealer), games, cards = self._given, blank_games(self._rules, 1), self.cards
        stepping.shuffle_one(games, np.uint64(self._seed))
        return (
            [cards[card] for card in (order if len(order) else games["deck"][0, : len(cards)])],
            int(games["public"]["dealer"][0]) if dealer == NOBODY else dealer,
        )

    def legal_moves(self) -> list[Move]:
        """The mover's legal moves, in the order of their actions. Empty once the game is over."""
        actions = self._mask().nonzero()[0].tolist()
        return [self._rules.move_of(action, self._seat) for action in actions]

    def play(self, move: Mapping[str, Any]) -> None:
        """Make a move, such as `{"type": "play", "card": "8H"}`. A refused move changes nothing."""
        if self.over:
            raise IllegalMove("the game is over")
        self.step(self._rules.action_of(move, self._seat))

    def step(self, action: Any, layout: Layout | None = None) -> None:
        """Like `play`, for an index into the action space.

        If `layout` is canonical, `action` uses the card order of the mover's observation.
        """
        mover = self._seat
        if mover < 0:
            raise IllegalMove("the game is over")
        action = given = check_action(self._rules, action)
        if self._room <= 0:
            self._make_room()
        known = self._mover_order
        if known is not None and known[0] is layout:
            # The next mover will probably use this layout too, so step and observe in one call.
            _, order, width, arguments = known
            action = order.item(given)
            out, mask = empty(width, _FLOAT32), empty(self._action_count, _INT8)
            outcome = self._run(step_one_in_order, action, out, mask, arguments)
            self._unread = {"observation": out, "action_mask": mask}
        else:
            if layout is not None and self._plan_of(layout).ordering:
                action = self.action_order(mover, layout).item(given)
            forfeit, win, score = self._settings
            games, logs = self._games, self._logs
            outcome = self._run(step_one, games, logs, action, forfeit, win, score, self._rewards)
            self._mover_order = self._unread = None
        if outcome == REFUSED:
            raise IllegalMove(notation.refusal(self._rules, self._games[0], action))
        self._history.append((mover, action))
        self._room -= 1
        self._seat, self._outcome = outcome % REFUSED - 1, outcome
        if outcome & NEW_HAND:
            self._note_earlier_hand()
        if self._reward_function:
            self._rewards[:] = paid_by(self._reward_function, self._as_step(given))[0]
            self._outcome |= PAID

    def position(self, seat: int) -> Position:
        """What one seat knows about the current hand, as JSON for bots and `read_position`."""
        seat = check_seat(self._rules, seat)
        return notation.position_of(self._rules, self._games[0], self._logs[0], seat)

    def events(self, seat: int | None = None, start: int = 0) -> list[Event]:
        """The events from index `start` on, as JSON. Each hand begins with a `deal`.

        With a `seat`, the cards that it did not see are left out.
        """
        log = self._logs[0, : self._games["logged"][0]][whole("start", start, -(2**62), 2**62) :]
        observer = None if seat is None else check_seat(self._rules, seat)
        return notation.events_of(self._rules, log, observer)

    def information_state(self, seat: int) -> str:
        """Text that is equal for two games exactly when the seat cannot tell them apart."""
        seat = check_seat(self._rules, seat)
        now = self._games["hands"][0].tolist(), standing_of(self._rules, self._games, seat).scores
        return self._recall(seat, self.events(seat), [*self._earlier_hands, now])

    def observe(self, seat: int, layout: Layout) -> dict[str, Array]:
        """A seat's `observation` and `action_mask`, in new arrays. Off turn, the mask is zeros."""
        if type(seat) is not int or not 0 <= seat < self._players:  # Faster than `check_seat`.
            seat = check_seat(self._rules, seat)
        known, unread = self._mover_order, self._unread
        if unread and known and seat == self._seat and known[0] is layout:
            self._unread = None
            return unread
        out, mask, order = self._show(seat, plan := self._plan_of(layout))
        if order is not None and seat == self._seat:
            moving = self._games, self._logs, *self._settings, self._rewards
            arguments = *moving, plan.offsets, plan.ordering, order
            self._unread, self._mover_order = None, (layout, order, plan.width, arguments)
        return {"observation": out, "action_mask": mask}

    def action_order(self, seat: int, layout: Layout) -> Array:
        """Map each action in the mask of `observe` to the plain action, which uses deck order.

        The two differ only in a canonical layout. The array starts with the cards' indices, in the
        order in which the observation shows them.
        """
        order = self._show(check_seat(self._rules, seat), self._plan_of(layout))[2]
        return np.arange(self._action_count) if order is None else order.astype(np.int64)

    def state(self, seat: int = 0, layout: Layout | None = None) -> Array:
        """Every hand and the public facts, for critics, in a new array laid out by `state_layout`.

        The block of `seat` comes first. If `layout` is canonical, the cards are in the order in
        which that seat observes them.
        """
        rules, seat = self._rules, check_seat(self._rules, seat)
        state = self._show(seat, plan_of(rules, state_layout(rules)))[0]
        if layout is not None and (order := self._show(seat, self._plan_of(layout))[2]) is not None:
            reorder_states(rules, state[None], order[None])
        return state

    def scene(self, seat: int | None = None) -> Scene:
        """The current cards and scores, for renderers. With no `seat`, every hand is visible."""
        return scene_of(self._rules, self._games, self._logs[0], seat)

    def render(self, seat: int | None = None, mode: str = "ansi") -> Any:
        """Return text (`ansi`), print it (`human`), or return pixels (`rgb_array`) of `scene`."""
        return rendered(self.scene(seat), one_of("render mode", mode, RENDER_MODES))

    def copy(self) -> "Game":
        """An independent copy, which continues identically if given the same moves."""
        return copy.copy(self)

    def _repr_png_(self) -> bytes:
        """A notebook shows a picture of the game, with every hand visible."""
        from .render.picture import as_png  # Pillow and the fonts are slow to load.

        return as_png(self.scene())

    @classmethod
    def _from_deal(cls, rules: Rules, games: Array, events: Array, whole_hand: bool) -> "Game":
        """Make a game from a sampled deal. It has a game record only if `events` has every move."""
        deck = [rules.deck.cards[card] for card in games["deck"][0, : len(rules.deck.cards)]]
        public, seed = games[0]["public"], int(games["random"][0]) % 2**dealing.SEED_BITS
        game = cls(rules, seed, deck, int(public["dealer"]))
        if whole_hand and not public["hands_played"] and FOUL not in events["kind"]:
            for event in notation.events_of(rules, events, None):
                if event["type"] == rules.spec.move_type:
                    game.play(event)
            return game
        games["hand_start"], games["logged"] = 1, len(events) + 1
        logs = new_logs(1, len(events) + 2 * setup_of(rules).most_events_a_move)
        logs[0, 0], logs[0, 1 : len(events) + 1] = (DEAL, public["dealer"], NOBODY, NO_CARD), events
        stepping.resume_one(games, logs)
        game._games, game._logs, game._room, game._given = games, logs, 0, None
        game._seat = int(games["seat"][0])
        return game

    def _make_room(self) -> None:
        most, logged = setup_of(self._rules).most_events_a_move, self._games["logged"].item()
        logs = with_room(self._logs, logged + _MOVES_OF_ROOM * most)
        if logs is not self._logs:
            self._logs, self._mover_order = logs, None  # `_mover_order` refers to the old log.
        self._room = (logs.shape[1] - logged) // most

    def _recall(self, seat: int, events: list[Event], hands: list[_HandsAndScores]) -> str:
        rules = self._rules
        return "\n".join([
            f"{rules}; seat {seat}",
            *(notation.describe(rules, event) for event in events),
            *(f"Holding {rules.deck.names(held[seat])} at scores {then}" for held, then in hands),
        ])  # fmt: skip

    def _plan_of(self, layout: Layout) -> Plan:
        last = self._last_plan
        if last is None or last[0] is not layout:  # Cached, as the check is slower than a move.
            last = self._last_plan = layout, plan_of(self._rules, layout)
        return last[1]

    def _show(self, seat: int, plan: Plan) -> tuple[Array, Array, Array | None]:
        """A seat's observation and mask and, if they are canonical, its `action_order`."""
        (offsets, width, _, ordering), games, logs = plan, self._games, self._logs
        out, mask = empty(width, _FLOAT32), empty(self._action_count, _INT8)
        if ordering is None:
            self._run(show_one, games, logs, seat, offsets, out, mask)
            return out, mask, None
        order = empty(self._action_count, _INT16)
        self._run(show_one_in_order, games, logs, seat, offsets, ordering, out, mask, order)
        return out, mask, order

    def _mask(self) -> Array:
        return self._show(max(self._seat, 0), masks_only(self._rules))[1]

    def _frozen(self) -> frozen.FrozenGame:
        events = latest_events(self._games[0], self._logs[0], self._games["hand_start"][0])
        return frozen.FrozenGame(self._rules, self._games.tobytes(), events.tobytes())

    def _note_earlier_hand(self) -> None:
        """Keep the cards that each seat ended with, since the events do not show them."""
        game = self._games[0]
        totals = reader_of(self._rules).match_keys(game["public"]).get("totals", [])
        self._earlier_hands.append((game["left_over"].tolist(), totals))

    def _as_step(self, action: int) -> RewardStep:
        """The last move, as a batch of this one game would report it."""
        seen = self.observe(max(self._seat, 0), self._reward_layout).values()
        flags = self.over, self.stalled, self.forfeited
        scores = np.array(self.scores, np.int32) * self.over
        result = scores, np.isin(range(self.players), self.winners)
        parts = *seen, self._seat, self._rewards, *flags, *result
        step = Step(*(np.array([part]) for part in parts))
        return with_moves(step, np.array([self._history[-1][0]]), np.array([action]))


def new_game(
    game: str,
    players: int = 4,
    seed: int | None = None,
    deck: Sequence[str] | None = None,
    dealer: int | None = None,
    illegal: str = "raise",
    **rules: Any,
) -> Game:
    """Deal a game.

    Args:
        game: A name in `GAMES`.
        players: From 2 to 8.
        seed: The seed of every deal. By default it is random.
        deck: Every card's name, top first, to fix the first hand.
        dealer: The seat that deals the first hand.
        illegal: What an illegal move does: `raise` or `forfeit`.
        **rules: The game's rule options.
    """
    return Game(Rules.of(game, players, **rules), seed, deck, dealer, illegal)
