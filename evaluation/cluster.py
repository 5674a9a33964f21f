"""Running jobs here, or spread over a Ray cluster."""

import contextlib
import logging
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ..envs import ParlourError
from ..envs.errors import quote, require_extra
from .matches import Runner, one_by_one

RETRIES = 5


@contextlib.contextmanager
def runner(address: str | None, cpus: int = 1) -> Iterator[Runner]:
    """A function that runs jobs and gives their results in order. `local` starts Ray on loopback."""
    if address is None:
        yield one_by_one
        return
    require_extra("ray", "ray")
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if address == "local":
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # Ray's switch for loopback only.
    import ray

    ours = not ray.is_initialized()
    if ours:
        local = (
            {"include_dashboard": False, "_node_ip_address": "127.0.0.1"}
            if address == "local"
            else {}
        )
        try:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **local)
        except (ConnectionError, ValueError) as error:
            raise ParlourError(f"cannot reach Ray at {quote(address)}: {quote(error)}") from None
    # Ray runs a job again if its worker or node dies, but not if it raises.
    remote = ray.remote(num_cpus=cpus, max_retries=RETRIES, scheduling_strategy="SPREAD")(_call)

    def spread(jobs: Sequence[Callable[[], Any]]) -> Iterator[Any]:
        pending = [remote.remote(job) for job in jobs]
        try:
            yield from map(ray.get, pending)
        except ray.exceptions.RayTaskError as error:
            for job in pending:
                ray.cancel(job)
            raise error.cause from None
        except ray.exceptions.RayError as error:
            raise ParlourError(f"the cluster lost a job: {quote(error)}") from None

    try:
        yield spread
    finally:
        if ours:
            ray.shutdown()


def _call(job: Callable[[], Any]) -> Any:
    return job()
