"""Evaluating policies: one match, a tournament, the benchmark suite, or a review of one game."""

from parlour.policies.policy import BotFailed

from .benchmark import SuiteResult, run_suite
from .cluster import connected as ray_cluster
from .exact import nash_conv
from .reports import write_report
from .reviews import Review, Verdict, review
from .scoring import Score, evaluate
from .tournaments import Tournament, tournament

__all__ = [
    "BotFailed",
    "Review",
    "Score",
    "SuiteResult",
    "Tournament",
    "Verdict",
    "evaluate",
    "nash_conv",
    "ray_cluster",
    "review",
    "run_suite",
    "tournament",
    "write_report",
]
