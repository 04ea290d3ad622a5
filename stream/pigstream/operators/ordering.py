"""ORDER and LIMIT. Null is the smallest value."""

import polars as pl

from pigstream.model.types import columns
from pigstream.operators.expressions import prepare
from pigstream.operators.scope import Rows
from pigstream.plan.nodes import Limit, Order


def order(node: Order, rows: Rows) -> Rows:
    descending = [*(False for _ in rows.scope.columns), *node.descending]
    keys = [*rows.scope.columns, *columns(node.keys)]
    rows = rows.having(rows.frame.sort(keys, descending=descending, nulls_last=descending))
    return rows if node.limit is None else _first(rows, node.limit)


def limit(node: Limit, rows: Rows) -> Rows:
    rows, (count,) = prepare(rows, [node.count])
    return _first(rows, count)


def _first(rows: Rows, count: int | pl.Expr) -> Rows:
    position = pl.int_range(pl.len())
    if rows.scope.columns:
        position = position.over(rows.scope.columns)
    elif isinstance(count, int):
        return rows.having(rows.frame.head(min(count, 2**32 - 1)))
    return rows.having(rows.frame.filter(position < count))
