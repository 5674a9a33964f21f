"""Playing batches of games for a learner, ours or a user's."""

from .collector import Collector
from .rollout import Rollout

__all__ = ["Collector", "Rollout"]
