"""StateStore's tables, and side tables of which new versions are swapped in."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from pigstate import BATCH, batches
from pigstate.journal import Journal
from pigstate.multimap import Multimap
from pigstate.window import Window
from pigstream.connectors.files.versions import version_of
from pigstream.model.errors import JobError, located
from pigstream.model.types import form
from pigstream.plan import nodes as n
from pigstream.topology.state.keeper import DAWN, Listed, Reading, is_wasteful
from pigstream.topology.state.logs import DELETED, keyed, stored_forms
from pigstream.topology.state.shapes import Shape, Version

if TYPE_CHECKING:
    from pigstream.topology.state.step import Step

log = logging.getLogger("pigstream")


class Table(Listed):
    """What a batch writes is seen from the next."""

    reading: Reading

    def __init__(self, store: n.StoreTable, panes: Window, shape: Shape, start: int) -> None:
        self._store, self._log = store, panes
        self.load = n.Latest(store.origin, (), store.name, (), -store.ttl, -1)
        self.rows = Multimap(stored_forms(store), store.ttl)
        self.reading = Reading.towards([self.load], start)
        if shape.ttl < store.ttl:  # or rows that have expired would come back
            panes.replace(panes.read(start - shape.ttl))
        shape.ttl = store.ttl

    def advance(self, step: Step) -> None:
        self.rows.begin(step.span)
        step.store_for(self.load)
        writes = self._log.read(self.reading.unseen(self.load, -1), int(step.span[-1]) - 1)
        writes = batches.tagged(writes, batches.numbers(writes) + 1)
        if self._store.key:
            writes = keyed(writes, self._store)
            self.rows.replace(writes, writes.filter(~pl.col(DELETED)))
        else:
            self.replace_all(np.unique(batches.numbers(writes)), writes)

    def save(self, step: Step) -> None:
        last = int(step.span[-1])
        if is_wasteful(self._log.rows(), len(self) + self._log.rows(last)):
            rows = self.rows.snapshot().with_columns(pl.col(BATCH) - 1, **{DELETED: False})
            self._log.replace(pl.concat([self._log.read(last), rows], how="diagonal"))


class SideTable(Listed):
    """The version in use is stored, since its files may have been overwritten by a restart."""

    def __init__(
        self, node: n.Refreshed, journal: Journal, version: Version, interval: int, series: str
    ) -> None:
        self._node, self._version, self._interval = node, version, interval
        forms = pl.Schema({field.column: form(field.type) for field in node.wanted})
        self.rows, self._log = Multimap(forms), Window(journal, series, forms)
        self._next: tuple[pl.DataFrame, str] | None = None

    def look(self, batch: int, now: int) -> bool:
        """For a new version, if it is time by either clock. True if one awaits the next span."""
        version, source = self._version, self._node.source
        elapsed = max(abs(now - version.looked), (batch - version.batch) * self._interval)
        if version.files is not None and elapsed < self._node.refresh:
            return self._next is not None
        version.looked, version.batch = now, batch
        try:
            with located(self._node.origin.place):
                self._load()
        except (JobError, pl.exceptions.PolarsError, OSError) as error:
            if version.files is None:
                raise
            log.warning(
                "keeping the last version of %s: %s", source.name, str(error).split("\n")[0]
            )
        return self._next is not None

    def _load(self) -> None:
        source, first = self._node.source, self._version.files is None
        files, complete = version_of(source)
        if not first and (not complete or (files and files == self._version.files)):
            return
        rows = source.scan(self._node.wanted).collect(engine="streaming")
        if first or version_of(source) == (files, True):  # or it is being written
            self._next = rows, files

    def advance(self, step: Step) -> None:
        self.rows.begin(step.span)
        first = int(step.span[0])
        if first == DAWN:
            self.replace_all(step.span, batches.tagged(self._log.read(), DAWN))
        elif step.writing and self._next is not None:
            (rows, self._version.files), self._next = self._next, None
            rows = batches.tagged(rows, first)
            self.replace_all(step.span[:1], rows)
            self._log.replace(rows)
