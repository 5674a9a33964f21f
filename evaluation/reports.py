"""A tournament as JSON, CSV and one self-contained HTML page."""

import base64
import dataclasses
import io
import json
import warnings
from operator import attrgetter
from pathlib import Path

import numpy as np

from parlour.core.errors import ParlourError, printable, quote
from parlour.core.files import FileKind, PathLike, write_atomically
from parlour.core.interrupts import ctrl_c_held
from parlour.envs import Rules

from .match_files import ILLEGAL_COLUMNS, csv_text
from .sheets import render
from .tournaments import Tournament


def as_json(results: Tournament) -> str:
    return json.dumps(dataclasses.asdict(results), indent=2)


def as_csv(results: Tournament) -> str:
    before = "policy", "against", "seats", "par", "win_rate"
    after = "games", "stalled", *ILLEGAL_COLUMNS
    rows = (
        [*attrgetter(*before)(score), *score.interval, *attrgetter(*after)(score)]
        for score in results.alone + results.split
    )
    return csv_text([*before, "low", "high", *after], rows)


def as_html(results: Tournament) -> str:
    rules = Rules.of(results.game, results.players, **results.rules)
    parts = {"rules": rules, "sheets": results.sheets(), "plot": _plot(results)}
    return render("report.html", results=results, **parts)


def _plot(results: Tournament) -> str:
    from matplotlib import rc_context
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    def label(name: str) -> str:
        return printable(name)[-28:].replace("$", r"\$")

    names = [entrant.name for entrant in results.entrants]
    figure = Figure((10, 1.6 + 0.55 * len(names)), layout="constrained")
    ratings, rates = figure.subplots(1, 2, sharey=True, width_ratios=(1, 2))
    ratings.barh(
        range(len(names)),
        [entrant.rating or 0 for entrant in results.entrants],
        0.6,
        color="#1f5c45",
        xerr=[np.ptp(entrant.rating_interval or 0) / 2 for entrant in results.entrants],
    )
    ratings.set_yticks(range(len(names)), map(label, names))
    ratings.set_xlabel("Elo")
    ratings.invert_yaxis()
    for column, name in enumerate(names):
        if scores := [score for score in results.alone if score.against == name]:
            heights = [
                names.index(score.policy) + 0.5 * (column + 0.5) / len(names) - 0.25
                for score in scores
            ]
            errors = [
                [abs(score.interval[end] - score.win_rate) for score in scores] for end in (0, 1)
            ]
            rates.errorbar(
                [score.win_rate for score in scores],
                heights,
                xerr=errors,
                fmt="o",
                label=label(name),
            )
    if results.alone:
        rates.axvline(results.alone[0].par, color="grey", linestyle="--")
        figure.legend(title="against copies of", loc="outside right upper", frameon=False)
    rates.set_xlabel("win rate (the dashed line is par)")
    rates.xaxis.set_major_formatter(PercentFormatter(1))
    buffer = io.BytesIO()
    # Text is left for the browser to draw, since it has fonts for every script.
    with rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(buffer, format="svg", metadata={"Date": None})
    return base64.b64encode(buffer.getvalue()).decode()


_REPORT = "part of a tournament's report"
_FILES = {
    "results.json": (as_json, FileKind(_REPORT, rb'\A\{\s+"game": .*"entrants": \[')),
    "results.csv": (as_csv, FileKind(_REPORT, rb"\Apolicy,against,seats,par,win_rate")),
    "report.html": (as_html, FileKind(_REPORT, rb"<title>Parlour tournament")),
}


def check_report_folder(folder: PathLike, overwrite: bool) -> bool:
    """Raise if `write_report` would refuse the folder. Returns whether it already has a report."""
    earlier = sum(kind.check(Path(folder, name)) for name, (_, kind) in _FILES.items()) > 0
    if earlier and not overwrite:
        raise ParlourError(
            f"{quote(str(folder))} already holds a report: use --overwrite or another folder"
        )
    return earlier


def write_report(results: Tournament, folder: PathLike, overwrite: bool = False) -> Path:
    """Write results.json, results.csv and a self-contained report.html.

    Args:
        folder: Where to write. It is created if necessary.
        overwrite: Replace an earlier report. An unfinished tournament never replaces
            one. Its report goes into the subfolder `unfinished` instead.

    Returns:
        The folder that was written to.
    """
    folder = Path(folder)
    if check_report_folder(folder, overwrite) and not results.complete:
        check_report_folder(folder := folder / "unfinished", overwrite)
    with ctrl_c_held():
        texts = {name: text_of(results) for name, (text_of, _) in _FILES.items()}
        for name, text in texts.items():
            write_atomically(folder / name, text.encode(errors="replace"))
    return folder
