"""The maths built-ins."""

import decimal
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl

from pigstream.functions.casts import big
from pigstream.functions.nested import by_column, pack
from pigstream.functions.operators import divide
from pigstream.functions.signatures import failing, fixed, overloads
from pigstream.model.errors import ScriptError
from pigstream.model.functions import Aggregate, Builtin, Call, Kernel
from pigstream.model.types import BIG, UNTYPED, Atom, form

_ON_DOUBLES: dict[str, Callable[[pl.Expr], pl.Expr]] = {
    "ACOS": pl.Expr.arccos,
    "ASIN": pl.Expr.arcsin,
    "ATAN": pl.Expr.arctan,
    "CBRT": pl.Expr.cbrt,
    "CEIL": pl.Expr.ceil,
    "COS": pl.Expr.cos,
    "COSH": pl.Expr.cosh,
    "EXP": pl.Expr.exp,
    "FLOOR": pl.Expr.floor,
    "LOG": pl.Expr.log,
    "SIN": pl.Expr.sin,
    "SINH": pl.Expr.sinh,
    "SQRT": pl.Expr.sqrt,
    "TAN": pl.Expr.tan,
    "TANH": pl.Expr.tanh,
}
TYPE_NAMES = {
    Atom.DOUBLE: "Double",  # first, so that a bytearray is taken as one
    Atom.FLOAT: "Float",
    Atom.LONG: "Long",
    Atom.INT: "Int",
    Atom.BIGINTEGER: "BigInteger",
    Atom.BIGDECIMAL: "BigDecimal",
}
REALS = (Atom.DOUBLE, Atom.FLOAT)

_HALF_UP, _HALF_DOWN, _HALF_EVEN, _UNNECESSARY = 4, 5, 6, 7
_MODES = {
    0: decimal.ROUND_UP,
    1: decimal.ROUND_DOWN,
    2: decimal.ROUND_CEILING,
    3: decimal.ROUND_FLOOR,
    _HALF_UP: decimal.ROUND_HALF_UP,
    _HALF_DOWN: decimal.ROUND_HALF_DOWN,
    _HALF_EVEN: decimal.ROUND_HALF_EVEN,
    _UNNECESSARY: decimal.ROUND_DOWN,
}
"""By their numbers in Java."""


def by_numpy(
    name: str, parameters: Sequence[Atom], result: Atom, function: Callable[..., Any]
) -> Kernel:
    def convert(rows: pl.Series) -> pl.Series:
        arguments = rows.struct.unnest()
        with np.errstate(all="ignore"):
            values = pl.Series(function(*(a.fill_null(0).to_numpy() for a in arguments)))
        known = pl.when(pl.all_horizontal(pl.all().is_not_null())).then(values.cast(form(result)))
        return arguments.select(known).to_series()

    return Kernel(
        name, tuple(parameters), result, lambda *v: by_column(pack(v), convert, form(result))
    )


def _absolute(type: Atom) -> Kernel:
    if type in BIG:
        return Kernel("ABS", (type,), type, lambda x: big.compute(big.EXACT.abs, [x]), per_row=True)
    return Kernel("ABS", (type,), type, pl.Expr.abs, None if type is Atom.DOUBLE else _null_fails)


def _null_fails(result: pl.Expr, x: pl.Expr) -> pl.Expr:
    return pl.when(x.is_null()).then(pl.lit("ABS cannot take a null int, long or float"))


def _round(source: Atom) -> Kernel:
    to = Atom.LONG if source is Atom.DOUBLE else Atom.INT

    def halves_up(x: pl.Expr) -> pl.Expr:
        return (x.floor() + (x - x.floor() >= 0.5)).cast(form(to), wrap_numerical=True)

    return Kernel("ROUND", (source,), to, halves_up)


def _round_to(type: Atom) -> list[Kernel]:
    def build(x: pl.Expr, places: pl.Expr, mode: pl.Expr | None = None) -> pl.Expr:
        mode = pl.lit(_HALF_EVEN) if mode is None else mode
        arguments = pl.struct(x=x.cast(pl.Float64), places=places, mode=mode)
        return by_column(arguments, _rounded, pl.Float64()).cast(form(type))

    fails = failing("ROUND_TO cannot round {} to {} places", given=1)
    with_mode = failing("ROUND_TO cannot round {} to {} places in mode {}", given=1)
    return [
        Kernel("ROUND_TO", (type, Atom.INT), type, build, fails),
        Kernel("ROUND_TO", (type, Atom.INT, Atom.INT), type, build, with_mode),
    ]


def _round_any_to(call: Call) -> Kernel | Aggregate:
    if len(call.types) > 1 and call.types[0] in UNTYPED and call.types[1] not in UNTYPED:
        raise ScriptError("ROUND_TO cannot tell what this bytearray holds", "cast it to double")
    return overloads(*_round_to(Atom.DOUBLE), *_round_to(Atom.FLOAT))(call)


def _rounded(arguments: pl.Series) -> pl.Series:
    """Pig rounds the digits that a double prints as, so 2.675 is halfway though it is just less.

    Up to 15 digits, a double prints as the halfway number just when it is the nearest to it.
    """
    x, places, mode = pl.col("x"), pl.col("places"), pl.col("mode")
    unit = places.replace_strict({n: float(10**n) for n in range(23)}, default=None)
    below = (x.abs() * unit).floor()
    halfway = divide(below + 0.5, unit)
    tie_goes_up = (mode == _HALF_UP) | ((mode == _HALF_EVEN) & (below % 2 == 1))
    up = (x.abs() > halfway) | ((x.abs() == halfway) & tie_goes_up)
    result = divide(below + up, unit)
    result = pl.when(x < 0, result != 0).then(-result).otherwise(result)
    rows = arguments.struct.unnest()
    easy = pl.when(below < 1e14, mode.is_between(_HALF_UP, _HALF_EVEN)).then(result)
    results = rows.lazy().select(easy).collect().to_series()
    rest = (results.is_null() & rows["x"].is_finite()).arg_true()
    return results.scatter(rest, pl.Series([_round_one(*row) for row in rows[rest].iter_rows()]))


def _round_one(x: float, places: int | None, mode: int | None) -> float | None:
    if places is None or mode not in _MODES:
        return None
    unit = Decimal(1).scaleb(-max(-400, min(places, 400)))  # no double has digits beyond these
    result = float(Decimal(repr(x)).quantize(unit, _MODES[mode], big.EXACT)) or 0.0
    return None if mode == _UNNECESSARY and result != x else result


BUILTINS: dict[str, Builtin] = {
    **{name: fixed(name, [Atom.DOUBLE], Atom.DOUBLE, f) for name, f in _ON_DOUBLES.items()},
    # Polars divides two logarithms, so its LOG10(1000) is not 3.
    "LOG10": overloads(by_numpy("LOG10", [Atom.DOUBLE], Atom.DOUBLE, np.log10)),
    "ABS": overloads(*map(_absolute, TYPE_NAMES)),
    "ROUND": overloads(*map(_round, REALS)),
    "ROUND_TO": _round_any_to,
    **{f"{name}Abs": overloads(_absolute(type)) for type, name in TYPE_NAMES.items()},
    **{f"{TYPE_NAMES[type]}Round": overloads(_round(type)) for type in REALS},
    **{f"{TYPE_NAMES[type]}RoundTo": overloads(*_round_to(type)) for type in REALS},
}
