"""Bots that follow rules of thumb, with a file for each rule set."""

import importlib
import pkgutil

from .bot import STYLES, ScriptedBot

__all__ = ["STYLES", "ScriptedBot"]

for _module in pkgutil.iter_modules(__path__):  # Each rule set's file supplies `rate_blocks`.
    importlib.import_module(f"{__name__}.{_module.name}")
