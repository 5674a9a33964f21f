"""Bots: scripted, trained and searching."""

from .bots import Bot
from .loading import BUILT_IN, load

__all__ = ["BUILT_IN", "Bot", "load"]
