"""Scoring policies: one match, a tournament, or the fixed suite."""

from parlour.policies.policy import BotFailed

from .cluster import connected as ray_cluster
from .exact import nash_conv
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
    "nash_conv",
    "ray_cluster",
    "run_suite",
    "tournament",
    "write_report",
]
