"""Running independent jobs in this thread, in other threads or in other processes."""

import collections
import contextlib
import functools
import os
import pickle
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, ThreadPoolExecutor
from typing import Any

import cloudpickle
import loky

from .errors import ParlourError, quote, whole
from .interrupts import ctrl_c_held

MOST_WORKERS = 1024
_QUEUED_PER_WORKER = 4
_THREAD_LIMITS = "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"
_this_thread = threading.local()

Job = Callable[[], Any]
Runner = Callable[[Sequence[Job]], Iterable[Any]]
"""Runs jobs, and yields their results in the jobs' order."""


class WorkerDied(ParlourError):
    """A worker process died before its job finished."""


def worker_count(workers: int | None) -> int:
    """None means every core that this process may use, within affinity and container limits."""
    return loky.cpu_count() if workers is None else whole("workers", workers, 1, MOST_WORKERS)


def one_by_one(jobs: Sequence[Job]) -> Iterable[Any]:
    return (job() for job in jobs)


def in_order(start: Callable[[Job], Job], workers: int, jobs: Sequence[Job]) -> Iterator[Any]:
    """Yield the jobs' results in order. `start(job)` returns a function that waits for the result.

    Only a few jobs are queued at a time. That bounds the memory that results take, and the work
    that is wasted after a failure.
    """
    queued = collections.deque[Job]()
    for job in jobs:
        if len(queued) >= _QUEUED_PER_WORKER * workers:
            yield queued.popleft()()
        queued.append(start(job))
    while queued:
        yield queued.popleft()()


@contextlib.contextmanager
def in_threads(workers: int) -> Iterator[Runner]:
    """For jobs that release the GIL. A long job must call `raise_if_cancelled` often."""
    cancelled = threading.Event()
    pool = ThreadPoolExecutor(workers, "parlour", setattr, (_this_thread, "cancelled", cancelled))
    try:
        yield functools.partial(in_order, lambda job: pool.submit(job).result, workers)
    finally:
        cancelled.set()
        pool.shutdown(cancel_futures=True)


def raise_if_cancelled() -> None:
    if hasattr(_this_thread, "cancelled") and _this_thread.cancelled.is_set():
        raise CancelledError


@contextlib.contextmanager
def in_processes(workers: int, threads: int = 1) -> Iterator[Runner]:
    """For jobs that hold the GIL. Each worker process may use `threads` threads.

    Workers are new interpreters. They do not fork this process, and do not run its main script.
    They are killed when the `with` block ends.
    """
    environment = {name: os.environ.get(name, str(threads)) for name in _THREAD_LIMITS} | {
        "LOKY_MAX_CPU_COUNT": str(threads),
        "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15",  # loky mistakes importing torch for a memory leak.
        "PYTHONUNBUFFERED": "1",  # Workers are killed, so buffered output would be lost.
    }
    arguments = os.getpid(), loky.backend.get_context().RLock()
    pool = loky.ProcessPoolExecutor(
        workers, initializer=_prepare_process, initargs=arguments, env=environment
    )

    def start(job: Job) -> Job:
        data = pickled(job)
        with ctrl_c_held():  # An interrupt here could make the pool lose track of a new process.
            return pool.submit(_run_pickled, data).result

    def run(jobs: Sequence[Job]) -> Iterator[Any]:
        try:
            yield from in_order(start, workers, jobs)
        except BrokenExecutor as error:
            advice = "If the machine ran out of memory, use fewer workers"
            raise WorkerDied(f"a worker process died. {advice}") from error

    try:
        yield run
    finally:
        pool.shutdown(kill_workers=True)


def pickled(job: Job) -> bytes:
    with _sending():
        return cloudpickle.dumps(job)


def _run_pickled(data: bytes) -> Any:
    with _sending():
        job = pickle.loads(data)
    return job()


@contextlib.contextmanager
def _sending() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Pickling runs the user's code, which may raise anything.
        raise ParlourError(
            f"a bot or network cannot be copied to another process: {quote(error)}. "
            "Use one worker and no Ray"
        ) from error


def _prepare_process(parent: int, compiling: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent handles Ctrl-C.
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()
    import numba
    from numba.core import event

    class TakeTurns(event.Listener):
        """One worker compiles at a time, so the others find each kernel in the disk cache."""

        def on_start(self, _event: Any) -> None:
            compiling.acquire()

        def on_end(self, _event: Any) -> None:
            compiling.release()

    numba.njit(lambda: None)()  # Run Numba's slow start-up first, without holding the shared lock.
    event.register("numba:compiler_lock", TakeTurns())


def _exit_with(parent: int) -> None:
    """Exit when the parent process dies, because a killed parent cannot stop its workers."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)
