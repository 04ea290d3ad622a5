"""Operators that take each row by itself."""

import polars as pl

from pigstream.functions.nested import unpack_item
from pigstream.model.types import members_of
from pigstream.operators.expressions import evaluate, prepare
from pigstream.operators.scope import Rows
from pigstream.plan.nodes import Filter, Flatten, Project

_ITEM = "item"


def project(node: Project, rows: Rows) -> Rows:
    return evaluate(rows, {field.column: value for field, value in node.computed}).only(node.fields)


def filter(node: Filter, rows: Rows) -> Rows:
    rows, (condition,) = prepare(rows, [node.condition])
    return rows.having(rows.frame.filter(condition))


def flatten(node: Flatten, rows: Rows) -> Rows:
    """An empty bag drops its row. A null one keeps it, with nulls."""
    values = unpack_item(pl.col(_ITEM), members_of(node.outputs))
    return rows.having(
        evaluate(rows, {_ITEM: node.bag})
        .frame.explode(_ITEM, empty_as_null=False, keep_nulls=True)
        .with_columns(value.alias(f.column) for value, f in zip(values, node.outputs, strict=True))
        .drop(_ITEM)
    )
