"""How far each lane is read, in a form that a restart can go on from.

Rows of batches that are still open are not stored. A commit records which batch each of them was
given, and a restart reads them again. So an edited script sees them as they came.
"""

import logging
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import polars as pl
from msgspec.structs import replace

from pigstate.journal import Journal
from pigstream.model.connectors import Changing, Extent, Stream
from pigstream.model.errors import JobError, located
from pigstream.plan.graph import Plan
from pigstream.runtime.checkpoint import Checkpoint
from pigstream.topology.lanes import RUNS, Cursor, Lane
from pigstream.topology.tasks import Report

log = logging.getLogger("pigstream")

WATCH_SECONDS = 5
_SERIES = "open"
_START_AGAIN = "to read what is there now, start a new job with --name"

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
        while not done.wait(WATCH_SECONDS):
            for source, extents in zip(sources(plan), known, strict=True):
                with suppress(JobError):
                    found = source.partitions() if source.timing.live else {}
                    if any(
                        p not in extents or extents[p].identity != e.identity
                        for p, e in found.items()
                    ):
                        changed.set()

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        done.set()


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
        self._runs = [pl.DataFrame(schema=RUNS), *map(journal.load, journal.blobs(_SERIES))]
        self._stored = pl.concat(self._runs).partition_by("lane", as_dict=True)
        self.lanes: dict[str, Lane] = {}
        self._finished: set[str] = set()  # files that are read, but not yet all committed
        self._left: set[str] = set()  # partitions that are gone, but not yet all committed
        loaded: Counter[str] = Counter()
        for number, source in enumerate(sources(plan)):
            found = dict(extents[number])
            loaded.update(found.keys())
            names = {p: p if loaded[p] == 1 else f"{p} ({loaded[p]})" for p in found}
            with located(plan.streams[number].origin.place):
                if isinstance(source, Changing):
                    self._join_changing(source, names, found)
                else:
                    self._join(source, names, found)
                for partition, name in names.items():
                    extent = found[partition]
                    stop = None if source.timing.live else extent.end
                    if stops is not None and source.timing.live:
                        stop = stops[number].setdefault(partition, extent).end
                    self.lanes[name] = self._lane(name, partition, number, source, extent, stop)
        checkpoint.cursors = {name: replace(cursor) for name, cursor in checkpoint.cursors.items()}
        if checkpoint.rows:
            self._runs = self._runs[:1]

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
        _check(name, cursor, start, extent)
        stop = None if stop is None else max(cursor.offset, stop)
        if self._checkpoint.rows and runs.height:  # the open batch is simply cut again
            cursor.offset, cursor.row = start, 0 if live else runs["offset"][0]
        backlog = (extent.end - start) * extent.rows_per_offset
        return Lane(name, partition, number, source.timing, cursor, start, stop, runs, backlog)

    def _join_changing(
        self, source: Changing, names: dict[str, str], extents: dict[str, Extent]
    ) -> None:
        """As `_join`. It adds the partitions that the stream has now to `names` and `extents`."""
        assert isinstance(source, Stream)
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
                self._runs = [runs.filter(pl.col("lane") != name) for runs in self._runs]
            self._forget(name)
        names |= {name: name for name in found}
        extents |= found
        self._join(source, names, extents)
        for name, extent in found.items():
            cursors[name].identity, cursors[name].parent = extent.identity, parent

    def _forget(self, name: str) -> None:
        checkpoint = self._checkpoint
        times = (checkpoint.departed, checkpoint.cursors.pop(name).newest)
        checkpoint.departed = max((time for time in times if time is not None), default=None)
        self.lanes.pop(name, None)

    def _join(self, source: Stream, names: dict[str, str], extents: dict[str, Extent]) -> None:
        """Give a cursor to each lane that has none."""
        cursors, next = self._checkpoint.cursors, self._checkpoint.next
        new_source = not any(name in cursors for name in names.values())
        floors = [cursors[name].floor for name in names.values() if name in cursors]
        next_file = max([next or 0, *(floor + 1 for floor in floors if floor is not None)])
        for partition, name in names.items():
            if name in cursors:
                continue
            extent = extents[partition]
            cursor = cursors[name] = Cursor(extent.identity, extent.first)
            if self._checkpoint.rows and not source.timing.live:
                continue
            if not source.timing.timed:
                cursor.floor, cursor.newest = next_file, next_file * self._checkpoint.interval
                next_file += 1
            elif not source.timing.live:
                cursor.floor = next
            elif new_source:
                cursor.offset = extent.end if source.starts_at_end else extent.first
                cursor.history = 0 if next is None else extent.end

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


def _check(name: str, cursor: Cursor, start: int, extent: Extent) -> None:
    if cursor.identity != extent.identity or cursor.offset > extent.end:
        message = f"{name} has been changed or replaced since this job read it"
        raise JobError(message, _START_AGAIN)
    if start < extent.first:
        message = f"offsets {start} to {extent.first - 1} of {name} were deleted too soon"
        raise JobError(message, _START_AGAIN)
