"""What a game supplies, and what is built on it. Its compiled half is in `engine.hooks`."""

from .catalog import register
from .deck import Deck
from .game import GameSpec, Move, Part
from .options import Setup

__all__ = ["Deck", "GameSpec", "Move", "Part", "Setup", "register"]
