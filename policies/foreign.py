"""TEMPORARY."""

from .user_bots import UserBot as ForeignBot  # noqa: F401
from .user_bots import blaming  # noqa: F401
