"""Arithmetic, comparison and logic."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import polars as pl

from pigstream.functions.casts import common_type
from pigstream.functions.nested import unpack
from pigstream.model.errors import ScriptError
from pigstream.model.functions import Call, Kernel
from pigstream.model.types import NUMBERS, UNTYPED, Atom, BagOf, MapOf, Type

Binary = Callable[[Any, Any], Any]

_COMPARISONS: dict[str, Binary] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_ON_INTEGERS: dict[str, Binary] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": pl.Expr.truncdiv,
    "%": lambda a, b: a - a.truncdiv(b) * b,
}
_ON_FLOATS: dict[str, Binary] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda a, b: a / pl.when(b != 0).then(b),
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
            type = _number(name="-", types=[types[0], types[0]])
            return Kernel("-", (type,), type, lambda value: value * -1)
    if name in _COMPARISONS:
        return _comparison(name, *types)
    type = _number(name, types)
    build = (_ON_INTEGERS if type in (Atom.INT, Atom.LONG) else _ON_FLOATS).get(name)
    if build is None:
        raise ScriptError(f"{name} cannot take a {type}", "cast both sides to int or long")
    return Kernel(name, (type, type), type, build)


def map_lookup(type: Type, key: str) -> Kernel:
    if type in UNTYPED:
        type = MapOf(Atom.VARIANT)
    if not isinstance(type, MapOf):
        raise ScriptError(f"# looks a key up in a map, and this is {type}")
    name, value = unpack(pl.element(), type.entries.members)

    def build(entries: pl.Expr) -> pl.Expr:
        return entries.list.filter(name == key).list.eval(value).list.last()

    return Kernel(f"#{key!r}", (type,), type.value, build)


def _number(name: str, types: Sequence[Type]) -> Atom:
    type = common_type(*types)
    if type in UNTYPED or type is Atom.NULL:
        return Atom.DOUBLE
    if not isinstance(type, Atom) or type not in NUMBERS:
        hint = "join strings with CONCAT" if name == "+" and type is Atom.CHARARRAY else None
        raise ScriptError(f"{name} cannot take {types[0]} and {types[1]}", hint)
    return type


def _logic(name: str, types: Sequence[Type]) -> Kernel:
    for type in types:
        check_condition(type)
    build: Any = {"and": pl.all_horizontal, "or": pl.any_horizontal, "not": pl.Expr.not_}[name]
    return Kernel(name, (Atom.BOOLEAN,) * len(types), Atom.BOOLEAN, build)


def check_condition(type: Type) -> None:
    if type not in (Atom.BOOLEAN, Atom.NULL, *UNTYPED):
        raise ScriptError(f"a condition must be boolean, and this is {type}")


def _comparison(name: str, left: Type, right: Type) -> Kernel:
    type, compare, ordered = common_type(left, right), _COMPARISONS[name], name not in ("==", "!=")
    if {left, right} == set(UNTYPED):
        type = Atom.BYTES
    if type is None or isinstance(type, BagOf) or (ordered and not isinstance(type, Atom)):
        hint = "cast one side to the other's type" if type is None else None
        raise ScriptError(f"{name} cannot compare {left} with {right}", hint)

    def build(a: pl.Expr, b: pl.Expr) -> Any:
        if type is Atom.VARIANT:
            numbers = compare(a.struct["number"], b.struct["number"])
            return numbers.fill_null(compare(a.struct["text"], b.struct["text"]))
        if isinstance(type, MapOf):
            return compare(a.list.sort(), b.list.sort())
        return compare(a, b)

    if type is Atom.VARIANT and not ordered:  # as text, since a double cannot hold every long
        return Kernel(name, (Atom.BYTES, Atom.BYTES), Atom.BOOLEAN, compare)
    return Kernel(name, (type, type), Atom.BOOLEAN, build)
