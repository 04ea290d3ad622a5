"""PiggyBank's maths functions."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import polars as pl

from pigstream.functions import maths
from pigstream.functions.keys import key
from pigstream.functions.maths import REALS, TYPE_NAMES, by_numpy
from pigstream.functions.nested import unless_null
from pigstream.functions.signatures import fixed, overloads
from pigstream.model.functions import Aggregate, Builtin, Call, Kernel
from pigstream.model.types import NUMBERS, UNTYPED, Atom

DOUBLE = Atom.DOUBLE


def _power(x: pl.Expr, y: pl.Expr) -> pl.Expr:
    """Unlike C, Java has no value for 1 to an infinite or unknown power."""
    y = y * x.is_not_null()  # Polars takes inexact short cuts for a constant
    return pl.when(x.abs() == 1, ~y.is_finite()).then(math.nan).otherwise(x.pow(y))


def _remainder(x: Any, y: Any) -> Any:
    """What is left by the nearest multiple, or by the even one of two."""
    size, left = np.abs(y), np.fmod(np.abs(x), 2 * np.abs(y))
    once = left - size
    nearest = np.where(left <= size / 2, left, np.where(once >= size / 2, once - size, once))
    return np.where(np.signbit(x), -nearest, nearest)


def _exponent(x: Any) -> Any:
    limits = np.finfo(x.dtype)
    normal = np.where(np.isfinite(x), np.frexp(x)[1] - 1, limits.maxexp)
    return np.where(np.abs(x) < limits.smallest_normal, limits.minexp - 1, normal)


def _ulp(x: Any) -> Any:
    limits = np.finfo(x.dtype)
    gap = np.ldexp(x.dtype.type(1), np.maximum(_exponent(x), limits.minexp) - limits.nmant)
    return np.where(np.isfinite(x), gap, np.abs(x))


def _next_after(call: Call) -> Kernel | Aggregate:
    """PiggyBank's nextAfter steps a typed number toward itself."""
    if all(type in UNTYPED for type in call.types):
        return overloads(by_numpy("nextAfter", [DOUBLE, DOUBLE], DOUBLE, np.nextafter))(call)
    return fixed("nextAfter", [DOUBLE, DOUBLE], DOUBLE, lambda x, y: unless_null(y, x))(call)


def _extreme(name: str, type: Atom) -> Kernel:
    """NaN wins. MAX skips a null, but MIN does not."""

    def build(a: pl.Expr, b: pl.Expr) -> pl.Expr:
        first = key(a, type) > key(b, type) if name == "MAX" else key(a, type) < key(b, type)
        if type in REALS:
            first = a.is_nan() | (first & b.is_not_nan())
        chosen = pl.when(first).then(a).when(~first).then(b)
        known = pl.when(a.is_not_null(), b.is_not_null()).then(chosen)
        return pl.coalesce(known, a, b) if name == "MAX" else known

    return Kernel(name, (type, type), type, build)


def _family(
    name: str, suffix: str, types: Sequence[Atom], kernel: Callable[[Atom], Kernel]
) -> dict[str, Builtin]:
    """A function for any of these types, and one for each."""
    typed = {f"{TYPE_NAMES[type]}{suffix}": overloads(kernel(type)) for type in types}
    return {name: overloads(*map(kernel, types)), **typed}


def _scale(call: Call) -> Kernel | Aggregate:
    """PiggyBank's SCALB hands typed arguments to MAX."""
    if all(type in UNTYPED for type in call.types):
        return overloads(by_numpy("SCALB", [DOUBLE, Atom.INT], DOUBLE, np.ldexp))(call)
    return overloads(*(_extreme("MAX", type) for type in REALS))(call)


def _sign(x: pl.Expr) -> pl.Expr:
    return pl.when(x == 0).then(x).otherwise(x.sign())


_AS_BUILT_IN = """ACOS ASIN ATAN CBRT CEIL COS COSH EXP FLOOR LOG LOG10 SIN SINH SQRT TAN TANH
    ROUND DoubleRound FloatRound"""
_ON_A_DOUBLE: dict[str, Callable[[pl.Expr], pl.Expr]] = {
    "LOG1P": pl.Expr.log1p,
    "RINT": lambda x: x.round(mode="half_to_even"),
    "toDegrees": lambda x: x * math.degrees(1),
    "toRadians": lambda x: x * math.radians(1),
}
_ON_TWO_DOUBLES: dict[str, Callable[..., Any]] = {
    "ATAN2": np.arctan2,
    "HYPOT": np.hypot,
    "IEEEremainder": _remainder,
}
_FUNCTIONS: dict[str, Builtin] = {
    **{name: maths.BUILTINS[name] for name in _AS_BUILT_IN.split()},
    **_family("ABS", "Abs", NUMBERS[::-1], lambda t: Kernel("ABS", (t,), t, pl.Expr.abs)),
    **{name: fixed(name, [DOUBLE], DOUBLE, f) for name, f in _ON_A_DOUBLE.items()},
    **{n: overloads(by_numpy(n, [DOUBLE] * 2, DOUBLE, f)) for n, f in _ON_TWO_DOUBLES.items()},
    "EXPM1": overloads(by_numpy("EXPM1", [DOUBLE], DOUBLE, np.expm1)),
    "POW": fixed("POW", [DOUBLE, DOUBLE], DOUBLE, _power),
    "SCALB": _scale,
    **_family("MAX", "Max", NUMBERS[::-1], lambda t: _extreme("MAX", t)),
    **_family("MIN", "Min", NUMBERS[::-1], lambda t: _extreme("MIN", t)),
    **_family("SIGNUM", "Signum", REALS, lambda t: Kernel("SIGNUM", (t,), t, _sign)),
    **_family("ULP", "Ulp", REALS, lambda t: by_numpy("ULP", [t], t, _ulp)),
    **_family(
        "NEXTUP",
        "Nextup",
        REALS,
        lambda t: by_numpy("NEXTUP", [t], t, lambda x: np.nextafter(x, np.inf)),
    ),
    "nextAfter": _next_after,
    "DoubleNextAfter": _next_after,
    **_family(
        "copySign", "CopySign", REALS, lambda t: by_numpy("copySign", [t, t], t, np.copysign)
    ),
    **_family(
        "getExponent",
        "GetExponent",
        REALS,
        lambda t: by_numpy("getExponent", [t], Atom.INT, _exponent),
    ),
}

BUILTINS: dict[str, Builtin] = {
    f"org.apache.pig.piggybank.evaluation.math.{name}": f for name, f in _FUNCTIONS.items()
}
