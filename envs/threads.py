"""Running a kernel over slices of a batch, on threads that each process makes for itself."""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor


@functools.cache
def _pool(workers: int, _process: int) -> ThreadPoolExecutor:
    """Keyed on the process, because threads do not survive a fork."""
    return ThreadPoolExecutor(workers, "parlour")


def run_in_parts(work: Callable[[slice], None], size: int, threads: int) -> None:
    parts = [slice(size * part // threads, size * (part + 1) // threads) for part in range(threads)]
    pending = [_pool(threads - 1, os.getpid()).submit(work, part) for part in parts[1:]]
    work(parts[0])
    for future in pending:
        future.result()
