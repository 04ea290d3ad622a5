"""SUM, AVG, MIN and MAX of the types that Polars holds as structs."""

import decimal
from decimal import Decimal
from functools import reduce

import polars as pl

from pigstream.functions.casts import big, cast
from pigstream.functions.nested import by_column
from pigstream.model.functions import Aggregate, Measure
from pigstream.model.types import BIG, Atom, form

_DECIMAL_128 = decimal.Context(prec=34, rounding=decimal.ROUND_HALF_EVEN)


def choose(name: str, type: Atom) -> Aggregate | None:
    """None if the type is not one of these, or Pig has no such aggregate of it."""
    if name in ("MIN", "MAX") and type in (*BIG, Atom.DATETIME):
        extreme = Measure(lambda value: value, pl.Expr.min if name == "MIN" else pl.Expr.max)
        return Aggregate(name, type, type, (extreme,), lambda value: value)
    if name == "SUM" and type in BIG:
        return Aggregate(name, type, type, (_TOTAL,), lambda total: total)
    if name == "AVG" and type in BIG:
        return Aggregate(name, type, Atom.BIGDECIMAL, (_TOTAL, _COUNT), _average)
    return None


def _total(values: pl.Expr) -> pl.Expr:
    def add_up(groups: pl.Series) -> pl.Series:
        return big.column_of(
            reduce(big.EXACT.add, map(Decimal, texts), Decimal(0)) if texts else None
            for texts in groups.list.eval(pl.element().struct["text"]).to_list()
        )

    return by_column(values.drop_nulls().implode(), add_up, form(Atom.BIGDECIMAL))


def _average(total: pl.Expr, count: pl.Expr) -> pl.Expr:
    return big.compute(_DECIMAL_128.divide, [total, cast(count, Atom.LONG, Atom.BIGDECIMAL)])


_TOTAL = Measure(lambda value: value, _total)
_COUNT = Measure(lambda value: value.is_not_null().cast(pl.Int64), pl.Expr.sum)
