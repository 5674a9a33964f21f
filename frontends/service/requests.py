"""Reading a request's body within limits, and replying to it."""

import json
from typing import Annotated, Any, TypeVar

from fastapi import HTTPException, Request, Response
from pydantic import BaseModel, Field, ValidationError, model_validator

from parlour.core.errors import tidy_keys
from parlour.core.files import MEGABYTE, first_problem, parse_json
from parlour.envs import ParlourError
from parlour.frontends.advice import split_id

Name = Annotated[str, Field(max_length=255)]


class Body(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, fields: Any) -> Any:
        return tidy_keys(fields, cls.model_fields)


Shape = TypeVar("Shape", bound=Body)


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
    """The body's fields. Its `id` is set aside first, so that `reply` can put it on any error."""
    request.state.echo, fields = split_id(parse_json(data, "the request"))
    try:
        return shape.model_validate(fields)
    except ValidationError as error:
        raise ParlourError(first_problem(error)) from None


def reply(request: Request, answer: dict[str, Any], status: int = 200) -> Response:
    text = json.dumps(getattr(request.state, "echo", {}) | answer, separators=(",", ":"))
    return Response(text, status, media_type="application/json")


def documented(schema: dict[str, Any]) -> dict[str, Any]:
    """OpenAPI for a body that `parse_body` reads."""
    schema["properties"]["id"] = {
        "description": "Any JSON value; it comes back on the answer or error"
    }
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}
