"""Confidence intervals that treat a deal, not a game, as one sample."""

import math

from scipy.special import stdtrit

from parlour.envs.engine.records import Array

Interval = tuple[float, float]


def rate_interval(per_deal: Array) -> Interval:
    """A 95% interval for the mean of rates from 0 to 1.

    This is a Wilson interval, using the effective sample size, so it stays accurate near 0 and 1.
    It is at least as wide as the rule of three (3 / deals) gives, to allow for a kind of deal that
    is too rare to have appeared in the sample.
    """
    deals, mean = len(per_deal), float(per_deal.mean())
    variance = float(per_deal.var(ddof=1)) / deals if deals > 1 else 0.0
    unseen = min(1.0, 3 / deals)
    low, high = mean * (1 - unseen), mean + (1 - mean) * unseen
    if variance < 1e-15:
        return low, high
    spread = float(stdtrit(deals - 1, 0.975)) ** 2 * variance / (mean * (1 - mean))
    centre, half = mean + spread / 2, math.sqrt(spread * mean * (1 - mean) + spread**2 / 4)
    return min(low, (centre - half) / (1 + spread)), max(high, (centre + half) / (1 + spread))


def mean_interval(rates: Array) -> Interval:
    """Student's 95% t interval for the mean of a few rates, such as one for each training seed."""
    half = float(stdtrit(len(rates) - 1, 0.975) * rates.std(ddof=1)) / math.sqrt(len(rates))
    return max(0.0, float(rates.mean()) - half), min(1.0, float(rates.mean()) + half)


def difference_interval(first: Array, second: Array) -> Interval:
    """A 95% interval for the difference between two rates measured on the same deals."""
    low, high = rate_interval((first - second + 1) / 2)
    return 2 * low - 1, 2 * high - 1
