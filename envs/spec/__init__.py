"""What a game tells the shared code about itself. Its compiled half is in `engine.hooks`."""

from .events import EventType, Seat, closed
from .game import ALREADY_DOWN, HAND_IS_OVER, OUT_OF_TURN, OWN_FAULTS, GameSpec, Move, Part, Setup

__all__ = [
    "ALREADY_DOWN",
    "HAND_IS_OVER",
    "OUT_OF_TURN",
    "OWN_FAULTS",
    "EventType",
    "GameSpec",
    "Move",
    "Part",
    "Seat",
    "Setup",
    "closed",
]
