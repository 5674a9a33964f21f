"""Ranking and rating policies, whose strength may not be transitive."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from parlour.envs.engine.records import Array

ELO = 400 / math.log(10)
RATED_WINS = 20_000  # The rating library takes a list of single wins, so this caps its length.


class MixedTable(NamedTuple):
    seated: Array  # The policy at each seat.
    shares: Array  # Each policy's share of the win: deals x policies.
    games: int


def ratings(tables: Sequence[MixedTable], rated: Sequence[int]) -> tuple[Array, Array]:
    """Fit Luce's model, in which a seat's chance to win is proportional to its policy's strength.

    Returns the Elo ratings of the `rated` policies, with a mean of 0, and their 95% margins.
    """
    import choix  # It loads much of SciPy.

    count, wins = tables[0].shares.shape[1], list[tuple[int, tuple[int, ...]]]()
    for seated, shares, games in tables:
        counts = shares.mean(0) * min(games, RATED_WINS / len(tables))
        for winner, place in zip(*np.unique(seated, return_index=True), strict=True):
            wins += [(winner, tuple(np.delete(seated, place)))] * round(counts[winner])
    strengths = choix.ilsr_top1(count, wins, alpha=0.1, max_iter=1000, tol=1e-4)

    # Use the sandwich estimator, because the games of one deal are correlated. `scatter` starts at
    # one game's variance. Otherwise a policy that never wins would have a standard error of 0.
    information = np.zeros((count, count))
    scatter = np.eye(count) * (len(tables[0].shares) / tables[0].games) ** 2
    for seated, shares, _ in tables:
        odds = np.bincount(seated, np.exp(strengths[seated]), count)
        expected = odds / odds.sum()
        information += len(shares) * (np.diag(expected) - np.outer(expected, expected))
        scatter += (shares - expected).T @ (shares - expected)
    inverse = np.linalg.pinv(information, 1e-10)[rated]
    inverse -= inverse.mean(0)
    errors = np.sqrt(np.diag(inverse @ scatter @ inverse.T))
    return ELO * (strengths[rated] - strengths[rated].mean()), 1.96 * ELO * errors


def lottery_ranks(margins: Array) -> tuple[Array, Array]:
    """Give rank 1 to the policies in a maximal lottery, remove them, repeat for rank 2, and so on.

    `margins[a, b]` is a's lead in win rate over b. Returns each policy's rank, and its weight in
    that rank's lottery. Policies with identical margins share a weight evenly.
    """
    _, firsts, kinds, copies = np.unique(margins, True, True, True, axis=0)
    ranks, weights = np.zeros(len(firsts), int), np.zeros(len(firsts))
    while len(left := np.flatnonzero(ranks == 0)):
        weights[left] = _maximal_lottery(margins[np.ix_(firsts[left], firsts[left])])
        ranks[left[weights[left] > 0]] = ranks.max() + 1
    return ranks[kinds.ravel()], (weights / copies)[kinds.ravel()]


def _maximal_lottery(margins: Array) -> Array:
    """A mixture that no policy beats, and that strictly beats every policy that it leaves out.

    By Tucker's theorem such a mixture exists. It includes every policy of any unbeaten mixture.
    """
    from scipy.optimize import linprog

    count = len(margins)
    leads = margins.T / (np.abs(margins).max() or 1)
    # The last variable, which is maximised, is the smallest sum of a policy's weight and the
    # mixture's lead over that policy.
    ones = np.ones((count, 1))
    limits = np.block([[-leads, 0 * ones], [-leads - np.eye(count), ones]])
    last = np.eye(count + 1)[-1]
    mix = linprog(-last, limits, np.zeros(2 * count), [1 - last], [1]).x[:-1]
    return np.where(mix > leads @ mix, mix, 0)


def cycles(beats: Array) -> list[tuple[int, int, int]]:
    """Every set of three policies that beat one another in a cycle, listed once."""
    rings = itertools.permutations(range(len(beats)), 3)
    return [(a, b, c) for a, b, c in rings if a < min(b, c) and beats[[a, b, c], [b, c, a]].all()]
