"""How often the suite's interval covers the true headline.

Usage: python -m parlour.scripts.reports.coverage GAME POLICY [RUNS]. Each run is a quick suite on
different deals. The mean of the other runs is used as the true headline.
"""

import sys

import numpy as np

from parlour.evaluation import run_suite


def main(game: str, policy: str, runs: str = "40") -> None:
    results = [run_suite(game, policy, quick=True, seed=seed) for seed in range(int(runs))]
    headlines = np.array([result.headline for result in results])
    low, high = np.array([result.interval for result in results]).T
    long_run = (headlines.sum() - headlines) / (len(headlines) - 1)
    print(
        f"{((low < long_run) & (long_run < high)).sum()} of {runs} intervals cover "
        f"{headlines.mean():.2%}. They claim ± {50 * (high - low).mean():.2f} points, "
        f"and the runs spread by ± {196 * headlines.std(ddof=1):.2f}."
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
