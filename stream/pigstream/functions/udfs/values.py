"""Columns as a UDF's arguments, and its results as a column."""

import reprlib
from collections.abc import Sequence
from itertools import chain, zip_longest
from operator import itemgetter
from types import NoneType
from typing import Any

import numpy as np
import polars as pl

from pigstream.functions.casts import cast
from pigstream.functions.casts.from_python import to_column
from pigstream.functions.casts.printing import to_text
from pigstream.functions.casts.to_python import to_values
from pigstream.functions.nested import regrouped
from pigstream.functions.udfs.python2 import JythonBytes
from pigstream.model.types import Atom, BagOf, TupleOf, Type, form, is_ragged

SLICE_ROWS = 20_000  # bounds the Python objects alive at once
_PLAIN = {
    Atom.CHARARRAY: str,
    Atom.BOOLEAN: bool,
    Atom.INT: int,
    Atom.LONG: int,
    Atom.DOUBLE: float,
}


def arguments_of(column: pl.Series, type: Type, language: str) -> list[Any]:
    return to_values(column, type, None if language == "python" else JythonBytes.of)


def results_of(
    values: Sequence[Any], to: Type, name: str, language: str
) -> tuple[pl.Series, dict[int, str]]:
    """The column, and why each result that does not fit `to` is null in it."""
    if (column := _regular(values, to)) is not None:
        return column, {}
    if language == "jython" and to is Atom.CHARARRAY and _any_nested(values):
        own, misfits = to_column(values, Atom.VARIANT)  # Pig prints a result by its own type
        column = own.to_frame("own").select(to_text(pl.first(), Atom.VARIANT)).to_series()
    else:
        column, misfits = to_column(values, to)
    if misfits and language != "python" and not isinstance(to, Atom):
        column, misfits = to_column([_padded(value, to) for value in values], to)
    shown = {row: reprlib.repr(values[row]).encode(errors="replace").decode() for row in misfits}
    return column, {row: f"{name} returned {x}, which is not {to}" for row, x in shown.items()}


def _regular(values: Sequence[Any], to: Type) -> pl.Series | None:
    """What `to_column` gives, without a Python step for each value, if they all have one shape."""
    kinds = set(map(type, values))
    match to:
        case BagOf(members) if kinds == {list}:
            items = list(chain.from_iterable(values))
            if len(members) == 1 and _all_tuples(items, 1):
                items = list(map(itemgetter(0), items))
            flat = (
                _regular(items, to.item) if len(members) > 1 or isinstance(to.item, Atom) else None
            )
            lengths = np.fromiter(map(len, values), np.int64, len(values))
            return None if flat is None else regrouped(flat, lengths, np.ones(len(values), bool))
        case TupleOf(members) if _all_tuples(values, len(members)):
            parts = [
                _regular(list(map(itemgetter(i), values)), m.type) for i, m in enumerate(members)
            ]
            columns = {str(i): part for i, part in enumerate(parts) if part is not None}
            return pl.DataFrame(columns).to_struct() if len(columns) == len(members) else None
        case Atom() if own := _own_type(kinds - {NoneType}, to):
            try:
                column = pl.Series(values, dtype=form(own))
            except (TypeError, OverflowError, UnicodeError):
                return None
            return (
                column
                if own is to
                else column.to_frame().select(cast(pl.first(), own, to)).to_series()
            )
    return None


def _all_tuples(values: Sequence[Any], width: int) -> bool:
    return set(map(type, values)) == {tuple} and set(map(len, values)) == {width}


def _own_type(kinds: set[type], to: Atom) -> Atom | None:
    if to is Atom.VARIANT:
        return next((atom for atom, plain in _PLAIN.items() if kinds == {plain}), None)
    accepted = {int, float} if to is Atom.DOUBLE else {_PLAIN.get(to)}
    return to if kinds <= accepted else None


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
