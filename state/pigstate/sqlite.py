"""The embedded store: one SQLite file for each job."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import quote, unquote

from pigstate.errors import StateError

_SETUP = """
    PRAGMA page_size = 32768;
    PRAGMA auto_vacuum = INCREMENTAL;
    PRAGMA secure_delete = OFF;
    PRAGMA journal_mode = {journal};
    PRAGMA synchronous = {synchronous};
    PRAGMA wal_autocheckpoint = 512;
    PRAGMA journal_size_limit = 16777216;
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS blobs (name TEXT PRIMARY KEY, data BLOB NOT NULL);
    CREATE TABLE IF NOT EXISTS head (id INTEGER PRIMARY KEY CHECK (id = 0), data BLOB NOT NULL);
    COMMIT;
"""
_SPARE_PAGES = 32


class SqliteStores:
    def __init__(self, folder: Path, *, durable: bool = True) -> None:
        self._folder, self._durable = folder, durable

    def jobs(self) -> list[str]:
        files = filter(_may_hold_a_job, self._folder.glob("*.sqlite"))
        names = (file.name.removesuffix(".sqlite") for file in files)
        return sorted(unquote(name, errors="surrogateescape") for name in names)

    def open(self, job: str, *, create: bool) -> "SqliteStore":
        return SqliteStore(self._path(job), durable=self._durable, create=create)

    def describe(self, job: str) -> str:
        return f"the embedded store at {self._path(job)}"

    def _path(self, job: str) -> Path:
        return self._folder / f"{quote(job, safe='', errors='surrogateescape')}.sqlite"


class SqliteStore:
    def __init__(self, path: Path, *, durable: bool = True, create: bool = True) -> None:
        """`durable=False` is for a file that no other process uses, and that a crash may spoil."""
        self.path = path
        try:
            if create:
                path.parent.mkdir(parents=True, exist_ok=True)
                self._db = sqlite3.connect(path, timeout=60)
                journal, synchronous = ("WAL", "FULL") if durable else ("MEMORY", "OFF")
                self._db.executescript(_SETUP.format(journal=journal, synchronous=synchronous))
            else:  # with mode=ro, the last connection could not take the log's files away
                uri = f"{path.absolute().as_uri()}?mode=rw"
                self._db = sqlite3.connect(uri, timeout=60, uri=True)
                self._db.execute("PRAGMA query_only = ON")
        except (OSError, sqlite3.Error) as error:
            raise StateError(f"cannot open the state in {path}: {error}") from error

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._db:
                yield self._db
        except sqlite3.Error as error:
            raise StateError(f"cannot use the state in {self.path}: {error}") from error

    def put(self, blobs: Mapping[str, bytes]) -> None:
        with self._transaction() as db:
            db.executemany("INSERT INTO blobs VALUES (?, ?)", blobs.items())

    def get(self, names: Sequence[str]) -> dict[str, bytes]:
        query = "SELECT CAST(data AS BLOB) FROM blobs WHERE name = ?"
        with self._transaction() as db:
            return {name: data for name in names for (data,) in db.execute(query, [name])}

    def delete(self, names: Iterable[str]) -> None:
        with self._transaction() as db:
            db.executemany("DELETE FROM blobs WHERE name = ?", ((name,) for name in names))
            (pages,), (free,) = (
                db.execute(f"PRAGMA {count}").fetchone()
                for count in ("page_count", "freelist_count")
            )
            # A steady job fills its free pages again, so they go back only when they are the most.
            if free > pages // 2 + _SPARE_PAGES:
                db.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(PASSIVE);")

    def names(self) -> list[str]:
        with self._transaction() as db:
            return [name for (name,) in db.execute("SELECT name FROM blobs")]

    def head(self) -> bytes | None:
        with self._transaction() as db:
            rows = db.execute("SELECT CAST(data AS BLOB) FROM head LIMIT 1").fetchall()
        return rows[0][0] if rows else None

    def swap(self, expected: bytes | None, new: bytes) -> bool:
        with self._transaction() as db:
            if expected is None:
                cursor = db.execute("INSERT OR IGNORE INTO head VALUES (0, ?)", (new,))
            else:
                cursor = db.execute("UPDATE head SET data = ? WHERE data = ?", (new, expected))
            return cursor.rowcount == 1

    def close(self) -> None:
        self._db.close()


def _may_hold_a_job(file: Path) -> bool:
    """Not if it has no head, as after a failed import. Damage is for its reader to report."""
    try:
        with closing(SqliteStore(file, create=False)) as store:
            return store.head() is not None
    except StateError as error:
        return "no such table" not in str(error)  # a new job's file, before its tables are made
