"""datafu.pig.stats."""

import math
from collections.abc import Callable
from dataclasses import replace

import polars as pl

from pigstream.functions.bag_items import bag_type
from pigstream.functions.bag_operations import field_at
from pigstream.functions.casts import cast
from pigstream.functions.constructors import options
from pigstream.functions.nested import member_at, pack
from pigstream.functions.operators import divide
from pigstream.functions.signatures import fits, mismatch, overloads
from pigstream.model.functions import Aggregate, Builtin, Call, Kernel, Measure
from pigstream.model.types import Atom, BagOf, Member, TupleOf

MOST_QUANTILES = 1001
_STEPS = 100_000
"""StreamingQuantile reads its fractions to five places."""


def _fractions(first: str, *rest: str) -> dict[str, float]:
    """By the names of the result's fields. One number above 1 is a count of even steps."""
    fractions = [float(text) for text in (first, *rest)]
    if not rest and 1 < fractions[0] <= MOST_QUANTILES:
        return {f"quantile_{i}": i / (int(first) - 1) for i in range(int(first))}
    if not all(0 <= fraction <= 1 for fraction in fractions):
        raise ValueError
    return {f"quantile_{fraction}".replace(".", "_"): fraction for fraction in fractions}


def _at(values: pl.Expr, rank: pl.Expr) -> pl.Expr:
    """Ranks count from 1."""
    index = pl.min_horizontal(rank.cast(pl.Int64).clip(1), values.list.len().cast(pl.Int64)) - 1
    return values.list.get(index, null_on_oob=True)


def _of_sorted(values: pl.Expr, fractions: dict[str, float]) -> list[pl.Expr]:
    middles = (values.list.len() * fraction + 0.5 for fraction in fractions.values())
    return [(_at(values, (m - 0.5).ceil()) + _at(values, (m + 0.5).floor())) / 2 for m in middles]


def _of_unsorted(values: pl.Expr, fractions: dict[str, float]) -> list[pl.Expr]:
    """DataFu walks the sorted values in the longest even steps that reach every fraction."""
    steps = _STEPS // math.gcd(_STEPS, *(round(f * _STEPS) for f in fractions.values()))
    if "quantile_0" in fractions:
        steps = len(fractions) - 1
    step = divide(values.list.len().cast(pl.Float64), pl.lit(float(steps)))
    return [_at(values.list.sort(), (round(f * steps) * step).ceil()) for f in fractions.values()]


def _quantiles(name: str, find: Callable[[pl.Expr, dict[str, float]], list[pl.Expr]]) -> Builtin:
    def choose(call: Call) -> Kernel:
        type = bag_type(name, call.types, "a bag of numbers")
        number = member_at(type.members, 0).type
        if not fits(number, Atom.DOUBLE):
            raise mismatch(name, call.types, "a bag of numbers")
        fractions = options(name, call, _fractions, "'0.25', '0.5', '0.75'")
        first = cast(field_at(name, pl.element(), type.members, 0), number, Atom.DOUBLE)

        def build(bag: pl.Expr) -> pl.Expr:
            return pl.when(bag.list.len() > 0).then(pack(find(bag.list.eval(first), fractions)))

        def fails(_: pl.Expr, bag: pl.Expr) -> pl.Expr:
            has_null = bag.list.eval(first.is_null()).list.any()
            return pl.when(has_null).then(pl.lit(f"{name} was given a value that is not a number"))

        result = TupleOf(tuple(Member(field, Atom.DOUBLE) for field in fractions))
        return Kernel(name, (type,), result, build, fails)

    return choose


def _median(quantiles: Builtin) -> Builtin:
    return lambda call: quantiles(replace(call, options=("0.5",)))


_MOMENTS = (
    Measure(lambda value: value.is_not_null().cast(pl.Int64), pl.Expr.sum),
    Measure(lambda value: value, pl.Expr.sum),
    Measure(lambda value: value * value, pl.Expr.sum),
)


def _variance(call: Call) -> Aggregate:
    if [isinstance(t, BagOf) and fits(t.item, Atom.DOUBLE) for t in call.types] != [True]:
        raise mismatch("VAR", call.types, "a bag of one number")

    def finish(count: pl.Expr, total: pl.Expr, squares: pl.Expr) -> pl.Expr:
        return pl.when(count > 0).then(squares / count - (total / count) * (total / count))

    return Aggregate("VAR", Atom.DOUBLE, Atom.DOUBLE, _MOMENTS, finish)


def _wilson(call: Call) -> Kernel | Aggregate:
    from statistics import NormalDist

    def read(text: str) -> tuple[float, float]:
        alpha = float(text)
        return -NormalDist().inv_cdf(alpha / 2), math.log(1 - alpha)

    z, log = options("WilsonBinConf", call, read, "'0.05'")

    def build(successes: pl.Expr, trials: pl.Expr) -> pl.Expr:
        x, n = successes.truncate(), trials.truncate()
        share, scale = x / n, 1 + z * z / n
        centre = share + z * z / 2 / n
        reach = z * ((share * (1 - share) + z * z / 4 / n) / n).sqrt()
        lower = pl.when(x == 1).then(-log / n).otherwise((centre - reach) / scale)
        upper = pl.when(x == n - 1).then(1 + log / n).otherwise((centre + reach) / scale)
        ends = [pl.when(n == 0).then(0.0).otherwise(end) for end in (lower, upper)]
        return pl.when(x.is_not_null(), n.is_not_null()).then(pack(ends))

    def fails(_: pl.Expr, x: pl.Expr, n: pl.Expr) -> pl.Expr:
        reason = pl.lit("WilsonBinConf needs from 0 to as many successes as trials")
        return pl.when(n.is_not_null(), (x < 0) | (x > n)).then(reason)

    result = TupleOf((Member("lower", Atom.DOUBLE), Member("upper", Atom.DOUBLE)))
    return overloads(Kernel("WilsonBinConf", (Atom.DOUBLE,) * 2, result, build, fails))(call)


BUILTINS: dict[str, Builtin] = {
    "Median": _median(_quantiles("Median", _of_sorted)),
    "Quantile": _quantiles("Quantile", _of_sorted),
    "StreamingMedian": _median(_quantiles("StreamingMedian", _of_unsorted)),
    "StreamingQuantile": _quantiles("StreamingQuantile", _of_unsorted),
    "VAR": _variance,
    "WilsonBinConf": _wilson,
}
