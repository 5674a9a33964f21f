"""Results as tables of text, which a terminal, a notebook and a report all show."""

from pathlib import Path
from typing import Any, NamedTuple

from parlour.core.errors import printable

from .statistics import Interval


class Sheet(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


class Tabulated:
    """A result that a notebook shows as its sheets."""

    def sheets(self) -> list[Sheet]:
        """The result as tables, each with a `title`, a `header` and `rows` of text."""
        return [sheet for sheet in self._sheets() if sheet.rows]

    def _sheets(self) -> list[Sheet]:
        raise NotImplementedError

    def _repr_html_(self) -> str:
        return render("sheets.html", sheets=self.sheets())


def render(template: str, **values: Any) -> str:
    import jinja2

    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        finalize=lambda value: printable(str(value)),
    )
    return pages.get_template(template).render(values)


def rate_text(rate: float, interval: Interval) -> str:
    return f"{rate:.1%} ({100 * interval[0]:.1f} to {100 * interval[1]:.1f})"
