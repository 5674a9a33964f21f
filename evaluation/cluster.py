"""Running jobs here, or spread over a Ray cluster."""

import contextlib
import functools
import logging
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any
from unittest import mock

from parlour.envs import ParlourError
from parlour.envs.errors import quote, require_extra

from .matches import Runner, one_by_one

RETRIES = 5


@contextlib.contextmanager
def loopback_only() -> Iterator[None]:
    """Ray nodes started inside this bind to 127.0.0.1, and contact nothing else."""
    require_extra("ray", "ray")
    settings = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    with (
        mock.patch.dict(os.environ, settings),
        mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        # Even with the dashboard and usage reports off, this process asks the cloud providers'
        # metadata addresses where it is running. Ray has no setting that keeps it from starting.
        mock.patch("ray._private.node.Node.start_api_server", _no_dashboard),
    ):
        yield


def _no_dashboard(node: Any, **_options: Any) -> None:
    node._webui_url = ""


@contextlib.contextmanager
def connected(address: str) -> Iterator[Any]:
    """The `ray` module, connected to a cluster. `local` starts one on loopback."""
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
        except (ConnectionError, ValueError) as error:
            raise ParlourError(f"cannot reach Ray at {quote(address)}: {quote(error)}") from None
        try:
            yield ray
        finally:
            ray.shutdown()


@contextlib.contextmanager
def runner(address: str | None, cpus: int = 1) -> Iterator[Runner]:
    """A function that runs jobs and gives their results in order, on Ray if given an address."""
    if address is None:
        yield one_by_one
        return
    with connected(address) as ray:
        yield functools.partial(_spread, ray, cpus)


def _spread(ray: Any, cpus: int, jobs: Sequence[Callable[[], Any]]) -> Iterator[Any]:
    # A job that asks for more cores than any node has would wait for ever.
    cpus = min(cpus, max(1, *(node["Resources"].get("CPU", 0) for node in ray.nodes())))
    # Ray runs a job again if its worker or node dies, but not if it raises.
    remote = ray.remote(num_cpus=cpus, max_retries=RETRIES, scheduling_strategy="SPREAD")(_call)
    pending = [remote.remote(job) for job in jobs]
    try:
        for result, error in map(ray.get, pending):
            if error:
                for job in pending:
                    ray.cancel(job)
                raise error
            yield result
    except ray.exceptions.RayError as lost:
        raise ParlourError(
            f"a job failed on the cluster: {str(lost).strip().splitlines()[-1]}"
        ) from lost


def _call(job: Callable[[], Any]) -> tuple[Any, ParlourError | None]:
    try:
        return job(), None
    except ParlourError as error:
        return None, error
