"""A game as a tree with explicit chance nodes, which OpenSpiel's algorithms need."""

import copy
import functools
import itertools
import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from parlour.envs.engine import referee
from parlour.envs.engine.jit import kernel
from parlour.envs.engine.log import DEAL, with_room
from parlour.envs.engine.records import Array, copy_of
from parlour.envs.errors import IllegalMove
from parlour.envs.game import Game
from parlour.envs.positions.reading import read_position
from parlour.envs.spec.rules import Rules, setup_of

CHANCE, TERMINAL = -1, -4  # As OpenSpiel numbers them.


@kernel
def _deal(games: Array, logs: Array) -> None:
    referee.deal(games[0], logs[0])


class _StackedGame(Game):
    """A game in which every hand is dealt from a given deck, and not shuffled from the seed."""

    @property
    def hands_played(self) -> int:
        return int(self._games["public"]["hands_played"][0])

    def legal_actions(self) -> list[int]:
        return self._mask().nonzero()[0].tolist()

    def after(self, action: int) -> Self:
        """Return a copy after one move. Trim its log, because solvers keep thousands of states."""
        game = copy.copy(self)
        game.step(action)
        used = 1 << int(game._games["logged"][0]).bit_length()
        game._logs, game._room = copy_of(game._logs[:, :used]), 0
        return game

    def recall_before(self, hand: int, seat: int) -> str:
        """The seat's information state just before the hand with index `hand` was dealt."""
        return self._recall(seat, self.events(seat)[: self._start_of(hand)], self._earlier_hands)

    def deal_again(self, hand: int, deck: Array) -> None:
        """Replace the hand that the referee has just dealt with one from this deck."""
        game, public = self._games[0], self._games[0]["public"]
        start = self._start_of(hand)
        game["logged"], game["deck"][: len(deck)] = start, deck
        public["hands_played"], public["dealer"] = hand, self._logs["seat"][0, start]
        self._logs = with_room(self._logs, start + 2 * setup_of(self.rules).most_events_a_move)
        _deal(self._games, self._logs)
        self._seat, self._room = int(game["seat"]), 0

    def _start_of(self, hand: int) -> int:
        kinds = self._logs["kind"][0, : self._games["logged"][0]]
        return int(np.flatnonzero(kinds == DEAL)[hand])


@dataclass(frozen=True, slots=True)
class Node:
    """An immutable node, which clones of a state can share. The root is `Node(rules)`.

    Before each hand, chance nodes deal one card each: seat by seat from the dealer's left, and
    then the pile. A seat gets its cards in ascending order, so each deal appears only once in the
    tree. A chance node with only one outcome is skipped.
    """

    rules: Rules
    player: int = CHANCE
    game: _StackedGame | None = None
    hand: int = 0
    cards: tuple[int, ...] = ()
    moves: tuple[int, ...] = ()
    """The actions taken in this hand."""

    def __deepcopy__(self, _memo: object) -> Self:
        return self

    @property
    def in_play(self) -> _StackedGame:
        assert self.game is not None
        return self.game

    def actions(self) -> list[int]:
        if self.player == CHANCE:
            return [card for card, _ in self.chances()]
        return self.in_play.legal_actions()

    def chances(self) -> list[tuple[int, float]]:
        return list(_next_cards(self.rules, self.cards))

    def returns(self) -> list[float]:
        """Each seat's share of the win minus 1 / players, once the game is over."""
        players = self.rules.players
        if self.player != TERMINAL:
            return [0.0] * players
        winners = self.in_play.winners
        return [(seat in winners) / len(winners) - 1 / players for seat in range(players)]

    def information_state(self, seat: int) -> str:
        if self.player != CHANCE:
            return self.in_play.information_state(seat)
        earlier = self.game.recall_before(self.hand, seat) if self.game else f"seat {seat}"
        return f"{earlier}\nHand {self.hand + 1} is being dealt."

    def child(self, action: int) -> "Node":
        rules, cards, moves = self.rules, self.cards, self.moves
        if self.player != CHANCE:
            game, moves = self.in_play.after(action), (*moves, action)
        elif action not in self.actions():
            raise IllegalMove(f"chance cannot deal card {action} now")
        else:
            cards = (*cards, action)
            while len(chances := _next_cards(rules, cards)) == 1:
                cards = (*cards, chances[0][0])
            if chances:
                return Node(rules, CHANCE, self.game, self.hand, cards)
            game = self._dealt(cards)
        if game.hands_played > self.hand:
            return Node(rules, CHANCE, game, self.hand + 1)
        player = TERMINAL if game.seat is None else game.seat
        return Node(rules, player, game, self.hand, cards, moves)

    def other_deal(self, seat: int, seed: int) -> list[int]:
        """Sample this hand's chance outcomes again, consistently with what the seat has seen."""
        deck = read_position(self.in_play.position(seat)).sample_deals(1, seed)._records["deck"][0]
        return [card for held in _holders(self.rules) for card in sorted(deck[held].tolist())]

    def _dealt(self, cards: tuple[int, ...]) -> _StackedGame:
        deck = np.empty(len(cards), np.int64)
        deck[list(itertools.chain(*_holders(self.rules)))] = cards
        if self.game is None:
            names = [self.rules.deck.cards[card] for card in deck]
            return _StackedGame(self.rules, 0, names, self.rules.players - 1)
        game = copy.copy(self.game)
        game.deal_again(self.hand, deck)
        return game


@functools.lru_cache(maxsize=64)
def _holders(rules: Rules) -> list[list[int]]:
    """Group the deck's indices: a group for each seat's hand, then one for each pile card."""
    size = len(rules.deck.cards)
    dealt = rules.hand_size * rules.players if rules.hand_size else size
    seats = [list(range(first, dealt, rules.players)) for first in range(rules.players)]
    return seats + [[place] for place in range(dealt, size)]


@functools.lru_cache(maxsize=4096)
def _next_cards(rules: Rules, named: tuple[int, ...]) -> list[tuple[int, float]]:
    """The next chance outcomes. Hands are dealt in ascending order, so low cards are likelier."""
    start = 0
    for places in _holders(rules):
        if (wanted := start + len(places) - len(named)) > 0:
            lowest = named[-1] + 1 if len(named) > start else 0
            left = [card for card in range(lowest, len(rules.deck.cards)) if card not in named]
            ways = math.comb(len(left), wanted)
            return [
                (card, math.comb(len(left) - 1 - index, wanted - 1) / ways)
                for index, card in enumerate(left[: len(left) - wanted + 1])
            ]
        start += len(places)
    return []
