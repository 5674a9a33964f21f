"""Running jobs here, or spread over a Ray cluster."""

import collections
import contextlib
import functools
import importlib
import logging
import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from parlour.core.errors import quote, require_extra
from parlour.core.version import __version__
from parlour.envs import ParlourError

from .ray_loopback import loopback_only

RETRIES = 5
_JOBS_A_CORE = 4

Runner = Callable[[Sequence[Callable[[], Any]]], Iterable[Any]]
"""Runs jobs, and gives their results in order."""


def one_by_one(jobs: Sequence[Callable[[], Any]]) -> Iterable[Any]:
    return (job() for job in jobs)


@contextlib.contextmanager
def connected(address: str) -> Iterator[Any]:
    """Keep one connection to Ray for all the calls inside a `with` block.

    Args:
        address: A cluster's address, or `"local"` to start one on loopback.

    Returns:
        A context manager that gives the `ray` module, connected.
    """
    require_extra("ray", "ray")
    with loopback_only() if address == "local" else contextlib.nullcontext():
        import ray

        if ray.is_initialized():
            yield ray
            return
        local = (
            {"include_dashboard": False, "_node_ip_address": "127.0.0.1"}
            if address == "local"
            else {}
        )
        try:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **local)
        except (ConnectionError, ValueError, RuntimeError) as error:
            ray.shutdown()
            reason = " ".join(str(error).split())[:400]  # Ray sets out both sides' versions.
            raise ParlourError(f"cannot use Ray at {quote(address)}: {reason}") from None
        try:
            yield ray
        finally:
            ray.shutdown()


@contextlib.contextmanager
def runner(address: str | None, cpus: int = 1, gpus: int = 0) -> Iterator[Runner]:
    """On Ray if given an address, and otherwise in this process."""
    if address is None:
        yield one_by_one
        return
    with connected(address) as ray:
        yield functools.partial(_spread, ray, cpus, gpus)


def _spread(ray: Any, cpus: int, gpus: int, jobs: Sequence[Callable[[], Any]]) -> Iterator[Any]:
    # A job that asks for more than any node has would wait for ever.
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    cores = [node.get("CPU", 0) for node in nodes if node.get("GPU", 0) >= gpus]
    if not cores:
        raise ParlourError("no node of this cluster has a GPU: leave out --device cuda")
    # Ray runs a job again if its worker or node dies, but not if it raises.
    remote = ray.remote(
        num_cpus=min(cpus, max(1, *cores)),
        num_gpus=gpus,
        max_retries=RETRIES,
        scheduling_strategy="SPREAD",
    )(_caller(__version__))
    # Only a few jobs are out at a time, so that none needs cancelling after a failure:
    # `ray.cancel` can abort this process if the job is just then finishing.
    pending: collections.deque[Any] = collections.deque()
    try:
        for job in jobs:
            if len(pending) >= _JOBS_A_CORE * max(1, sum(cores)):
                yield _result_of(*ray.get(pending.popleft()))
            # As bytes, a job is opened only after the check, and its arrays can be written to.
            pending.append(remote.remote(ray.cloudpickle.dumps(job)))
        for job in pending:
            yield _result_of(*ray.get(job))
    except ray.exceptions.RayError as lost:
        raise ParlourError(
            f"a job failed on the cluster: {str(lost).strip().splitlines()[-1]}"
        ) from lost


def _result_of(result: bytes, error: ParlourError | str | None) -> Any:
    if error:
        raise ParlourError(error) if isinstance(error, str) else error
    return pickle.loads(result)


def _caller(release: str) -> Callable[[bytes], tuple[bytes, Any]]:
    """A function that travels whole, so that it runs on a node with any Parlour or with none."""

    def call(job: bytes) -> tuple[bytes, Any]:
        try:
            theirs = "Parlour " + importlib.import_module("parlour.core.version").__version__
        except ImportError:
            theirs = "no Parlour, or an early one"
        if theirs != f"Parlour {release}":
            return b"", f"a node has {theirs}, and this machine {release}: install the same on both"
        from parlour.envs import ParlourError

        try:
            return pickle.dumps(pickle.loads(job)()), None
        except ParlourError as error:
            return b"", error

    return call
