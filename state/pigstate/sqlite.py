"""The embedded store: one SQLite file for each job."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from pigstate.errors import StateError

_SETUP = """
    PRAGMA page_size = 32768;
    PRAGMA journal_mode = WAL;
    CREATE TABLE IF NOT EXISTS blobs (name TEXT PRIMARY KEY, data BLOB NOT NULL);
    CREATE TABLE IF NOT EXISTS head (id INTEGER PRIMARY KEY CHECK (id = 0), data BLOB NOT NULL);
"""


class SqliteStore:
    def __init__(self, path: Path, *, durable: bool = True) -> None:
        """`durable=False` is for state that is thrown away when the process ends."""
        self.path = path
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._db = sqlite3.connect(path, timeout=60)
            self._db.executescript(f"PRAGMA synchronous = {'FULL' if durable else 'OFF'};{_SETUP}")
        except (OSError, sqlite3.Error) as error:
            raise StateError(f"cannot open the state in {path}: {error}") from error

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._db:
                yield self._db
        except sqlite3.Error as error:
            raise StateError(f"cannot use the state in {self.path}: {error}") from error

    def _one(self, query: str, *parameters: str) -> bytes | None:
        with self._transaction() as db:
            rows = db.execute(query, parameters).fetchall()
        return rows[0][0] if rows else None

    def put(self, blobs: Mapping[str, bytes]) -> None:
        with self._transaction() as db:
            db.executemany("INSERT INTO blobs VALUES (?, ?)", blobs.items())

    def get(self, name: str) -> bytes | None:
        return self._one("SELECT data FROM blobs WHERE name = ?", name)

    def delete(self, names: Iterable[str]) -> None:
        with self._transaction() as db:
            db.executemany("DELETE FROM blobs WHERE name = ?", ((name,) for name in names))

    def names(self) -> list[str]:
        with self._transaction() as db:
            return [name for (name,) in db.execute("SELECT name FROM blobs")]

    def head(self) -> bytes | None:
        return self._one("SELECT data FROM head")

    def swap(self, expected: bytes | None, new: bytes) -> bool:
        with self._transaction() as db:
            if expected is None:
                cursor = db.execute("INSERT OR IGNORE INTO head VALUES (0, ?)", (new,))
            else:
                cursor = db.execute("UPDATE head SET data = ? WHERE data = ?", (new, expected))
            return cursor.rowcount == 1

    def close(self) -> None:
        self._db.close()
