"""Is `win_chance` true? Run python -m parlour.scripts.reports.calibration."""

import numpy as np

from parlour import policies
from parlour.envs import GAMES, Batch, held_out_deals
from parlour.envs.engine.records import Array
from parlour.policies.trained import TrainedBot

GAME_COUNT, BANDS = 4000, (0, 0.05, 0.15, 0.3, 0.5, 0.7, 0.9, 1)


def forecasts(bot: TrainedBot, games: int) -> tuple[Array, Array]:
    """At every decision of its games against itself: the chance given, and the share won."""
    layout = bot.layout
    batch = Batch(bot.rules, games, 0, None, layout.history_length, redeal=False)
    step, seen = batch.reset(deals=held_out_deals(0, games)), []
    while len(rows := np.flatnonzero(~step.done)):
        observations, masks = batch.observe(rows, layout)
        logits, chances = bot.outputs(["logits", "win_chance"], observations)
        seen.append((chances, rows, step.seat[rows]))
        actions = batch.random_actions()
        actions[rows] = np.where(masks, logits, -np.inf).argmax(1)
        step = batch.step(actions)
    chances, rows, seats = map(np.concatenate, zip(*seen, strict=True))
    return chances, (step.winners / step.winners.sum(1, keepdims=True))[rows, seats]


def main() -> None:
    columns = []
    for game in GAMES:
        bot = policies.load("grandmaster", game)
        assert isinstance(bot, TrainedBot)
        chances, shares = forecasts(bot, GAME_COUNT)
        bands = np.digitize(chances, BANDS[1:-1])
        chosen = (bands == band for band in range(len(BANDS) - 1))
        columns.append([f"{chances[b].mean():.1%}, won {shares[b].mean():.1%}" for b in chosen])
    print("| `win_chance` |", " | ".join(GAMES.values()), "|\n" + "|---" * (1 + len(GAMES)) + "|")
    for low, high, *cells in zip(BANDS, BANDS[1:], *columns, strict=False):
        print(f"| {low:.0%} to {high:.0%} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
