"""Reading a request's body within limits, and keeping searches from holding up other work."""

from collections.abc import Callable
from typing import Any, TypeVar

import anyio
from fastapi import HTTPException, Request
from pydantic import BaseModel, ValidationError, model_validator

from parlour.envs import ParlourError
from parlour.envs.errors import tidy_keys
from parlour.envs.files import MEGABYTE, first_problem, parse_json
from parlour.envs.positions.schema import MOST_BYTES

MOST_WAITING = 32
Result = TypeVar("Result")


class Body(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, fields: Any) -> Any:
        return tidy_keys(fields, cls.model_fields)


Shape = TypeVar("Shape", bound=Body)


async def read_body(request: Request, shape: type[Shape]) -> Shape:
    too_big = HTTPException(413, f"a request is at most {MOST_BYTES // MEGABYTE} MB")
    if int(request.headers.get("content-length", 0)) > MOST_BYTES:
        raise too_big
    data = bytearray()
    async for chunk in request.stream():
        data += chunk
        if len(data) > MOST_BYTES:
            raise too_big
    try:
        return shape.model_validate(parse_json(bytes(data), "the request"))
    except ValidationError as error:
        raise ParlourError(first_problem(error)) from None


def documented(schema: dict[str, Any]) -> dict[str, Any]:
    """OpenAPI for a body that `read_body` reads."""
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}


class SlowLane:
    """Runs slow work on one other thread, with a short queue."""

    def __init__(self) -> None:
        self._limiter = anyio.CapacityLimiter(1)

    async def run(self, work: Callable[[], Result]) -> Result:
        if self._limiter.statistics().tasks_waiting >= MOST_WAITING:
            raise HTTPException(429, "too many slow requests are waiting; try again shortly")
        return await anyio.to_thread.run_sync(work, limiter=self._limiter)
