"""Operators with several inputs."""

from collections.abc import Sequence

import polars as pl

from pigstream.model.errors import JobError
from pigstream.operators.scope import Rows, Scope
from pigstream.plan.cadence import serves_all_batches
from pigstream.plan.nodes import Join, Scalar, Union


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
        rows.frame.with_columns(**{name: key.column for name, key in zip(keys, own, strict=True)})
        for rows, own in zip((left, right), node.keys, strict=True)
    )
    frame = left_frame.join(right_frame, on=shared + keys, how=node.how, coalesce=True)
    return Rows(frame, scope)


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
        message = f"{node.inputs[1].origin.alias} is used as a scalar, but has more than one row"
        raise JobError(message, "JOIN or CROSS it instead", node.origin.place)
    if keys:
        return rows.having(
            rows.frame.join(found.lazy(), on=keys, how="left", maintain_order="left")
        )
    only = found if found.height else found.clear(1)
    return rows.having(rows.frame.with_columns(pl.lit(only.to_series()).first()))
