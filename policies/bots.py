"""TEMPORARY."""

from .choosing import RESTLESS  # noqa: F401


def probabilities(bot, batch, rows):  # type: ignore[no-untyped-def]
    return bot.probabilities(batch, rows)
