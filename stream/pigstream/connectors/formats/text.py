"""The edge between bytes and the formats that are text."""

from collections.abc import Sequence

import polars as pl

from pigstream.functions.casts.parsing import decode_utf8, utf8
from pigstream.model.connectors import ERROR, OFFSET, RAW
from pigstream.model.types import Atom, Ragged, Schema

TEXT = "text"
NO_ERROR = pl.lit(None, pl.String)


def as_text(records: list[bytes]) -> pl.LazyFrame:
    """TEXT and ERROR."""
    data = pl.Series(TEXT, records, pl.Binary)
    try:
        return data.cast(pl.String).to_frame().lazy().with_columns(NO_ERROR.alias(ERROR))
    except pl.exceptions.ComputeError:
        text = decode_utf8(data)
        error = pl.when(text.cast(pl.Binary) != data).then(pl.lit("the record is not UTF-8"))
        return text.to_frame().with_columns(error.alias(ERROR)).lazy()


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
