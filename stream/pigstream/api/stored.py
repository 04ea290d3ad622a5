"""Opening a stored job, running or stopped, to read it."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from os import fspath
from pathlib import Path

from pigstate.copying import copy
from pigstate.journal import Journal
from pigstate.sqlite import SqliteStore
from pigstate.store import Store
from pigstream.api.config import option, read_config
from pigstream.api.scripts import StrPath
from pigstream.model.errors import JobError, suggest
from pigstream.model.scratch import Scratch
from pigstream.runtime.settings import DEFAULT_STATE
from pigstream.runtime.stores import stores_at


def state_of(state: StrPath | None, config: Path | None) -> str:
    """`--state` as given, or else from the environment or pigstream.toml."""
    given = None if state is None else fspath(state)
    return option("state", given, read_config(config, Path()), {}) or DEFAULT_STATE


@contextmanager
def open_store(job: str, state: StrPath | None, config: Path | None) -> Iterator[Store]:
    stores = stores_at(state_of(state, config))
    if job not in (known := stores.jobs()):
        message = f"there is no job called {job} in {stores.describe(job)}"
        raise JobError(message, suggest(job, known))
    with closing(stores.open(job, create=False)) as store:
        yield store


@contextmanager
def open_job(
    job: str,
    state: StrPath | None = None,
    config: Path | None = None,
    *,
    series: Callable[[str], bool] | None = None,
) -> Iterator[Journal]:
    """The job's last commit.

    A running job deletes a blob a few seconds after dropping it. So a caller that loads more than
    a few picks its `series`: the journal then has only those, in a private copy.
    """
    with open_store(job, state, config) as store:
        if series is None:
            yield Journal(store)
            return
        with (
            Scratch() as scratch,
            closing(SqliteStore(Path(scratch, "copy"), durable=False)) as private,
        ):
            copy(store, private, series)
            yield Journal(private)
