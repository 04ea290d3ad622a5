"""Columns as a UDF's arguments, and its results as a column."""

import reprlib
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

import polars as pl

from pigstream.functions.casts.from_python import to_column
from pigstream.functions.casts.printing import to_text
from pigstream.functions.casts.to_python import to_values
from pigstream.functions.udfs.python2 import JythonBytes
from pigstream.model.types import Atom, BagOf, TupleOf, Type, is_ragged

SLICE_ROWS = 20_000  # bounds the Python objects alive at once


def arguments_of(column: pl.Series, type: Type, language: str) -> list[Any]:
    return to_values(column, type, None if language == "python" else JythonBytes.of)


def results_of(
    values: Sequence[Any], to: Type, name: str, language: str
) -> tuple[pl.Series, dict[int, str]]:
    """The column, and why each result that does not fit `to` is null in it."""
    if language == "jython" and to is Atom.CHARARRAY and _any_nested(values):
        own, misfits = to_column(values, Atom.VARIANT)  # Pig prints a result by its own type
        column = own.to_frame("own").select(to_text(pl.first(), Atom.VARIANT)).to_series()
    else:
        column, misfits = to_column(values, to)
    if misfits and language != "python" and not isinstance(to, Atom):
        column, misfits = to_column([_padded(value, to) for value in values], to)
    shown = {row: reprlib.repr(values[row]).encode(errors="replace").decode() for row in misfits}
    return column, {row: f"{name} returned {x}, which is not {to}" for row, x in shown.items()}


def _padded(value: Any, to: Type) -> Any:
    """Pig lets a tuple be shorter than its schema, and reads null past its end."""
    match value, to:
        case tuple(), TupleOf(members) if len(value) <= len(members) and not is_ragged(members):
            return tuple(_padded(part, m.type) for part, m in zip_longest(value, members))
        case list(), BagOf(members):
            return [_padded(item, TupleOf(members)) for item in value]
    return value


def _any_nested(values: Sequence[Any]) -> bool:
    return not {list, tuple, dict}.isdisjoint(map(type, values))


def reasons_of(errors: dict[int, str], count: int) -> pl.Series:
    """An ERROR column."""
    if not errors:
        return pl.Series(dtype=pl.String).clear(count)
    return pl.Series([errors.get(row) for row in range(count)], dtype=pl.String)
