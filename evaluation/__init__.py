"""Scoring policies: one match, a tournament, or the fixed suite."""

from .matches import BotFailed
from .reports import write_report
from .scoring import Score, evaluate
from .suites import SuiteResult, run_suite
from .tournaments import Tournament, tournament

__all__ = [
    "BotFailed",
    "Score",
    "SuiteResult",
    "Tournament",
    "evaluate",
    "run_suite",
    "tournament",
    "write_report",
]
