"""Merges that Polars has no aggregate for, done on all the groups at once."""

from collections.abc import Callable

import numpy as np
import polars as pl

from pigstream.functions.nested import by_column


def merging(
    combine: Callable[[pl.Series], pl.Series], running: pl.DataType
) -> Callable[[pl.Expr], pl.Expr]:
    """A Measure's `merge`. `combine` takes lists of two or more running values, and no nulls."""

    def merge(groups: pl.Series) -> pl.Series:
        several = groups.list.len() > 1
        firsts = groups.list.first()
        return (
            patched(firsts, several, combine(groups.filter(several))) if several.any() else firsts
        )

    return lambda values: by_column(values.drop_nulls().implode(), merge, running)


def patched(column: pl.Series, where: pl.Series, values: pl.Series) -> pl.Series:
    """With these values in place of the column's own, in the rows where `where` is true."""
    if len(values) == len(column):
        return values
    rows = np.arange(len(column))
    rows[where.arg_true().to_numpy()] = np.arange(len(values)) + len(column)
    return pl.concat([column, values]).gather(rows)


def chained(lists: pl.Expr) -> pl.Expr:
    """A list of lists as one list."""
    return lists.list.eval(pl.element().explode(empty_as_null=False, keep_nulls=False))


def part(structs: pl.Expr, name: str) -> pl.Expr:
    """A list of structs as a list of one of their fields."""
    return structs.list.eval(pl.element().struct.field(name))
