"""Scoring policies: one match, a tournament, or the fixed suite."""

from .cluster import connected as ray_cluster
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
    "ray_cluster",
    "run_suite",
    "tournament",
    "write_report",
]
