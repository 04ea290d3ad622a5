"""COUNT, SUM and their kin. Each is declared once, by its measures."""

from collections.abc import Callable, Sequence

import polars as pl

from pigstream.functions.nested import member_at
from pigstream.functions.signatures import mismatch
from pigstream.model.errors import ScriptError
from pigstream.model.functions import Aggregate, Builtin, Call, Measure
from pigstream.model.types import NUMBERS, UNTYPED, Atom, BagOf, Type

_PRESENT = Measure(lambda v: v.is_not_null().cast(pl.Int64), pl.Expr.sum, retracts=True)
_WHOLE_SUM = Measure(lambda v: v.fill_null(0), pl.Expr.sum, retracts=True)
_FLOAT_SUM = Measure(lambda v: v, pl.Expr.sum)

COUNT = Aggregate("COUNT", None, Atom.LONG, (_PRESENT,), lambda count: count)
COUNT_STAR = Aggregate("COUNT_STAR", None, Atom.LONG, (_PRESENT,), lambda n: n, counts_rows=True)
TOTAL = Aggregate("SUM", Atom.LONG, Atom.LONG, (_WHOLE_SUM,), lambda total: total)
"""The SUM of counts, which are never null."""


def _counting(aggregate: Aggregate) -> Builtin:
    def choose(call: Call) -> Aggregate:
        types = call.types
        _bag(aggregate.name, types)
        return aggregate

    return choose


def _sum(call: Call) -> Aggregate:
    types = call.types
    total, type = _total("SUM", types)
    return Aggregate("SUM", type, type, (total, _PRESENT), lambda t, n: pl.when(n > 0).then(t))


def _average(call: Call) -> Aggregate:
    types = call.types
    total, type = _total("AVG", types)

    def finish(total: pl.Expr, count: pl.Expr) -> pl.Expr:
        return pl.when(count > 0).then(total / count)

    return Aggregate("AVG", type, Atom.DOUBLE, (total, _PRESENT), finish)


def _total(name: str, types: Sequence[Type]) -> tuple[Measure, Atom]:
    whole = _argument(name, types, NUMBERS) in (Atom.INT, Atom.LONG)
    return (_WHOLE_SUM, Atom.LONG) if whole else (_FLOAT_SUM, Atom.DOUBLE)


def _extreme(name: str, merge: Callable[[pl.Expr], pl.Expr]) -> Builtin:
    measure = Measure(lambda value: value, merge)

    def choose(call: Call) -> Aggregate:
        types = call.types
        type = _argument(name, types, (*NUMBERS, Atom.CHARARRAY, Atom.DATETIME))
        return Aggregate(name, type, type, (measure,), lambda value: value)

    return choose


def _bag(name: str, types: Sequence[Type]) -> BagOf:
    if len(types) != 1 or not isinstance(types[0], BagOf):
        raise mismatch(name, types, "a bag, such as the second field of a GROUP's result")
    return types[0]


def _argument(name: str, types: Sequence[Type], allowed: Sequence[Atom]) -> Type:
    members = _bag(name, types).members
    if len(members) > 1:
        hint = f"name one, as in {name}(bag.{members[-1].name or '$0'})"
        raise ScriptError(f"{name} takes a bag of one field, and this has {len(members)}", hint)
    type = member_at(members, 0).type
    if type not in (*allowed, *UNTYPED):
        raise mismatch(name, types, f"a bag of {', '.join(map(str, allowed))}")
    return Atom.DOUBLE if type in UNTYPED else type


BUILTINS: dict[str, Builtin] = {
    "AVG": _average,
    "COUNT": _counting(COUNT),
    "COUNT_STAR": _counting(COUNT_STAR),
    "MAX": _extreme("MAX", pl.Expr.nan_max),
    "MIN": _extreme("MIN", pl.Expr.nan_min),
    "SUM": _sum,
}
