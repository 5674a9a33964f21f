"""Reading a request within limits, queueing its slow work, and replying to it."""

import asyncio
import json
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import anyio
from fastapi import FastAPI, Request, Response
from pydantic import BaseModel, Field, ValidationError, model_validator
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from parlour.core.errors import tidy_keys
from parlour.core.files import MEGABYTE, first_problem, parse_json
from parlour.envs import ParlourError
from parlour.frontends.advice import error_answer, split_id

MOST_WAITING = 32
Name = Annotated[str, Field(max_length=255)]


class Body(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, fields: Any) -> Any:
        return tidy_keys(fields, cls.model_fields)


Shape = TypeVar("Shape", bound=Body)
Result = TypeVar("Result")


async def read_body(request: Request, limit: int) -> bytes:
    too_big = HTTPException(413, f"a request is at most {limit / MEGABYTE:g} MB")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_big
    data = bytearray()
    async for chunk in request.stream():
        data += chunk
        if len(data) > limit:
            raise too_big
    return bytes(data)


def parse_body(request: Request, data: bytes, shape: type[Shape]) -> Shape:
    """Parse the body. Its `id` is stored first, so that `reply` can add it to any error."""
    request.state.echo, fields = split_id(parse_json(data, "the request"))
    try:
        return shape.model_validate(fields)
    except ValidationError as error:
        raise ParlourError(first_problem(error)) from None


def reply(request: Request, answer: dict[str, Any], status: int = 200) -> Response:
    text = json.dumps(getattr(request.state, "echo", {}) | answer, separators=(",", ":"))
    return Response(text, status, media_type="application/json")


def add_error_replies(app: FastAPI) -> None:
    """Answer every failure in JSON, with an `error`. The server also logs unexpected ones."""
    for kind in (HTTPException, ClientDisconnect, ParlourError, Exception):
        app.add_exception_handler(kind, _error_reply)


async def _error_reply(request: Request, error: Exception) -> Response:
    match error:
        case HTTPException():
            return reply(request, {"error": error.detail}, error.status_code)
        case ClientDisconnect():
            return Response(status_code=400)
        case ParlourError():
            return reply(request, error_answer(error), 422)
    return reply(request, {"error": f"the server failed with {type(error).__name__}"}, 500)


class WorkQueue:
    """Runs one job at a time on another thread, with a bounded queue of waiting jobs."""

    def __init__(self) -> None:
        self._turn = anyio.Semaphore(1)

    @property
    def waiting(self) -> int:
        return self._turn.statistics().tasks_waiting

    async def run(self, request: Request, work: Callable[[], Result]) -> Result:
        """A job leaves the queue if its client disconnects. Read the request's body first."""
        if self.waiting >= MOST_WAITING:
            raise HTTPException(429, "too many slow requests are waiting; try again shortly")
        with anyio.CancelScope() as scope:
            watcher = asyncio.create_task(_cancel_on_disconnect(request, scope))
            try:
                async with self._turn:
                    return await anyio.to_thread.run_sync(work)
            finally:
                watcher.cancel()
        raise ClientDisconnect


async def _cancel_on_disconnect(request: Request, scope: anyio.CancelScope) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
    scope.cancel()
