"""The HTTP service: a position in, a move out."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, FastAPI, HTTPException, Request
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import FileResponse, JSONResponse, Response
from fastapi.staticfiles import StaticFiles
from pydantic import Field
from starlette.exceptions import HTTPException as RoutingError

from parlour.envs import GAMES, Game, ParlourError, Rules, position_schema
from parlour.frontends.advice import Adviser, error_answer
from parlour.frontends.web.tables import table_routes

from .requests import Body, SlowLane, documented, read_body
from .roster import Roster

MOST_PLAYOUTS = 10_000
QUICK_BYTES = 100_000  # A longer request takes long enough to keep others waiting.
_STATIC = Path(__file__).parents[1] / "web" / "static"


class MoveRequest(Body):
    position: dict[str, Any]
    policy: Annotated[str, Field(description="A name from /v1/policies")] = "champion"
    seed: int = 0
    temperature: Annotated[
        float, Field(description="Above 0, a trained bot plays more loosely")
    ] = 0
    playouts: Annotated[
        int | None, Field(ge=1, le=MOST_PLAYOUTS, description="The budget of search")
    ] = None
    holders: Annotated[bool, Field(description="Add the chance that each seat holds each card")] = (
        False
    )


def build_app(policies: Sequence[str], origins: Sequence[str]) -> FastAPI:
    roster, slow_lane = Roster(policies), SlowLane()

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
    move_schema = MoveRequest.model_json_schema()
    move_schema["properties"]["position"] = {"$ref": "#/components/schemas/Position"}

    @app.post("/v1/move", openapi_extra=documented(move_schema))
    async def move(request: Request) -> Response:
        """The move for a position, and the bot's chance of each legal move. Holds no state."""
        asked = await read_body(request, MoveRequest)
        adviser = Adviser(
            roster[asked.policy], asked.seed, asked.temperature, asked.playouts, asked.holders
        )
        if (
            adviser.policy == "search"
            or asked.holders
            or int(request.headers.get("content-length", QUICK_BYTES)) >= QUICK_BYTES
        ):
            return JSONResponse(await slow_lane.run(lambda: adviser.answer(asked.position)))
        return JSONResponse(adviser.answer(asked.position))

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

    @app.get("/", include_in_schema=False)
    @app.get("/docs", include_in_schema=False)
    async def page(request: Request) -> Response:
        name = "docs.html" if request.url.path.endswith("/docs") else "index.html"
        return FileResponse(
            _STATIC / name, headers={"Content-Security-Policy": "default-src 'self'"}
        )

    app.include_router(table_routes(roster))
    app.mount("/static", StaticFiles(directory=_STATIC))
    _add_position_schema(app)
    _warm_up()
    return app


async def _error_response(_request: Request, error: Exception) -> Response:
    if isinstance(error, RoutingError):
        return JSONResponse({"error": error.detail}, error.status_code)
    assert isinstance(error, ParlourError)
    return Response(json.dumps(error_answer(error)), 422, media_type="application/json")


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
        for policy in ("champion", "expert"):
            Adviser(policy, holders=True).answer(game.position(game.seat or 0))
        game.play(game.legal_moves()[0])
