"""What can be wrong with a move, a position or a bot."""

from parlour.core.errors import ParlourError, printable, quote


class IllegalMove(ParlourError):
    """A move that the rules do not allow. The game is unchanged."""


class PositionError(ParlourError):
    """A position that is malformed or cannot have happened. `event` is the index at fault."""

    def __init__(self, message: str, event: int | None = None) -> None:
        super().__init__(message if event is None else f"events[{event}]: {message}")
        self.event = event


class BotFailed(ParlourError):
    """A bot raised, or chose an illegal move. `index` is its place among a table's bots."""

    def __init__(self, index: int, name: str, illegal: bool, reason: str) -> None:
        super().__init__(index, name, illegal, reason)
        self.index, self.name, self.illegal, self.reason = index, name, illegal, reason

    @staticmethod
    def of(error: BaseException, name: str, index: int = 0) -> "BotFailed":
        """What went wrong while a bot had control, laid at that bot's door."""
        if isinstance(error, BotFailed):
            return type(error)(index, name, error.illegal, error.reason)
        if isinstance(error, IllegalMove):
            return _IllegalBotMove(index, name, True, printable(str(error)[:300]))
        ours = isinstance(error, ParlourError)
        return BotFailed(index, name, False, printable(str(error)[:300]) if ours else quote(error))

    def __str__(self) -> str:
        return (
            f"policy {quote(self.name)} {'moved illegally' if self.illegal else 'raised'}: "
            f"{self.reason}"
        )


class _IllegalBotMove(BotFailed, IllegalMove):
    """Either `except` catches it."""
