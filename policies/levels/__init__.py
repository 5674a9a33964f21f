"""Opponents for people: the grandmaster with a short memory and a habit. JavaScript has a copy."""

from .bot import LevelBot
from .settings import LEVELS

__all__ = ["LEVELS", "LevelBot"]
