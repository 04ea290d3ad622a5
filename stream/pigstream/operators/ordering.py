"""ORDER, LIMIT and RANK. Null is the smallest value."""

import polars as pl

from pigstream.functions.keys import key_column
from pigstream.model.types import NUMBERS, Atom, Schema
from pigstream.operators.expressions import prepare
from pigstream.operators.scope import Rows
from pigstream.plan.nodes import Limit, Order, Rank


def order(node: Order, rows: Rows) -> Rows:
    rows = _contenders(node, rows)
    descending = [*(False for _ in rows.scope.columns), *node.descending]
    keys = [*rows.scope.columns, *map(key_column, dict.fromkeys(node.keys))]
    rows = rows.having(rows.frame.sort(keys, descending=descending, nulls_last=descending))
    return rows if node.limit is None else _first(rows, node.limit, node.within)


def limit(node: Limit, rows: Rows) -> Rows:
    rows, (count,) = prepare(rows, [node.count])
    return _first(rows, count, node.within)


def rank(node: Rank, rows: Rows) -> Rows:
    number = position = pl.int_range(1, pl.len() + 1)
    if node.keys:
        changes = (key.ne_missing(key.shift()) for key in map(key_column, node.keys))
        starts = pl.any_horizontal(position == 1, *changes)
        number = starts.cum_sum() if node.dense else pl.when(starts).then(position).forward_fill()
    return rows.adding({node.output.column: _each(rows, number, ()).cast(pl.Int64)})


def _contenders(node: Order, rows: Rows) -> Rows:
    """Without the rows that their first key alone keeps out of their group's top-k."""
    grouped = rows.scope.columns or node.within
    plain = node.keys[0].type in (*NUMBERS, Atom.CHARARRAY)
    if not (node.limit and grouped and plain) or rows.scope.small:
        return rows
    key, count = pl.col(node.keys[0].column), min(node.limit, 2**31)
    if node.descending[0]:
        within_reach = key >= _each(rows, key.top_k(count).min(), node.within)
    else:
        within_reach = key <= _each(rows, key.bottom_k(count).nan_max(), node.within)
    return rows.having(rows.frame.filter(within_reach.fill_null(True)))


def _first(rows: Rows, count: int | pl.Expr, within: Schema) -> Rows:
    if isinstance(count, int) and not rows.scope.columns and not within:
        return rows.having(rows.frame.head(min(count, 2**32 - 1)))
    return rows.having(rows.frame.filter(_each(rows, pl.int_range(pl.len()), within) < count))


def _each(rows: Rows, value: pl.Expr, within: Schema) -> pl.Expr:
    parts = [*rows.scope.columns, *map(key_column, dict.fromkeys(within))]
    return value.over(parts) if parts else value
