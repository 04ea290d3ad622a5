"""The edge between bytes and the formats that are text."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import polars as pl

from pigstream.functions.casts.parsing import decode_utf8, utf8
from pigstream.model.connectors import ERROR, OFFSET, RAW
from pigstream.model.types import Atom, Ragged, Schema

TEXT = "text"
NO_ERROR = pl.lit(None, pl.String)
SEVERAL_LINES = "the record has more than one line"
NOT_UTF8 = "the record is not UTF-8"


def as_text(records: list[bytes]) -> pl.LazyFrame:
    """TEXT and ERROR."""
    data = pl.Series(TEXT, records, pl.Binary)
    try:
        return data.cast(pl.String).to_frame().lazy().with_columns(NO_ERROR.alias(ERROR))
    except pl.exceptions.ComputeError:
        bad = list(not_utf8(records))
        spoiled = decode_utf8(data.gather(bad))
        sound = pl.Series(TEXT, with_blanks(records, bad, b""), pl.Binary)
        text = sound.cast(pl.String).scatter(bad, spoiled)
        return text.to_frame().with_columns(reasons(dict.fromkeys(bad, NOT_UTF8), len(text))).lazy()


def not_utf8(records: list[bytes]) -> Iterable[int]:
    return each_parsed(bytes.decode, records, (UnicodeDecodeError,), None)[1]


def with_blanks(values: list[Any], rows: Iterable[int], blank: Any) -> list[Any]:
    values = values.copy()
    for row in rows:
        values[row] = blank
    return values


def reasons(found: Mapping[int, str], count: int) -> pl.Series:
    """ERROR, for so many rows."""
    column = pl.Series(ERROR, dtype=pl.String).clear(count)
    return column.scatter(list(found), list(found.values())) if found else column


def each_parsed(
    parse: Callable[[bytes], Any],
    records: list[bytes],
    errors: tuple[type[Exception], ...],
    blank: Any,
) -> tuple[list[Any], dict[int, str]]:
    """What `parse` makes of each record, or `blank`; and by their numbers, why those failed.

    The loop over good records is Python's own `map`, and goes on from where a bad one broke it.
    """
    parsed: list[Any] = []
    failures = {}
    unread = iter(records)
    while len(parsed) < len(records):
        try:
            parsed.extend(map(parse, unread))
        except errors as error:
            failures[len(parsed)] = str(error)
            parsed.append(blank)
    return parsed, failures


def with_origins(rows: pl.DataFrame, records: list[bytes], lines: Sequence[int]) -> pl.DataFrame:
    """Adds RAW and OFFSET to the rows of a file."""
    return rows.hstack([pl.Series(RAW, records, pl.Binary), pl.Series(OFFSET, lines, pl.Int64)])


def unless_text(schema: Schema) -> pl.Expr:
    """An error for a row with a bytearray that text cannot hold."""
    fields = [pl.col(field.column) for field in schema if field.type is Atom.BYTES]
    rows = [pl.col(field.column) for field in schema if field.type == Ragged(Atom.BYTES)]
    changed = pl.any_horizontal(
        False,
        *map(_not_utf8, fields),
        *(row.list.eval(_not_utf8(pl.element())).list.any() for row in rows),
    )
    return pl.when(changed).then(pl.lit("a bytearray is not UTF-8; format=raw can write it"))


def _not_utf8(data: pl.Expr) -> pl.Expr:
    return utf8(data).cast(pl.Binary) != data
