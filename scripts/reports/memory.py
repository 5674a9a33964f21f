"""The memory benchmark: how well, how soon and how far back a network learns to remember.

Each network is trained from scratch on configurations of increasing size, and then plays against
`expert`. Finished runs are kept, so a benchmark that was stopped can continue.
"""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from matplotlib.figure import Figure

from parlour import evaluation, policies, training
from parlour.core.errors import as_key, one_of
from parlour.envs.engine.records import Array
from parlour.training.folder import CHECKPOINT

# Each configuration's players, families and training steps. None means the game's default deck.
LADDER = ((3, 3, 100_000), (4, 6, 200_000), (4, None, 500_000))
LENGTHS, DEALS, CHECKS, CHECK_DEALS = (2, 8, 32, 128), 150, 6, 40
NO_MEMORY = "none"  # Our counting network, with the encoding `hand`, which has no history.


class Forgetful:
    """A policy that is shown only the newest events."""

    def __init__(self, bot: policies.Bot, length: int) -> None:
        self._bot, self.encoding, self.history_length = bot, bot.encoding, bot.history_length
        events = bot.layout.table.get("events", slice(0, 0))
        self._forgotten = slice(events.start + 4 * length, events.stop)
        if bot.has_memory:
            self.initial_state = bot.initial_state

    def act(self, observations: Array, *rest: Array) -> Any:
        observations[:, self._forgotten] = 0
        return self._bot.act(observations, *rest)


def measure(game: str, network: str, rung: int, seed: int, out: Path) -> tuple[Array, Array]:
    """Train one network, and return two arrays.

    The rows of the first are (steps, win rate, sure misses) during training. The rows of the second
    are (events shown, win rate, sure misses) after training.
    """
    players, families, steps = LADDER[rung]
    rules: dict[str, Any] = {"families": families} if families else {}
    folder = out / f"{game}-{as_key(network.replace(':', ' '))}-table{rung}-seed{seed}"
    run = training.train(
        game,
        out=folder,
        network="counting" if network == NO_MEMORY else network,
        encoding="hand" if network == NO_MEMORY else "events",
        players=players,
        rules=rules,
        steps=steps,
        seed=seed,
        threads=1,
        checks=CHECKS,
        check_deals=CHECK_DEALS,
        resume=(folder / CHECKPOINT).exists(),
        quiet=True,
    )
    if not (kept := folder / "by_length.csv").exists():
        bot, rows = policies.load(run.policy, game, players, **rules), []
        for length in LENGTHS:
            cut = Forgetful(bot, length)
            score = evaluation.evaluate(game, cut, "expert", players, DEALS, **rules)
            rows.append((length, score.win_rate, score.sure_misses))
        np.savetxt(kept, np.array(rows), delimiter=",")
    curve = [(check.steps, check.win_rate, check.sure_misses) for check in run.curve]
    return np.array(curve), np.loadtxt(kept, delimiter=",")


def draw(row: Any, name: str, seeds: list[tuple[Array, Array]]) -> None:
    """Plot the mean of the seeds, with a band from the lowest seed to the highest."""
    for pair, runs in zip((row[:2], row[2:]), zip(*seeds, strict=True), strict=True):
        for axes, percents in zip(pair, 100 * np.array(runs).T[1:], strict=True):
            axes.plot(runs[0][:, 0], percents.mean(1), marker=".", label=name.replace("$", r"\$"))
            axes.fill_between(runs[0][:, 0], percents.min(1), percents.max(1), alpha=0.2)


def label(row: Any, table: str, players: int) -> None:
    for axes, what in zip(row, ("wins", "sure misses") * 2, strict=True):
        axes.set_title(f"{table}: {what}, %", fontsize=10)
        if what == "wins":
            axes.axhline(100 / players, color="grey", linestyle="--", linewidth=1)
        axes.set_ylim(bottom=0)
        axes.spines[["top", "right"]].set_visible(False)
    for axes in row[:2]:
        axes.set_xlabel("thousand steps")
        axes.xaxis.set_major_formatter(lambda steps, _: f"{steps / 1000:.0f}")
    for axes in row[2:]:
        axes.set(xscale="log", xlabel="events shown after training")
        axes.set_xticks(LENGTHS, map(str, LENGTHS))
        axes.minorticks_off()


def main(
    networks: Annotated[
        list[str] | None, typer.Argument(help="none, gru, transformer, counting or module:object.")
    ] = None,
    game: Annotated[str, typer.Option(help="happy_families or sept_familles.")] = "happy_families",
    seeds: Annotated[int, typer.Option(min=1)] = 3,
    out: Annotated[Path, typer.Option(help="For the runs and memory.png.")] = Path("runs/memory"),
) -> None:
    game = one_of("game", game, ("happy_families", "sept_familles"))
    names = networks or [NO_MEMORY, "gru", "transformer", "counting"]
    figure = Figure((14, 8), dpi=90, layout="constrained")
    grid: Any = figure.subplots(len(LADDER), 4)
    print("| Wins (sure misses) |", " | ".join(names), "|\n" + "|---" * (1 + len(names)) + "|")
    for rung, (players, families, _) in enumerate(LADDER):
        table, cells = f"{players} players, {families or 'all'} families", []
        for name in names:
            results = [measure(game, name, rung, seed, out) for seed in range(seeds)]
            _, wins, misses = 100 * np.mean([by_length[-1] for _, by_length in results], 0)
            cells.append(f"{wins:.1f} ({misses:.1f})")
            draw(grid[rung], name, results)
        label(grid[rung], table, players)
        print(f"| {table} |", " | ".join(cells), "|", flush=True)
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    figure.savefig(out / "memory.png")


if __name__ == "__main__":
    typer.run(main)
