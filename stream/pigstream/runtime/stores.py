"""From `--state` to the place that holds jobs' state."""

from os import PathLike, fspath
from pathlib import Path

from pigstate.sqlite import SqliteStores
from pigstate.store import Stores
from pigstream.connectors import plugins
from pigstream.model.errors import JobError, suggest

HBASE = "hbase"


def scheme_of(state: str | PathLike[str]) -> str | None:
    """None for a folder."""
    scheme, found, _ = fspath(state).partition("://")
    return scheme.lower() if found else None


def stores_at(state: str | PathLike[str]) -> Stores:
    if (scheme := scheme_of(state)) is None:
        return SqliteStores(Path(state))
    if scheme == HBASE:
        from pigstate.hbase import HBaseStores  # happybase is optional, and slow to import

        return HBaseStores(fspath(state))
    if scheme not in (known := plugins.installed(plugins.STORES)):
        hint = suggest(f"{scheme}://", [f"{name}://" for name in (HBASE, *known)])
        raise JobError(f"no store keeps state at {scheme}://", hint)
    stores: Stores = plugins.make(plugins.STORES, scheme, fspath(state))
    return stores
