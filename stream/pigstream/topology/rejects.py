"""The one edge by which bad rows leave a topology."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pigstate import BATCH, WEIGHT
from pigstream.functions.casts.printing import tuple_text
from pigstream.functions.failed_casts import FailedCasts
from pigstream.model.connectors import ERROR, RAW, Wanted
from pigstream.model.errors import EngineBug, JobError
from pigstream.model.types import Atom, Member, columns
from pigstream.operators.expressions import evaluate, prepare
from pigstream.operators.scope import Rows, Scope
from pigstream.plan import expressions as e
from pigstream.plan.nodes import CallUdf, Check, Load, Node, Pipe, Store

SCHEMA = pl.Schema(
    {BATCH: pl.Int64, "line": pl.Int64, "origin": pl.String, "reason": pl.String, "data": pl.Binary}
)
RECENT, FEWEST = 1000, 100


class Rejects:
    def __init__(self, tolerated: float | None) -> None:
        """`tolerated` is a share of each step's recent rows. With None, any bad row is fatal."""
        self._tolerated = tolerated
        self._recent: dict[Node, NDArray[np.bool_]] = defaultdict(lambda: np.zeros(0, bool))
        self._frames: list[pl.DataFrame] = []
        self._raised: JobError | None = None
        self.failed_casts = FailedCasts()

    def sift(
        self, node: Node, rows: pl.DataFrame, scope: Scope, origin: pl.Expr | None = None
    ) -> pl.DataFrame:
        """The rows without an ERROR. The others are kept for `take`."""
        if rows[ERROR].null_count() == rows.height:
            self._recent[node] = np.r_[
                self._recent[node], np.zeros(min(rows.height, RECENT), bool)
            ][-RECENT:]
            return rows
        failed = rows[ERROR].is_not_null()
        if WEIGHT in scope.columns and (rows[WEIGHT] < 0).any():  # it was judged as it entered
            self.sift(node, rows.filter(pl.col(WEIGHT) > 0), scope)
            return rows.filter(~failed)
        frame, data = _data(node, Rows(rows.filter(failed).lazy(), scope))
        bad = frame.with_columns(
            scope.batch.alias(BATCH),
            line=pl.lit(node.origin.place.line, pl.Int64),
            origin=pl.lit(node.origin.alias) if origin is None else origin,
            reason=pl.col(ERROR),
            data=data.cast(pl.Binary),
        ).collect()
        self._check_share(node, failed.to_numpy(), bad.row(0, named=True))
        self._frames.append(bad.select(SCHEMA.names()))
        return rows.filter(~failed)

    def check(self, node: Check, rows: Rows) -> Rows:
        """The rows that pass. Where a bad row is fatal, they need not be gathered to find it."""
        if self._tolerated is not None:
            checked = evaluate(rows, {ERROR: node.error}).collect()
            return rows.having(self.sift(node, checked, rows.scope).drop(ERROR))

        def passes(part: pl.Series) -> pl.Series:
            try:
                self.sift(node, part.struct.unnest(), rows.scope)
            except JobError as error:
                self._raised = error
                raise
            return part.struct[ERROR].is_null()

        rows = evaluate(rows, {ERROR: node.error})
        evidence = pl.struct(ERROR, *columns(list(e.fields_in(*node.shown))))
        good = evidence.map_batches(passes, pl.Boolean, is_elementwise=True)
        # The barrier keeps later filters from sparing a row that Pig would have failed on.
        return rows.having(rows.frame.filter(good).drop(ERROR)).barred()

    @contextmanager
    def checking(self) -> Iterator[None]:
        """Around a query with checks in it. Polars rewords an error that passes through it."""
        self._raised = None
        try:
            yield
        except JobError as reworded:
            raise self._raised or reworded from None

    def watching(self, node: Node, rows: Rows) -> Rows:
        watch = self.failed_casts.watch(node.origin.alias, node.origin.place)
        return replace(rows, scope=replace(rows.scope, watch=watch))

    def wanted(self, node: Load) -> list[Wanted]:
        watch = self.failed_casts.watch(node.origin.alias, node.origin.place)
        return [replace(field, watch=watch) for field in node.wanted]

    def take(self) -> pl.DataFrame | None:
        frames, self._frames = self._frames, []
        return pl.concat(frames) if frames else None

    def _check_share(self, node: Node, failed: NDArray[np.bool_], first: dict[str, Any]) -> None:
        example = f"{first['reason']}; {first['origin']} had {_shortened(first['data'])}"
        if self._tolerated is None:
            raise JobError(example, place=node.origin.place)
        flags = np.r_[self._recent[node], failed]
        self._recent[node] = flags[-RECENT:]
        totals, ends = (
            np.r_[0, np.cumsum(flags)],
            np.arange(len(flags) - len(failed), len(flags)) + 1,
        )
        seen = np.minimum(ends, RECENT)
        counts = totals[ends] - totals[ends - seen]
        if len(over := np.flatnonzero((seen >= FEWEST) & (counts > seen * self._tolerated))):
            raise JobError(
                f"{counts[over[0]]} of the last {seen[over[0]]} rows were rejected here: {example}",
                "mend the script or the input; --max-rejects 1 goes on regardless",
                node.origin.place,
            )


def describe_reject(row: dict[str, Any]) -> str:
    return f"line {row['line']}, {row['origin']}: {row['reason']}: {_shortened(row['data'])}"


def _shortened(data: bytes | None) -> str:
    text = (data or b"")[:200].decode(errors="replace")
    return repr(text + "..." * (len(data or b"") > 200))


def _data(node: Node, rows: Rows) -> tuple[pl.LazyFrame, pl.Expr]:
    """The record, the UDF's arguments, or the row that could not be written."""
    match node:
        case Load() | Pipe():
            return rows.frame, pl.col(RAW)
        case CallUdf():
            values = list(node.arguments) or [e.null(Atom.CHARARRAY)]
        case Check():
            values = list(node.shown)
        case Store():
            values = [e.column(field) for field in node.schema]
        case _:
            raise EngineBug(f"{node} rejects no rows")
    rows, lowered = prepare(rows, values)
    return rows.frame, tuple_text(lowered, [Member(None, v.type) for v in values])
