"""TEMPORARY."""

import importlib
from typing import Any


def __getattr__(name: str) -> Any:
    return getattr(importlib.import_module("parlour.policies.gym_envs.vector"), name)
