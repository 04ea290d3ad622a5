"""Distinct counts. A theta sketch is the smallest hashes of its values, so Polars can merge it.

The running value has one hash more than the size. That one is the sketch's theta.
"""

from functools import cache

import polars as pl

from pigstream.functions.merging import chained, merging
from pigstream.functions.nested import unless_null
from pigstream.functions.sketches.arguments import item_type, size_of
from pigstream.functions.sketches.hashing import hashed
from pigstream.model.functions import Aggregate, Builtin, Call, Measure
from pigstream.model.types import Atom, Type

SIZE = 4096
HASHES = pl.List(pl.Int64)
EVERY_HASH = 2**63 - 1
"""The theta of a sketch that has left nothing out."""


def smallest(groups: pl.Series, size: int) -> pl.Series:
    """Lists of lists of hashes -> the smallest of each."""
    hashes = chained(pl.first()).list.unique().list.sort().list.head(size + 1)
    return groups.to_frame().select(hashes).to_series()


@cache
def of_values(type: Type, size: int) -> Measure:
    def lift(value: pl.Expr) -> pl.Expr:
        return unless_null(value, pl.list([hashed(value, type)]))

    return Measure(lift, merging(lambda groups: smallest(groups, size), HASHES))


def _count(call: Call) -> Aggregate:
    name = "APPROX_COUNT_DISTINCT"
    type, size = item_type(name, call.types), size_of(name, call, SIZE)

    def finish(hashes: pl.Expr) -> pl.Expr:
        share = hashes.list.get(size, null_on_oob=True) / float(EVERY_HASH)
        return (size / share).round().cast(pl.Int64).fill_null(hashes.list.len()).fill_null(0)

    return Aggregate(f"{name}[{size}]", None, Atom.LONG, (of_values(type, size),), finish)


BUILTINS: dict[str, Builtin] = {"APPROX_COUNT_DISTINCT": _count}
