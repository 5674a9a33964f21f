"""What a match can leave behind: each deal's result, and each game's record."""

import csv
import io
import itertools
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from parlour.core.errors import printable, quote
from parlour.core.files import FileKind, PathLike, check_writable
from parlour.core.version import __version__
from parlour.envs import Game, ParlourError, Rules, save_record
from parlour.envs.engine.records import Array

from .matches import Outcome

_COLUMNS = ("deal", "seed", "win_rate", "stalled")
RESULTS = FileKind("a results file of `evaluate`", rb"\Adeal,seed,win_rate,stalled,")


def csv_text(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """The last column names this release."""
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    writer.writerow([*header, "parlour"])
    writer.writerows([*map(_inert, row), __version__] for row in rows)
    return buffer.getvalue()


def _inert(cell: Any) -> Any:
    """Spreadsheets run a cell that starts like a formula."""
    if not isinstance(cell, str):
        return cell
    return "'" * cell.lstrip().startswith(("=", "+", "-", "@")) + printable(cell)


def write_results(
    path: PathLike, names: Sequence[str], lineups: Array, deals: Array, outcome: Outcome
) -> None:
    """A row for each deal played. `lineups` has each seat's index in `names`, before rotation."""
    seats = [f"seat_{seat}" for seat in range(lineups.shape[1])]
    played = len(outcome.shares)
    columns = (deals[:played], outcome.shares[:, 0], outcome.stalls, lineups[:played])
    rows = (
        [deal, seed, rate, stalled, *(names[index] for index in lineup)]
        for deal, (seed, rate, stalled, lineup) in enumerate(
            zip(*(column.tolist() for column in columns), strict=True)
        )
    )
    text = csv_text([*_COLUMNS, *seats], rows)
    RESULTS.write(path, text.encode())


def spare_name(path: PathLike) -> Path:
    """Where a part of the results can go, with no earlier file lost."""
    path = Path(path)
    others = (path.with_stem(f"{path.stem}-unfinished{count}") for count in itertools.count(1))
    return next(name for name in itertools.chain([path], others) if not name.is_file())


def count_records(folder: PathLike) -> int:
    return len(list(Path(folder).glob("deal*-seat*.json")))


def check_records_folder(folder: PathLike) -> None:
    check_writable(Path(folder, _record_name(0, 0)))
    if count_records(folder):
        raise ParlourError(f"{quote(str(folder))} already holds records: name another folder")


def write_records(
    folder: PathLike, rules: Rules, deals: Array, first: int, outcome: Outcome, illegal: str
) -> None:
    """The games of one piece, which starts at deal `first`."""
    for seat, games in enumerate(outcome.actions):
        for deal, actions in enumerate(games, first):
            game = Game(rules, int(deals[deal]), illegal=illegal)
            for action in actions.tolist():
                game.step(action)
            save_record(game, Path(folder, _record_name(deal, seat)))


def _record_name(deal: int, seat: int) -> str:
    return f"deal{deal}-seat{seat}.json"
