from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pigstream.api.scripts import StrPath
from pigstream.api.stored import open_job
from pigstream.runtime.coordinator import REJECTS


def rejects(
    job: str, state: StrPath | None = None, config: Path | None = None
) -> Iterator[dict[str, Any]]:
    """A running or stopped job's rejected rows, as of its last commit."""
    with open_job(job, state, config, series=lambda name: name == REJECTS) as journal:
        for frame in journal.load_all(journal.blobs(REJECTS)):
            yield from frame.iter_rows(named=True)
