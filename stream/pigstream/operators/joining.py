"""Operators with several inputs."""

from collections.abc import Sequence

import polars as pl

from pigstream.functions.keys import key_column, needs_key
from pigstream.model.errors import JobError
from pigstream.model.types import Atom, Field, columns
from pigstream.operators.expressions import prepare
from pigstream.operators.scope import Rows, Scope
from pigstream.plan import expressions as e
from pigstream.plan.cadence import serves_all_batches
from pigstream.plan.graph import walk
from pigstream.plan.nodes import Attach, Group, Join, Scalar, Union

_FOUND = "found"


def _widest(inputs: Sequence[Rows]) -> Scope:
    return max((rows.scope for rows in inputs), key=lambda scope: len(scope.columns))


def join(node: Join, inputs: Sequence[Rows]) -> Rows:
    """A null key matches nothing, as in Pig and in Polars."""
    scope = _widest(inputs)
    left, right = (
        rows if serves_all_batches(node, side) else rows.within(scope)
        for side, rows in enumerate(inputs)
    )
    shared = [name for name in left.scope.columns if name in right.scope.columns]
    if not shared and not node.keys[0]:
        return Rows(left.frame.join(right.frame, how="cross"), scope)

    # Polars refuses a key that is named twice, so each gets a column of its own.
    keys = [f"key{i}" for i in range(len(node.keys[0]))]
    left_frame, right_frame = (
        rows.frame.with_columns(**dict(zip(keys, map(key_column, own), strict=True)))
        for rows, own in zip((left, right), node.keys, strict=True)
    )
    frame = left_frame.join(
        right_frame, on=shared + keys, how=node.how, coalesce=True, nulls_equal=node.nulls_match
    )
    # Where a field is sure to equal the joined key, Polars need not carry it through the join.
    sides = {"inner": node.keys, "left": node.keys[:1], "right": node.keys[1:], "full": ()}
    copies = {
        field.column: key
        for own in sides[node.how]
        for field, key in zip(own, keys, strict=True)
        if field.type in (Atom.CHARARRAY, Atom.BYTES, Atom.INT, Atom.LONG)
    }
    return Rows(frame.with_columns(**copies), scope)


def attach(node: Attach, inputs: Sequence[Rows]) -> Rows:
    rows, source = (rows.within(_widest(inputs)) for rows in inputs)
    marked = source.frame.with_columns(pl.lit(True).alias(_FOUND))
    keys = [*map(pl.col, rows.scope.columns), *map(key_column, dict.fromkeys(node.keys))]
    keys = keys or [pl.lit(0).alias("key")]  # the outer relation is a GROUP ALL
    left, right = rows.frame.with_columns(keys), marked.with_columns(keys)
    right = right.drop(columns([field for field in node.keys if needs_key(field.type)]))
    names = [key.meta.output_name() for key in keys]
    frame = left.join(right, on=names, how="left", nulls_equal=True, maintain_order="left")
    absent, present = _of_no_rows(node), set(frame.collect_schema())
    absent = {field: value for field, value in absent.items() if field.column in present}
    rows, values = prepare(rows.having(frame), list(absent.values()))
    return rows.adding(
        {
            field.column: pl.when(_FOUND).then(field.column).otherwise(value)
            for field, value in zip(absent, values, strict=True)
        }
    )


def _of_no_rows(node: Attach) -> dict[Field, e.Expr]:
    """What the attached group's fields would be if it had no rows."""
    values: dict[Field, e.Expr] = {}
    for group in walk(node.inputs[1:]):
        if isinstance(group, Group):
            values |= {bag.output: e.Literal(bag.output.type, (), []) for bag in group.bags}
            values |= {f.output: e.of_no_rows(f.aggregate, f.argument.type) for f in group.folds}
    return {field: values[field] for field in node.attached if field in values}


def union(node: Union, inputs: Sequence[Rows]) -> Rows:
    scope = _widest(inputs)
    return Rows(pl.concat(rows.within(scope).only(node.fields).frame for rows in inputs), scope)


def scalar(node: Scalar, inputs: Sequence[Rows]) -> Rows:
    """A source without a row gives null."""
    rows, source = inputs[0].within(_widest(inputs)), inputs[1]
    keys = list(source.scope.columns)
    value = pl.col(node.source.column).alias(node.output.column)
    found = source.having(source.frame.select(*keys, value)).collect()
    if found.height > (found.n_unique(keys) if keys else 1):
        message = f"{node.alias} is used as a scalar, but has more than one row"
        raise JobError(message, "JOIN or CROSS it instead", node.origin.place)
    if keys:
        return rows.having(
            rows.frame.join(found.lazy(), on=keys, how="left", maintain_order="left")
        )
    only = found if found.height else found.clear(1)
    return rows.having(rows.frame.with_columns(pl.lit(only.to_series()).first()))
