"""Keeping slow work from holding up quick requests."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

import anyio
from fastapi import HTTPException, Request
from starlette.requests import ClientDisconnect

MOST_WAITING = 32
Result = TypeVar("Result")


class WorkQueue:
    """Runs one piece of work at a time on another thread, with a short line behind it."""

    def __init__(self) -> None:
        self._turn = anyio.Semaphore(1)

    async def run(self, request: Request, work: Callable[[], Result]) -> Result:
        """Work leaves the line when its client hangs up. Read the request's body first."""
        if self._turn.statistics().tasks_waiting >= MOST_WAITING:
            raise HTTPException(429, "too many slow requests are waiting; try again shortly")
        with anyio.CancelScope() as line:
            watcher = asyncio.create_task(_cancel_on_hang_up(request, line))
            try:
                async with self._turn:
                    return await anyio.to_thread.run_sync(work)
            finally:
                watcher.cancel()
        raise ClientDisconnect


async def _cancel_on_hang_up(request: Request, scope: anyio.CancelScope) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
    scope.cancel()
