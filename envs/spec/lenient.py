"""How a game reads a position on an app's word. docs/porting.md gives the same steps in words."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from parlour.core.errors import ParlourError
from parlour.envs.engine.records import Array, Record

if TYPE_CHECKING:
    from parlour.envs import Rules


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


class LenientReader:
    stand_ins: Mapping[str, str] = {}
    """For a type of event that the game lacks, the type to read it as."""

    def follow(
        self, rules: "Rules", position: Mapping[str, Any], log: Array, view: Record, tally: Tally
    ) -> None:
        """Bring the tally and a newly dealt view up to date, apart from its sizes and its pile."""
        raise ParlourError(f"{rules.game} reads only strict positions")

    def claims(self, rules: "Rules", log: Array, view: Record) -> Iterator[Claim]:
        """What the events and the rules say of the hands now, the most trusted first."""
        return iter(())

    def may_recur(self, view: Record) -> bool:
        """Whether a view with a partial log, or none, can come round again unchanged."""
        return False

    def remember(self, public: Record, claims: Sequence[Claim]) -> None:
        """Note claims that some deal fits, past the shared `holds`, `lacks` and `located`."""
