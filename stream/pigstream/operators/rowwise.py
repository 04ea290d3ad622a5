"""Operators that take each row by itself."""

import polars as pl

from pigstream.functions.nested import unpack_item
from pigstream.model.types import members_of
from pigstream.operators.expressions import lower
from pigstream.operators.scope import Rows
from pigstream.plan.nodes import Filter, Flatten, Project

_ITEM = "item"


def project(node: Project, rows: Rows) -> Rows:
    computed = (lower(value, rows.scope).alias(field.column) for field, value in node.computed)
    return rows.having(rows.frame.with_columns(computed)).only(node.fields)


def filter(node: Filter, rows: Rows) -> Rows:
    return rows.having(rows.frame.filter(lower(node.condition, rows.scope)))


def flatten(node: Flatten, rows: Rows) -> Rows:
    """An empty bag drops its row. A null one keeps it, with nulls."""
    values = unpack_item(pl.col(_ITEM), members_of(node.outputs))
    return rows.having(
        rows.frame.with_columns(lower(node.bag, rows.scope).alias(_ITEM))
        .explode(_ITEM, empty_as_null=False, keep_nulls=True)
        .with_columns(value.alias(f.column) for value, f in zip(values, node.outputs, strict=True))
        .drop(_ITEM)
    )
