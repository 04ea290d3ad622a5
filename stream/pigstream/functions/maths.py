from collections.abc import Callable

import polars as pl

from pigstream.functions.signatures import fixed, overloads
from pigstream.model.functions import Builtin, Kernel
from pigstream.model.types import NUMBERS, Atom, form

_ON_DOUBLES: dict[str, Callable[[pl.Expr], pl.Expr]] = {
    "CEIL": pl.Expr.ceil,
    "EXP": pl.Expr.exp,
    "FLOOR": pl.Expr.floor,
    "LOG": pl.Expr.log,
    "LOG10": pl.Expr.log10,
    "SQRT": pl.Expr.sqrt,
}


def _round(source: Atom, to: Atom) -> Kernel:
    def halves_up(x: pl.Expr) -> pl.Expr:
        return (x.floor() + (x - x.floor() >= 0.5)).cast(form(to), wrap_numerical=True)

    return Kernel("ROUND", (source,), to, halves_up)


BUILTINS: dict[str, Builtin] = {
    **{name: fixed(name, [Atom.DOUBLE], Atom.DOUBLE, f) for name, f in _ON_DOUBLES.items()},
    "ABS": overloads(*(Kernel("ABS", (t,), t, pl.Expr.abs) for t in reversed(NUMBERS))),
    "ROUND": overloads(_round(Atom.DOUBLE, Atom.LONG), _round(Atom.FLOAT, Atom.INT)),
}
