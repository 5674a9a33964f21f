"""Showing a run: the progress bar, TensorBoard logs and the learning curve."""

import io
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from rich import progress as bars
from rich.console import Console
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from parlour.core.errors import ParlourError, quote
from parlour.core.files import write_atomically
from parlour.core.version import __version__

from .checkpoint import Check, Progress
from .folder import new_log


class Monitor:
    def __init__(self, folder: Path, quiet: bool) -> None:
        self._log = new_log(folder)
        columns = bars.BarColumn(20), bars.TaskProgressColumn(), bars.TimeRemainingColumn()
        console = Console(stderr=True, quiet=quiet)
        self.bar = bars.Progress(
            *columns, "{task.description}", console=console, refresh_per_second=2
        )
        self._task = self.bar.add_task("starting", total=1)

    def show(self, progress: Progress, metrics: Mapping[str, float], checked: bool) -> None:
        speed = progress.steps / progress.seconds
        text = f"{progress.steps:,} steps, {speed:,.0f}/s"
        scalars = {f"train/{name}": value for name, value in metrics.items()}
        scalars["train/steps_per_second"] = speed
        if progress.curve:
            text += f", {progress.curve[-1].win_rate:.1%} against expert"
        if checked:
            scalars["strength/against_expert"] = progress.curve[-1].win_rate
            if progress.curve[-1].sure_misses is not None:
                scalars["strength/sure_misses"] = progress.curve[-1].sure_misses
            if not self.bar.console.is_terminal:
                self.bar.console.print(f"{progress.fraction:4.0%}  {text}")
        self.bar.update(self._task, completed=progress.fraction, description=text)
        self._write(progress.steps, scalars)

    def _write(self, step: int, scalars: Mapping[str, float]) -> None:
        """In this thread: TensorBoard's background writer would hang on a full disk."""
        values = [Summary.Value(tag=tag, simple_value=value) for tag, value in scalars.items()]
        event = Event(wall_time=time.time(), step=step, summary=Summary(value=values))
        try:
            self._log.parent.mkdir(exist_ok=True)
            with self._log.open("ab") as file:
                RecordWriter(file).write(event.SerializeToString())
        except OSError as error:
            raise ParlourError(f"cannot write {quote(str(self._log))}: {error.strerror}") from None


def draw_curves(path: Path, title: str, curves: Mapping[str, Sequence[Check]]) -> None:
    figure = Figure((7, 4), dpi=120, layout="constrained")
    axes = figure.add_subplot(
        xlabel="million steps", ylabel="wins against expert, with 95% interval"
    )
    for label, curve in curves.items():
        steps, wins = [check.steps / 1e6 for check in curve], [check.win_rate for check in curve]
        axes.plot(steps, wins, marker=".", label=label.replace("$", r"\$"))
        axes.fill_between(steps, *np.transpose([check.interval for check in curve]), alpha=0.15)
    axes.axhline(curve[-1].par, color="grey", linestyle="--", label="par")
    axes.set_title(title, parse_math=False)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", metadata={"Software": f"Parlour {__version__}"})
    write_atomically(path, buffer.getvalue())
