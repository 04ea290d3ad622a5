"""A job's state as a whole: its size, and moving it between stores and files."""

import os
import tempfile
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from pigstate.copying import copy
from pigstate.sqlite import SqliteStore
from pigstate.store import Store
from pigstream.api.scripts import StrPath
from pigstream.api.stored import open_job, open_store, state_of
from pigstream.model.errors import JobError
from pigstream.runtime.stores import stores_at


@dataclass(frozen=True)
class Size:
    series: str
    blobs: int
    rows: int
    bytes: int


def sizes(job: str, state: StrPath | None = None, config: Path | None = None) -> list[Size]:
    """Of each series in the job's last commit, as stored."""
    with open_job(job, state, config) as journal:
        return [
            Size(name, len(blobs), sum(b.rows for b in blobs), sum(b.size for b in blobs))
            for name in journal.series()
            for blobs in [journal.blobs(name)]
        ]


def export_job(
    job: str, file: Path, state: StrPath | None = None, config: Path | None = None
) -> None:
    """The file is an embedded store that holds one commit. It appears whole or not at all."""
    with open_store(job, state, config) as source:
        check_free(file)
        with tempfile.TemporaryDirectory(dir=file.parent, prefix=".pigstream-") as folder:
            partial = Path(folder, "export")
            with closing(SqliteStore(partial, durable=False)) as target:
                copy(source, target)
            with partial.open("rb") as written:
                os.fsync(written.fileno())
            check_free(file)
            partial.rename(file)


def import_job(
    job: str, file: Path, state: StrPath | None = None, config: Path | None = None
) -> None:
    if not file.is_file():
        raise JobError(f"there is no file {file}")
    with closing(SqliteStore(file, create=False)) as source:
        if source.head() is None:
            raise JobError(f"{file} holds no job")
        _create(job, state_of(state, config), source)


def copy_job(
    job: str, to: StrPath, state: StrPath | None = None, config: Path | None = None
) -> None:
    with open_store(job, state, config) as source:
        _create(job, to, source)


def check_free(file: Path) -> None:
    if os.path.lexists(file):
        raise JobError(f"{file} exists already", "name another file, or remove it")
    if not file.parent.is_dir():
        raise JobError(f"there is no folder {file.parent}")


def _create(job: str, state: StrPath, source: Store) -> None:
    stores = stores_at(state)
    with closing(stores.open(job, create=True)) as target:
        if not copy(source, target):
            message = f"there is already a job called {job} in {stores.describe(job)}"
            raise JobError(message, "a job is never overwritten: choose another place")
