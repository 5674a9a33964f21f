"""Users' Stable-Baselines3 .zip files name their policy by this module."""

from .sb3.policy import SharedPolicy

__all__ = ["SharedPolicy"]
