"""Scope: the columns that keep the rows of different batches apart within one frame."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import polars as pl

from pigstate import BATCH, WEIGHT
from pigstream.model.functions import Watch
from pigstream.model.types import Field, columns

_ROW = "row"  # keeps a frame's height when no field is needed
_MOST_STEPS = 3

# Below this many input rows, the in-memory engine's smaller fixed cost wins.
STREAMING_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class Scope:
    columns: tuple[str, ...]
    """Added to every group, join, sort, limit and scalar lookup."""
    batch: pl.Expr
    members: pl.DataFrame | None = None
    """Every value that the columns take, including those of batches without rows."""
    small: bool = False
    only: int | None = None
    """The batch of every row, where that is known. A group is then faster without it as a key."""
    watch: Watch | None = None
    """Counts the failed casts of the node that is being run."""

    @classmethod
    def static(cls, batch: int) -> "Scope":
        return cls((), pl.lit(batch, pl.Int64))

    @classmethod
    def span(cls, batches: pl.Series | None, rows: int) -> "Scope":
        members = None if batches is None else batches.to_frame(BATCH)
        return cls((BATCH,), pl.col(BATCH), members, rows < STREAMING_ROWS)

    def of_changes(self) -> "Scope":
        """For rows that enter or leave a range in each batch."""
        return Scope((*self.columns, WEIGHT), self.batch, small=self.small)


@dataclass(frozen=True)
class Rows:
    frame: pl.LazyFrame
    scope: Scope
    steps: int = 0
    """How many times columns have been computed since the last barrier."""

    def having(self, frame: pl.LazyFrame | pl.DataFrame) -> "Rows":
        return Rows(frame.lazy(), self.scope, self.steps)

    def adding(self, values: Mapping[str, pl.Expr]) -> "Rows":
        """Polars pastes computed columns into later filters, doubling any that is used twice.
        A barrier every few steps keeps that from compounding."""
        rows = self.barred() if self.steps >= _MOST_STEPS and values else self
        return Rows(rows.frame.with_columns(**values), self.scope, rows.steps + bool(values))

    def barred(self) -> "Rows":
        """No later filter is moved ahead of this point."""
        frame = self.frame.map_batches(lambda f: f, predicate_pushdown=False, streamable=True)
        return Rows(frame, self.scope)

    def only(self, fields: Iterable[Field]) -> "Rows":
        names = [*self.scope.columns, *columns(list(fields))]
        if not names:
            return self.having(self.frame.with_columns(pl.lit(True).alias(_ROW)).select(_ROW))
        return self.having(self.frame.select(names))

    def within(self, scope: Scope) -> "Rows":
        """A side table's rows, once for each batch of the scope."""
        if self.scope.columns == scope.columns:
            return self
        assert scope.members is not None
        return Rows(scope.members.lazy().join(self.frame, how="cross"), scope)

    def collect(self) -> pl.DataFrame:
        return self.frame.collect(engine="in-memory" if self.scope.small else "streaming")
