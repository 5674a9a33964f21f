"""The JSON schema of a position. The module `reading` checks that a real game could reach it."""

import functools
import itertools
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
from parlour.envs.spec.catalog import GAMES, SPECS, game_name

MOST_BYTES, MOST_EVENTS, MOST_POINTS, MOST_ALLOWED = 4 * MEGABYTE, 50_000, 30_000, 1000
SNAPSHOT_KEYS = ("sizes", "laid", "pile", "table", "lead")  # They describe the current state.

closed = with_config(ConfigDict(extra="forbid"))
# Some languages write every number with a decimal point.
as_integer = BeforeValidator(lambda n: int(n) if type(n) is float and n.is_integer() else n)
Seat = Annotated[int, Field(strict=True, ge=0, le=MAX_SEATS - 1), as_integer]
Count = Annotated[int, Field(strict=True, ge=0, le=MOST_POINTS), as_integer]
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
    """Check an app's own id for a request or a move, which the answer returns unchanged."""
    try:
        json.dumps(value, allow_nan=False)
    except (TypeError, ValueError, RecursionError):
        raise ParlourError("the id cannot be sent back as JSON: use a string or a number") from None
    return value


@closed
class AllowedMove(TypedDict):
    """A move that the app permits, in the form that an answer uses."""

    type: str
    target: NotRequired[Seat]
    card: NotRequired[str]
    id: NotRequired[Annotated[Any, AfterValidator(check_id), _about("It comes back on the move")]]


TidyMove = Annotated[AllowedMove, BeforeValidator(lambda move: tidy_keys(move, _MOVE_KEYS))]
Allowed = Annotated[list[TidyMove], Field(min_length=1, max_length=MOST_ALLOWED, fail_fast=True)]
Families = Annotated[list[Cards], Field(max_length=MAX_SEATS)]


@closed
class Position(TypedDict, Generic[Event]):
    """Everything that one seat knows about the current hand."""

    version: NotRequired[Literal[1]]
    game: Annotated[str, Field(json_schema_extra=lambda keys: keys.update(examples=[*GAMES]))]
    players: NotRequired[
        Annotated[int, Field(strict=True, description="4 if left out"), as_integer]
    ]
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
    strict: NotRequired[Annotated[StrictBool, _about("If false, faults are only warnings")]]
    allowed: NotRequired[Annotated[Allowed, _about("If not `strict`, the app's legal moves")]]


def _event_shape(name: str, keys: tuple[str, ...]) -> Any:
    fields = {key.rstrip("?"): _EVENT_FIELDS[key] for key in ("seat", *keys)}
    return closed(TypedDict(name.title(), {"type": Literal[name], **fields}))  # type: ignore[operator]


@functools.cache
def _adapter_for(games: tuple[str, ...], game: str | None) -> TypeAdapter[Position[Any]]:
    """If games give one event type different keys, use those of `game`, or else the first game."""
    keys: dict[str, tuple[str, ...]] = {}
    for spec in map(SPECS.__getitem__, games):
        for name, event in spec.event_types.items():
            if spec.name == game or name not in keys:
                keys[name] = event.keys
    return _adapter_of(tuple(keys.items()))


@functools.cache
def _adapter_of(shapes: tuple[tuple[str, tuple[str, ...]], ...]) -> TypeAdapter[Position[Any]]:
    names = tuple(name for name, _ in shapes)

    def tidy(event: Any) -> Any:
        if not isinstance(event, dict) or (
            event.get("type") in names and event.keys() <= _EVENT_KEYS
        ):
            return event
        event = tidy_keys(event, sorted(_EVENT_KEYS))
        return {**event, "type": one_of("event type", event.get("type"), names)}

    union: Any = functools.reduce(operator.or_, itertools.starmap(_event_shape, shapes))
    event = Annotated[union, Field(discriminator="type"), BeforeValidator(tidy)]
    return TypeAdapter(Position[event])


def position_schema(game: str | None = None) -> dict[str, Any]:
    """Return the JSON Schema of a position. Name a user's `game` to get its own event types."""
    game = game and game_name(game)
    schema = _adapter_for(tuple(SPECS), game).json_schema()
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
        game = game_name(fields["game"]) if isinstance(fields.get("game"), str) else None
        return _adapter_for(tuple(SPECS), game).validate_python(fields)
    except ValidationError as error:
        raise PositionError(first_problem(error)) from None
    except ParlourError as error:
        raise PositionError(str(error)) from None
