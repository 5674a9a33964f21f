"""The shape of a position's JSON. `reading` checks that it could have happened."""

import functools
import json
import operator
from collections.abc import Mapping
from typing import Annotated, Any, Generic, Literal, NotRequired, TypeVar

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    TypeAdapter,
    ValidationError,
    with_config,
)
from typing_extensions import TypedDict

from parlour.core.errors import ParlourError, one_of, tidy_keys
from parlour.core.files import MEGABYTE, first_problem, parse_json
from parlour.envs.engine.records import MAX_CARDS, MAX_SEATS
from parlour.envs.errors import PositionError
from parlour.envs.spec.catalog import GAMES, SPECS

MOST_BYTES, MOST_EVENTS, MOST_POINTS, MOST_ALLOWED = 4 * MEGABYTE, 50_000, 30_000, 1000
SNAPSHOT_KEYS = ("sizes", "laid", "pile", "table", "lead")  # They give the table as it lies.

closed = with_config(ConfigDict(extra="forbid"))
# Some languages write every number with a decimal point.
pointless = BeforeValidator(lambda n: int(n) if type(n) is float and n.is_integer() else n)
Seat = Annotated[int, Field(strict=True, ge=0, le=MAX_SEATS - 1), pointless]
Count = Annotated[int, Field(strict=True, ge=0, le=MOST_POINTS), pointless]
Counts = Annotated[list[Count], Field(max_length=MAX_SEATS)]
Cards = Annotated[list[str], Field(max_length=MAX_CARDS)]
Event = TypeVar("Event")
_EVENT_FIELDS = {
    "seat": Seat,
    "target": Seat,
    "card": str,
    "card?": NotRequired[Annotated[str | None, Field(description="Only if the observer saw it")]],
    "given": bool,
    "family": str,
}
_EVENT_KEYS = frozenset(("type", "seat", "target", "card", "given", "family"))
_MOVE_KEYS = ("type", "target", "card", "id")


def _about(description: str) -> Any:
    return Field(description=description)


def check_id(value: Any) -> Any:
    """An app's own name for a request or a move, which goes back to it as it came."""
    try:
        json.dumps(value, allow_nan=False)
    except (TypeError, ValueError, RecursionError):
        raise ParlourError("the id cannot be sent back as JSON: use a string or a number") from None
    return value


@closed
class AllowedMove(TypedDict):
    """As in an answer."""

    type: str
    target: NotRequired[Seat]
    card: NotRequired[str]
    id: NotRequired[Annotated[Any, AfterValidator(check_id), _about("It comes back on the move")]]


TidyMove = Annotated[AllowedMove, BeforeValidator(lambda move: tidy_keys(move, _MOVE_KEYS))]
Allowed = Annotated[list[TidyMove], Field(min_length=1, max_length=MOST_ALLOWED, fail_fast=True)]
Families = Annotated[list[Cards], Field(max_length=MAX_SEATS)]


@closed
class Position(TypedDict, Generic[Event]):
    """All that one seat knows of the hand in play."""

    version: NotRequired[Literal[1]]
    game: Annotated[str, Field(json_schema_extra=lambda keys: keys.update(examples=[*GAMES]))]
    players: NotRequired[Annotated[int, Field(strict=True, description="4 if left out"), pointless]]
    rules: NotRequired[Annotated[dict[str, Any], _about("What differs from the defaults")]]
    dealer: NotRequired[Annotated[Seat, _about("Required with `events`")]]
    seat: Annotated[Seat, _about("The observer")]
    hand: Annotated[Cards, _about("The cards that it holds now")]
    events: NotRequired[Annotated[list[Event], Field(max_length=MOST_EVENTS, fail_fast=True)]]
    totals: NotRequired[Annotated[Counts, _about("In a match, from earlier hands")]]
    hands_played: NotRequired[Count]
    sizes: NotRequired[Annotated[Counts, _about("Cards in each hand, in place of `events`")]]
    laid: NotRequired[Annotated[Families, _about("With `sizes`, each seat's families")]]
    pile: NotRequired[Annotated[Count, _about("With `sizes`, the cards left to draw")]]
    table: NotRequired[Annotated[Cards, _about("With `sizes` in Sevens, the cards played")]]
    lead: NotRequired[Annotated[str, _about("With `table` in Domino, the first card played")]]
    strict: NotRequired[Annotated[StrictBool, _about("False takes the app's word, and warns")]]
    allowed: NotRequired[Annotated[Allowed, _about("If not `strict`, the app's legal moves")]]


def _event_shape(name: str, keys: tuple[str, ...]) -> Any:
    fields = {key.rstrip("?"): _EVENT_FIELDS[key] for key in ("seat", *keys)}
    return closed(TypedDict(name.title(), {"type": Literal[name], **fields}))  # type: ignore[operator]


@functools.cache
def _adapter_for(games: tuple[str, ...]) -> TypeAdapter[Position[Any]]:
    types = {name: type for game in games for name, type in SPECS[game].event_types.items()}
    names = tuple(types)

    def tidy(event: Any) -> Any:
        if not isinstance(event, dict) or (
            event.get("type") in names and event.keys() <= _EVENT_KEYS
        ):
            return event
        event = tidy_keys(event, sorted(_EVENT_KEYS))
        return {**event, "type": one_of("event type", event.get("type"), names)}

    union: Any = functools.reduce(
        operator.or_, (_event_shape(name, types[name].keys) for name in names)
    )
    event = Annotated[union, Field(discriminator="type"), BeforeValidator(tidy)]
    return TypeAdapter(Position[event])


def position_schema() -> dict[str, Any]:
    """Describe the shape of a position.

    Returns:
        Its JSON Schema.
    """
    schema = _adapter_for(tuple(SPECS)).json_schema()
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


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
        return _adapter_for(tuple(SPECS)).validate_python(fields)
    except ValidationError as error:
        raise PositionError(first_problem(error)) from None
    except ParlourError as error:
        raise PositionError(str(error)) from None
