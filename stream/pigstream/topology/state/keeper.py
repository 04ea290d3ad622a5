"""What the stateful bolts have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from pigstate import BATCH, FOREVER, WEIGHT, batches
from pigstate.batches import Ints
from pigstate.multimap import Multimap
from pigstream.operators.lookups import Found, hashed
from pigstream.plan.nodes import Stored

if TYPE_CHECKING:
    from pigstream.topology.state.step import Step

DAWN = -FOREVER // 2
"""The batch of a first span, before all others, in which what was saved is loaded."""
SPARE_ROWS = 10_000


def is_wasteful(stored: int, needed: int) -> bool:
    """Whether to write afresh the rows that are needed, in place of all those stored."""
    return stored > 1.5 * needed + SPARE_ROWS


@dataclass
class Reading:
    """How far a bolt has followed the panes of some logs."""

    loads: Sequence[Stored]
    start: int
    """The first batch in which the bolt is right. It never sees a pane that had left by then."""
    seen: int

    @classmethod
    def towards(cls, loads: Sequence[Stored], start: int) -> Reading:
        longest = max((load.last - load.first + 1 for load in loads), default=0)
        return cls(loads, start, max(start - longest, DAWN))

    def unseen(self, load: Stored, edge: int) -> int:
        """The first pane that has yet to cross an edge."""
        return max(self.seen + edge + 1, self.start + load.first)


class Keeper(ABC):
    """Its frames have BATCH and its node's columns, or for named state the stored columns."""

    reading: Reading | None = None

    @abstractmethod
    def __len__(self) -> int:
        """About how many rows it holds."""

    @abstractmethod
    def advance(self, step: Step) -> None:
        """Take in a span. Until the next, it answers for any batch of this one."""

    def save(self, step: Step) -> None:  # noqa: B027
        """Once the span is done, store whatever makes a restart quicker or the logs shorter."""

    def needs(self) -> Iterator[tuple[str, int]]:
        """For some windows, the oldest pane that a restart would read."""
        return iter(())


class Relation(Keeper):
    @abstractmethod
    def scan(self, span: Ints) -> pl.LazyFrame: ...

    @abstractmethod
    def changes(self) -> pl.DataFrame:
        """With WEIGHT."""

    @abstractmethod
    def probe(self, keys: pl.DataFrame) -> Found:
        """`keys` has BATCH and HASH."""


class Listed(Relation):
    """Rows that are held as they are."""

    rows: Multimap

    def __len__(self) -> int:
        return len(self.rows)

    def scan(self, span: Ints) -> pl.LazyFrame:
        return self.rows.scan(span).lazy()

    def changes(self) -> pl.DataFrame:
        return self.rows.changes()

    def probe(self, keys: pl.DataFrame) -> Found:
        askers, numbers = self.rows.find(keys)
        return Found.of_matches(keys.height, askers, self.rows.rows(numbers))

    def changed_in(self) -> Ints:
        """The batches of the span in which it is not what it was."""
        changes = self.rows.changes()
        rows = changes.select(BATCH, WEIGHT, row=changes.drop(WEIGHT).hash_rows())
        net = rows.group_by(BATCH, "row").agg(pl.col(WEIGHT).sum()).filter(pl.col(WEIGHT) != 0)
        return np.unique(batches.numbers(net))

    def replace_all(self, times: Ints, rows: pl.DataFrame) -> None:
        """For a relation without a key: from each of these batches on, it is that batch's rows."""
        keys = pl.DataFrame({BATCH: times}, {BATCH: pl.Int64})
        self.rows.replace(hashed(keys, ()), hashed(rows, ()))
