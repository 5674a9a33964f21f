"""A configuration: the game, the number of players and the options, checked once."""

import copy
import functools
import operator
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, SupportsIndex

import numpy as np

from parlour.core.errors import ParlourError, fold, quote, tidy_keys, whole
from parlour.envs.engine.records import MAX_CARDS, NOBODY, Array
from parlour.envs.errors import IllegalMove

from .catalog import SPECS, spec_of
from .deck import Deck
from .game import PLAYERS as PLAYERS
from .game import GameSpec, Move
from .options import Setup
from .positions import PositionReader

MOST_GAMES, MOST_FAMILIES = 10_000_000, 16


@dataclass(frozen=True, eq=False)
class Rules:
    """A game, a number of players and options, all checked. Make one with `Rules.of`.

    Attributes:
        game: The game's name, as in `GAMES`.
        players: The number of seats.
        changed: The options that differ from their defaults.
    """

    game: str
    players: int
    changed: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        spec = spec_of(self.game)
        players = whole(f"players in {spec.name}", self.players, spec.players[0], spec.players[-1])
        if players not in spec.players:
            raise ParlourError(f"players in {spec.name} must be one of {list(spec.players)}")
        if not isinstance(self.changed, Mapping):
            raise ParlourError(f"the options must be a dict, not {quote(self.changed)}")
        defaults = {name: option.default for name, option in spec.options.items()}
        options = dict(defaults)
        for name, value in tidy_keys(self.changed, defaults, f"{spec.name} has no option").items():
            if value is not None or defaults[name] is not None:
                options[name] = spec.options[name].check(name, value)
        setup = spec.set_up(players, options)
        _check_limits(spec, setup)
        defaults |= setup.defaults
        changed = {name: value for name, value in setup.options.items() if value != defaults[name]}
        # Compiled code relies on the setup. Never derive values from `changed`, which is mutable.
        self._setup: Setup
        self._key: str
        vars(self).update(game=spec.name, players=players, changed=copy.deepcopy(changed))
        vars(self).update(_setup=setup, _key=repr((spec.name, players, changed)))

    @classmethod
    def of(cls, game: str, players: int | None = None, /, **options: Any) -> "Rules":
        """Check a game's name or title, number of players and rule options.

        `players` is 4 by default. Two spellings of the same settings give equal rules.
        """
        # As a normal keyword, a stray "players" among a user's options would raise a TypeError.
        players = options.pop("players", 4) if players is None else players
        return cls(game, players, options)

    def option(self, name: str) -> Any:
        """Return an option's value, or None if the game lacks the option or the deck decides it."""
        value = self._setup.options.get(name) if isinstance(name, str) else None
        return list(value) if isinstance(value, list) else value

    @property
    def spec(self) -> GameSpec:
        """The game's description, with its `title` and its Gymnasium `env_id`, for example."""
        return SPECS[self.game]

    @property
    def deck(self) -> Deck:
        """The names of the `cards`, `families` and `roles`, each in the order of their indices."""
        return self._setup.deck

    @functools.cached_property
    def actions(self) -> int:
        """The size of the action space."""
        return len(self.deck.cards) * (self.players - 1 if self.spec.names_target else 1)

    @property
    def hand_size(self) -> int | None:
        """Cards dealt to each seat, or None if the whole deck is dealt."""
        return self._setup.hand_size

    @property
    def sides(self) -> int:
        """The number of teams, or without teams, of players. Partners sit this many seats apart."""
        return self._setup.sides or self.players

    def move_of(self, action: SupportsIndex, seat: int) -> Move:
        """Turn a seat's action into a move, whether or not it is legal now.

        A move looks like `{"type": "ask", "target": 2, "card": "Mrs Bun"}`.
        """
        spec, cards, seat = self.spec, self.deck.cards, check_seat(self, seat)
        block, card = divmod(check_action(self, action), len(cards))
        if spec.names_target:
            target = (seat + block + 1) % self.players
            return {"type": spec.move_type, "target": target, "card": cards[card]}
        return {"type": spec.move_type, "card": cards[card]}

    def action_of(self, move: Mapping[str, Any], seat: int) -> int:
        """Turn a seat's move into an action, whether or not it is legal now."""
        spec, seat = self.spec, check_seat(self, seat)
        if not isinstance(move, Mapping) or fold(str(move.get("type"))[:200]) != spec.move_type:
            raise IllegalMove(f"a move looks like {self.move_of(1, seat)}, not {quote(move)}")
        try:
            card = self.deck.card(move.get("card"))
            if not spec.names_target:
                return card
            target = check_seat(self, move.get("target"), "target")
        except ParlourError as error:
            raise IllegalMove(str(error)) from None
        if target == seat:
            raise IllegalMove(f"seat {seat} cannot {spec.move_type} itself")
        return ((target - seat) % self.players - 1) * len(self.deck.cards) + card

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Rules) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def __reduce__(self) -> tuple[Any, ...]:
        return Rules, (self.game, self.players, self._setup.options)

    def __str__(self) -> str:
        options = "".join(f", {name}={value}" for name, value in self.changed.items())
        return f"{self.game}, {self.players} players{options}"


def _check_limits(spec: GameSpec, setup: Setup) -> None:
    """Check the limits that compiled code relies on, since a user's game may exceed them."""
    cards, players = len(setup.deck.cards), setup.players
    whole(f"the number of cards in {spec.name}", cards, players, MAX_CARDS)
    whole(f"the number of families in {spec.name}", len(setup.deck.families), 1, MOST_FAMILIES)
    if setup.hand_size is not None:
        whole(f"hand_size in {spec.name}", setup.hand_size, 1, cards // players)


def usual_rules(game: str) -> Rules:
    """A game's default configuration: four players, or else the fewest that it allows."""
    allowed = spec_of(game).players
    return Rules(game, 4 if 4 in allowed else allowed[0])


def check_rules(rules: Any) -> Rules:
    if not isinstance(rules, Rules):
        raise ParlourError(f"expected rules from Rules.of(game, players), not {quote(rules)}")
    return rules


def check_seat(rules: Rules, seat: Any, what: str = "seat") -> int:
    return whole(what, seat, 0, rules.players - 1)


def check_action(rules: Rules, action: Any) -> int:
    """Raise `IllegalMove` for anything outside the action space."""
    try:
        if 0 <= (index := operator.index(action)) < rules.actions:
            return index
    except TypeError:
        pass
    raise IllegalMove(
        f"an action is a whole number from 0 to {rules.actions - 1}, not {quote(action)}"
    )


def setup_of(rules: Rules) -> Setup:
    return rules._setup


def reader_of(rules: Rules) -> PositionReader:
    return rules.spec.reader(rules._setup)


def blank_games(rules: Rules, size: int) -> Array:
    """Undealt games, as the engine's records."""
    return np.frombuffer(bytearray(_blank_game(rules)) * size, rules.spec.compiled.record)


@functools.lru_cache(maxsize=1024)
def _blank_game(rules: Rules) -> bytes:
    deck, game = rules.deck, np.zeros(1, rules.spec.compiled.record)
    shared = {
        "players": rules.players,
        "sides": rules.sides,
        "cards": len(deck.cards),
        "families": len(deck.families),
        "family_size": len(deck.roles),
        "family_firsts": deck.firsts,
        "dealt": rules.hand_size * rules.players if rules.hand_size else len(deck.cards),
        "blocks": rules.actions // len(deck.cards),
    }
    game["seat"], record = NOBODY, game["public"]["rules"]
    for name, value in (shared | rules._setup.fields).items():
        record[name] = value
    return game.tobytes()
