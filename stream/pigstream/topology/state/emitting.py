"""`emit=changes`: the rows that differ from the previous write, and the keys that have left."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from pigstate import BATCH, ROWS, WEIGHT, batches
from pigstate.batches import Ints
from pigstate.hashing import HASH
from pigstate.journal import Journal
from pigstate.view import View
from pigstate.window import Window
from pigstream.functions.casts.printing import tuple_text
from pigstream.model.errors import JobError
from pigstream.model.types import Field, columns, form, members_of
from pigstream.operators.lookups import hashed_by
from pigstream.plan import nodes as n
from pigstream.plan.costs import ranges_under, writes_changes
from pigstream.topology.state.keeper import Keeper, Reading, is_wasteful
from pigstream.topology.state.shapes import Emitted, typed_names

if TYPE_CHECKING:
    from pigstream.topology.state.step import Step

GONE = "gone"
_SAME = "same"


class Emitter(Keeper):
    """It logs what it writes. If its input has changes, and the script is the one that wrote the
    log, those changes are the answer. Otherwise it compares whole relations."""

    def __init__(
        self, node: n.Store, journal: Journal, series: str, emitted: Emitted, start: int
    ) -> None:
        self._node, self._name, self._emitted = node, series, emitted
        self._stored = {field.column: name for field, name in typed_names(node).items()}
        forms = {name: form(field.type) for field, name in typed_names(node).items()}
        self._log = Window(journal, series, pl.Schema({**forms, GONE: pl.Boolean()}))
        self._compacted = 0
        self._last: pl.DataFrame | None = None  # the previous write, when relations are compared
        self._counts = View(pl.Schema(), [], scanned=False)
        if writes_changes(node):
            self.reading = Reading.towards(ranges_under(node.input), start)
        self.rows: pl.DataFrame | None = None
        """What the span writes, with BATCH and GONE."""

    def __len__(self) -> int:
        return self._log.rows() if self._last is None else self._last.height

    def advance(self, step: Step) -> None:
        self.rows = None
        if self.reading:
            changes = hashed_by(step.changes(self._node.input, self.reading).collect(), self._key)
            self._counts.advance(changes)
            if step.writing and self._emitted.program == step.program:
                self._check_unique(changes.filter(self._counts.probe(changes)[ROWS] > 1))
                return self._write(*self._net(changes))
        due = step.span if self.reading else step.due(self._node, self._name)
        if step.writing and len(due):
            self._write(*self._compared(step.flow(due).input(self._node).collect(), due))
            self._emitted.program = step.program
            self._last = None if self.reading else self._last
        return None

    def save(self, step: Step) -> None:
        if is_wasteful(self._log.rows(), self._compacted):
            rows = self._standing().with_columns(**{GONE: False}).rename(self._stored)
            self._log.replace(rows)
            self._compacted = rows.height

    @property
    def _key(self) -> tuple[Field, ...]:
        return self._node.changes_by

    def _net(self, changes: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        net = pl.col(WEIGHT).sum().over(BATCH, *HASH, _SAME)
        changes = (
            self._marked(changes)
            .with_columns(net)
            .unique([BATCH, *HASH, _SAME], maintain_order=True)
        )
        return changes.filter(pl.col(WEIGHT) > 0), changes.filter(pl.col(WEIGHT) < 0)

    def _compared(self, rows: pl.DataFrame, due: Ints) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The rows of each batch, and beside them those of the batch that was written before it."""
        if BATCH not in rows.columns:
            rows = batches.tagged(rows, int(due[0]))
        rows = batches.in_order(self._marked(hashed_by(rows, self._key)))
        self._check_unique(rows.filter(pl.struct(BATCH, *HASH).is_duplicated()))
        last = self._standing() if self._last is None else self._last
        earlier, self._last = batches.split(rows, int(due[-1]) - 1)
        following = due[np.searchsorted(due, batches.numbers(earlier), "right")]
        before = [batches.tagged(last, int(due[0])), batches.tagged(earlier, following)]
        return rows, pl.concat(frame.select(rows.columns) for frame in before)

    def _write(self, now: pl.DataFrame, before: pl.DataFrame) -> None:
        new = now.join(before, [BATCH, *HASH, _SAME], "anti", maintain_order="left")
        gone = before.join(now, [BATCH, *HASH], "anti", maintain_order="left")
        parts = (
            rows.select(BATCH, *self._stored, pl.lit(left).alias(GONE))
            for rows, left in ((new, False), (gone, True))
        )
        self.rows = batches.in_order(pl.concat(parts))
        self._log.append(self.rows.rename(self._stored))

    def _standing(self) -> pl.DataFrame:
        """The last row written for each key that has not left."""
        rows = self._log.read().rename({name: own for own, name in self._stored.items()})
        rows = hashed_by(rows, self._key).filter(pl.struct(HASH).is_last_distinct() & ~pl.col(GONE))
        return self._marked(rows)

    def _marked(self, rows: pl.DataFrame) -> pl.DataFrame:
        same = rows.select(list(self._stored)).hash_rows().alias(_SAME)
        return rows.select(BATCH, *HASH, *self._stored, same, *{WEIGHT} & {*rows.columns})

    def _check_unique(self, repeated: pl.DataFrame) -> None:
        if repeated.height:
            text = tuple_text(list(map(pl.col, columns(self._key))), members_of(self._key))
            key, batch = repeated.head(1).select(text.cast(pl.Binary), BATCH).row(0)
            raise JobError(
                f"{self._node.origin.alias} has several rows with the key "
                f"{key[:200].decode(errors='replace')!r} in batch {batch}",
                "emit=changes needs a unique key: add fields to key=, or GROUP by it",
                self._node.origin.place,
            )
