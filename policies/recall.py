"""TEMPORARY."""

from .memory import MOST_EVENTS  # noqa: F401
