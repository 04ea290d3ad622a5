"""Quantiles. A running value is a plain list up to its size, and a KLL sketch past it."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import polars as pl

from pigstream.functions.aggregates import number_field
from pigstream.functions.merging import chained, merging, part, patched
from pigstream.functions.nested import by_column, unless_null
from pigstream.functions.sketches.arguments import size_of
from pigstream.model.errors import ScriptError
from pigstream.model.functions import Aggregate, Builtin, Call, Measure
from pigstream.model.types import Atom, Member, TupleOf

SIZE = 1024
_VALUES = pl.List(pl.Float64)
_RUNNING = pl.Struct({"values": _VALUES, "sketch": pl.Binary})
_NO_SKETCH = pl.lit(None, pl.Binary)


def _lift(value: pl.Expr) -> pl.Expr:
    return pl.when(value.is_not_nan()).then(pl.struct(values=pl.list([value]), sketch=_NO_SKETCH))


@cache
def _measure(size: int) -> Measure:
    def combine(groups: pl.Series) -> pl.Series:
        parts = groups.to_frame().select(
            values=chained(part(pl.first(), "values")),
            sketches=part(pl.first(), "sketch").list.drop_nulls(),
        )
        large = (parts["values"].list.len() > size) | (parts["sketches"].list.len() > 0)
        made = [_sketch(v, s, size) for v, s in zip(*parts.filter(large), strict=True)]
        sketches = pl.Series(made, dtype=pl.Binary)
        return parts.select(
            values=pl.when(~large).then("values"),
            sketch=patched(sketches.clear(len(large)), large, sketches),
        ).to_struct()

    return Measure(_lift, merging(combine, _RUNNING))


def _sketch(values: pl.Series, sketches: pl.Series, size: int) -> bytes:
    from datasketches import kll_doubles_sketch

    whole, *others = [*map(kll_doubles_sketch.deserialize, sketches)] or [kll_doubles_sketch(size)]
    for other in others:
        whole.merge(other)
    whole.update(values.to_numpy(writable=True))
    return bytes(whole.serialize())


def _estimates(data: bytes, fractions: Sequence[float]) -> list[float]:
    from datasketches import kll_doubles_sketch

    sketch = kll_doubles_sketch.deserialize(data)
    ends = {0.0: sketch.get_min_value(), 1.0: sketch.get_max_value()}
    found = sketch.get_quantiles(fractions, inclusive=True)
    return [ends.get(fraction, value) for fraction, value in zip(fractions, found, strict=True)]


def _quantiles(running: pl.Expr, fractions: Sequence[float]) -> pl.Expr:
    """A list with a value for each fraction."""

    def find(column: pl.Series) -> pl.Series:
        values, sketches = column.struct.unnest().get_columns()
        ordered = pl.first()
        # Rounded first, since 0.07 * 100 is a little over 7.
        ranks = [(ordered.list.len() * f).round(9).ceil().cast(pl.Int64).clip(1) for f in fractions]
        picked = pl.list([ordered.list.get(rank - 1, null_on_oob=True) for rank in ranks])
        exact = values.list.sort().to_frame().select(picked).to_series()
        rough = np.array([_estimates(data, fractions) for data in sketches.drop_nulls()])
        estimated = pl.Series(rough.reshape(-1, len(fractions))).cast(_VALUES)
        return patched(exact, sketches.is_not_null(), estimated)

    return by_column(running, find, _VALUES)


def _aggregate(name: str, call: Call, fractions: Sequence[float]) -> Aggregate:
    size = size_of(name, call, SIZE)
    members = tuple(Member(f"quantile_{f}".replace(".", "_"), Atom.DOUBLE) for f in fractions)

    def finish(running: pl.Expr) -> pl.Expr:
        found = _quantiles(running, fractions)
        if len(fractions) == 1:
            return found.list.first()
        return unless_null(running, found.list.to_struct(list(map(str, range(len(fractions))))))

    type = Atom.DOUBLE if len(fractions) == 1 else TupleOf(members)
    return Aggregate(f"{name}{[size, *fractions]}", Atom.DOUBLE, type, (_measure(size),), finish)


def _quantile(call: Call) -> Aggregate:
    name = "APPROX_QUANTILE"
    number_field(name, call.types[:1])
    given = [call.constants.get(position) for position in range(1, len(call.types))]
    fractions = [float(f) for f in given if isinstance(f, int | float) and 0 <= f <= 1]
    if not given or len(set(fractions)) < len(given):
        hint = f"write different constants, as in {name}(bag.field, 0.5, 0.99)"
        raise ScriptError(f"{name} needs one or more fractions from 0 to 1", hint)
    return _aggregate(name, call, fractions)


def _median(call: Call) -> Aggregate:
    number_field("APPROX_MEDIAN", call.types)
    return _aggregate("APPROX_MEDIAN", call, [0.5])


BUILTINS: dict[str, Builtin] = {"APPROX_MEDIAN": _median, "APPROX_QUANTILE": _quantile}
