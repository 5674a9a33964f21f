"""Learning to play. This is the only package that needs torch."""

import importlib
from typing import TYPE_CHECKING, Any

from parlour.core.errors import require_extra

require_extra("train", "torch", "stable_baselines3", "sb3_contrib", "tensorboard", "onnxscript")

from .collector import Collector, Rollout  # noqa: E402
from .exploiting import Exploit, exploit  # noqa: E402
from .networks.factory import network_of  # noqa: E402
from .networks.families import FamilyEvents, FamilyHead  # noqa: E402
from .run import Run, train  # noqa: E402
from .sb3.saving import save_policy  # noqa: E402
from .sweeps import Spread, sweep  # noqa: E402
from .tensors.batch import TensorBatch  # noqa: E402

if TYPE_CHECKING:
    from .sb3.env import ParlourVecEnv
    from .sb3.policy import SharedPolicy
    from .tensors.torchrl_env import TorchRLEnv as TorchRLEnv

__all__ = [
    "Collector",
    "Exploit",
    "FamilyEvents",
    "FamilyHead",
    "ParlourVecEnv",
    "Rollout",
    "Run",
    "SharedPolicy",
    "Spread",
    "TensorBatch",
    "exploit",
    "network_of",
    "save_policy",
    "sweep",
    "train",
]

_SLOW_TO_IMPORT = {
    "ParlourVecEnv": ".sb3.env",
    "SharedPolicy": ".sb3.policy",
    "TorchRLEnv": ".tensors.torchrl_env",  # It needs its own extra, so `import *` leaves it out.
}


def __getattr__(name: str) -> Any:
    if name not in _SLOW_TO_IMPORT:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_SLOW_TO_IMPORT[name], __name__), name)
