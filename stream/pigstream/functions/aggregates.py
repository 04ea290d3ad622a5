"""COUNT, SUM and their kin. Each is declared once, by its measures."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import polars as pl

from pigstream.functions import exact_aggregates
from pigstream.functions.casts import cast
from pigstream.functions.keys import key
from pigstream.functions.nested import member_at
from pigstream.functions.signatures import mismatch
from pigstream.functions.strings import null_fails
from pigstream.model.errors import ScriptError
from pigstream.model.functions import Aggregate, Builtin, Call, Kernel, Measure
from pigstream.model.types import ALL_NUMBERS, UNKNOWN_MEMBERS, UNTYPED, Atom, BagOf, Type, form

_PRESENT = Measure(lambda v: v.is_not_null().cast(pl.Int64), pl.Expr.sum, retracts=True)
_WHOLE_SUM = Measure(lambda v: v.fill_null(0), pl.Expr.sum, retracts=True)
_FLOAT_SUM = Measure(lambda v: v, pl.Expr.sum)

COUNT = Aggregate("COUNT", None, Atom.LONG, (_PRESENT,), lambda count: count)
COUNT_STAR = Aggregate("COUNT_STAR", None, Atom.LONG, (_PRESENT,), lambda n: n, counts_rows=True)
TOTAL = Aggregate("SUM", Atom.LONG, Atom.LONG, (_WHOLE_SUM,), lambda total: total)
"""The SUM of counts, which are never null."""


def _counting(aggregate: Aggregate) -> Builtin:
    def count(bag: pl.Expr) -> pl.Expr:
        firsts = bag.list.eval(pl.element().list.first())
        return (
            (bag if aggregate.counts_rows else firsts.list.drop_nulls()).list.len().cast(pl.Int64)
        )

    def choose(call: Call) -> Aggregate | Kernel:
        if len(call.types) == 1 and call.types[0] in UNTYPED:
            fails = null_fails(aggregate.name) if aggregate.needs_bag else None
            return Kernel(aggregate.name, (BagOf(UNKNOWN_MEMBERS),), Atom.LONG, count, fails)
        _bag(aggregate.name, call.types)
        return aggregate

    return choose


def _sum(call: Call) -> Aggregate:
    types = call.types
    total, type = _total("SUM", types)

    def finish(total: pl.Expr, count: pl.Expr) -> pl.Expr:
        return pl.when(count > 0).then(total)

    return Aggregate("SUM", type, type, (total, _PRESENT), finish, fails=_not_numbers("SUM", types))


def _average(call: Call) -> Aggregate:
    types = call.types
    total, type = _total("AVG", types)

    def finish(total: pl.Expr, count: pl.Expr) -> pl.Expr:
        return pl.when(count > 0).then(total / count)

    return Aggregate("AVG", type, Atom.DOUBLE, (total, _PRESENT), finish)


def _total(name: str, types: Sequence[Type]) -> tuple[Measure, Atom]:
    whole = number_field(name, types) in (Atom.INT, Atom.LONG)
    return (_WHOLE_SUM, Atom.LONG) if whole else (_FLOAT_SUM, Atom.DOUBLE)


def _extreme(name: str, merge: Callable[[pl.Expr], pl.Expr]) -> Builtin:
    measure = Measure(lambda value: value, merge)

    # Polars finds 0.0 and -0.0 equal, and would keep whichever came last. Their keys differ. NaN
    # has the greatest key and must win, so MIN is the greatest of the opposites.
    def signed(value: pl.Expr) -> pl.Expr:
        return -value if name == "MIN" else value

    def from_key(greatest: pl.Expr, type: Type) -> pl.Expr:
        bits = pl.when(greatest < 0).then(greatest.xor(2**63 - 1)).otherwise(greatest)
        return signed(bits.reinterpret(dtype=pl.Float64)).fill_nan(math.nan).cast(form(type))

    by_key = Measure(lambda value: key(signed(value), Atom.DOUBLE), pl.Expr.max)

    def choose(call: Call) -> Aggregate:
        types = call.types
        type = _argument(name, types, (*ALL_NUMBERS, Atom.CHARARRAY, Atom.DATETIME))
        fails = _not_numbers(name, types)
        if type in (Atom.FLOAT, Atom.DOUBLE):
            return Aggregate(name, type, type, (by_key,), lambda k: from_key(k, type), fails=fails)
        return Aggregate(name, type, type, (measure,), lambda value: value, fails=fails)

    return choose


def _or_exact(name: str, otherwise: Builtin) -> Builtin:
    def choose(call: Call) -> Aggregate | Kernel:
        match call.types:
            case [BagOf(item=Atom() as type)] if exact := exact_aggregates.choose(name, type):
                return exact
        return otherwise(call)

    return choose


def _unreadable(type: Type) -> Measure:
    def lift(value: pl.Expr) -> pl.Expr:
        return (value.is_not_null() & cast(value, type, Atom.DOUBLE).is_null()).cast(pl.Int64)

    return Measure(lift, pl.Expr.sum, retracts=True)


_UNREADABLE: dict[Type, Measure] = {type: _unreadable(type) for type in UNTYPED}


def _not_numbers(name: str, types: Sequence[Type]) -> Aggregate | None:
    """Pig reads a bytearray as a double here without a cast, so text that is not one fails."""
    measure = _UNREADABLE.get(member_at(_bag(name, types).members, 0).type)
    reason = pl.lit(
        f"{name} was given a bytearray that is not a number; cast it to skip such values"
    )
    if measure is None:
        return None
    return Aggregate(
        "unreadable", None, Atom.CHARARRAY, (measure,), lambda n: pl.when(n > 0).then(reason)
    )


def _bag(name: str, types: Sequence[Type]) -> BagOf:
    if len(types) != 1 or not isinstance(types[0], BagOf):
        raise mismatch(name, types, "a bag, such as the second field of a GROUP's result")
    return types[0]


def only_field(name: str, types: Sequence[Type]) -> Type:
    """The type of the one field of the one bag."""
    members = _bag(name, types).members
    if len(members) > 1:
        hint = f"name one, as in {name}(bag.{members[-1].name or '$0'})"
        raise ScriptError(f"{name} takes a bag of one field, and this has {len(members)}", hint)
    return member_at(members, 0).type


def number_field(name: str, types: Sequence[Type]) -> Type:
    return _argument(name, types, ALL_NUMBERS)


def _argument(name: str, types: Sequence[Type], allowed: Sequence[Atom]) -> Type:
    type = only_field(name, types)
    if type not in (*allowed, *UNTYPED):
        raise mismatch(name, types, f"a bag of {', '.join(map(str, allowed))}")
    return Atom.DOUBLE if type in UNTYPED else type


BUILTINS: dict[str, Builtin] = {
    "AVG": _or_exact("AVG", _average),
    "COUNT": _counting(COUNT),
    "COUNT_STAR": _counting(replace(COUNT_STAR, needs_bag=True)),
    "MAX": _or_exact("MAX", _extreme("MAX", pl.Expr.max)),
    "MIN": _or_exact("MIN", _extreme("MIN", pl.Expr.min)),
    "SUM": _or_exact("SUM", _sum),
}
_NUMBERS = ("Int", "Long", "Float", "Double", "BigInteger", "BigDecimal")
BUILTINS |= {
    f"{type}{operation}": BUILTINS[operation.upper()]
    for operation in ("Sum", "Avg", "Min", "Max")
    for type in (*_NUMBERS, *(("String", "DateTime") if operation in ("Min", "Max") else ()))
}
