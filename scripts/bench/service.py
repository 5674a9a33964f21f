"""A load test for `make bench`. It starts `parlour serve` and sends requests over loopback."""

import asyncio
import itertools
import json
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit

from .paths import late_positions

CLIENTS = 50


async def _client(port: int, bodies: list[bytes], until: float) -> list[bool]:
    """Whether each answer was a move. A raw socket leaves more CPU time for the server."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    answered = []
    for body in itertools.cycle(bodies):
        if time.perf_counter() > until:
            break
        head = f"POST /v1/move HTTP/1.1\r\nhost: 127.0.0.1\r\ncontent-length: {len(body)}\r\n\r\n"
        writer.write(head.encode() + body)
        headers = await reader.readuntil(b"\r\n\r\n")
        length = int(headers.partition(b"content-length:")[2].split()[0])
        answered.append("move" in json.loads(await reader.readexactly(length)))
    writer.close()
    return answered


async def _load(port: int, policy: str, game: str, seconds: float) -> tuple[float, int]:
    requests = ({"position": position, "policy": policy} for position in late_positions(game))
    bodies = [json.dumps(request).encode() for request in requests]
    started = time.perf_counter()
    clients = (_client(port, bodies, started + seconds) for _ in range(CLIENTS))
    answered = [*itertools.chain(*await asyncio.gather(*clients))]
    return sum(answered) / (time.perf_counter() - started), answered.count(False)


def serve_moves(policy: str, games: list[str], seconds: float = 5) -> list[tuple[float, int]]:
    """Moves a second, and errors, for each game."""
    command = [str(Path(sys.executable).with_name("parlour")), "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            port = urlsplit(server.stdout.readline().split()[3]).port or 0
            return [asyncio.run(_load(port, policy, game, seconds)) for game in games]
        finally:
            server.terminate()
