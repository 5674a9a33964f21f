"""Choosing where jobs run, and running them on a Ray cluster."""

import contextlib
import functools
import importlib
import logging
import pickle
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from parlour.core.errors import quote, require_extra
from parlour.core.version import __version__
from parlour.core.workers import (
    Job,
    Runner,
    WorkerDied,
    in_order,
    in_processes,
    one_by_one,
    pickled,
)
from parlour.envs import ParlourError

from .ray_loopback import loopback_only

RETRIES = 5


@contextlib.contextmanager
def connected(address: str) -> Iterator[Any]:
    """Keep one connection to Ray for all the calls in a `with` block, which gets the `ray` module.

    `address` is a cluster's address, or `"local"` to start a cluster on loopback.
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
            reason = " ".join(str(error).split())[:400]  # Ray lists both sides' versions.
            raise ParlourError(f"cannot use Ray at {quote(address)}: {reason}") from None
        try:
            yield ray
        finally:
            ray.shutdown()


@contextlib.contextmanager
def runner(address: str | None, cpus: int = 1, gpus: int = 0, workers: int = 1) -> Iterator[Runner]:
    """Run jobs on Ray if given an address, and otherwise in `workers` local processes.

    With one worker, jobs run in the calling thread. Each job uses `cpus` threads and `gpus` GPUs.
    """
    if address is not None:
        with connected(address) as ray:
            yield functools.partial(_spread, ray, cpus, gpus)
    elif workers > 1:
        with in_processes(workers, cpus) as run:
            yield run
    else:
        yield one_by_one


def _spread(ray: Any, cpus: int, gpus: int, jobs: Sequence[Job]) -> Iterator[Any]:
    # A job that asks for more than any node has would wait forever.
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

    def start(job: Job) -> Job:
        # As bytes, a job is unpickled only after the version check, and its arrays are writable.
        reference = remote.remote(pickled(job))
        return lambda: _result_of(*ray.get(reference))

    # No job is cancelled after a failure: `ray.cancel` can abort this process if the job is
    # finishing at that moment.
    try:
        yield from in_order(start, max(1, int(sum(cores))), jobs)
    except ray.exceptions.RayError as lost:
        raise WorkerDied(
            f"a job failed on the cluster: {str(lost).strip().splitlines()[-1]}"
        ) from lost


def _result_of(result: bytes, error: ParlourError | str | None) -> Any:
    if error:
        raise ParlourError(error) if isinstance(error, str) else error
    return pickle.loads(result)


def _caller(release: str) -> Callable[[bytes], tuple[bytes, Any]]:
    """Make a job runner that is pickled by value, so it can check a node's Parlour version."""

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
