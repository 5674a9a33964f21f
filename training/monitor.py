"""What a run shows of its progress: a progress bar, TensorBoard logs, a CSV file and a plot."""

import contextlib
import csv
import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from rich import progress as bars
from rich.console import Console
from torch.utils.tensorboard import SummaryWriter

from parlour.core.errors import ParlourError, quote
from parlour.core.files import write_atomically
from parlour.core.version import __version__
from parlour.evaluation.statistics import mean_interval

from .checkpoint import Check, Progress
from .folder import LOG_SUFFIX, LOGS, METRICS
from .recipe import Recipe


@contextlib.contextmanager
def monitor(
    progress: Progress, folder: Path, quiet: bool
) -> Iterator[Callable[[Mapping[str, float], Check | None], None]]:
    """Yield a function to call after each update, with its metrics and its check if it had one."""
    columns = bars.BarColumn(20), bars.TaskProgressColumn(), bars.TimeRemainingColumn()
    console = Console(stderr=True, quiet=quiet)
    bar = bars.Progress(*columns, "{task.description}", console=console, refresh_per_second=2)
    task = bar.add_task("starting", total=1)
    baseline = progress.recipe.baseline

    def show(metrics: Mapping[str, float], check: Check | None) -> None:
        text = f"{progress.steps:,} steps, {metrics['steps_per_second']:,.0f}/s"
        scalars = {f"train/{name}": value for name, value in metrics.items()}
        if progress.curve:
            text += f", {progress.curve[-1].win_rate:.1%} against {baseline}"
        if check:
            scalars[f"strength/against_{baseline}"] = check.win_rate
            if check.sure_misses is not None:
                scalars["strength/sure_misses"] = check.sure_misses
            if not console.is_terminal:
                console.print(f"{progress.fraction:4.0%}  {text}")
            write_metrics(folder / METRICS, progress.curve)
        bar.update(task, completed=progress.fraction, description=text)
        with _writing(folder / LOGS):
            for tag, value in scalars.items():
                log.add_scalar(tag, value, progress.steps)

    # Trackers such as Weights & Biases find a run by hooking this class.
    with _writing(folder / LOGS):
        log = SummaryWriter(str(folder / LOGS), filename_suffix=LOG_SUFFIX, flush_secs=5)
    try:
        with bar:
            yield show
    finally:
        with _writing(folder / LOGS):
            log.close()


@contextlib.contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ParlourError(f"cannot write {quote(str(path))}: {error.strerror}") from None


def write_metrics(path: Path, curve: Sequence[Check]) -> None:
    """One row for each check."""
    text, names = io.StringIO(), sorted({name for check in curve for name in check.metrics})
    strength = "win_rate", "win_rate_low", "win_rate_high", "par", "sure_misses"
    rows = csv.writer(text)
    rows.writerow(["steps", "seconds", *strength, *names])
    for check in curve:
        values = check.win_rate, *check.interval, check.par, check.sure_misses
        rows.writerow([check.steps, check.seconds, *values, *map(check.metrics.get, names)])
    write_atomically(path, text.getvalue().encode())


def mean_curve(seeds: Sequence[Sequence[Check]]) -> np.ndarray:
    """Rows of steps, win rate, and the two ends of its 95% interval.

    For several seeds the interval is across the seeds, and for one seed it is across the deals.
    """
    curves = [np.array([(c.steps, c.win_rate, *c.interval) for c in curve]) for curve in seeds]
    if len(curves) == 1:
        return curves[0]
    # With a budget in minutes, seeds are checked at different steps. Use their common range.
    first, last = max(curve[0, 0] for curve in curves), min(curve[-1, 0] for curve in curves)
    steps = np.unique(curves[0][:, 0].clip(first, last))
    rates = np.array([np.interp(steps, curve[:, 0], curve[:, 1]) for curve in curves])
    return np.column_stack([steps, rates.mean(0), [*map(mean_interval, rates.T)]])


def draw_curves(
    path: Path, first: Recipe, recipes: Mapping[str, Sequence[Sequence[Check]]]
) -> None:
    """A line and a band for each recipe, from the checks of each of its seeds."""
    figure = Figure((7, 4), dpi=120, layout="constrained")
    axes = figure.add_subplot(
        xlabel="million steps", ylabel=f"win rate against {first.baseline}, with 95% interval"
    )
    for name, seeds in recipes.items():
        steps, wins, low, high = mean_curve(seeds).T
        label = name.replace("$", r"\$") + f" (mean of {len(seeds)} seeds)" * (len(seeds) > 1)
        axes.plot(steps / 1e6, wins, marker=".", label=label)
        axes.fill_between(steps / 1e6, low, high, alpha=0.15)
    axes.axhline(seeds[0][-1].par, color="grey", linestyle="--", label="par")
    axes.set_title(str(first.main_table()), parse_math=False)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(edgecolor="none", framealpha=1)
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", metadata={"Software": f"Parlour {__version__}"})
    write_atomically(path, buffer.getvalue())
