"""The errors for an illegal move and for an invalid position."""

from parlour.core.errors import ParlourError


class IllegalMove(ParlourError):
    """A move that the rules do not allow. The game is unchanged."""


class PositionError(ParlourError):
    """A position that is malformed or cannot have happened.

    Attributes:
        event: The index of the first event that causes the error, or None if no single event does.
    """

    def __init__(self, message: str, event: int | None = None) -> None:
        super().__init__(message if event is None else f"events[{event}]: {message}")
        self.event = event
