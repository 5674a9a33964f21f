"""Serving the table's page, the API's page, and the files that they load."""

from pathlib import Path
from typing import Any

from fastapi import FastAPI
from fastapi.responses import FileResponse, Response
from fastapi.staticfiles import StaticFiles

_STATIC = Path(__file__).parent / "static"
# Python would ask the Windows registry, where a script is often text/plain and will not run.
_MEDIA_TYPES = {
    ".css": "text/css; charset=utf-8",
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
}


def _labelled(response: Response, path: Path) -> Response:
    response.headers["Content-Type"] = _MEDIA_TYPES.get(path.suffix, "application/octet-stream")
    response.headers["Content-Security-Policy"] = "default-src 'self'"
    response.headers["Cache-Control"] = "no-cache"  # Or an upgrade could mix old and new scripts.
    return response


class _Files(StaticFiles):
    def file_response(self, full_path: Any, *others: Any, **options: Any) -> Response:
        return _labelled(super().file_response(full_path, *others, **options), Path(full_path))


def add_pages(app: FastAPI) -> None:
    @app.get("/", include_in_schema=False)
    async def table() -> Response:
        return _labelled(FileResponse(page := _STATIC / "index.html"), page)

    @app.get("/docs", include_in_schema=False)
    async def reference() -> Response:
        return _labelled(FileResponse(page := _STATIC / "docs.html"), page)

    app.mount("/static", _Files(directory=_STATIC))
