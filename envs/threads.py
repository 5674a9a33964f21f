"""The threads that help a batch. Each process makes its own, since none survives a fork."""

import functools
import os
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np

from .engine import crew


@functools.cache
def _pool(workers: int, _process: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(workers, "parlour")


class Crew:
    def __init__(self, threads: int) -> None:
        self._board = np.zeros((threads, crew.BOARD_WIDTH), np.int64)
        self._helpers: dict[int, Future[bool]] = {}

    def run(self, job: int, work: tuple[Any, ...]) -> bool:
        """`work` must hold the same arrays every time, because helpers keep it between jobs."""
        for part in range(1, len(self._board)):
            if part not in self._helpers or self._helpers[part].done():
                pool = _pool(len(self._board) - 1, os.getpid())
                self._helpers[part] = pool.submit(crew.attend, self._board, part, job, work)
        return crew.attend(self._board, 0, job, work)

    def __reduce__(self) -> tuple[Any, ...]:
        return Crew, (len(self._board),)
