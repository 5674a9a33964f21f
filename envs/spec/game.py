"""The class that each game's spec extends."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, TypeAlias

from parlour.core.errors import ParlourError
from parlour.envs.engine import hooks
from parlour.envs.engine.records import MAX_SEATS, Record
from parlour.envs.engine.rule_set import RuleSet

from .deck import Deck
from .options import Option, Setup
from .order import order_cards
from .positions import EventType, PositionReader

Move: TypeAlias = dict[str, Any]
PLAYERS = range(2, MAX_SEATS + 1)


class Part(NamedTuple):
    """A named slice of an observation, which `hooks.encode` writes at `offsets.NAME`.

    Attributes:
        block: `table` for the shared block, or `seat` for a part that each seat has.
        meaning: A description, for `Layout.meanings`.
        encodings: The encodings that have this part. By default, all of them.
        high: The largest number that the part can hold.
        per: Set this if the part has one number for each card or for each family, so that the
            canonical order can move those numbers.
    """

    block: Literal["table", "seat"]
    name: str
    size: int
    meaning: str
    encodings: tuple[str, ...] = ()
    high: float = 1.0
    per: Literal["card", "family"] | None = None


class GameSpec:
    """The base class of a game's description. Shared code knows a game only through this class.

    A subclass must set `name`, `compiled` and `event_types`, and define `set_up` and `parts`.
    """

    name: str
    compiled: RuleSet
    event_types: Mapping[str, EventType]
    """The game's events, by the `type` that they have in JSON."""
    title = ""
    """The name that people see. By default it is made from `name`."""
    env_id = ""
    """The Gymnasium and PettingZoo id, which ends in `-v0`. By default it is made from `name`."""
    also_called: tuple[str, ...] = ()
    players = PLAYERS
    options: Mapping[str, Option] = {}
    move_type = "play"
    """The `type` of a move in JSON."""
    names_target = False
    """Whether a move names another seat. Each other seat then has a block of actions."""
    interchangeable = False
    """Whether the rules treat all families alike, and all roles. This gives a canonical order."""
    shows_rows = False
    """Whether renders show the played cards in the middle, in a row for each family."""
    snapshot_keys: tuple[str, ...] = ()
    """The keys of a position that, with `sizes`, describe the game without its history."""
    reader: type[PositionReader] = PositionReader

    @property
    def rule_set(self) -> str:
        """The key by which other layers find the game's bots, networks and web table."""
        return self.compiled.name

    @property
    def has_expert(self) -> bool:
        """Whether the game has the scripted bot `expert`."""
        return self.compiled.supplies(hooks.rate_move)

    @property
    def default_opponent(self) -> str:
        """The bot that envs, evaluation and training's checks play against by default."""
        return "expert" if self.has_expert else "random"

    @property
    def has_canonical_order(self) -> bool:
        """Whether `canonical=True` is available."""
        return self.interchangeable or self.compiled.supplies(order_cards)

    @property
    def reads_positions(self) -> bool:
        """Whether `read_position`, and so a bot's `move`, is available."""
        return self.compiled.supplies(hooks.replay_event)

    @property
    def samples_deals(self) -> bool:
        """Whether the hidden cards of a position can be sampled."""
        return self.reads_positions and self.compiled.supplies(hooks.constrain_deck)

    def set_up(self, players: int, options: dict[str, Any]) -> Setup:
        """Make the configuration from checked options. Raise `ParlourError` if they conflict."""
        raise NotImplementedError

    def parts(self, setup: Setup, families: int, roles: int, /) -> list[Part]:
        """List the parts of an observation, in order. The engine adds the parts for events.

        The names must be the same in every configuration. To compute a size from `families` and
        `roles`, use only `+` and `*`, because the ONNX exporter passes them as symbolic values.
        """
        raise NotImplementedError

    def legal_mask(self, seen: dict[str, Any], deck: Deck) -> Any:
        """Compute action masks from `layout.split(observations)`, for models with no mask input."""
        raise ParlourError(f"this needs a `legal_mask` method, which the game {self.name} lacks")

    def why_illegal(self, deck: Deck, public: Record, seat: int, hand: int, move: Move) -> str:
        """Explain why a move is illegal."""
        return f"seat {seat} cannot make the move {move}, which is not among its legal moves"

    def score_text(self, score: int) -> str:
        """Describe a score, for renders."""
        return f"score {score}"
