"""How a game declares the events of its positions."""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, ConfigDict, Field, with_config

from parlour.envs.engine.records import MAX_SEATS

# Some languages write every number with a decimal point.
pointless = BeforeValidator(lambda n: int(n) if type(n) is float and n.is_integer() else n)
Seat = Annotated[int, Field(strict=True, ge=0, le=MAX_SEATS - 1), pointless]
closed = with_config(ConfigDict(extra="forbid"))


class EventType(NamedTuple):
    """`shape` is a TypedDict of `type`, `seat`, and any of `target`, `card`, `given` and `family`.

    `kinds` names the log's kinds that it stands for. With `given`, they are true, then false.
    `words` says what the seat does.
    """

    shape: Any
    kinds: dict[int, str]
    words: Callable[[dict[str, Any]], str]
