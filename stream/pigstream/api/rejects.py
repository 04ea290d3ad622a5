from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from pigstate.journal import Journal
from pigstate.sqlite import SqliteStore
from pigstream.api.config import option, read_config
from pigstream.api.scripts import StrPath, state_folder
from pigstream.model.errors import JobError, suggest
from pigstream.runtime.coordinator import REJECTS
from pigstream.runtime.settings import DEFAULT_STATE, state_file


def rejects(
    job: str, state: StrPath | None = None, config: Path | None = None
) -> Iterator[dict[str, Any]]:
    """A running or stopped job's rejected rows, as of its last commit."""
    folder = state_folder(option("state", state, read_config(config, Path()), {}) or DEFAULT_STATE)
    if not (path := state_file(folder, job)).exists():
        known = (unquote(file.stem) for file in folder.glob("*.sqlite"))
        raise JobError(f"{folder} has no job called {job}", suggest(job, known))
    with closing(SqliteStore(path)) as store:
        journal = Journal(store)
        for blob in journal.blobs(REJECTS):
            yield from journal.load(blob).iter_rows(named=True)
