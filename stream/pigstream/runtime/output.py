"""What a span's STOREs and DUMPs write, encoded for their sinks."""

from collections import defaultdict

import polars as pl

from pigstate import BATCH, batches
from pigstream.model.connectors import ERROR, KEY, VALUE
from pigstream.operators.scope import Rows, Scope
from pigstream.plan.nodes import Store
from pigstream.topology.rejects import Rejects
from pigstream.topology.state.emitting import GONE
from pigstream.topology.state.step import Step


class Output:
    def __init__(self, rejects: Rejects) -> None:
        self._rejects = rejects
        self._alike: dict[tuple[str, str], list[pl.DataFrame]] = defaultdict(list)

    def add(self, step: Step, node: Store, name: str) -> None:
        if (rows := _encoded(step, node, name, self._rejects)) is not None:
            self._alike[node.sink.name, str(rows.schema)].append(rows)

    def take(self) -> list[tuple[str, pl.DataFrame]]:
        """Sinks' names, each with rows in batch order."""
        alike, self._alike = self._alike, defaultdict(list)
        return [(name, batches.in_order(pl.concat(frames))) for (name, _), frames in alike.items()]


def _encoded(step: Step, node: Store, name: str, rejects: Rejects) -> pl.DataFrame | None:
    encoding = node.sink.encode(node.schema)
    if node.changes_by:
        if (changes := step.emitted(node)) is None:
            return None
        rows = Rows(changes.lazy().with_columns(**encoding), Scope.span(None, changes.height))
        rows = rows.having(_with_tombstones(rows.frame, keyed=KEY in encoding))
    elif len(due := step.due(node, name)):
        rows = step.flow(due).encoded(node)
        if not rows.scope.columns:
            rows = rows.having(rows.frame.with_columns(pl.lit(due[0], pl.Int64).alias(BATCH)))
    else:
        return None
    frame = rejects.sift(node, rows.collect(), rows.scope)
    return frame.select(BATCH, *encoding).drop(ERROR)


def _with_tombstones(rows: pl.LazyFrame, *, keyed: bool) -> pl.LazyFrame:
    """A key gets one even if its last row was rejected, since an earlier row may be out."""
    if not keyed:
        return rows.filter(~pl.col(GONE))
    return rows.with_columns(
        pl.when(~pl.col(GONE)).then(name).alias(name) for name in (VALUE, ERROR)
    )
