"""A table's rules: the game, its size and its options, checked once."""

import copy
import functools
import operator
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, SupportsIndex

import numpy as np

from parlour.core.errors import ParlourError, fold, quote, tidy_keys, whole
from parlour.envs.engine.records import MAX_SEATS, NOBODY, Array
from parlour.envs.errors import IllegalMove

from . import GameSpec, Move, Setup
from .catalog import SPECS, spec_of
from .deck import Deck

PLAYERS = range(2, MAX_SEATS + 1)
MOST_GAMES = 10_000_000


@dataclass(frozen=True, eq=False)
class Rules:
    """Make one with `Rules.of`. `changed` holds the options that differ from the defaults."""

    game: str
    players: int
    changed: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        spec = spec_of(self.game)
        players = whole(f"players in {spec.name}", self.players, PLAYERS[0], PLAYERS[-1])
        if not isinstance(self.changed, Mapping):
            raise ParlourError(f"the options must be a dict, not {quote(self.changed)}")
        defaults = {name: option.default for name, option in spec.options.items()}
        options = dict(defaults)
        for name, value in tidy_keys(self.changed, defaults, f"{spec.name} has no option").items():
            if value is not None or defaults[name] is not None:
                options[name] = spec.options[name].check(name, value)
        setup = spec.set_up(players, options)
        defaults |= setup.defaults
        changed = {name: value for name, value in options.items() if value != defaults[name]}
        # Compiled code relies on all this, so none of it is worked out later from what can change.
        self._options: dict[str, Any]
        self._setup: Setup
        self._key: str
        self._blank_game: bytes
        vars(self).update(game=spec.name, players=players, changed=copy.deepcopy(changed))
        vars(self).update(_options=options, _setup=setup, _key=repr((spec.name, players, changed)))
        vars(self).update(_blank_game=self._undealt_game())

    @classmethod
    def of(cls, game: str, players: int = 4, /, **options: Any) -> "Rules":
        return cls(game, players, options)

    def option(self, name: str) -> Any:
        """An option's value, or None if the game does not have it, or leaves it to the deck."""
        value = self._options.get(name) if isinstance(name, str) else None
        return list(value) if isinstance(value, list) else value

    @property
    def spec(self) -> GameSpec:
        return SPECS[self.game]

    @property
    def sevens(self) -> bool:
        return self.game == "sevens"

    @property
    def deck(self) -> Deck:
        return self._setup.deck

    @functools.cached_property
    def actions(self) -> int:
        """The size of the action space."""
        return len(self.deck.cards) * (self.players - 1 if self.spec.names_target else 1)

    @property
    def hand_size(self) -> int | None:
        """Cards dealt to each seat, or None where the whole deck is dealt."""
        return self._setup.hand_size

    @property
    def sides(self) -> int:
        """How many teams there are. Seats that are this many apart are partners."""
        return self._setup.sides or self.players

    @property
    def most_events_a_move(self) -> int:
        return self._setup.most_events_a_move

    def check_seat(self, seat: Any, what: str = "seat") -> int:
        if type(seat) is int and 0 <= seat < self.players:
            return seat
        return whole(what, seat, 0, self.players - 1)

    def check_action(self, action: Any) -> int:
        try:
            if 0 <= (index := operator.index(action)) < self.actions:
                return index
        except TypeError:
            pass
        raise IllegalMove(
            f"an action is a whole number from 0 to {self.actions - 1}, not {quote(action)}"
        )

    def move_of(self, action: SupportsIndex, seat: int) -> Move:
        """The move that an action index stands for, when a seat makes it."""
        spec, cards, seat = self.spec, self.deck.cards, self.check_seat(seat)
        block, card = divmod(self.check_action(action), len(cards))
        if spec.names_target:
            target = (seat + block + 1) % self.players
            return {"type": spec.move_type, "target": target, "card": cards[card]}
        return {"type": spec.move_type, "card": cards[card]}

    def action_of(self, move: Mapping[str, Any], seat: int) -> int:
        """The index of a seat's move in the action space, whether or not it is legal now."""
        spec, seat = self.spec, self.check_seat(seat)
        if not isinstance(move, Mapping) or fold(str(move.get("type"))[:200]) != spec.move_type:
            raise IllegalMove(f"a move looks like {self.move_of(1, seat)}, not {quote(move)}")
        try:
            card = self.deck.card(move.get("card"))
            if not spec.names_target:
                return card
            target = self.check_seat(move.get("target"), "target")
        except ParlourError as error:
            raise IllegalMove(str(error)) from None
        if target == seat:
            raise IllegalMove(f"seat {seat} cannot {spec.move_type} itself")
        return ((target - seat) % self.players - 1) * len(self.deck.cards) + card

    def blank_games(self, size: int) -> Array:
        """Undealt games under these rules, for the kernels."""
        size = whole("size", size, 0, MOST_GAMES)
        return np.frombuffer(bytearray(self._blank_game) * size, self.spec.compiled.record)

    def _undealt_game(self) -> bytes:
        deck, game = self.deck, np.zeros(1, self.spec.compiled.record)
        shared = {
            "players": self.players,
            "sides": self.sides,
            "cards": len(deck.cards),
            "families": len(deck.families),
            "family_size": len(deck.roles),
            "family_firsts": deck.firsts,
            "dealt": self.hand_size * self.players if self.hand_size else len(deck.cards),
            "blocks": self.actions // len(deck.cards),
        }
        game["seat"], record = NOBODY, game["public"]["rules"]
        for name, value in (shared | self._setup.fields).items():
            record[name] = value
        return game.tobytes()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Rules) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def __reduce__(self) -> tuple[Any, ...]:
        return Rules, (self.game, self.players, self._options)

    def __str__(self) -> str:
        options = "".join(f", {name}={value}" for name, value in self.changed.items())
        return f"{self.game}, {self.players} players{options}"


def check_rules(rules: Any) -> Rules:
    if not isinstance(rules, Rules):
        raise ParlourError(f"expected rules from Rules.of(game, players), not {quote(rules)}")
    return rules
