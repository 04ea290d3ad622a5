"""GROUP, COGROUP and DISTINCT, in the three steps that combiners and views share."""

import polars as pl

from pigstate import BATCH
from pigstream.functions.keys import key_column, needs_key
from pigstream.functions.nested import pack_item
from pigstream.model.functions import Measure
from pigstream.model.types import columns
from pigstream.operators.expressions import prepare
from pigstream.operators.scope import Rows
from pigstream.plan.nodes import Fold, Group

_EVERYTHING = "everything"


def measures(node: Group) -> dict[str, Measure]:
    """By the names of their columns."""
    return {name: measure for fold in node.folds for name, measure in measures_of(fold).items()}


def measures_of(fold: Fold) -> dict[str, Measure]:
    return {f"{fold.output.column}.{i}": m for i, m in enumerate(fold.aggregate.measures)}


def lift(node: Group, rows: Rows) -> Rows:
    """Each row as a group of one: its keys, its measures, and its tuple for each bag."""
    parts = node.expressions()
    rows, lowered = prepare(rows, parts)
    ready = dict(zip(parts, lowered, strict=True))
    values = {
        name: measure.lift(ready[fold.argument])
        for fold in node.folds
        for name, measure in measures_of(fold).items()
    }
    for bag in node.bags:
        values[bag.output.column] = pack_item([ready[value] for value in bag.row])
        if bag.member:
            values[f"{bag.output.column}.member"] = ready[bag.member]
    names = [*rows.scope.columns, *columns(node.keys), *values]
    return rows.having(rows.frame.with_columns(**values).select(names)) if names else rows


def merge(node: Group, rows: Rows) -> Rows:
    """Groups with the same key as one. Unless it builds bags, it can be repeated."""
    merged = [measure.merge(pl.col(name)).alias(name) for name, measure in measures(node).items()]
    for bag in node.bags:
        items, member = pl.col(bag.output.column), pl.col(f"{bag.output.column}.member")
        merged.append(items.filter(member) if bag.member else items)
    only = rows.scope.only if node.keys else None
    scope = rows.scope.columns if only is None else ()
    if keys := [*scope, *map(key_column, dict.fromkeys(node.keys))]:
        keyed = columns([field for field in node.keys if needs_key(field.type)])
        groups = rows.frame.group_by(keys).agg(*merged, *(pl.first(name) for name in keyed))
        if only is not None:
            groups = groups.with_columns(pl.lit(only, pl.Int64).alias(BATCH))
        names = [*rows.scope.columns, *columns(node.keys), *(m.meta.output_name() for m in merged)]
        return rows.having(groups.select(names))
    # Pig makes no group of no rows.
    whole = rows.frame.group_by(pl.lit(0)).agg(*merged, pl.len().alias(_EVERYTHING))
    return rows.having(whole.filter(pl.col(_EVERYTHING) > 0))


def finish(node: Group, rows: Rows) -> Rows:
    results = {
        f.output.column: f.aggregate.finish(*map(pl.col, measures_of(f))) for f in node.folds
    }
    return rows.having(rows.frame.with_columns(**results)).only(node.fields)
