"""What a game tells the shared code about itself. Its compiled half is in `engine.hooks`."""

from .events import EventType, Seat, closed
from .game import ALREADY_DOWN, HAND_IS_OVER, OUT_OF_TURN, OWN_FAULTS, GameSpec, Move, Part, Setup
from .lenient import Claim, LenientReader, Tally

__all__ = [
    "ALREADY_DOWN",
    "HAND_IS_OVER",
    "OUT_OF_TURN",
    "OWN_FAULTS",
    "Claim",
    "EventType",
    "GameSpec",
    "LenientReader",
    "Move",
    "Part",
    "Seat",
    "Setup",
    "Tally",
    "closed",
]
