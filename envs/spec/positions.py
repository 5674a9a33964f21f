"""What a game supplies so that Parlour can read its positions."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from parlour.core.errors import ParlourError
from parlour.envs.engine.records import Array, Record

from .options import Setup

# Error codes of `hooks.replay_event`. A game numbers its own codes (`faults`) from OWN_FAULTS.
HAND_IS_OVER, OUT_OF_TURN, ALREADY_DOWN, NOT_ALLOWED, OWN_FAULTS = range(1, 6)


class EventType(NamedTuple):
    """One type of event in a game's history.

    Attributes:
        kinds: The codes by which the engine logs this type, each with a name. A type with the key
            `given` has two codes: the first for `given` true, and the second for false.
        words: A function from the event to what the seat did, such as "plays 7H".
        keys: Its keys in JSON besides `type` and `seat`: any of `target`, `card`, `given` and
            `family`, or `card?` for a drawn card, which only the seat that drew it sees.
    """

    kinds: dict[int, str]
    words: Callable[[dict[str, Any]], str] | None = None
    keys: tuple[str, ...] = ()


@dataclass
class Tally:
    """The hand and pile sizes, as counted from the deal and the events. They may be negative."""

    sizes: list[int]
    pile: int
    warnings: list[str] = field(default_factory=list)


class Claim(NamedTuple):
    """A claim that a seat now holds (or, if not `held`, lacks) at least one of `cards`."""

    seat: int
    cards: int
    held: bool


class PositionReader:
    """Reads one configuration's positions. This base class needs `events`, and is never lenient."""

    faults: Mapping[int, str] = {}
    """A message template for each fault, using `seat`, `target`, `name`, `observer` or `public`."""
    stand_ins: Mapping[str, str] = {}
    """For an event type that the game lacks, the type to use for it in a lenient position."""

    def __init__(self, setup: Setup) -> None:
        self.players, self.options, self.deck = setup.players, setup.options, setup.deck

    def explain_clash(
        self, log: Array, clash: int, index: int, seat: int, card: int
    ) -> tuple[str, int]:
        """Return a message for a conflict, and the index of the event to blame.

        `clash` is the error code from `hooks.constrain_deck`, which found it at event `index`.
        """
        return f"no deal lets seat {seat} do that with {self.deck.cards[card]}", index

    def match_keys(self, public: Record) -> dict[str, Any]:
        """The keys of a position that describe earlier hands."""
        return {}

    def read_match(self, position: Mapping[str, Any], public: Record) -> None:
        if position.get("hands_played") or any(position.get("totals", ())):
            raise ParlourError("this game has no matches, so no `hands_played` or `totals`")

    def read_snapshot(self, position: Mapping[str, Any], public: Record) -> None:
        """Apply a position with no events to a newly dealt public record, whose `sizes` are set."""
        raise ParlourError("a position of this game needs `dealer` and `events`, not `sizes`")

    def snapshot(self, public: Record) -> dict[str, Any]:
        """Return the value of each of the game's `snapshot_keys`, from a public record."""
        return {}

    def dealers(self, position: Mapping[str, Any], first: int) -> Iterator[int]:
        """Yield the possible dealers, when the dealer does not follow from who moved `first`."""
        return iter(())

    def check_ending(self, log: Array, view: Record) -> None:
        """Raise `PositionError` if the log cannot be the last events before this view."""

    def follow(self, position: Mapping[str, Any], log: Array, view: Record, tally: Tally) -> None:
        """Apply a lenient position to `view`, which holds what one seat knows just after the deal.

        Count the hand and pile sizes in `tally`.
        """
        raise ParlourError("this game reads only strict positions")

    def claims(self, log: Array, view: Record) -> Iterator[Claim]:
        """Yield what the events and the rules imply about the hands, most reliable first."""
        return iter(())

    def may_recur(self, view: Record) -> bool:
        """Whether a view with an incomplete history could occur again later in the same game."""
        return False

    def remember(self, public: Record, claims: Sequence[Claim]) -> None:
        """Store consistent claims in the game's own fields. The engine's fields are already set."""
