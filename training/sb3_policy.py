"""Users' Stable-Baselines3 files name their policy, and its extractor, by this module."""

from .sb3.policy import NetworkExtractor as _Extractor
from .sb3.policy import SharedPolicy

__all__ = ["SharedPolicy", "_Extractor"]
