"""Rows that were gone before the job had committed them. With `lost=skip`, each gap is a reject."""

import logging

import polars as pl

from pigstate.journal import Journal
from pigstream.model.connectors import Extent, Log, Stream
from pigstream.model.errors import JobError
from pigstream.plan.nodes import Load
from pigstream.runtime.checkpoint import Checkpoint
from pigstream.runtime.rejected import Rejected
from pigstream.topology.lanes import Cursor
from pigstream.topology.rejects import SCHEMA

log = logging.getLogger("pigstream")

_START_AGAIN = "start a new job with --name"


class Gaps:
    def __init__(self) -> None:
        self._found: list[dict[str, object]] = []

    def step_over(
        self, load: Load, lane: str, cursor: Cursor, runs: pl.DataFrame, extent: Extent
    ) -> pl.DataFrame:
        """Moves the cursor past what is gone. Returns the runs that can still be read again."""
        assert isinstance(load.source, Stream)
        start = runs["offset"][0] if runs.height and load.source.timing.live else cursor.offset
        if cursor.identity != extent.identity or cursor.offset > extent.end:
            self.allow(load, lane, _replaced(load, lane, cursor, start, extent))
            # A log that was cut short still has the rows before its end, which were read.
            offset = extent.end if cursor.identity == extent.identity else extent.first
            runs = runs.filter((pl.col("offset") < offset) & (cursor.identity == extent.identity))
            cursor.identity, cursor.offset = extent.identity, offset
            cursor.counted = cursor.history = 0
            return self.step_over(load, lane, cursor, runs, extent)
        if start >= extent.first:
            return runs
        gone = f"offsets {start} to {extent.first - 1} of {lane} were deleted too soon"
        self.allow(load, lane, gone)
        if cursor.offset <= extent.first:
            cursor.offset = extent.first
            return runs.clear()
        runs = runs.with_columns(pl.col("offset").clip(extent.first))
        return runs.unique("offset", keep="last", maintain_order=True)

    def allow(self, load: Load, lane: str, loss: str) -> None:
        if not isinstance(load.source, Log):
            raise JobError(loss, f"to read what is there now, {_START_AGAIN}")
        if not load.source.may_lose:
            hint = "add 'lost=skip' to the LOAD to read what is there now and record the gap, "
            raise JobError(loss, f"{hint}or {_START_AGAIN}")
        self._found.append({"line": load.origin.place.line, "origin": lane, "reason": loss})

    def record(self, journal: Journal, checkpoint: Checkpoint) -> bool:
        """In the next commit. Returns whether there were any."""
        if self._found:
            count = checkpoint.totals.get("rejected", 0)
            rows = pl.DataFrame(self._found, schema=SCHEMA).with_columns(data=pl.lit(b""))
            Rejected(journal, count).add(rows)
            checkpoint.totals["rejected"] = count + rows.height
        for gap in self._found:
            log.warning("%s; going on, with the gap noted among the rejects", gap["reason"])
        return bool(self._found)


def _replaced(load: Load, lane: str, cursor: Cursor, start: int, extent: Extent) -> str:
    if not isinstance(load.source, Log):
        return f"{lane} has been changed or replaced since this job read it"
    if cursor.identity == extent.identity:
        return f"{lane} was cut back to offset {extent.end} after this job read to {cursor.offset}"
    return f"{lane} has been replaced by a topic made again; any rows from offset {start} are lost"
