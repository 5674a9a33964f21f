"""The FastAPI app of `parlour serve`: the routes and pages of the bot API and the web table."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from parlour.core.errors import quote
from parlour.core.files import PathLike
from parlour.envs import ParlourError, position_schema

from .service.requests import WorkQueue, add_error_replies
from .service.roster import Roster
from .service.routes import bot_routes, warm_up
from .web.routes import table_routes
from .web.store import TableStore

_STATIC = Path(__file__).parent / "web" / "static"
# On Windows, `mimetypes` often gives text/plain for .js, and browsers then refuse the script.
_MEDIA_TYPES = {
    ".css": "text/css; charset=utf-8",
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
}


def build_app(policies: Sequence[str], origins: Sequence[str], tables: PathLike | None) -> FastAPI:
    allowed = [_origin(written) for written in origins]
    roster, store, searches = Roster(policies), TableStore(tables), WorkQueue()

    async def refuse_other_sites(request: Request) -> None:
        """With CORS alone, the browser would hide the reply, but the server would do the work."""
        origin = request.headers.get("origin")
        foreign = origin and origin.partition("://")[2] != request.headers.get("host")
        if foreign and origin not in allowed and "*" not in allowed:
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
    if allowed:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=allowed,
            allow_methods=["GET", "POST"],
            allow_headers=["*"],
        )
    app.include_router(bot_routes(roster, searches))
    app.include_router(table_routes(roster, searches, store))

    @app.get("/health")
    def health() -> dict[str, str]:
        """Answers once the service is ready. If it cannot store web tables, a 503 says why."""
        store.check()
        return {"status": "ok"}

    add_error_replies(app)
    _add_pages(app)
    _add_position_schema(app)
    warm_up()
    return app


def _origin(written: str) -> str:
    """Normalise an origin to the form that browsers send, since no other form would match."""
    origin = written.strip().lower().removesuffix("/")
    if not re.fullmatch(r"\*|null|[a-z][\w+.-]*://[^/*,\s]+", origin):
        raise ParlourError(f"an origin is like https://cards.example:8080, not {quote(written)}")
    return origin.removesuffix(":443" if origin.startswith("https:") else ":80")


def _with_headers(response: Response, path: Path) -> Response:
    response.headers["Content-Type"] = _MEDIA_TYPES.get(path.suffix, "application/octet-stream")
    response.headers["Content-Security-Policy"] = "default-src 'self'"
    response.headers["Cache-Control"] = "no-cache"  # An upgrade must not mix old and new scripts.
    return response


class _Files(StaticFiles):
    def file_response(self, full_path: Any, *others: Any, **options: Any) -> Response:
        return _with_headers(super().file_response(full_path, *others, **options), Path(full_path))


def _add_pages(app: FastAPI) -> None:
    @app.get("/", include_in_schema=False)
    async def table() -> Response:
        return _with_headers(FileResponse(page := _STATIC / "index.html"), page)

    @app.get("/docs", include_in_schema=False)
    async def reference() -> Response:
        return _with_headers(FileResponse(page := _STATIC / "reference" / "index.html"), page)

    app.mount("/static", _Files(directory=_STATIC))


def _add_position_schema(app: FastAPI) -> None:
    position = json.loads(
        json.dumps(position_schema()).replace("#/$defs/", "#/components/schemas/")
    )
    schemas = app.openapi().setdefault("components", {}).setdefault("schemas", {})
    schemas.update(position.pop("$defs"), Position=position)
