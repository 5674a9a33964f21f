"""The HTTP routes of the bots, which take a position and return a move."""

import functools
from typing import Annotated, Any

from fastapi import APIRouter, Request, Response
from pydantic import Field

from parlour.envs import Game, ParlourError, Rules, position_schema
from parlour.envs.positions.schema import MOST_BYTES
from parlour.frontends.advice import Adviser

from .requests import Body, Name, WorkQueue, parse_body, read_body, reply
from .roster import Roster, games_of

MOST_PLAYOUTS = 10_000
QUICK_BYTES = 100_000  # A larger request is slow enough to delay the others, so it is queued.


class MoveRequest(Body):
    position: dict[str, Any]
    policy: Annotated[Name, Field(description="A name from /v1/policies")] = "grandmaster"
    seed: int | None = None
    temperature: float = Field(0, description="Above 0, a trained bot samples its move")
    playouts: int | None = Field(
        None, ge=1, le=MOST_PLAYOUTS, description="The most games that `search` simulates per move"
    )
    holders: bool = Field(False, description="Add the chance that each seat holds each card")
    explain: bool = Field(False, description="Add `why`, a sentence for a player")


def bot_routes(roster: Roster, searches: WorkQueue) -> APIRouter:
    router, long_requests = APIRouter(prefix="/v1"), WorkQueue()

    @router.post("/move", openapi_extra=_documented_body())
    async def move(request: Request) -> Response:
        """The move for a position, and each legal move's probability. Keeps no state."""
        data = await read_body(request, MOST_BYTES)
        long = len(data) >= QUICK_BYTES
        parse = functools.partial(parse_body, request, data, MoveRequest)
        asked = await long_requests.run(request, parse) if long else parse()
        if misplaced := sorted(MoveRequest.model_fields.keys() & request.query_params.keys()):
            raise ParlourError(f"`{misplaced[0]}` goes in the request's body, not in its address")
        adviser = Adviser(roster[asked.policy], **asked.model_dump(exclude={"position", "policy"}))
        answer = functools.partial(adviser.answer, asked.position)
        if adviser.policy == "search":
            return reply(request, await searches.run(request, answer))
        if long or asked.holders or asked.explain or adviser.policy == "hint":
            return reply(request, await long_requests.run(request, answer))
        return reply(request, answer())

    @router.get("/policies")
    async def list_policies() -> dict[str, Any]:
        """The policies that a request may name, and the configurations that each can play."""
        return {"policies": roster.listing()}

    @router.get("/position.schema.json")
    async def schema() -> dict[str, Any]:
        """The JSON Schema of a position."""
        return position_schema()

    return router


def warm_up() -> None:
    """Compile the kernels and load the bots now, so that the first requests do not wait."""
    for name in games_of("grandmaster"):
        game = Game(Rules.of(name), seed=0)
        for policy in ("grandmaster", "champion", "expert"):
            Adviser(policy, holders=True).answer(game.position(game.seat or 0))
        game.play(game.legal_moves()[0])


def _documented_body() -> dict[str, Any]:
    """The body's OpenAPI schema. FastAPI cannot infer it, because the route reads the raw body."""
    schema = MoveRequest.model_json_schema()
    schema["properties"] |= {
        "position": {"$ref": "#/components/schemas/Position"},
        "id": {"description": "Any JSON value; it comes back on the answer or error"},
    }
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}
