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
from pigstream.topology.state.shapes import Running, Shapes

QUICK_ROWS = 1_000_000
"""So many can be read again at a restart without anyone minding."""

_THE_SAME = (BATCH, ROWS, PART, GAINED_AT, f"{GAINED_AT}.{ROWS}", *HASH)


class Snapshots:
    def __init__(
        self, node: n.View, journal: Journal, series: str, logs: Logs, shapes: Shapes
    ) -> None:
        self._node, self._journal, self._series, self._logs = node, journal, series, logs
        endless = (load.name for load in ranges_under(node.input) if load.endless)
        self._endless = [shapes.named[name] for name in endless]
        self._running = Running.of(node)
        self._stored = {key.column: f"key.{i}" for i, key in enumerate(node.keys)}
        spelling = Spelling(node)
        for fold in node.folds:
            for i, column in enumerate(grouping.measures_of(fold)):
                self._stored[column] = f"{spelling.fields[fold.output]}.{i}"
                self._stored[f"{GAINED_AT}.{column}"] = f"{GAINED_AT}.{self._stored[column]}"
        self._seen: int | None = None
        self._inherited = False

    def load(self, reading: Reading) -> pl.DataFrame | None:
        """If there is one, the reading is set to go on from it."""
        if self._journal.blobs(self._series):
            return self._read(self._series, reading)
        return self._inherit(reading)

    def is_due(self, reading: Reading, size: int, moved: int) -> bool:
        """It costs `size` rows to write, which is little beside those that have moved since."""
        if self._endless:
            return self._inherited or is_wasteful(size + moved, size)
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
        self._seen, self._inherited = reading.seen, False
        for shape in self._endless:
            shape.running[self._series] = self._running

    def needs(self, reading: Reading) -> Iterator[tuple[str, int]]:
        for load in reading.loads:
            if self._seen is not None:
                yield load.name, self._seen + min(load.edges) + 1
            elif load.endless:
                yield load.name, -FOREVER

    def _inherit(self, reading: Reading) -> pl.DataFrame | None:
        """From the view as it was before an edit, if the panes that it stands for are gone."""
        cut_short = [shape for shape in self._endless if shape.since != shape.began]
        series = self._running.heir_of(cut_short[0].running) if cut_short else None
        for shape in cut_short:
            had = shape.running[series].aggregates if series in shape.running else None
            shape.partial |= had is None or not set(had) >= set(self._running.aggregates)
        self._inherited = series is not None
        return self._read(series, reading) if series else None

    def _read(self, series: str, reading: Reading) -> pl.DataFrame:
        blobs, keys = self._journal.blobs(series), self._node.keys
        rows = pl.concat(self._journal.load_all(blobs))
        reading.start, reading.seen = blobs[0].first, blobs[0].last
        self._seen = reading.seen
        measures = grouping.measures(self._node).items()
        own = {name: pl.lit(0, pl.Int64) if m.retracts else pl.lit(None) for name, m in measures}
        own |= {column: pl.col(name) for column, name in self._stored.items() if name in rows}
        rows = rows.select(*(name for name in _THE_SAME if name in rows), **own)
        if all(key.column in own for key in keys):
            return hashed_by(rows, keys)
        return rows.with_columns(pl.lit(None, form(key.type)).alias(key.column) for key in keys)

    def _clear(self) -> None:
        for blob in self._journal.blobs(self._series):
            self._journal.drop(blob)
        self._seen = None
