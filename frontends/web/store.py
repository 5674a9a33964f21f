"""Web games, called tables, are stored in SQLite so that workers share them across restarts."""

import contextlib
import json
import logging
import os
import secrets
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import platformdirs
from fastapi import HTTPException
from pydantic import BaseModel

from parlour.core.errors import quote
from parlour.core.files import PathLike
from parlour.envs import ParlourError

VERSION = 1
MOST_TABLES = 1000
"""Started and unstarted games each have this limit, so new deals cannot evict games in play."""
_FILE = "tables.sqlite"
_APPLICATION_ID = int.from_bytes(b"PRLR")
_SCHEMA = """CREATE TABLE tables (
    id TEXT PRIMARY KEY, turn INTEGER NOT NULL, used REAL NOT NULL,
    seating TEXT NOT NULL, actions TEXT NOT NULL)"""


class Seating(BaseModel):
    game: str
    rules: dict[str, Any]
    policies: list[str | None]
    """Each seat's policy, by its name in the roster, or None for the person."""
    seed: int


class Unavailable(HTTPException):
    """The file cannot be used. The cause may be temporary, so the page will try again."""

    def __init__(self, error: Exception) -> None:
        self.reason = getattr(error, "strerror", None) or str(error)
        super().__init__(503, f"the tables' file cannot be used: {self.reason}")


class TableStore:
    def __init__(self, path: PathLike | None = None) -> None:
        named = path or os.environ.get("PARLOUR_TABLES")
        try:
            self.path = Path(named or platformdirs.user_data_path("parlour") / _FILE).absolute()
            self.check()
        except (Unavailable, RuntimeError) as error:  # platformdirs raises if there is no home.
            place = quote(str(named)) if named else "the user's data folder"
            problem = f"cannot keep tables in {place}: {getattr(error, 'reason', error)}"
            if named:
                raise ParlourError(problem) from None
            # A service that only answers positions must start even where it can store nothing.
            logging.getLogger(__name__).warning("%s; games will be lost at shutdown", problem)
            self._scratch = TemporaryDirectory()
            self.path = Path(self._scratch.name, _FILE)

    def check(self) -> None:
        """Raise `Unavailable` unless a table could be added now."""
        with self._transaction() as database:
            _insert(database, "")
            database.rollback()

    def add(self, seating: Seating) -> str:
        """Return the new table's id. Anyone who knows the id can play the game."""
        with self._transaction() as database:
            return _insert(database, json.dumps(seating.model_dump()))

    def load(self, key: str) -> tuple[Seating, list[int]]:
        """A table's seating and actions. Raises `ValueError` if its row is damaged."""
        with self._transaction() as database:
            database.text_factory = bytes
            query = "SELECT seating, actions, turn FROM tables WHERE id = ?"
            row = database.execute(query, [key]).fetchone()
        if row is None:
            raise HTTPException(404, "this table has closed")
        seating, actions = json.loads(row[0]), json.loads(row[1])
        if not isinstance(actions, list) or len(actions) != row[2]:
            raise ValueError("the actions do not match the turn")
        return Seating.model_validate(seating), actions

    def add_move(self, key: str, actions: list[int]) -> bool:
        """Store the last of `actions`, unless another request has made that turn's move."""
        with self._transaction() as database:
            changed = database.execute(
                "UPDATE tables SET turn = ?, used = ?, actions = ? WHERE id = ? AND turn = ?",
                (len(actions), time.time(), json.dumps(actions), key, len(actions) - 1),
            )
            return changed.rowcount == 1

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        """Open the file for each transaction, since it may have been deleted or replaced."""
        try:
            if not self.path.exists():
                self.path.parent.mkdir(parents=True, exist_ok=True)
                self.path.touch(0o600)
            if not self.path.is_file():
                raise OSError("it is not a plain file")
            with contextlib.closing(sqlite3.connect(self.path)) as database, database:
                self._prepare(database)
                yield database
        except (OSError, sqlite3.Error) as error:
            raise Unavailable(error) from None

    def _prepare(self, database: sqlite3.Connection) -> None:
        if not self.path.stat().st_size:
            with database:
                database.execute("BEGIN IMMEDIATE")
                if not self.path.stat().st_size:  # Another worker may have come first.
                    database.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                    database.execute(f"PRAGMA user_version = {VERSION}")
                    database.execute(_SCHEMA)
        if database.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            raise OSError("it is another program's file")
        if database.execute("PRAGMA user_version").fetchone()[0] != VERSION:
            raise OSError("it is from a later Parlour")
        # A seed reveals every hand, and a key controls a seat. The journal inherits this mode.
        if (mode := self.path.stat().st_mode) & 0o077:
            self.path.chmod(mode & 0o700)


def _insert(database: sqlite3.Connection, seating: str) -> str:
    key = secrets.token_urlsafe(16)
    database.execute("INSERT INTO tables VALUES (?, 0, ?, ?, '[]')", (key, time.time(), seating))
    for kind in ("turn = 0", "turn > 0"):
        database.execute(
            f"DELETE FROM tables WHERE rowid IN (SELECT rowid FROM tables WHERE {kind}"
            " ORDER BY used DESC, rowid DESC LIMIT -1 OFFSET ?)",
            [MOST_TABLES],
        )
    return key
