"""Groups that are kept up as their rows arrive and leave."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import polars as pl

from pigstate import BATCH, ROWS, WEIGHT, batches
from pigstate.batches import Ints
from pigstate.slider import Slider
from pigstate.view import View
from pigstream.functions.aggregates import COUNT_STAR
from pigstream.model.types import Atom, Field, form, forms
from pigstream.operators import grouping
from pigstream.operators.lookups import Found, hashed_by
from pigstream.operators.scope import Rows, Scope
from pigstream.plan import expressions as e
from pigstream.plan import nodes as n
from pigstream.plan.costs import ranges_under
from pigstream.topology.state.keeper import DAWN, Reading, Relation
from pigstream.topology.state.snapshots import Snapshots

if TYPE_CHECKING:
    from pigstream.topology.state.step import Step


class Aggregated(Relation):
    reading: Reading

    def __init__(self, node: n.View, snapshots: Snapshots | None, start: int) -> None:
        """A view of anything but ranges has no snapshots: its input's are enough."""
        self._node, self._snapshots = node, snapshots
        self.reading = Reading.towards(ranges_under(node.input), start)
        self._saved = snapshots.load(self.reading) if snapshots else None
        self._moved = 0  # rows, since the last snapshot

    def save(self, step: Step) -> None:
        if self._snapshots and self._snapshots.is_due(self.reading, self._size(), self._moved):
            self._snapshots.save(self.reading, self._snapshot())
            self._moved = 0

    def needs(self) -> Iterator[tuple[str, int]]:
        return self._snapshots.needs(self.reading) if self._snapshots else iter(())

    def _finished(self, values: pl.DataFrame) -> Rows:
        """Keys that are not kept are not wanted either."""
        absent = [key for key in self._node.keys if key.column not in values.columns]
        frame = values.lazy().with_columns(
            pl.lit(None, form(k.type)).alias(k.column) for k in absent
        )
        scope = tuple(name for name in (BATCH, WEIGHT) if name in values.columns)
        return grouping.finish(self._node, Rows(frame, Scope(scope, pl.col(BATCH), small=True)))

    def _size(self) -> int:
        return len(self)

    @abstractmethod
    def _snapshot(self) -> pl.DataFrame: ...


class Sums(Aggregated):
    """What leaves is subtracted."""

    def __init__(self, node: n.View, snapshots: Snapshots | None, start: int, keys: bool) -> None:
        """Without `keys` it keeps only their hashes."""
        super().__init__(node, snapshots, start)
        self._view = View(forms(node.keys), list(grouping.measures(node)), scanned=keys)

    def __len__(self) -> int:
        return len(self._view)

    def advance(self, step: Step) -> None:
        if self._saved is not None:
            saved, self._saved = self._saved, None
            return self._view.advance(batches.tagged(saved, DAWN).with_columns(**{WEIGHT: 1}))
        rows = grouping.lift(self._node, step.changes(self._node.input, self.reading)).collect()
        self._moved += rows.height
        return self._view.advance(hashed_by(rows, self._node.keys))

    def scan(self, span: Ints) -> pl.LazyFrame:
        return self._finished(self._view.scan(span)).frame

    def changes(self) -> pl.DataFrame:
        return self._finished(self._view.changes()).collect()

    def probe(self, keys: pl.DataFrame) -> Found:
        sums = self._view.probe(keys)
        values = self._finished(sums).collect().drop(key.column for key in self._node.keys)
        return Found(None, values, sums[ROWS] > 0)

    def _snapshot(self) -> pl.DataFrame:
        return self._view.snapshot()


class Merges(Aggregated):
    """Nothing can be subtracted, so what stays is merged."""

    def __init__(self, node: n.View, snapshots: Snapshots | None, start: int) -> None:
        super().__init__(node, snapshots, start)
        count = n.Fold(Field(None, Atom.LONG), COUNT_STAR, e.TRUE)
        self._counted = replace(node, folds=(*node.folds, count))
        *own, (self._count, counting) = grouping.measures(self._counted).items()
        self._measures = dict([*own, (ROWS, counting)])
        self._range = ranges_under(node.input)[0]
        nothing = pl.LazyFrame(schema={BATCH: pl.Int64, **forms(node.input.fields)})
        types = self._combined(Rows(nothing, Scope.span(None, 0))).schema
        self._forms = pl.Schema({name: types[name] for name in self._measures})
        self._slider = Slider(forms(node.keys), self._forms, self._range.length, self._merge)

    def __len__(self) -> int:
        return len(self._slider.values)

    def advance(self, step: Step) -> None:
        if self._saved is not None:
            saved, self._saved = self._saved.cast(self._forms), None
            return self._slider.restore(saved, step.span)
        return self._slider.advance(step.span, self.reading.seen, partial(self._panes, step))

    def scan(self, span: Ints) -> pl.LazyFrame:
        return self._finished(self._slider.values.scan(span)).frame

    def changes(self) -> pl.DataFrame:
        return self._finished(self._slider.values.changes()).collect()

    def probe(self, keys: pl.DataFrame) -> Found:
        askers, numbers = self._slider.values.find(keys)
        values = self._finished(self._slider.values.rows(numbers)).collect()
        return Found.of_matches(keys.height, askers, values)

    def _panes(self, step: Step, first: int, last: int, leaving: bool) -> pl.DataFrame:
        first = max(first, self.reading.start - self._range.length + 1)
        rows = step.panes(self._node.input, first, last, -1 if leaving else 1).collect()
        self._moved += rows.height
        return self._combined(Rows(rows.lazy(), Scope.span(None, rows.height)))

    def _combined(self, rows: Rows) -> pl.DataFrame:
        groups = grouping.merge(self._counted, grouping.lift(self._counted, rows)).collect()
        return hashed_by(groups.rename({self._count: ROWS}), self._node.keys)

    def _merge(self, values: pl.DataFrame, groups: Ints) -> pl.DataFrame:
        merged = (
            measure.merge(pl.col(name)).alias(name) for name, measure in self._measures.items()
        )
        by = (
            values.hstack([pl.Series("group", groups)])
            .lazy()
            .group_by("group", maintain_order=True)
        )
        return by.agg(merged).drop("group").collect(engine="in-memory")

    def _size(self) -> int:
        return len(self._slider)

    def _snapshot(self) -> pl.DataFrame:
        return self._slider.snapshot()
