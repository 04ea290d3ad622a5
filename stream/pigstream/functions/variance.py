"""Variance and standard deviation, from each part's count, mean and squared deviations."""

import polars as pl

from pigstream.functions.aggregates import number_field
from pigstream.model.functions import Aggregate, Builtin, Call, Measure
from pigstream.model.types import Atom


def _lift(value: pl.Expr) -> pl.Expr:
    count = value.is_not_null().cast(pl.Int64)
    return pl.struct(count=count, mean=value, squares=value - value)  # NaN for an infinity


def _merge(parts: pl.Expr) -> pl.Expr:
    count, mean, squares = (parts.struct.field(name) for name in ("count", "mean", "squares"))
    # Measured from one of the means, equal values differ by exactly nothing.
    offset = mean - mean.min()
    shift = (count * offset).sum() / count.sum()
    between = count * (offset - shift) * (offset - shift)
    return pl.struct(count=count.sum(), mean=mean.min() + shift, squares=(squares + between).sum())


_MOMENTS = Measure(_lift, _merge)


def _spread(name: str, *, sample: bool, root: bool) -> Builtin:
    def finish(moments: pl.Expr) -> pl.Expr:
        freedom = moments.struct.field("count") - int(sample)
        variance = pl.when(freedom > 0).then(moments.struct.field("squares") / freedom)
        return variance.sqrt() if root else variance

    def choose(call: Call) -> Aggregate:
        number_field(name, call.types)
        return Aggregate(name, Atom.DOUBLE, Atom.DOUBLE, (_MOMENTS,), finish)

    return choose


BUILTINS: dict[str, Builtin] = {
    name + kind: _spread(name + kind, sample=kind == "_SAMP", root=name == "STDDEV")
    for name in ("VAR", "STDDEV")
    for kind in ("", "_POP", "_SAMP")
}
