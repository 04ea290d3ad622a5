"""Arithmetic, comparison and logic."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

import polars as pl

from pigstream.functions.casts import big, common_type
from pigstream.functions.keys import key
from pigstream.functions.nested import unpack
from pigstream.model.errors import ScriptError
from pigstream.model.functions import Call, Kernel
from pigstream.model.types import ALL_NUMBERS, BIG, UNTYPED, Atom, BagOf, MapOf, Type

Binary = Callable[[Any, Any], Any]

_COMPARISONS: dict[str, Binary] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def divide(a: pl.Expr, b: pl.Expr) -> pl.Expr:
    """Floats. Given a constant, Polars would multiply by its inverse, which rounds twice."""
    return a / (b * a.is_not_null())


def _divide_floats(a: pl.Expr, b: pl.Expr) -> pl.Expr:
    """Pig's test for zero does not catch -0.0."""
    return divide(a, pl.when((b != 0) | (1 / b < 0)).then(b))


def _divide_decimals(a: Decimal, b: Decimal) -> Decimal | None:
    if not b:
        return None
    scale = max(6, big.scale(a) + len(b.as_tuple().digits) + 1)
    # One more place is all that rounding halves up needs.
    cut = big.EXACT.divide_int(a.scaleb(scale + 1, big.EXACT), b).scaleb(-scale - 1, big.EXACT)
    return cut.quantize(Decimal(f"1E-{scale}"), ROUND_HALF_UP, big.EXACT)


_ON_ALL: dict[str, Binary] = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_ON_INTEGERS = {**_ON_ALL, "/": pl.Expr.truncdiv, "%": lambda a, b: a - a.truncdiv(b) * b}
_ON_FLOATS = {**_ON_ALL, "/": _divide_floats}
_ON_BIG: dict[str, Binary] = {
    "+": big.EXACT.add,
    "-": big.EXACT.subtract,
    "*": big.EXACT.multiply,
}
_ARITHMETIC: dict[Atom, dict[str, Binary]] = {
    Atom.INT: _ON_INTEGERS,
    Atom.LONG: _ON_INTEGERS,
    Atom.FLOAT: _ON_FLOATS,
    Atom.DOUBLE: _ON_FLOATS,
    Atom.BIGINTEGER: {
        **_ON_BIG,
        "/": lambda a, b: big.EXACT.divide_int(a, b) if b else None,
        "%": lambda a, b: Decimal(int(a) % int(b)) if b > 0 else None,
    },
    Atom.BIGDECIMAL: {**_ON_BIG, "/": _divide_decimals},
}


def operator_kernel(name: str, call: Call) -> Kernel:
    types = call.types
    match name:
        case "and" | "or" | "not":
            return _logic(name, types)
        case "is null":
            return Kernel(name, tuple(types), Atom.BOOLEAN, pl.Expr.is_null)
        case "is not null":
            return Kernel(name, tuple(types), Atom.BOOLEAN, pl.Expr.is_not_null)
        case "negative":
            return _negative(_number(name="-", types=[types[0], types[0]]))
    return _comparison(name, call) if name in _COMPARISONS else _arithmetic(name, call)


@dataclass(frozen=True, eq=False)
class MapLookup(Kernel):
    key: str = ""


def map_lookup(type: Type, key: str) -> Kernel:
    if type in UNTYPED:
        type = MapOf(Atom.VARIANT)
    if not isinstance(type, MapOf):
        raise ScriptError(f"# looks a key up in a map, and this is {type}")
    name, value = unpack(pl.element(), type.entries.members)

    def build(entries: pl.Expr) -> pl.Expr:
        return entries.list.filter(name == key).list.eval(value).list.last()

    return MapLookup(f"#{key!r}", (type,), type.value, build, key=key)


def _negative(type: Atom) -> Kernel:
    if type in BIG:
        return Kernel("-", (type,), type, lambda v: big.compute(big.EXACT.minus, [v]), per_row=True)
    return Kernel("-", (type,), type, lambda value: value * -1)


def _arithmetic(name: str, call: Call) -> Kernel:
    type = _number(name, call.types)
    function = _ARITHMETIC[type].get(name)
    if function is None or (name == "%" and call.types[1] is Atom.BYTES):
        culprit = call.types[1] if function else type
        raise ScriptError(f"{name} cannot take a {culprit}", "cast both sides to int or long")
    if type in BIG:
        return _big_arithmetic(name, type, function)
    may_fail = name == "%" and not call.constants.get(1)
    return Kernel(name, (type, type), type, function, _remainder_fails if may_fail else None)


def _remainder_fails(result: pl.Expr, a: pl.Expr, b: pl.Expr) -> pl.Expr:
    return pl.when(a.is_not_null(), b == 0).then(pl.lit("% cannot divide by zero"))


def _big_arithmetic(name: str, type: Atom, function: Binary) -> Kernel:
    def fails(result: pl.Expr, a: pl.Expr, b: pl.Expr) -> pl.Expr:
        lost = result.is_null() & a.is_not_null() & b.is_not_null()
        if name == "/":
            lost &= b.struct["order"] != big.ZERO
        why = f"the result of {name} has more than {big.MOST_DIGITS} digits"
        return pl.when(lost).then(pl.lit("% needs a positive divisor" if name == "%" else why))

    return Kernel(name, (type, type), type, lambda *v: big.compute(function, v), fails, True)


def _number(name: str, types: Sequence[Type]) -> Atom:
    type = common_type(*types)
    if type in UNTYPED or type is Atom.NULL:
        return Atom.DOUBLE
    if not isinstance(type, Atom) or type not in ALL_NUMBERS:
        hint = "join strings with CONCAT" if name == "+" and type is Atom.CHARARRAY else None
        raise ScriptError(f"{name} cannot take {types[0]} and {types[1]}", hint)
    return type


def _logic(name: str, types: Sequence[Type]) -> Kernel:
    for type in types:
        check_condition(type)
    build: Any = {"and": pl.all_horizontal, "or": pl.any_horizontal, "not": pl.Expr.not_}[name]
    return Kernel(name, (Atom.BOOLEAN,) * len(types), Atom.BOOLEAN, build)


def check_condition(type: Type) -> None:
    if type not in (Atom.BOOLEAN, Atom.NULL, Atom.VARIANT):
        hint = "cast it, as in (boolean)x" if type is Atom.BYTES else None
        raise ScriptError(f"a condition must be boolean, and this is {type}", hint)


def _comparison(name: str, call: Call) -> Kernel:
    left, right = call.types
    type, compare, ordered = common_type(left, right), _COMPARISONS[name], name not in ("==", "!=")
    if {left, right} == set(UNTYPED):
        type = Atom.BYTES
    has_order = isinstance(type, Atom) and type is not Atom.BOOLEAN
    if type is None or isinstance(type, BagOf) or (ordered and not has_order):
        hint = "cast one side to the other's type" if type is None else None
        raise ScriptError(f"{name} cannot compare {left} with {right}", hint)

    def build(a: pl.Expr, b: pl.Expr) -> Any:
        if type is Atom.VARIANT:
            numbers = compare(a.struct["number"], b.struct["number"])
            return numbers.fill_null(compare(a.struct["text"], b.struct["text"]))
        if type in (Atom.FLOAT, Atom.DOUBLE) and any(call.constants.values()):
            return compare(a, b)  # only the two zeros need a key
        return compare(key(a, type), key(b, type))

    if type is Atom.VARIANT and not ordered:  # as text, since a double cannot hold every long
        return Kernel(name, (Atom.BYTES, Atom.BYTES), Atom.BOOLEAN, compare)
    return Kernel(name, (type, type), Atom.BOOLEAN, build)
