"""Bots: scripted, trained and searching."""

from .loading import BUILT_IN, load
from .policy import Bot

__all__ = ["BUILT_IN", "Bot", "load"]
