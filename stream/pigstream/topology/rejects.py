"""The one edge by which bad rows leave a topology."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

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
from pigstream.topology.shares import RECENT, Shares, Verdict

SCHEMA = pl.Schema(
    {BATCH: pl.Int64, "line": pl.Int64, "origin": pl.String, "reason": pl.String, "data": pl.Binary}
)


class Rejects:
    def __init__(self, tolerated: float | None) -> None:
        """`tolerated` is a share of the recent rows. With None, any bad row is fatal."""
        self._tolerated, self._shares = tolerated, Shares(tolerated or 0)
        self._frames: list[pl.DataFrame] = []
        self._raised: JobError | None = None
        self.failed_casts = FailedCasts()

    def sift(
        self, node: Node, rows: pl.DataFrame, scope: Scope, origin: pl.Expr | None = None
    ) -> pl.DataFrame:
        """The rows without an ERROR. The others are kept for `take`."""
        if rows[ERROR].null_count() == rows.height:
            self.judge(node, Verdict(np.zeros(min(rows.height, RECENT), bool)))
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
        first = bad.row(0, named=True)
        example = f"{first['reason']}; {first['origin']} had {_shortened(first['data'])}"
        if self._tolerated is None:
            raise JobError(example, place=node.origin.place)
        self.judge(node, Verdict(failed.to_numpy(), printable(example)))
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

    def judge(self, node: Node, verdict: Verdict) -> None:
        self._shares.judge(node, verdict)


class Unjudged(Rejects):
    """A reading task's. It sees only some of the rows, so it leaves their share to another."""

    def __init__(self) -> None:
        super().__init__(1)
        self.verdicts: list[tuple[Node, Verdict]] = []

    def judge(self, node: Node, verdict: Verdict) -> None:
        self.verdicts.append((node, verdict))


def describe_reject(row: dict[str, Any]) -> str:
    cause = printable(f"{row['origin']}: {row['reason']}")
    return f"line {row['line']}, {cause}: {_shortened(row['data'])}"


def printable(text: str) -> str:
    """A reason may quote its row, and a terminal would obey the control characters in that."""
    return text if text.isprintable() else "".join(map(_escaped, text))


def _escaped(character: str) -> str:
    return character if character.isprintable() else repr(character)[1:-1]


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
