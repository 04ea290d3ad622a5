"""A view as it stood in some batch. A restart reads that, and only the panes that have moved since.

A view of a range from `*` has nothing else, once its panes are dropped. So its snapshot is named
for what it computes, and outlasts edits. Any other is good for just the script that made it.
"""

from collections.abc import Iterator

import polars as pl

from pigstate import BATCH, FOREVER, ROWS
from pigstate.hashing import HASH
from pigstate.journal import Journal
from pigstate.slider import GAINED_AT, PART
from pigstate.window import in_pieces
from pigstream.model.types import form
from pigstream.operators import grouping
from pigstream.operators.lookups import hashed_by
from pigstream.plan import nodes as n
from pigstream.plan.costs import ranges_under
from pigstream.plan.spelling import Spelling
from pigstream.topology.state.keeper import Reading, is_wasteful
from pigstream.topology.state.logs import Logs
from pigstream.topology.state.shapes import Shapes

QUICK_ROWS = 1_000_000
"""So many can be read again at a restart without anyone minding."""


class Snapshots:
    def __init__(
        self,
        node: n.View,
        spelling: Spelling,
        journal: Journal,
        series: str,
        logs: Logs,
        shapes: Shapes,
    ) -> None:
        self._node, self._journal, self._logs = node, journal, logs
        endless = (load.name for load in ranges_under(node.input) if load.endless)
        self._endless = [shapes.named[name] for name in endless]
        self._identity = spelling.rows
        self._series = series
        self._stored = {key.column: f"key.{i}" for i, key in enumerate(node.keys)}
        for fold in node.folds:
            for i, column in enumerate(grouping.measures_of(fold)):
                self._stored[column] = f"{spelling.fields[fold.output]}.{i}"
                self._stored[f"{GAINED_AT}.{column}"] = f"{GAINED_AT}.{self._stored[column]}"
        self._seen: int | None = None

    def load(self, reading: Reading) -> pl.DataFrame | None:
        """If there is one, the reading is set to go on from it."""
        blobs = self._journal.blobs(self._series)
        rows = pl.concat(self._journal.load_all(blobs)) if blobs else pl.DataFrame()
        measures = grouping.measures(self._node)
        new = [column for column in measures if self._stored[column] not in rows.columns]
        if new or not blobs:
            cut_short = [shape for shape in self._endless if shape.since != shape.began]
            for shape in cut_short:
                shape.partial = True
            if not (blobs and cut_short):
                self._clear()
                return None
        reading.start, reading.seen = blobs[0].first, blobs[0].last
        self._seen = reading.seen

        own = {
            column: pl.col(name) for column, name in self._stored.items() if name in rows.columns
        }
        own |= {
            column: pl.lit(0, pl.Int64) if measures[column].retracts else pl.lit(None)
            for column in new
        }
        kept = (BATCH, ROWS, PART, GAINED_AT, f"{GAINED_AT}.{ROWS}", *HASH)
        rows = rows.select(*(name for name in kept if name in rows.columns), **own)
        if all(key.column in own for key in self._node.keys):
            return hashed_by(rows, self._node.keys)
        return rows.with_columns(
            pl.lit(None, form(k.type)).alias(k.column) for k in self._node.keys
        )

    def is_due(self, reading: Reading, size: int, moved: int) -> bool:
        """It costs `size` rows to write, which is little beside those that have moved since."""
        if self._endless:
            return is_wasteful(size + moved, size)
        seen = reading.seen
        rows = sum(self._logs[r.name].rows(seen + r.first, seen + r.last) for r in reading.loads)
        if rows <= 2 * max(size, QUICK_ROWS):
            self._clear()
            return False
        return self._seen is None or moved > max(size, QUICK_ROWS)

    def save(self, reading: Reading, rows: pl.DataFrame) -> None:
        self._clear()
        rows = pl.DataFrame({self._stored.get(column.name, column.name): column for column in rows})
        for piece in [*in_pieces(rows)] or [rows]:
            self._journal.add(self._series, reading.start, reading.seen, piece)
        self._seen = reading.seen
        for shape in self._endless:
            shape.running = sorted({*shape.running, self._identity})

    def needs(self, reading: Reading) -> Iterator[tuple[str, int]]:
        for load in reading.loads:
            if self._seen is not None:
                yield load.name, self._seen + min(load.edges) + 1
            elif load.endless:
                yield load.name, -FOREVER

    def _clear(self) -> None:
        for blob in self._journal.blobs(self._series):
            self._journal.drop(blob)
        self._seen = None
