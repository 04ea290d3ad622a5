"""Relations that are kept row by row: indexes, reworked groups and held values."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from pigstate import BATCH, WEIGHT, batches
from pigstate.hashing import HASH
from pigstate.journal import Journal
from pigstate.multimap import Multimap, keys_of
from pigstate.window import Window
from pigstream.model.types import Schema, columns, forms
from pigstream.operators.lookups import hashed_by
from pigstream.plan import nodes as n
from pigstream.plan.costs import ranges_under
from pigstream.plan.rules.maintain_views import slides
from pigstream.topology.state.keeper import DAWN, Listed, Reading

if TYPE_CHECKING:
    from pigstream.topology.state.step import Step

_SAME = "same"


class FixedIndex(Listed):
    """Of a side table."""

    def __init__(self, node: n.Indexed, fields: Schema) -> None:
        self._node, self.rows = node, Multimap(forms(fields))

    def advance(self, step: Step) -> None:
        self.rows.begin(step.span)
        if step.span[0] == DAWN:
            table = step.flow(step.span).input(self._node).collect()
            self.rows.add(batches.tagged(hashed_by(table, self._node.keys), DAWN))


class RangeIndex(Listed):
    """Each row's time to leave is known when it comes, so panes are read only once."""

    reading: Reading

    def __init__(self, node: n.Indexed, fields: Schema, range: n.Range, start: int) -> None:
        self._node, self.rows = node, Multimap(forms(fields), range.length)
        self.reading = Reading.towards(ranges_under(node.input), start)

    def advance(self, step: Step) -> None:
        self.rows.begin(step.span)
        rows = step.panes(self._node.input, self.reading.seen + 1, int(step.span[-1]), 1).collect()
        self.rows.add(hashed_by(rows, self._node.keys))


class ChangingIndex(Listed):
    """A row that leaves is found among its key's rows."""

    reading: Reading

    def __init__(self, node: n.Indexed, fields: Schema, start: int) -> None:
        self._node, self._columns = node, columns(fields)
        self.rows = Multimap(pl.Schema({**forms(fields), _SAME: pl.UInt64()}))
        self.reading = Reading.towards(ranges_under(node.input), start)

    def advance(self, step: Step) -> None:
        self.rows.begin(step.span)
        changes = hashed_by(step.changes(self._node.input, self.reading).collect(), self._node.keys)
        same = changes.select(*HASH, *self._columns).hash_rows()
        changes = batches.in_order(changes.with_columns(same.alias(_SAME)))
        self.rows.add(changes.filter(pl.col(WEIGHT) > 0))
        leaving = changes.filter(pl.col(WEIGHT) < 0)
        if leaving.height:
            keys = batches.tagged(keys_of(leaving).unique(HASH), int(step.span[-1]))
            numbers = self.rows.find(keys)[1]
            held = self.rows.rows(numbers, [_SAME]).with_columns(number=numbers)
            held = held.filter(pl.col(_SAME).is_in(leaving[_SAME].implode()))
            turn = pl.int_range(pl.len()).over(_SAME).alias("turn")  # equal rows leave in turn
            pairs = held.with_columns(turn).join(
                leaving.select(BATCH, _SAME, turn), [_SAME, "turn"]
            )
            self.rows.end(pairs["number"].to_numpy(), batches.numbers(pairs))


def index(node: n.Indexed, fields: Schema, start: int) -> Listed:
    if node.cadence is n.Cadence.STATIC:
        return FixedIndex(node, fields)
    range = slides(node.input)
    return RangeIndex(node, fields, range, start) if range else ChangingIndex(node, fields, start)


class Reworked(Listed):
    def __init__(self, node: n.Rework, fields: Schema) -> None:
        self._node, self.rows = node, Multimap(forms(fields))

    def advance(self, step: Step) -> None:
        self.rows.begin(step.span)
        touched = self._node.inputs[1]
        assert isinstance(touched, n.Touched)
        if (keys := step.touched(touched)).height:
            rows = step.flow(step.span, quiet=step.repeats).input(self._node).collect()
            self.rows.replace(keys, hashed_by(rows, self._node.keys))


class Held(Listed):
    """It is stored, since what it was made from has moved on by the time of a restart."""

    def __init__(self, node: n.Hold, fields: Schema, journal: Journal, series: str) -> None:
        self._series = series
        self._node, self.rows = node, Multimap(forms(fields))
        self._stored = {column: f"${i}" for i, column in enumerate(columns(fields))}
        stored = pl.Schema({self._stored[name]: form for name, form in forms(fields).items()})
        self._log = Window(journal, self._series, stored)

    def advance(self, step: Step) -> None:
        self.rows.begin(step.span)
        if step.span[0] == DAWN:
            rows = self._log.read().rename({name: own for own, name in self._stored.items()})
            self.replace_all(np.array([DAWN]), batches.tagged(rows, DAWN))
        elif len(due := step.due(self._node, self._series)):
            rows = step.flow(due).input(self._node).collect().select(BATCH, *self._stored)
            self.replace_all(due, rows)
            self._log.replace(rows.filter(pl.col(BATCH) == due[-1]).rename(self._stored))
