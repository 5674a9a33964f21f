"""The shape of a position's JSON. `reading` checks that it could have happened."""

import functools
import operator
from collections.abc import Mapping
from typing import Annotated, Any, Generic, Literal, NotRequired, TypeVar

from pydantic import BeforeValidator, Field, TypeAdapter, ValidationError
from typing_extensions import TypedDict

from parlour.core.errors import ParlourError, one_of, tidy_keys
from parlour.core.files import MEGABYTE, first_problem, parse_json
from parlour.envs.engine.records import MAX_CARDS, MAX_SEATS
from parlour.envs.errors import PositionError
from parlour.envs.spec.catalog import GAMES, SPECS
from parlour.envs.spec.positions import Seat, closed, pointless

MOST_BYTES, MOST_EVENTS, MOST_POINTS, MOST_ALLOWED = 4 * MEGABYTE, 50_000, 30_000, 1000
SNAPSHOT_KEYS = ("sizes", "laid", "pile", "table", "lead")  # They give the table as it lies.

Count = Annotated[int, Field(strict=True, ge=0, le=MOST_POINTS), pointless]
Counts = Annotated[list[Count], Field(max_length=MAX_SEATS)]
Cards = Annotated[list[str], Field(max_length=MAX_CARDS)]
Event = TypeVar("Event")
_EVENT_KEYS = frozenset(("type", "seat", "target", "card", "given", "family"))
_MOVE_KEYS = ("type", "target", "card")


@closed
class AllowedMove(TypedDict):
    """As in an answer."""

    type: str
    target: NotRequired[Seat]
    card: NotRequired[str]


Allowed = list[Annotated[AllowedMove, BeforeValidator(lambda move: tidy_keys(move, _MOVE_KEYS))]]


@closed
class Position(TypedDict, Generic[Event]):
    """All that one seat knows of the hand in play."""

    version: NotRequired[Literal[1]]
    game: Annotated[str, Field(json_schema_extra=lambda keys: keys.update(examples=[*GAMES]))]
    players: NotRequired[Annotated[int, Field(strict=True, description="4 if left out"), pointless]]
    rules: NotRequired[
        Annotated[dict[str, Any], Field(description="What differs from the defaults")]
    ]
    dealer: NotRequired[Annotated[Seat, Field(description="Required with `events`")]]
    seat: Annotated[Seat, Field(description="The observer")]
    hand: Annotated[Cards, Field(description="The cards that it holds now")]
    events: NotRequired[Annotated[list[Event], Field(max_length=MOST_EVENTS, fail_fast=True)]]
    totals: NotRequired[Annotated[Counts, Field(description="In a match, from earlier hands")]]
    hands_played: NotRequired[Count]
    sizes: NotRequired[
        Annotated[Counts, Field(description="How many cards each seat holds, in place of `events`")]
    ]
    laid: NotRequired[
        Annotated[
            list[Cards],
            Field(max_length=MAX_SEATS, description="With `sizes`, each seat's families"),
        ]
    ]
    pile: NotRequired[Annotated[Count, Field(description="With `sizes`, the cards left to draw")]]
    table: NotRequired[
        Annotated[Cards, Field(description="With `sizes` in Sevens, the cards played")]
    ]
    lead: NotRequired[
        Annotated[str, Field(description="With `table` in Domino, the first card played")]
    ]
    strict: NotRequired[
        Annotated[bool, Field(strict=True, description="False takes the app's word, and warns")]
    ]
    allowed: NotRequired[
        Annotated[
            Allowed,
            Field(
                min_length=1,
                max_length=MOST_ALLOWED,
                fail_fast=True,
                description="If not `strict`, the moves that the app permits now",
            ),
        ]
    ]


@functools.cache
def _adapter_for(games: tuple[str, ...]) -> TypeAdapter[Position[Any]]:
    shapes = {name: type.shape for game in games for name, type in SPECS[game].event_types.items()}
    names = tuple(shapes)

    def tidy(event: Any) -> Any:
        if not isinstance(event, dict) or (
            event.get("type") in names and event.keys() <= _EVENT_KEYS
        ):
            return event
        event = tidy_keys(event, sorted(_EVENT_KEYS))
        return {**event, "type": one_of("event type", event.get("type"), names)}

    union: Any = functools.reduce(operator.or_, shapes.values())
    event = Annotated[union, Field(discriminator="type"), BeforeValidator(tidy)]
    return TypeAdapter(Position[event])


def _adapter() -> TypeAdapter[Position[Any]]:
    return _adapter_for(tuple(SPECS))


def position_schema() -> dict[str, Any]:
    """Describe the shape of a position.

    Returns:
        Its JSON Schema.
    """
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **_adapter().json_schema()}


def parse_position(position: object) -> Position[Any]:
    """Check the shape of a position, given as JSON text or already parsed."""
    try:
        if isinstance(position, str | bytes):
            if len(position) > MOST_BYTES:
                raise ParlourError(f"a position is at most {MOST_BYTES // MEGABYTE} MB")
            position = parse_json(position, "the position")
        if not isinstance(position, Mapping):
            raise ParlourError("a position is a JSON object")
        fields = tidy_keys(position, Position.__annotations__)
        if isinstance(fields.get("events"), list) and len(fields["events"]) > MOST_EVENTS:
            raise ParlourError(f"a position has at most {MOST_EVENTS:,} events")
        return _adapter().validate_python(fields)
    except ValidationError as error:
        raise PositionError(first_problem(error)) from None
    except ParlourError as error:
        raise PositionError(str(error)) from None
