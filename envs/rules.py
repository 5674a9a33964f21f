"""A table's rules: the game, its size and its options, checked once."""

import functools
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .deck import FAMILIES, Deck, deck_of
from .engine.records import GAME, NO_CARD, Array
from .errors import ParlourError, fold, one_of, quote, tidy_keys, whole

GAMES = {
    "happy_families": "Happy Families",
    "sept_familles": "Le Jeu des 7 Familles",
    "sevens": "Sevens",
}
TABLE_SIZES = {"happy_families": range(2, 8), "sept_familles": range(3, 7), "sevens": range(3, 9)}
MOST_HANDS, MOST_STALL_LIMIT, LONGEST_NAME = 100, 1_000_000, 40

_ASKING = {"next_turn": "left", "stall_limit": 2000, "hand_size": None, "families": None}
OPTIONS: dict[str, dict[str, Any]] = {
    "happy_families": {
        **_ASKING,
        "fishing_penalty": False,
        "teams": False,
        "open_memory": False,
        "tiebreak": "shared",
    },
    "sept_familles": {**_ASKING, "lucky_draw": False},
    "sevens": {"start": "7H", "hands": 1},
}
CHOICES = {
    "next_turn": ("left", "asked"),
    "tiebreak": ("shared", "replay"),
    "start": ("7H", "7D", "domino"),
}
_ALSO_CALLED = {"7 familles": "sept_familles", "le jeu des 7 familles": "sept_familles"}


def game_name(name: object) -> str:
    """The name in `GAMES` that `name` spells."""
    if isinstance(name, str) and name not in GAMES:
        name = _ALSO_CALLED.get(fold(name), name)
    return one_of("game", name, GAMES)


@dataclass(frozen=True)
class Rules:
    """Make one with `Rules.of`. `changed` holds the options that differ from the defaults."""

    game: str
    players: int
    changed: dict[str, Any] = field(default_factory=dict, hash=False)

    @classmethod
    def of(cls, game: str, players: int = 4, /, **options: Any) -> "Rules":
        game = game_name(game)
        sizes = TABLE_SIZES[game]
        players = whole(f"players in {game}", players, sizes[0], sizes[-1])
        defaults = OPTIONS[game]
        given = tidy_keys(options, defaults, f"{game} has no option")
        checked = {name: _check_option(game, players, name, value) for name, value in given.items()}
        changed = {
            name: value
            for name in defaults
            if (value := checked.get(name)) not in (None, defaults[name])
        }
        if changed.get("teams") and players != 6:
            raise ParlourError(f"teams needs 6 players, not {players}")
        usual = _usual_hand_size(game, players, changed.get("fishing_penalty", False))
        if "hand_size" in changed and usual is None:
            raise ParlourError(
                "hand_size needs a pile: add fishing_penalty, or play with 2 players"
            )
        if changed.get("hand_size") == usual:
            changed.pop("hand_size", None)
        return cls(game, players, changed)

    def option(self, name: str) -> Any:
        """An option's value, or None if the game does not have it."""
        return self.changed.get(name, OPTIONS[self.game].get(name))

    @property
    def sevens(self) -> bool:
        return self.game == "sevens"

    @functools.cached_property
    def deck(self) -> Deck:
        return deck_of(self.game, tuple(self.option("families") or FAMILIES[self.game]))

    @property
    def actions(self) -> int:
        """The size of the action space."""
        return len(self.deck.cards) * (1 if self.sevens else self.players - 1)

    @property
    def hand_size(self) -> int | None:
        """Cards dealt to each seat, or None where the whole deck is dealt."""
        usual = _usual_hand_size(self.game, self.players, self.option("fishing_penalty"))
        return self.option("hand_size") or usual

    def blank_games(self, size: int) -> Array:
        """Undealt games under these rules, for the kernels."""
        return np.frombuffer(bytearray(self._blank_game) * size, GAME)

    @functools.cached_property
    def _blank_game(self) -> bytes:
        deck, option, start = self.deck, self.option, self.option("start")
        fields = {
            "players": self.players,
            "cards": len(deck.cards),
            "families": len(deck.families),
            "family_size": len(deck.roles),
            "family_firsts": sum(1 << card for card in range(0, len(deck.cards), len(deck.roles))),
            "dealt": self.hand_size * self.players if self.hand_size else len(deck.cards),
            "stall_limit": option("stall_limit") or 0,
            "hands": option("hands") or 1,
            "first_card": deck.card(start) if start in ("7H", "7D") else NO_CARD,
            "sevens": self.sevens,
            "asked_goes_next": option("next_turn") == "asked",
            "lucky_draw": bool(option("lucky_draw")),
            "fishing_penalty": bool(option("fishing_penalty")),
            "replacements": self.players == 2,
            "teams": bool(option("teams")),
            "open_memory": option("open_memory") is not False,
            "replay_ties": option("tiebreak") == "replay",
        }
        game = np.zeros(1, GAME)
        record = game["table"]["rules"]
        for name, value in fields.items():
            record[name] = value
        return game.tobytes()

    def __str__(self) -> str:
        options = "".join(f", {name}={value}" for name, value in self.changed.items())
        return f"{self.game}, {self.players} players{options}"


def _usual_hand_size(game: str, players: int, fishing_penalty: bool) -> int | None:
    if game == "sept_familles":
        return 6
    if players == 2:
        return 11
    return 33 // players if fishing_penalty else None


def _check_option(game: str, players: int, name: str, value: Any) -> Any:
    if value is None and OPTIONS[game][name] is None:
        return None
    if name in CHOICES:
        return one_of(name, value, CHOICES[name])
    if name == "families":
        return _check_families(game, value)
    cards = len(deck_of(game, FAMILIES[game]).cards)
    limits = {"hands": MOST_HANDS, "stall_limit": MOST_STALL_LIMIT, "hand_size": cards // players}
    if name in limits:
        return whole(name, value, 1, limits[name])
    if not isinstance(value, bool | np.bool_):
        raise ParlourError(f"{name} must be true or false, not {quote(value)}")
    return bool(value)


def _check_families(game: str, value: Any) -> list[str] | None:
    usual = FAMILIES[game]
    if not isinstance(value, list | tuple) or len(value) != len(usual):
        raise ParlourError(f"families must be a list of {len(usual)} names, not {quote(value)}")
    names = [" ".join(name.split()) if isinstance(name, str) else "" for name in value]
    for name, given in zip(names, value, strict=True):
        if len(name) > LONGEST_NAME or not fold(name) or not name.isprintable():
            raise ParlourError(
                "families: "
                f"{quote(given)} is not a name of 1 to {LONGEST_NAME} printable characters"
            )
    if len(set(map(fold, names))) < len(names):
        raise ParlourError("families must differ by more than letter case, accents or punctuation")
    return None if tuple(names) == usual else names
