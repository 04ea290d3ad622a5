"""COR and COV, of each pair of their bags."""

from collections.abc import Callable
from itertools import combinations

import polars as pl

from pigstream.functions.nested import pack
from pigstream.functions.signatures import mismatch
from pigstream.model.errors import ScriptError
from pigstream.model.functions import Builtin, Call, Kernel
from pigstream.model.types import Atom, BagOf, Member

_DOUBLES = BagOf((Member(None, Atom.DOUBLE),))
_RESULT = BagOf((*[Member(None, Atom.CHARARRAY)] * 2, Member(None, Atom.DOUBLE)))


def _comoment(x: pl.Expr, y: pl.Expr) -> pl.Expr:
    """The covariance times the square of the count, in the order of Pig's arithmetic."""
    return x.list.len() * (x * y).list.sum() - x.list.sum() * y.list.sum()


def _covariance(x: pl.Expr, y: pl.Expr) -> pl.Expr:
    count = x.list.len().cast(pl.Float64)
    return _comoment(x, y) / (count * count)


def _correlation(x: pl.Expr, y: pl.Expr) -> pl.Expr:
    return _comoment(x, y) / (_comoment(x, x) * _comoment(y, y)).sqrt()


def _of_pairs(name: str, measure: Callable[[pl.Expr, pl.Expr], pl.Expr]) -> Builtin:
    def choose(call: Call) -> Kernel:
        count = len(call.types)
        if count < 2 or set(call.types) != {_DOUBLES}:
            raise mismatch(name, call.types, "two or more bags of one double")
        labels = call.options or [f"var{i}" for i in range(count)]
        if len(labels) < count:
            raise ScriptError(f"{name} has {len(labels)} names for {count} bags")

        def build(*bags: pl.Expr) -> pl.Expr:
            length = bags[0].list.len()
            is_whole = pl.all_horizontal(
                (bag.list.len() == length) & (bag.list.drop_nulls().list.len() == length)
                for bag in bags
            )
            whole = [pl.when(is_whole).then(bag) for bag in bags]
            rows = [
                pack([pl.lit(labels[i]), pl.lit(labels[j]), measure(whole[i], whole[j])])
                for i, j in combinations(range(count), 2)
            ]
            return pl.when(is_whole).then(pl.list(rows))

        return Kernel(name, call.types, _RESULT, build)

    return choose


BUILTINS: dict[str, Builtin] = {
    "COR": _of_pairs("COR", _correlation),
    "COV": _of_pairs("COV", _covariance),
}
