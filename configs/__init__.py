"""Training recipes. A package only so that they are installed."""

__all__: list[str] = []
