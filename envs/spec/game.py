"""The class that each game's spec extends."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

from parlour.core.errors import ParlourError
from parlour.envs.engine.log import MOST_EVENTS_A_MOVE
from parlour.envs.engine.records import Array, Record
from parlour.envs.engine.rule_set import RuleSet
from parlour.envs.errors import PositionError
from parlour.envs.spec.deck import Deck

from .drawing import Drawing
from .events import EventType
from .lenient import LenientReader
from .options import Option

if TYPE_CHECKING:
    from parlour.envs import Layout, Rules

Move: TypeAlias = dict[str, Any]
# What `hooks.replay_event` may return. A game's own `faults` count from OWN_FAULTS.
HAND_IS_OVER, OUT_OF_TURN, ALREADY_DOWN, OWN_FAULTS = range(1, 5)


class Part(NamedTuple):
    """A slice of an observation, which `hooks.encode` finds as `at.NAME`.

    It is in the table's block or in each seat's, and in the given encodings or else in all.
    """

    block: Literal["table", "seat"]
    name: str
    size: int
    meaning: str
    encodings: tuple[str, ...] = ()
    high: float = 1.0


@dataclass(frozen=True)
class Setup:
    """What a table's options come to."""

    deck: Deck
    fields: dict[str, Any] = field(default_factory=dict)
    """The values of the rule set's own fields of the rules."""
    defaults: dict[str, Any] = field(default_factory=dict)
    """Of the options whose default depends on the table."""
    hand_size: int | None = None
    sides: int | None = None
    most_events_a_move: int = MOST_EVENTS_A_MOVE


class GameSpec:
    """Shared code asks this, and never which game it is."""

    name: str
    title: str
    env_id: str
    compiled: RuleSet
    event_types: Mapping[str, EventType]
    also_called: tuple[str, ...] = ()
    options: Mapping[str, Option] = {}
    move_type, forced_move = "play", "pass"
    names_target = False
    """Whether a move names another seat. Each then has a block of actions, from the left."""
    faults: Mapping[int, str] = {}
    """Templates, with the event's `seat`, `target` and `name`, the `observer` and the `table`."""
    drawing: Drawing = Drawing()
    snapshot_keys: tuple[str, ...] = ()
    """The keys of a position that, with `sizes`, give the table as it lies."""
    lenient: LenientReader = LenientReader()

    @property
    def rule_set(self) -> str:
        """The name of its folder, and of the files of its bots, network and web table."""
        return self.compiled.name

    def set_up(self, players: int, options: dict[str, Any]) -> Setup:
        """Refuse checked options that do not fit together, or leave each in its plainest form."""
        raise NotImplementedError

    @staticmethod
    def parts(rules: "Rules", families: int, roles: int, /) -> list[Part]:
        """In order, and with the same names at every table. The engine adds those for events."""
        raise NotImplementedError

    @staticmethod
    def legal_mask(seen: dict[str, Any], layout: "Layout") -> Any:
        """The movers' masks from `layout.split` of a batch, for graphs that have no other input."""
        raise NotImplementedError

    @staticmethod
    def why_illegal(rules: "Rules", public: Record, seat: int, hand: int, move: Move) -> str:
        return f"seat {seat} cannot {move['type']} {move['card']}"

    @staticmethod
    def explain_clash(
        rules: "Rules", log: Array, clash: int, index: int, seat: int, card: int
    ) -> PositionError:
        """Words for what `hooks.gather_clues` found."""
        return PositionError(
            f"no deal lets seat {seat} do that with {rules.deck.cards[card]}", index
        )

    @staticmethod
    def match_keys(rules: "Rules", public: Record) -> dict[str, Any]:
        """What a position says of earlier hands."""
        return {}

    @staticmethod
    def read_match(rules: "Rules", position: Mapping[str, Any], public: Record) -> None:
        if position.get("hands_played") or any(position.get("totals", ())):
            raise ParlourError(f"{rules.game} has no matches, so no `hands_played` or `totals`")

    @staticmethod
    def read_snapshot(rules: "Rules", position: Mapping[str, Any], public: Record) -> None:
        """Set a newly dealt table, which has its `sizes`, as a position with no events says."""
        raise ParlourError(f"a position of {rules.game} needs `dealer` and `events`, not `sizes`")
