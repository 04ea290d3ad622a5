"""How far each lane is read, in a form that a restart can go on from.

Rows of batches that are still open are not stored. A commit records which batch each of them was
given, and a restart reads them again. So an edited script sees them as they came.
"""

import logging
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl
from msgspec.structs import replace

from pigstate.journal import Journal
from pigstream.model.connectors import Changing, Extent, Log, Stream
from pigstream.model.errors import JobError, located
from pigstream.model.outages import Outage
from pigstream.plan.graph import Plan
from pigstream.plan.nodes import Load
from pigstream.runtime.checkpoint import Checkpoint
from pigstream.runtime.gaps import Gaps
from pigstream.runtime.patience import Absence
from pigstream.runtime.starting import first_cursors
from pigstream.topology.lanes import RUNS, Cursor, Lane
from pigstream.topology.tasks import Report

log = logging.getLogger("pigstream")

WATCH_SECONDS = 5
_SERIES = "open"

Extents = list[dict[str, Extent]]
"""For each of a plan's streams."""


def sources(plan: Plan) -> list[Stream]:
    return [load.source for load in plan.streams if isinstance(load.source, Stream)]


def survey(plan: Plan) -> Extents:
    extents = []
    for load, source in zip(plan.streams, sources(plan), strict=True):
        with located(load.origin.place):
            extents.append(source.partitions())
    return extents


@contextmanager
def watching(plan: Plan, known: Extents, changed: threading.Event) -> Iterator[None]:
    """Looks for new partitions from another thread, so that an absent broker holds nothing up."""
    done = threading.Event()

    def watch() -> None:
        absence = Absence()
        while not done.wait(WATCH_SECONDS):
            try:
                for source, extents in zip(sources(plan), known, strict=True):
                    found = source.partitions() if source.timing.live else extents
                    if _identities(found) != _identities(extents):
                        changed.set()
                absence.ended()
            except Outage as away:
                if not done.is_set():
                    absence.goes_on(away)
            except JobError:  # the next epoch meets it too, and says what it is
                changed.set()

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        done.set()


def _identities(extents: dict[str, Extent]) -> dict[str, str]:
    return {name: extent.identity for name, extent in extents.items()}


class Positions:
    def __init__(
        self,
        plan: Plan,
        journal: Journal,
        checkpoint: Checkpoint,
        extents: Extents,
        stops: Extents | None,
    ) -> None:
        """Live lanes are read no further than `stops`, if that is given."""
        self._journal, self._checkpoint = journal, checkpoint
        runs = pl.concat([pl.DataFrame(schema=RUNS), *map(journal.load, journal.blobs(_SERIES))])
        self._stored = runs.partition_by("lane", as_dict=True)
        self._runs = [runs.clear()]
        self._gaps = Gaps()
        self.lanes: dict[str, Lane] = {}
        self._finished: set[str] = set()  # files that are read, but not yet all committed
        self._left: set[str] = set()  # partitions that are gone, but not yet all committed
        loaded: Counter[str] = Counter()
        for number, source in enumerate(sources(plan)):
            load, found = plan.streams[number], dict(extents[number])
            loaded.update(found.keys())
            names = {p: p if loaded[p] == 1 else f"{p} ({loaded[p]})" for p in found}
            with located(load.origin.place):
                if isinstance(source, Changing):
                    self._join_changing(load, names, found)
                else:
                    self._join(load, names, found)
                if isinstance(source, Log):
                    self._miss_gone(load, source, found)
                for partition, name in names.items():
                    extent = found[partition]
                    self._miss_deleted(load, name, extent)
                    stop = None if source.timing.live else extent.end
                    if stops is not None and source.timing.live:
                        stop = stops[number].setdefault(partition, extent).end
                        stop = min(stop, extent.end) if isinstance(source, Log) else stop
                    self.lanes[name] = self._lane(name, partition, number, source, extent, stop)
        checkpoint.cursors = {name: replace(cursor) for name, cursor in checkpoint.cursors.items()}
        if not checkpoint.rows:
            self._runs += self._stored.values()
        if self._gaps.record(journal, checkpoint):
            self._write_runs(pl.concat([runs.clear(), *self._stored.values()]))

    def _miss_deleted(self, load: Load, name: str, extent: Extent) -> None:
        cursor, runs = self._checkpoint.cursors[name], self._stored.get((name,), self._runs[0])
        if (left := self._gaps.step_over(load, name, cursor, runs, extent)) is not runs:
            self._stored[name,] = left

    def _miss_gone(self, load: Load, source: Log, found: dict[str, Extent]) -> None:
        """Their cursors stay, so that a topic that comes back is not read twice."""
        for (name,), runs in list(self._stored.items()):
            if runs.height and source.named_by(name) and name.partition(" ")[0] not in found:
                self._gaps.allow(load, name, f"{name} is gone, with the rows of open batches in it")
                self._stored[name,] = runs.clear()

    def _lane(
        self,
        name: str,
        partition: str,
        number: int,
        source: Stream,
        extent: Extent,
        stop: int | None,
    ) -> Lane:
        cursor, live = self._checkpoint.cursors[name], source.timing.live
        runs = self._stored.get((name,), self._runs[0])
        start = runs["offset"][0] if runs.height and live else cursor.offset
        stop = None if stop is None else max(cursor.offset, stop)
        if self._checkpoint.rows and runs.height:  # the open batch is simply cut again
            cursor.offset, cursor.row = start, 0 if live else runs["offset"][0]
        backlog = (extent.end - start) * extent.rows_per_offset
        return Lane(name, partition, number, source.timing, cursor, start, stop, runs, backlog)

    def _join_changing(self, load: Load, names: dict[str, str], extents: dict[str, Extent]) -> None:
        """As `_join`. It adds the partitions that the stream has now to `names` and `extents`."""
        source = load.source
        assert isinstance(source, Changing)
        cursors, (parent,) = self._checkpoint.cursors, names.values()
        known = {name: c.identity for name, c in cursors.items() if c.parent == parent}
        found = source.find(known if parent in cursors else None)
        for name in sorted(known.keys() - found.keys()):
            if (runs := self._stored.get((name,))) is not None:
                lost = f"{name} is gone or was cut short, with the rows of open batches in it "
                lost += f"(from offset {runs['offset'][0]})"
                if not source.may_lose:
                    raise JobError(lost, "put it back, or add 'lost=skip' to go on without them")
                log.warning("%s; going on without them", lost)
                del self._stored[name,]
            self._forget(name)
        names |= {name: name for name in found}
        extents |= found
        self._join(load, names, extents)
        for name, extent in found.items():
            cursors[name].identity, cursors[name].parent = extent.identity, parent

    def _forget(self, name: str) -> None:
        checkpoint = self._checkpoint
        times = (checkpoint.departed, checkpoint.cursors.pop(name).newest)
        checkpoint.departed = max((time for time in times if time is not None), default=None)
        self.lanes.pop(name, None)

    def _join(self, load: Load, names: dict[str, str], extents: dict[str, Extent]) -> None:
        """Give a cursor to each lane that has none."""
        source, cursors, next = load.source, self._checkpoint.cursors, self._checkpoint.next
        assert isinstance(source, Stream)
        if source.timing.live:
            return self._join_live(load, names, extents)
        floors = [cursors[name].floor for name in names.values() if name in cursors]
        next_file = max([next or 0, *(floor + 1 for floor in floors if floor is not None)])
        for partition, name in names.items():
            if name in cursors:
                continue
            cursor = cursors[name] = Cursor(extents[partition].identity, extents[partition].first)
            if self._checkpoint.rows:
                continue
            if source.timing.timed:
                cursor.floor, cursor.archive = next, load.origin.alias
            else:
                cursor.floor, cursor.newest = next_file, next_file * self._checkpoint.interval
                next_file += 1
        return None

    def _join_live(self, load: Load, names: dict[str, str], extents: dict[str, Extent]) -> None:
        """A partition that is added to a source that the job knows is read from its start."""
        source, cursors = load.source, self._checkpoint.cursors
        named_by = source.named_by if isinstance(source, Log) else lambda _: ""
        known = {named_by(partition) for partition, name in names.items() if name in cursors}
        # Every topic that a pattern matched may have gone since.
        gone = (name for name in cursors if name.partition(" ")[0] not in extents)
        known.update(map(named_by, gone) if isinstance(source, Log) else ())
        if new := {p: extent for p, extent in extents.items() if named_by(p) not in known}:
            archive = [cursor for cursor in cursors.values() if cursor.archive == load.origin.alias]
            for partition, cursor in first_cursors(load, new, self._checkpoint, archive).items():
                cursors[names[partition]] = cursor
            for cursor in archive:
                cursor.archive = None
        for partition, name in names.items():
            cursors.setdefault(name, Cursor(extents[partition].identity, extents[partition].first))

    def observe(self, report: Report) -> None:
        self._runs += report.runs
        if len(self._runs) > 1000:
            self._runs = [self._joined_runs()]
        for lane in report.joined:
            self.lanes[lane.name], self._checkpoint.cursors[lane.name] = lane, replace(lane.cursor)
        self._left.update(report.left)
        for name, progress in report.lanes.items():
            cursor, lane = self._checkpoint.cursors[name], self.lanes[name]
            cursor.identity = progress.identity or cursor.identity
            cursor.counted = max(cursor.counted, progress.placed)
            if self._checkpoint.rows and not lane.timing.live:
                cursor.row = max(cursor.row, progress.placed)
            if lane.timing.live:
                cursor.offset, cursor.newest = max(cursor.offset, progress.offset), progress.newest
            elif progress.offset == lane.stop:
                cursor.newest = progress.newest
                self._finished.add(name)

    def stage(self) -> None:
        """Add to the next commit what a restart needs, given the checkpoint's `next` batch."""
        next = self._checkpoint.next
        runs = self._joined_runs()
        if next is not None:
            runs = runs.filter((pl.col("batch") >= next).cum_max().over("lane"))
        for name in list(self._finished):
            cursor, interval = self._checkpoint.cursors[name], self._checkpoint.interval
            if cursor.newest is None or (next is not None and cursor.newest // interval < next):
                cursor.offset = self.lanes[name].stop or 0
                self._finished.remove(name)
        for name in self._left.difference(runs["lane"]) if self._left else ():
            self._left.remove(name)
            self._forget(name)
        self._runs = [runs]
        self._write_runs(runs)

    def _write_runs(self, runs: pl.DataFrame) -> None:
        for blob in self._journal.blobs(_SERIES):
            self._journal.drop(blob)
        if runs.height:
            self._journal.add(_SERIES, 0, 0, runs)

    def _joined_runs(self) -> pl.DataFrame:
        differs = (
            pl.col(name).ne_missing(pl.col(name).shift()) for name in ("lane", "batch", "late")
        )
        runs = pl.concat(self._runs).sort("lane", maintain_order=True)
        return runs.filter(pl.any_horizontal(differs))
