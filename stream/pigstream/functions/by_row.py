"""Built-ins, or odd rows of them, that go through Python because Polars cannot express them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from pigstream.functions.casts.from_python import to_column
from pigstream.functions.casts.to_python import to_values
from pigstream.functions.nested import by_column, pack
from pigstream.model.functions import Kernel
from pigstream.model.types import Atom, Type, form


class Thrown(Exception):
    """Pig would throw on this row."""


def by_row(
    name: str, parameters: Sequence[Type], type: Type, function: Callable[..., Any]
) -> Kernel:
    """`function` takes and gives Python values, nulls too, and may raise Thrown."""

    def result(*values: Any) -> Any:
        try:
            return function(*values)
        except Thrown:
            return None

    def reason(*values: Any) -> str | None:
        try:
            function(*values)
        except Thrown as error:
            return f"{name}: {error}"
        return None

    def build(*arguments: pl.Expr) -> pl.Expr:
        return _where(pl.lit(True), arguments, parameters, type, result)

    def fails(value: pl.Expr, *arguments: pl.Expr) -> pl.Expr:
        return _where(value.is_null(), arguments, parameters, Atom.CHARARRAY, reason)

    return Kernel(name, tuple(parameters), type, build, fails, per_row=True)


def mostly(kernel: Kernel, is_odd: Callable[..., pl.Expr], function: Callable[..., Any]) -> Kernel:
    """The kernel, except that `function` works out the rare rows that it would get wrong."""

    def build(*arguments: pl.Expr) -> pl.Expr:
        odd = is_odd(*arguments)
        slowly = _where(odd, arguments, kernel.parameters, kernel.type, function)
        return pl.when(odd).then(slowly).otherwise(kernel.build(*arguments))

    return replace(kernel, build=build)


def _where(
    wanted: pl.Expr,
    arguments: Sequence[pl.Expr],
    parameters: Sequence[Type],
    type: Type,
    function: Callable[..., Any],
) -> pl.Expr:
    def convert(rows: pl.Series) -> pl.Series:
        *columns, mask = rows.struct.unnest()
        mask = mask.fill_null(False)
        if not mask.any():
            return pl.Series(dtype=form(type)).clear(len(rows))
        values = [to_values(c.filter(mask), t) for c, t in zip(columns, parameters, strict=True)]
        results = to_column(list(map(function, *values)), type)[0]
        return results.gather(pl.select(pl.when(mask).then(mask.cum_sum() - 1)).to_series())

    return by_column(pack([*arguments, wanted]), convert, form(type))
