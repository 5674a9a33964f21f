"""A tournament as tables, for the terminal, JSON, CSV and one self-contained HTML page."""

import base64
import dataclasses
import io
import json
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from parlour.core.errors import printable
from parlour.core.files import PathLike, check_writable, write_atomically
from parlour.envs import Rules

from .details import csv_text
from .scoring import Score
from .tournaments import Tournament


class Sheet(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


def rate_text(score: Score) -> str:
    return f"{score.win_rate:.1%} ({100 * score.interval[0]:.1f} to {100 * score.interval[1]:.1f})"


def sheets(results: Tournament) -> list[Sheet]:
    names = [entrant.name for entrant in results.entrants]
    standings = [
        [
            entrant.name,
            "" if entrant.rating is None else f"{entrant.rating:+.0f}",
            f"{entrant.games:,}",
            f"{entrant.stalled:,}",
            str(entrant.illegal_moves),
            f"{1e6 * entrant.seconds / entrant.moves:,.1f}" if entrant.moves else "",
        ]
        for entrant in sorted(
            results.entrants, key=lambda entrant: (entrant.rating is None, -(entrant.rating or 0))
        )
    ]
    gaps = [
        [
            gap.first,
            gap.second,
            f"{100 * gap.difference:+.1f}",
            f"{100 * gap.interval[0]:+.1f} to {100 * gap.interval[1]:+.1f}",
        ]
        for gap in results.differences
    ]
    every = [
        Sheet(
            "Ratings from mixed tables",
            ["policy", "Elo", "games", "stalled", "illegal", "µs a move"],
            standings,
        ),
        _cross_table("Each row against a table of the column", names, results.alone),
        _cross_table("Evenly split tables", names, results.split),
        Sheet(
            "Paired differences against the whole field",
            ["first", "second", "points", "95% interval"],
            gaps,
        ),
        Sheet(
            "Withdrawn",
            ["policy", "reason"],
            [[e.name, e.failure] for e in results.entrants if e.failure],
        ),
    ]
    return [sheet for sheet in every if sheet.rows]


def _cross_table(title: str, names: list[str], scores: Sequence[Score]) -> Sheet:
    cells = {(score.policy, score.against): rate_text(score) for score in scores}
    rows = [[row, *(cells.get((row, column), "") for column in names)] for row in names if scores]
    return Sheet(
        f"{title} (par {scores[0].par:.1%}, 95% intervals)" if scores else title, ["", *names], rows
    )


def as_json(results: Tournament) -> str:
    return json.dumps(dataclasses.asdict(results), indent=2)


def as_csv(results: Tournament) -> str:
    return csv_text(
        ["policy", "against", "seats", "par", "win_rate", "low", "high", "games", "stalled"],
        (
            [s.policy, s.against, s.seats, s.par, s.win_rate, *s.interval, s.games, s.stalled]
            for s in results.alone + results.split
        ),
    )


def as_html(results: Tournament) -> str:
    import jinja2

    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        finalize=lambda value: printable(str(value)),
    )
    table = Rules.of(results.game, results.players, **results.rules)
    return pages.get_template("report.html").render(
        results=results, table=table, sheets=sheets(results), plot=_plot(results)
    )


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
        figure.legend(title="against a table of", loc="outside right upper", frameon=False)
    rates.set_xlabel("wins, with par dashed")
    rates.xaxis.set_major_formatter(PercentFormatter(1))
    buffer = io.BytesIO()
    # Text is left for the browser to draw, since it has fonts for every script.
    with rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(buffer, format="svg", metadata={"Date": None})
    return base64.b64encode(buffer.getvalue()).decode()


_FILES = {"results.json": as_json, "results.csv": as_csv, "report.html": as_html}


def check_report_folder(folder: PathLike) -> None:
    for name in _FILES:
        check_writable(Path(folder, name))


def write_report(results: Tournament, folder: PathLike) -> None:
    """Write results.json, results.csv and report.html."""
    for name, write in _FILES.items():
        write_atomically(Path(folder, name), write(results).encode(errors="replace"))
