"""Operators that take each row by itself."""

import threading
import uuid

import numpy as np
import polars as pl

from pigstream.functions.nested import unpack_item
from pigstream.model.types import Atom, form, members_of
from pigstream.operators.expressions import evaluate, prepare
from pigstream.operators.scope import Rows
from pigstream.plan.nodes import Draw, Filter, Flatten, Project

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


def draw(node: Draw, rows: Rows) -> Rows:
    """Inside a step that Polars can neither repeat nor move a filter through."""
    task = uuid.uuid4().hex[:12] if rows.scope.columns else "0"
    lock, drawn = threading.Lock(), 0

    def add(frame: pl.DataFrame) -> pl.DataFrame:
        nonlocal drawn
        with lock:
            start, drawn = drawn, drawn + frame.height
        if node.output.type is Atom.DOUBLE:
            values = pl.Series(np.random.default_rng().random(frame.height))
        else:
            values = f"{task}-" + pl.int_range(start, start + frame.height, eager=True).cast(
                pl.String
            )
        return frame.with_columns(values.alias(node.output.column))

    schema = pl.Schema({**rows.frame.collect_schema(), node.output.column: form(node.output.type)})
    return rows.having(
        rows.frame.map_batches(
            add, predicate_pushdown=False, projection_pushdown=False, schema=schema, streamable=True
        )
    )
