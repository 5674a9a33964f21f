"""CUDA graphs, which replay a sequence of GPU operations without running any Python."""

import gc
import sys
import warnings
from collections.abc import Callable
from typing import Generic, TypeVar

import torch

from parlour.core.errors import ParlourError, quote
from parlour.training.networks.base import Network, replica

Result = TypeVar("Result")


class Captured(Generic[Result]):
    """Runs `work`, as a CUDA graph if `wanted`. Every call, even the first, does the work once.

    `work` must not read a tensor on the host, and its shapes must not depend on data. Whatever
    changes between calls must be in a tensor. Each call overwrites the last one's result.
    """

    def __init__(self, work: Callable[[], Result], wanted: bool) -> None:
        self._work, self._wanted = work, wanted
        self.graph: torch.cuda.CUDAGraph | None = None

    def __call__(self) -> Result:
        if self.graph is not None:
            self.graph.replay()
            return self._result
        if not self._wanted:
            return self._work()
        result, synchronised = self._warm_up()
        if synchronised:
            self._wanted = False
            print("parlour: the network waits for the GPU: no CUDA graph", file=sys.stderr)
            return result
        gc.collect()  # Destroying an earlier run's graph during the capture would invalidate it.
        graph = torch.cuda.CUDAGraph()
        try:
            with torch.cuda.graph(graph):  # This records the work, and does not do it.
                self._result: Result = self._work()
        except torch.OutOfMemoryError:
            raise
        except RuntimeError as error:  # After a failed capture, torch's state cannot be trusted.
            raise ParlourError(
                f"CUDA graph capture failed ({quote(error)}): resume with cuda_graphs = false"
            ) from error
        self.graph = graph
        return result

    def _warm_up(self) -> tuple[Result, bool]:
        """Run `work` on a side stream, as torch requires. Also return whether it synchronised."""
        side, mode = torch.cuda.Stream(), torch.cuda.get_sync_debug_mode()
        side.wait_stream(torch.cuda.current_stream())
        with warnings.catch_warnings(record=True, action="always") as seen, torch.cuda.stream(side):
            torch.cuda.set_sync_debug_mode("warn")
            try:
                result = self._work()
            finally:
                torch.cuda.set_sync_debug_mode(mode)
        torch.cuda.current_stream().wait_stream(side)
        return result, any("called a synchronizing" in str(one.message) for one in seen)


def has_static_shapes(network: Network) -> bool:
    """Whether the network runs on torch's `meta` device, where no shape can depend on data."""
    twin = replica(network).train()
    shapes = [(network.layout.width,), *([network.state_shape] if network.state_shape else [])]
    try:
        tensors = {**dict(twin.named_parameters()), **dict(twin.named_buffers())}
        blanks = {name: tensor.detach().to("meta") for name, tensor in tensors.items()}
        inputs = tuple(torch.zeros(2, *shape, device="meta") for shape in shapes)
        torch.func.functional_call(twin, blanks, inputs)
    except Exception:  # A user's module can raise anything.
        return False
    return True
