"""The class that each game's spec extends."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, TypeAlias

from parlour.envs.engine.records import Record
from parlour.envs.engine.rule_set import RuleSet

from .deck import Deck
from .options import Option, Setup
from .positions import EventType, PositionReader

Move: TypeAlias = dict[str, Any]


class Part(NamedTuple):
    """A slice of an observation, which `hooks.encode` finds as `at.NAME`.

    It is in the shared block (`table`) or each seat's, and in the given encodings or else in all.
    If it has a number `per` card or family, the canonical order moves them.
    """

    block: Literal["table", "seat"]
    name: str
    size: int
    meaning: str
    encodings: tuple[str, ...] = ()
    high: float = 1.0
    per: Literal["card", "family"] | None = None


class GameSpec:
    """Shared code asks this, and never which game it is."""

    name: str
    title: str
    env_id: str
    compiled: RuleSet
    event_types: Mapping[str, EventType]
    also_called: tuple[str, ...] = ()
    options: Mapping[str, Option] = {}
    move_type = "play"
    names_target = False
    """Whether a move names another seat. Each then has a block of actions, from the left."""
    shows_rows = False
    """Whether the cards that are down lie in the middle, a row for each family."""
    snapshot_keys: tuple[str, ...] = ()
    """The keys of a position that, with `sizes`, give the table as it lies."""
    reader: type[PositionReader] = PositionReader

    @property
    def rule_set(self) -> str:
        """The key by which other layers find its bots, networks and web table."""
        return self.compiled.name

    def set_up(self, players: int, options: dict[str, Any]) -> Setup:
        """What checked options come to. It refuses those that do not fit together."""
        raise NotImplementedError

    def parts(self, setup: Setup, families: int, roles: int, /) -> list[Part]:
        """An observation's parts, in order. The engine adds those for events.

        Names are the same under all rules. Sizes are sums and products of `families` and `roles`,
        which an exporter gives as symbols.
        """
        raise NotImplementedError

    def legal_mask(self, seen: dict[str, Any], deck: Deck) -> Any:
        """The movers' masks from `layout.split` of a batch, for graphs that have no other input."""
        raise NotImplementedError

    def why_illegal(self, deck: Deck, public: Record, seat: int, hand: int, move: Move) -> str:
        return f"seat {seat} cannot {move['type']} {move['card']}"

    def score_text(self, score: int) -> str:
        return f"score {score}"
