"""Strength against memory: python -m parlour.scripts.reports.memory [lengths | encodings].

`lengths` prints a table and draws docs/pictures/memory.png. Runs are kept in runs/memory, so a
report that was stopped goes on from where it was.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from parlour.envs import GAMES
from parlour.training import train
from parlour.training.checkpoint import Check
from parlour.training.folder import CHECKPOINT

RUNS, PICTURE = Path("runs/memory"), Path("docs/pictures/memory.png")
LENGTHS, LENGTH_STEPS, LENGTH_DEALS = (4, 8, 16, 32, 64, 128), 600_000, 1000
SEEDS = {"happy_families": 3}
ENCODING_STEPS, ENCODING_DEALS = 3_000_000, 12_500


def measure(game: str, deals: int, **settings: Any) -> Check:
    """Train from scratch by the default recipe, then play three `expert` from every seat."""
    out = RUNS / "-".join(map(str, [game, *settings.values()]))
    resume = (out / CHECKPOINT).exists()
    run = train(
        game, out=out, resume=resume, quiet=True, threads=1, checks=1, check_deals=deals, **settings
    )
    return run.curve[-1]


def _cell(check: Check) -> str:
    return f"{100 * check.win_rate:.1f} ± {50 * (check.interval[1] - check.interval[0]):.1f}"


def _print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def _print_header(first: str) -> None:
    _print_row(first, *GAMES.values())
    print("|---" * (1 + len(GAMES)) + "|")


def encodings() -> None:
    _print_header("Encoding")
    for name in ("events", "history"):
        row = [measure(game, ENCODING_DEALS, encoding=name, steps=ENCODING_STEPS) for game in GAMES]
        _print_row(f"`{name}`", *map(_cell, row))


def lengths() -> None:
    _print_header("Events remembered")
    wins: dict[str, list[list[float]]] = {game: [] for game in GAMES}
    for length in LENGTHS:
        for game, rows in wins.items():
            settings = {"encoding": "events", "history_length": length, "steps": LENGTH_STEPS}
            seeds = range(SEEDS.get(game, 1))
            checks = [measure(game, LENGTH_DEALS, **settings, seed=seed) for seed in seeds]
            rows.append([100 * check.win_rate for check in checks])
        _print_row(length, *(", ".join(f"{win:.1f}" for win in row[-1]) for row in wins.values()))
    draw(wins)


def draw(wins: dict[str, list[list[float]]]) -> None:
    """A dot for each seed, and a line through their means."""
    figure = Figure((6.4, 3.8), dpi=120, layout="constrained")
    axes = figure.add_subplot(
        xlabel="events remembered", ylabel="wins against three expert, %", xscale="log"
    )
    for game, rows in wins.items():
        (line,) = axes.plot(LENGTHS, np.mean(rows, 1), label=GAMES[game])
        axes.plot(LENGTHS, rows, ".", color=line.get_color())
    axes.axhline(25, color="grey", linestyle="--", linewidth=1, label="par")
    axes.set_xticks(LENGTHS, map(str, LENGTHS))
    axes.set_ylim(bottom=0)
    axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    PICTURE.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(PICTURE)


if __name__ == "__main__":
    reports = {"lengths": lengths, "encodings": encodings}
    for asked in sys.argv[1:] or reports:
        reports.get(asked, lambda: sys.exit(__doc__))()
