"""Operators over ranges and views."""

import numpy as np
import polars as pl

from pigstate import BATCH, WEIGHT, batches
from pigstate.batches import Ints
from pigstate.view import ROWS, View
from pigstream.model.types import columns
from pigstream.operators import grouping
from pigstream.operators.scope import Rows
from pigstream.plan import nodes


def range_rows(node: nodes.Range, panes: pl.DataFrame, span: Ints) -> pl.DataFrame:
    """Every row of the range, for each batch of the span. `panes` is in batch order."""
    numbers = batches.numbers(panes)
    starts = np.searchsorted(numbers, span + node.first)
    sizes = np.searchsorted(numbers, span + node.last, "right") - starts
    rows = np.arange(sizes.sum()) + np.repeat(starts - (np.cumsum(sizes) - sizes), sizes)
    return panes.gather(rows).with_columns(pl.Series(BATCH, np.repeat(span, sizes)))


def range_changes(
    node: nodes.Range, entering: pl.DataFrame, leaving: pl.DataFrame, span: Ints
) -> pl.DataFrame:
    """Each pane's rows, in the first batch of the span that sees them arrive or leave."""

    def moved(panes: pl.DataFrame, offset: int, weight: int) -> pl.DataFrame:
        seen = span[np.searchsorted(span, batches.numbers(panes) - offset)]
        return panes.with_columns(pl.Series(BATCH, seen), pl.lit(weight, pl.Int64).alias(WEIGHT))

    return pl.concat([moved(entering, node.last, 1), moved(leaving, node.first - 1, -1)])


def lookup(node: nodes.Lookup, rows: Rows, view: View) -> Rows:
    group = node.inputs[1]
    assert isinstance(group, nodes.View)
    frame = rows.collect()
    pairs = zip(node.keys, group.keys, strict=True)
    keys = frame.select(BATCH, *(pl.col(own.column).alias(key.column) for own, key in pairs))
    sums = keys.hstack(view.probe(keys))
    found = sums.select(
        (pl.col(ROWS) > 0) & pl.all_horizontal(pl.col(columns(group.keys)).is_not_null())
    )
    values = grouping.finish(group, rows.having(sums)).collect()
    copies = [values[source.column].alias(copy.column) for copy, source in node.outputs]
    return rows.having(frame.with_columns(*copies, found.to_series().alias(node.found.column)))
