"""The web tables, in SQLite, so that they outlive the server and its workers share them."""

import contextlib
import dataclasses
import json
import logging
import os
import secrets
import sqlite3
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import platformdirs

from parlour.core.errors import quote
from parlour.core.files import PathLike
from parlour.envs import ParlourError

VERSION = 1
MOST_TABLES = 1000
"""Of those where a move has been made, and again of the rest, which so cannot crowd them out."""
_FILE_NAME = "tables.sqlite"
_APPLICATION_ID = int.from_bytes(b"PRLR")
_SCHEMA = """CREATE TABLE tables (
    id TEXT PRIMARY KEY, turn INTEGER NOT NULL, used REAL NOT NULL,
    seating TEXT NOT NULL, actions TEXT NOT NULL)"""


@dataclass(frozen=True)
class Seating:
    game: str
    rules: dict[str, Any]
    policies: list[str | None]
    """The roster's name for each seat's, or None for the person."""
    seed: int


class TableStore:
    def __init__(self, path: PathLike | None = None) -> None:
        named = path or os.environ.get("PARLOUR_TABLES")
        self.path = Path(named or platformdirs.user_data_path("parlour") / _FILE_NAME).absolute()
        try:
            self._prepare()
        except (OSError, sqlite3.Error) as error:
            complaint = f"cannot keep tables in {quote(str(self.path))}: {error}"
            if named:
                raise ParlourError(complaint) from None
            # A service that only gives moves must still start where nothing may be kept.
            logging.getLogger(__name__).warning("%s; they will end with this server", complaint)
            self._scratch = TemporaryDirectory()
            self.path = Path(self._scratch.name, _FILE_NAME)
            self._prepare()

    def add(self, seating: Seating) -> str:
        """Returns the new table's id, which is also the only key to it."""
        key = secrets.token_urlsafe(16)
        with self._transaction() as database:
            row = key, time.time(), json.dumps(dataclasses.asdict(seating))
            database.execute("INSERT INTO tables VALUES (?, 0, ?, ?, '[]')", row)
            for kind in ("turn = 0", "turn > 0"):
                database.execute(
                    f"DELETE FROM tables WHERE rowid IN (SELECT rowid FROM tables WHERE {kind}"
                    " ORDER BY used DESC, rowid DESC LIMIT -1 OFFSET ?)",
                    [MOST_TABLES],
                )
        return key

    def load(self, key: str) -> tuple[Seating, list[int]] | None:
        with self._transaction() as database:
            row = database.execute(
                "SELECT seating, actions FROM tables WHERE id = ?", [key]
            ).fetchone()
        return row and (Seating(**json.loads(row[0])), json.loads(row[1]))

    def add_move(self, key: str, actions: list[int]) -> bool:
        """Store the last of `actions`, unless another request has made that turn's move."""
        with self._transaction() as database:
            changed = database.execute(
                "UPDATE tables SET turn = ?, used = ?, actions = ? WHERE id = ? AND turn = ?",
                (len(actions), time.time(), json.dumps(actions), key, len(actions) - 1),
            )
            return changed.rowcount == 1

    def _prepare(self) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self._transaction() as database:
            database.execute("BEGIN IMMEDIATE")
            if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
                database.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                database.execute(f"PRAGMA user_version = {VERSION}")
                database.execute(_SCHEMA)
            if database.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
                raise sqlite3.DatabaseError("it is another program's database")
            if database.execute("PRAGMA user_version").fetchone()[0] != VERSION:
                raise sqlite3.DatabaseError("it is from a later Parlour")

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with contextlib.closing(sqlite3.connect(self.path)) as database, database:
            yield database
