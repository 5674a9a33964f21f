"""Bots that follow rules of thumb, with a file for each rule set."""

from .bot import STYLES, ScriptedBot

__all__ = ["STYLES", "ScriptedBot"]
