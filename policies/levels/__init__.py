"""Opponents for people: the grandmaster, with a short memory and habits. frontends/js agrees."""

from .bot import LevelBot
from .settings import LEVELS

__all__ = ["LEVELS", "LevelBot"]
