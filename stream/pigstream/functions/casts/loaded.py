"""Columns from the Python values that a loader has read."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from pigstream.functions.casts.from_python import to_column
from pigstream.model.connectors import Wanted
from pigstream.model.types import Atom, Ragged, form


def frame_of(rows: Sequence[Any], wanted: Sequence[Wanted]) -> pl.DataFrame:
    """From rows of Python values. Short rows are padded."""
    return pl.DataFrame({field.column: column_of(_values(rows, field), field) for field in wanted})


def column_of(values: Sequence[Any], field: Wanted) -> pl.Series:
    """A value that does not fit the field is null, as after any cast."""
    column, misfits = to_column(values, field.type)
    count_as_failed(field, [_shown(values[row]) for row in misfits])
    return column


def count_as_failed(field: Wanted, texts: Sequence[str]) -> None:
    """For the report at the end of the run: these did not fit the field."""
    if field.watch and texts:
        name = field.name or f"${field.position}"
        lost = pl.repeat(None, len(texts), dtype=form(field.type))
        counted = field.watch(name, pl.col("text"), Atom.CHARARRAY, lost, field.type)
        pl.DataFrame({"text": texts}).select(counted)


def _shown(value: Any) -> str:
    try:
        data = value if isinstance(value, bytes) else str(value).encode(errors="replace")
    except (ValueError, RecursionError):  # too many digits, or too deep
        return type(value).__name__
    return data[:200].decode(errors="replace")


def _values(rows: Sequence[Any], field: Wanted) -> list[Any]:
    if isinstance(field.type, Ragged):
        return [tuple(row.values()) if isinstance(row, dict) else row for row in rows]
    name, i = field.name, field.position or 0
    return [r.get(name) if isinstance(r, dict) else r[i] if i < len(r) else None for r in rows]
