"""The HTTP service: a position in, a move out."""

import functools
import json
from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import Depends, FastAPI, HTTPException, Request
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import Response
from pydantic import Field
from starlette.exceptions import HTTPException as RoutingError
from starlette.requests import ClientDisconnect

from parlour.core.files import PathLike
from parlour.envs import GAMES, Game, ParlourError, Rules, position_schema
from parlour.envs.positions.schema import MOST_BYTES
from parlour.frontends.advice import Adviser, error_answer
from parlour.frontends.web.pages import add_pages
from parlour.frontends.web.tables import table_routes

from .queues import WorkQueue
from .requests import Body, Name, documented, parse_body, read_body, reply
from .roster import Roster

MOST_PLAYOUTS = 10_000
QUICK_BYTES = 100_000  # A longer request takes long enough to keep others waiting.


class MoveRequest(Body):
    position: dict[str, Any]
    policy: Annotated[Name, Field(description="A name from /v1/policies")] = "grandmaster"
    seed: int | None = None
    temperature: Annotated[
        float, Field(description="Above 0, a trained bot plays more loosely")
    ] = 0
    playouts: Annotated[
        int | None, Field(ge=1, le=MOST_PLAYOUTS, description="The budget of search")
    ] = None
    holders: Annotated[bool, Field(description="Add the chance that each seat holds each card")] = (
        False
    )
    explain: Annotated[bool, Field(description="Add `why`, a sentence for a player")] = False


def build_app(policies: Sequence[str], origins: Sequence[str], tables: PathLike | None) -> FastAPI:
    roster, searches, long_requests = Roster(policies), WorkQueue(), WorkQueue()

    async def refuse_other_sites(request: Request) -> None:
        """CORS alone would hide the answer from another site's page, but still do the work."""
        origin = request.headers.get("origin")
        if (
            origin
            and not {origin, "*"} & {*origins}
            and origin.partition("://")[2] != request.headers.get("host")
        ):
            raise HTTPException(
                403, "this origin is not allowed; start the server with --allow-origin"
            )

    app = FastAPI(
        title="Parlour",
        version="1",
        docs_url=None,
        redoc_url=None,
        dependencies=[Depends(refuse_other_sites)],
    )
    if origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=origins,
            allow_methods=["GET", "POST"],
            allow_headers=["*"],
        )
    app.add_exception_handler(ParlourError, _error_response)
    app.add_exception_handler(RoutingError, _error_response)
    app.add_exception_handler(ClientDisconnect, _nobody_is_listening)
    move_schema = MoveRequest.model_json_schema()
    move_schema["properties"]["position"] = {"$ref": "#/components/schemas/Position"}

    @app.post("/v1/move", openapi_extra=documented(move_schema))
    async def move(request: Request) -> Response:
        """The move for a position, and the bot's chance of each legal move. Holds no state."""
        data = await read_body(request, MOST_BYTES)
        long = len(data) >= QUICK_BYTES
        parse = functools.partial(parse_body, request, data, MoveRequest)
        asked = await long_requests.run(request, parse) if long else parse()
        adviser = Adviser(roster[asked.policy], **asked.model_dump(exclude={"position", "policy"}))
        answer = functools.partial(adviser.answer, asked.position)
        if adviser.searches:
            return reply(request, await searches.run(request, answer))
        if long or asked.holders:
            return reply(request, await long_requests.run(request, answer))
        return reply(request, answer())

    @app.get("/v1/policies")
    async def list_policies() -> dict[str, Any]:
        """The policies that a request may name, and the tables that each fits."""
        return {"policies": roster.listing()}

    @app.get("/v1/position.schema.json")
    async def schema() -> dict[str, Any]:
        """The JSON Schema of a position."""
        return position_schema()

    @app.get("/health")
    async def health() -> dict[str, str]:
        """Answers once the service is ready."""
        return {"status": "ok"}

    app.include_router(table_routes(roster, searches, tables))
    add_pages(app)
    _add_position_schema(app)
    _warm_up()
    return app


async def _error_response(request: Request, error: Exception) -> Response:
    if isinstance(error, RoutingError):
        return reply(request, {"error": error.detail}, error.status_code)
    assert isinstance(error, ParlourError)
    return reply(request, error_answer(error), 422)


async def _nobody_is_listening(_request: Request, _error: Exception) -> Response:
    return Response(status_code=400)


def _add_position_schema(app: FastAPI) -> None:
    position = json.loads(
        json.dumps(position_schema()).replace("#/$defs/", "#/components/schemas/")
    )
    schemas = app.openapi().setdefault("components", {}).setdefault("schemas", {})
    schemas.update(position.pop("$defs"), Position=position)


def _warm_up() -> None:
    """Compile and load now what the first requests would otherwise wait for."""
    for name in GAMES:
        game = Game(Rules.of(name), seed=0)
        for policy in ("grandmaster", "champion", "expert"):
            Adviser(policy, holders=True).answer(game.position(game.seat or 0))
        game.play(game.legal_moves()[0])
