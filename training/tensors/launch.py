"""Running the kernel over every game: in a loop on the CPU, or on torch's stream on a GPU."""

import functools
import importlib.util
from typing import Any

import numpy as np
import torch

from parlour.core.errors import ParlourError, quote
from parlour.envs import Rules

from .kernel import Arrays, Settings, advance_rows
from .ptx import BLOCK, ptx_for


class HostLaunch:
    """Runs the kernel on the CPU. It uses only `arrays`, whose memory the `tensors` share."""

    prefers_columns = False

    def __init__(self, rules: Rules, arrays: Arrays, tensors: Any) -> None:
        self._run = functools.partial(rules.spec.compiled.run, advance_rows, arrays)

    def __call__(self, settings: Settings) -> None:
        self._run(settings)


class CudaLaunch:
    """Runs the kernel on a GPU. A call queues the kernel, and does not wait for it to finish.

    `arrays` give the types and shapes of the `tensors`. Moving the tensors to the device has made
    torch's CUDA context current, which the driver needs in order to load the kernel.
    """

    prefers_columns = True

    def __init__(self, rules: Rules, arrays: Arrays, tensors: Any) -> None:
        from cuda.bindings import driver

        self._driver, self._rows, self._kept = driver, len(arrays.games), tensors
        self._device = tensors.games.device
        with torch.cuda.device(self._device):
            self._function = _loaded(driver, ptx_for(rules, arrays), self._device)
        words = [self._rows]
        for tensor, like in zip(tensors, arrays, strict=True):
            # Numba passes an array as these 64-bit words. The first two are pointers, unused here.
            words += [0, 0, like.size, like.itemsize, tensor.data_ptr(), *like.shape, *like.strides]
        self._words = np.array(words + [0] * len(Settings._fields), np.int64)
        self._addresses = self._words.ctypes.data + 8 * np.arange(len(self._words), dtype=np.uint64)

    def __call__(self, settings: Settings) -> None:
        # The driver copies the words during the call, so the next call may change them.
        self._words[-len(settings) :] = [
            np.float64(value).view(np.int64) if isinstance(value, float) else value
            for value in settings
        ]
        with torch.cuda.device(self._device):
            blocks, stream = -(-self._rows // BLOCK), torch.cuda.current_stream().cuda_stream
            answer = self._driver.cuLaunchKernel(
                self._function, blocks, 1, 1, BLOCK, 1, 1, 0, stream, self._addresses.ctypes.data, 0
            )
        _checked(answer)


LAUNCHES: dict[str, type[HostLaunch | CudaLaunch]] = {"cpu": HostLaunch, "cuda": CudaLaunch}


def checked_device(name: str | torch.device) -> torch.device:
    """A device that can run the kernel. A GPU gets its index, since the current one may change."""
    try:
        device = torch.device(name)
    except (RuntimeError, TypeError):
        device = None
    if device is None or device.type not in LAUNCHES:
        raise ParlourError(f"device must be cpu or cuda, not {quote(name)}")
    if device.type != "cuda":
        return device
    if not torch.version.cuda or (device.index or 0) >= torch.cuda.device_count():
        raise ParlourError(f"device {device}: this build of torch sees no such CUDA device")
    if not (importlib.util.find_spec("cuda") and importlib.util.find_spec("cuda.bindings")):
        raise ParlourError("games on a GPU need NVIDIA's bindings: pip install cuda-bindings")
    if torch.cuda.get_device_capability(device) < (7, 5):
        raise ParlourError(f"device {device}: games need a GPU of compute capability 7.5 or higher")
    return device if device.index is not None else torch.device("cuda", torch.cuda.current_device())


@functools.cache
def _loaded(driver: Any, ptx: str, _device: torch.device) -> Any:
    """Load the kernel once for each device. It stays loaded until the process ends."""
    module = _checked(driver.cuModuleLoadData(ptx.encode() + b"\0"))
    return _checked(driver.cuModuleGetFunction(module, b"entry"))


def _checked(answer: tuple[Any, ...]) -> Any:
    status, *values = answer
    if status:
        raise RuntimeError(f"CUDA: {status!r}")
    return values[0] if values else None
