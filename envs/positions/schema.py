"""The shape of a position's JSON. `positions` checks that it could have happened."""

import functools
from collections.abc import Mapping
from typing import Annotated, Any, Literal, NotRequired

from pydantic import BeforeValidator, ConfigDict, Field, TypeAdapter, ValidationError, with_config
from typing_extensions import TypedDict

from parlour.envs.errors import ParlourError, PositionError, one_of, tidy_keys
from parlour.envs.files import MEGABYTE, first_problem, parse_json
from parlour.envs.rules import GAMES, MOST_HANDS

MOST_BYTES, MOST_EVENTS = 4 * MEGABYTE, 50_000

Seat = Annotated[int, Field(strict=True, ge=0, le=7)]
Count = Annotated[int, Field(strict=True, ge=0, le=52 * MOST_HANDS)]
Cards = Annotated[list[str], Field(max_length=52)]
closed = with_config(ConfigDict(extra="forbid"))


@closed
class Ask(TypedDict):
    type: Literal["ask"]
    seat: Seat
    target: Seat
    card: str
    given: bool


@closed
class Draw(TypedDict):
    type: Literal["draw"]
    seat: Seat
    card: NotRequired[Annotated[str | None, Field(description="Only if the observer saw it")]]


@closed
class Family(TypedDict):
    type: Literal["family"]
    seat: Seat
    family: str


@closed
class Play(TypedDict):
    type: Literal["play"]
    seat: Seat
    card: str


@closed
class PassOrFoul(TypedDict):
    type: Literal["pass", "foul"]
    seat: Seat


_EVENT_KEYS = frozenset(("type", "seat", "target", "card", "given", "family"))
_EVENT_TYPES = ("ask", "draw", "family", "play", "pass", "foul")


def _tidy_event(event: Any) -> Any:
    if not isinstance(event, dict) or (
        event.get("type") in _EVENT_TYPES and event.keys() <= _EVENT_KEYS
    ):
        return event
    event = tidy_keys(event, sorted(_EVENT_KEYS))
    return {**event, "type": one_of("event type", event.get("type"), _EVENT_TYPES)}


AnyEvent = Annotated[
    Ask | Draw | Family | Play | PassOrFoul,
    Field(discriminator="type"),
    BeforeValidator(_tidy_event),
]


@closed
class Position(TypedDict):
    """All that one seat knows of the hand in play."""

    version: NotRequired[Literal[1]]
    game: Annotated[str, Field(examples=list(GAMES))]
    players: NotRequired[Annotated[int, Field(strict=True, description="4 if left out")]]
    rules: NotRequired[
        Annotated[dict[str, Any], Field(description="What differs from the defaults")]
    ]
    dealer: NotRequired[Annotated[Seat, Field(description="Required with `events`")]]
    seat: Annotated[Seat, Field(description="The observer")]
    hand: Annotated[Cards, Field(description="The cards that it holds now")]
    events: NotRequired[Annotated[list[AnyEvent], Field(max_length=MOST_EVENTS, fail_fast=True)]]
    totals: NotRequired[
        Annotated[
            list[Count], Field(max_length=8, description="In a Sevens match, from earlier hands")
        ]
    ]
    hands_played: NotRequired[Count]
    table: NotRequired[
        Annotated[Cards, Field(description="In Sevens, with `sizes`, in place of `events`")]
    ]
    sizes: NotRequired[
        Annotated[list[Count], Field(max_length=8, description="How many cards each seat holds")]
    ]
    lead: NotRequired[
        Annotated[str, Field(description="With `table` in Domino, the first card played")]
    ]


@functools.cache
def _adapter() -> TypeAdapter[Position]:
    return TypeAdapter(Position)


def position_schema() -> dict[str, Any]:
    """The JSON Schema of a position."""
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **_adapter().json_schema()}


def parse_position(position: object) -> Position:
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
