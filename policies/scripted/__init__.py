"""Bots that follow rules of thumb, with a file for each rule set."""

from .bot import STYLES, ScriptedBot, scripted_bots

__all__ = ["STYLES", "ScriptedBot", "scripted_bots"]
