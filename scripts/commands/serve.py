"""`parlour serve`."""

import socket
from pathlib import Path
from typing import Annotated

from typer import Option

from parlour.core.errors import quote, require_extra
from parlour.core.interrupts import ctrl_c_held
from parlour.envs import ParlourError


def command(
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    policy: Annotated[
        list[str] | None,
        Option(metavar="[NAME=]FILE", help="Also offer this policy; repeat for more."),
    ] = None,
    allow_origin: Annotated[
        list[str] | None,
        Option(metavar="ORIGIN", help="Let pages from this origin call the service."),
    ] = None,
    tables: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Keep the web tables in this SQLite file, not in the user's data folder.",
        ),
    ] = None,
) -> None:
    """Serve the bots over HTTP, with a web page for playing against them."""
    require_extra("serve", "fastapi", "uvicorn")
    with ctrl_c_held():
        import uvicorn

        from parlour.frontends.app import build_app

    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise ParlourError(
            f"cannot listen on {quote(host)}, port {port}: {error.strerror}"
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    app = build_app(policy or [], allow_origin or [], tables)
    address = f"[{host}]" if ":" in host else host
    print(f"Parlour is at http://{address}:{listener.getsockname()[1]}/ (API: /docs)", flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
