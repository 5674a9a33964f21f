"""The one loop that seats bots at a batch's games and plays them."""

from parlour.envs.lineup import CALLER, Lineup, Opponents, events_kept_for

__all__ = ["CALLER", "Lineup", "Opponents", "events_kept_for"]
