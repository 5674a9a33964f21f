"""The files that a match can write: each deal's result, and each game's record."""

import csv
import io
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from parlour.core.errors import printable, quote
from parlour.core.files import FileKind, PathLike, check_writable
from parlour.core.version import __version__
from parlour.envs import Game, ParlourError, save_record

from .matches import Match, Piece, Steps, illegal_mode

_COLUMNS = ("deal", "seed", "win_rate", "stalled")
ILLEGAL_COLUMNS = ("illegal", "opponents_illegal")
RESULTS = FileKind("a results file of `evaluate`", rb"\Adeal,seed,win_rate,stalled,")


def csv_text(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """The rows as CSV, with a last column that names this release."""
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    writer.writerow([*header, "parlour"])
    writer.writerows([*map(_escaped, row), __version__] for row in rows)
    return buffer.getvalue()


def _escaped(cell: Any) -> Any:
    """Escape text that a spreadsheet would run as a formula."""
    if not isinstance(cell, str):
        return cell
    return "'" * cell.lstrip().startswith(("=", "+", "-", "@")) + printable(cell)


def write_results(path: PathLike, match: Match) -> None:
    """Write a row for each deal that was played. The seats are listed before rotation."""
    outcome, seats = match.outcome, [f"seat_{seat}" for seat in range(match.rules.players)]
    names = np.array([bot.name for bot in match.bots], object)[match.lineups]
    fouls = outcome.fouls[:, 0], outcome.fouls[:, 1:].sum(axis=1)
    columns = match.deals, outcome.shares[:, 0], outcome.stalls, *names.T, *fouls
    rows = zip(itertools.count(), *(column.tolist() for column in columns), strict=False)
    RESULTS.write(path, csv_text([*_COLUMNS, *seats, *ILLEGAL_COLUMNS], rows).encode())


def spare_name(path: PathLike) -> Path:
    """A path for partial results that does not replace an earlier file."""
    path = Path(path)
    others = (path.with_stem(f"{path.stem}-unfinished{count}") for count in itertools.count(1))
    return next(name for name in itertools.chain([path], others) if not name.is_file())


def count_records(folder: PathLike) -> int:
    return len(list(Path(folder).glob("deal*-seat*.json")))


def check_records_folder(folder: PathLike) -> None:
    check_writable(Path(folder, _record_name(0, 0)))
    if count_records(folder):
        raise ParlourError(f"{quote(str(folder))} already holds records: name another folder")


def recorder(folder: PathLike) -> Callable[[Piece, Steps], None]:
    """A function that saves the games of each piece of one match. Call it in the pieces' order."""
    numbers = itertools.count()

    def save(piece: Piece, steps: Steps) -> None:
        seeds, moves = piece.deals.tolist(), defaultdict[int, list[int]](list)
        for rows, actions in steps:
            for row, action in zip(rows.tolist(), actions.tolist(), strict=True):
                moves[row].append(action)
        seats = range(len(piece.rotations))
        for row, seed in enumerate(seeds):
            deal = next(numbers)
            for seat in seats:
                game = Game(piece.rules, seed, illegal=illegal_mode(piece.bots))
                for action in moves[seat * len(seeds) + row]:
                    game.step(action)
                save_record(game, Path(folder, _record_name(deal, seat)))

    return save


def _record_name(deal: int, seat: int) -> str:
    return f"deal{deal}-seat{seat}.json"
