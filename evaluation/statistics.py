"""Intervals in which a deal, not a game, is the sample."""

import math

from scipy.special import stdtrit

from parlour.envs.engine.records import Array

Interval = tuple[float, float]


def rate_interval(per_deal: Array) -> Interval:
    """A 95% interval for the mean of rates from 0 to 1.

    This is Wilson's interval, at the number of coin tosses that would be as informative as
    these deals, so it stays honest near 0 and 1.
    """
    deals, mean = len(per_deal), float(per_deal.mean())
    variance = float(per_deal.var(ddof=1)) / deals if deals > 1 else 0.0
    if variance < 1e-15:
        unseen = min(1.0, 3 / deals)  # The share of deals that could differ without showing up.
        return mean * (1 - unseen), mean + (1 - mean) * unseen
    spread = stdtrit(deals - 1, 0.975) ** 2 * variance / (mean * (1 - mean))
    centre, half = mean + spread / 2, math.sqrt(spread * mean * (1 - mean) + spread**2 / 4)
    return float((centre - half) / (1 + spread)), float((centre + half) / (1 + spread))


def difference_interval(first: Array, second: Array) -> Interval:
    """A 95% interval for the difference between two rates measured on the same deals."""
    low, high = rate_interval((first - second + 1) / 2)
    return 2 * low - 1, 2 * high - 1
