"""What a game supplies so that its positions can be read."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from parlour.core.errors import ParlourError
from parlour.envs.engine.records import Array, Record

from .options import Setup

# What `hooks.replay_event` may return. A game's own `faults` count from OWN_FAULTS.
HAND_IS_OVER, OUT_OF_TURN, ALREADY_DOWN, OWN_FAULTS = range(1, 5)


class EventType(NamedTuple):
    """`kinds` names the log's kinds that it stands for. With `given`, they are true, then false.

    `words` says what the seat does. Beside `type` and `seat`, its JSON has the `keys`: any of
    `target`, `card`, `given` and `family`, or `card?` for a card that only some seats see.
    """

    kinds: dict[int, str]
    words: Callable[[dict[str, Any]], str]
    keys: tuple[str, ...] = ()


@dataclass
class Tally:
    """The numbers of cards, as dealt and then as the events move them. They may go below 0."""

    sizes: list[int]
    pile: int
    warnings: list[str] = field(default_factory=list)


class Claim(NamedTuple):
    """That a seat now holds at least one of some cards or, if not `held`, lacks at least one."""

    seat: int
    cards: int
    held: bool


class PositionReader:
    """Reads one set of rules' positions. As it stands, it takes only strict ones, with events."""

    faults: Mapping[int, str] = {}
    """Templates, with the event's `seat`, `target` and `name`, the `observer` and `public`."""
    stand_ins: Mapping[str, str] = {}
    """For a type of event that the game lacks, the type that a lenient reading takes it as."""

    def __init__(self, setup: Setup) -> None:
        self.players, self.options, self.deck = setup.players, setup.options, setup.deck

    def explain_clash(
        self, log: Array, clash: int, index: int, seat: int, card: int
    ) -> tuple[str, int]:
        """Words for what `hooks.constrain_deck` found, and the index of the event at fault."""
        return f"no deal lets seat {seat} do that with {self.deck.cards[card]}", index

    def match_keys(self, public: Record) -> dict[str, Any]:
        """What a position says of earlier hands."""
        return {}

    def read_match(self, position: Mapping[str, Any], public: Record) -> None:
        if position.get("hands_played") or any(position.get("totals", ())):
            raise ParlourError("this game has no matches, so no `hands_played` or `totals`")

    def read_snapshot(self, position: Mapping[str, Any], public: Record) -> None:
        """Set a newly dealt record, which has its `sizes`, as a position with no events says."""
        raise ParlourError("a position of this game needs `dealer` and `events`, not `sizes`")

    def snapshot(self, public: Record) -> dict[str, Any]:
        """The `snapshot_keys` that describe a public record."""
        return {}

    def dealers(self, position: Mapping[str, Any], first: int) -> Iterator[int]:
        """Yield the seats that fit as the dealer, if the first move does not show who dealt."""
        return iter(())

    def check_ending(self, log: Array, view: Record) -> None:
        """Raise `PositionError` if the log cannot be the last events before this view."""

    def follow(self, position: Mapping[str, Any], log: Array, view: Record, tally: Tally) -> None:
        """On an app's word, update the tally and a newly dealt view, but for its sizes and pile."""
        raise ParlourError("this game reads only strict positions")

    def claims(self, log: Array, view: Record) -> Iterator[Claim]:
        """What the events and the rules say of the hands now, the most trusted first."""
        return iter(())

    def may_recur(self, view: Record) -> bool:
        """Whether a view with a partial log, or none, can come round again unchanged."""
        return False

    def remember(self, public: Record, claims: Sequence[Claim]) -> None:
        """Note claims that some deal fits, past the shared `holds`, `lacks` and `located`."""
