"""How well `win_chance` is calibrated: python -m parlour.scripts.reports.calibration [GAMES]."""

import itertools
import sys

import numpy as np

from parlour.envs import Batch, Rules, held_out_deals
from parlour.envs.engine.records import Array
from parlour.policies.loading import shipped_file
from parlour.policies.trained import TrainedBot

BANDS, TOLERANCE = (0, 0.05, 0.15, 0.3, 0.5, 0.7, 0.9, 1), 0.05
CONFIGURATIONS = [
    *(
        Rules.of(game, 4, **options)
        for game in ("happy_families", "sept_familles")
        for options in ({}, {"teams": True}, {"tiebreak": "replay"})
    ),
    *(
        Rules.of("sevens", players, hands=hands, scoring=scoring)
        for players, hands in ((4, 1), (4, 3), (3, 5), (2, 3), (8, 3))
        for scoring in ("cards", "pips")
    ),
]


def forecasts(bot: TrainedBot, games: int) -> tuple[Array, Array]:
    """The estimated win chance and the actual share of the win, at each decision in self-play."""
    rules, layout = bot.rules, bot.layout
    batch = Batch(rules, games, 0, None, layout.history_length, redeal=False)
    step, seen = batch.reset(deals=held_out_deals(0, games)), []
    while len(rows := np.flatnonzero(~step.done)):
        seen.append((bot.win_chances(batch.observe(rows, layout)[0]), rows, step.seat[rows]))
        step = batch.step(bot.choose(batch, rows)[0], rows)
    chances, rows, seats = map(np.concatenate, zip(*seen, strict=True))
    shares = step.winners / step.winners.sum(1, keepdims=True) * rules.players / rules.sides
    return chances, shares[rows, seats]


def by_band(rules: Rules, games: int) -> Array:
    """For each bin of `grandmaster`'s estimates: the mean estimate, and the mean share won."""
    chances, shares = forecasts(TrainedBot(shipped_file("grandmaster", rules.game), rules), games)
    bands = np.digitize(chances, BANDS[1:-1])
    sums = np.stack([np.bincount(bands, chances), np.bincount(bands, shares)], 1)
    return sums / np.bincount(bands)[:, None]


def main(games: int) -> None:
    names = [f"{low:.0%} to {high:.0%}" for low, high in itertools.pairwise(BANDS)]
    print("| Estimated / won, in % |", " | ".join(names), "|\n" + "|---" * len(BANDS) + "|")
    largest_gap = 0.0
    for rules in CONFIGURATIONS:
        means = by_band(rules, games)
        print(f"| {rules} |", " | ".join(f"{a:.1f} / {b:.1f}" for a, b in 100 * means), "|")
        largest_gap = max(largest_gap, np.abs(np.diff(means)).max())
    print(f"\nThe largest gap is {100 * largest_gap:.1f} points.")
    sys.exit(bool(largest_gap > TOLERANCE))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 4000)
