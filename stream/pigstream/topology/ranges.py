"""A job's windows and views, as they slide from one span of batches to the next."""

import numpy as np
import polars as pl

from pigstate import BATCH
from pigstate.batches import Ints
from pigstate.journal import Journal
from pigstate.view import View
from pigstate.window import Window
from pigstream.model.types import form, forms, public_names
from pigstream.operators import grouping, windows
from pigstream.operators.expressions import evaluate
from pigstream.operators.scope import Rows, Scope
from pigstream.plan import nodes as n
from pigstream.plan.binder.windows import stored_as
from pigstream.plan.cadence import read_whole
from pigstream.plan.graph import Plan, walk

MOVED_ROWS = 500_000
"""About how many stored rows may enter, or leave, one range in one span."""


def stored_columns(node: n.StoreWindow) -> list[str]:
    """Panes know their fields by name, so that an edited script finds them again."""
    return [f"field:{name}" for name in public_names(node.schema)]


class Ranges:
    def __init__(self, plan: Plan, journal: Journal) -> None:
        self._plan = plan
        self._ranges = plan.all(n.Range)
        self._read_whole = read_whole(plan)
        self._windows = {
            name: Window(journal, f"window/{name}", _stored_schema(node))
            for name, node in plan.windows.items()
        }
        self.views = {
            node: View(
                forms(node.keys), list(grouping.measures(node)), scanned=node in self._read_whole
            )
            for node in plan.all(n.View)
        }
        self._maintained = [node for node in walk(self.views) if isinstance(node, n.Range)]
        self.span: Ints = np.zeros(0, np.int64)
        self._writing = False
        self._start: int | None = None  # the first batch run since the views were empty
        self._seen = 0  # the last batch that the views have seen

    # Planning spans

    def horizon(self, first: int) -> int | None:
        """The furthest batch to which views should move in one span, on their way to `first`."""
        if self._start is None:
            self._start = first
            self._seen = first - 1 + min((r.first - r.last for r in self._maintained), default=0)
        limits = []
        for node in self._maintained:
            for edge in (node.last, node.first - 1):
                pane = self._windows[node.window].reach(self._unseen(node, edge), MOVED_ROWS)
                limits += [] if pane is None else [pane - edge]
        return min(limits, default=None)

    def next_filled(self, first: int) -> int | None:
        """The first batch from `first` on in which some range has rows that are stored by now."""
        panes = ((r, self._windows[r.window].next_pane(first + r.first)) for r in self._ranges)
        return min(
            (max(first, pane - r.last) for r, pane in panes if pane is not None), default=None
        )

    def rows_per_batch(self, first: int, last: int) -> int | None:
        """A bound on the stored rows that each batch of a span reads whole, if any are."""
        if not self._read_whole:
            return None
        rows = sum(len(view) for node, view in self.views.items() if node in self._read_whole)
        for node in self._ranges:
            start = (
                first + node.first if node in self._read_whole else self._unseen(node, node.last)
            )
            rows += self._windows[node.window].rows(start, last + node.last)
        return rows

    # Running one

    def begin(self, span: Ints, *, writing: bool) -> None:
        """Without `writing`, the span only moves the views."""
        self.span, self._writing = span, writing

    def end(self) -> None:
        self._seen = int(self.span[-1])
        for name, window in self._windows.items() if self._writing else ():
            kept = max(self._plan.reach(name), self._plan.windows[name].retain - 1)
            window.forget(before=self._seen - kept)

    def sees_span(self, node: n.Range) -> bool:
        fresh = self._plan.windows[node.window].cadence is not n.Cadence.STATIC
        return self._writing and fresh and self.span[-1] + node.last >= self.span[0]

    def append(self, node: n.StoreWindow, rows: Rows) -> None:
        pairs = zip(node.schema, stored_columns(node), strict=True)
        values = [pl.col(field.column).alias(name) for field, name in pairs]
        batch = rows.scope.batch if rows.scope.columns else pl.lit(self.span[0], pl.Int64)
        panes = rows.frame.with_columns(batch.alias(BATCH)).select(BATCH, *values)
        self._windows[node.window].append(rows.having(panes).collect())

    def rows(self, node: n.Range) -> pl.DataFrame:
        panes = self._read(node, int(self.span[0]) + node.first, int(self.span[-1]) + node.last)
        return windows.range_rows(node, panes, self.span)

    def changes(self, node: n.Range) -> pl.DataFrame:
        entering, leaving = (
            self._read(node, self._unseen(node, edge), int(self.span[-1]) + edge)
            for edge in (node.last, node.first - 1)
        )
        return windows.range_changes(node, entering, leaving, self.span)

    def _unseen(self, node: n.Range, edge: int) -> int:
        """The first pane that has yet to cross an edge of the range."""
        assert self._start is not None
        return max(self._seen + edge + 1, self._start + node.first)

    def _read(self, node: n.Range, first: int, last: int) -> pl.DataFrame:
        store = self._plan.windows[node.window]
        panes = self._windows[node.window].read(first, last)
        stored = {
            f.column: panes[c] for f, c in zip(store.schema, stored_columns(store), strict=True)
        }
        values = {
            field.column: value
            for field, value in zip(node.fields, stored_as(node, store), strict=True)
            if field in self._plan.needed[node]
        }
        rows = Rows(pl.LazyFrame({BATCH: panes[BATCH], **stored}), Scope.span(None, 0))
        return evaluate(rows, values).collect().select(BATCH, *values)


def _stored_schema(node: n.StoreWindow) -> pl.Schema:
    return pl.Schema(zip(stored_columns(node), (form(f.type) for f in node.schema), strict=True))
