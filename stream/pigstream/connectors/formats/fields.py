"""From the text that a loader found to typed fields. Every loader of text ends here."""

from collections.abc import Sequence

import polars as pl

from pigstream.functions.casts import from_text
from pigstream.functions.casts.parsing import decode_utf8
from pigstream.model.connectors import Wanted
from pigstream.model.types import Atom, Ragged, form

PARTS = "parts"
"""A record's fields, as a list of text."""


def typed(rows: pl.LazyFrame, wanted: Sequence[Wanted]) -> pl.LazyFrame:
    """Each wanted column holds its field's text, or a list of text if the row has no schema."""

    def value(field: Wanted) -> pl.Expr:
        text = pl.col(field.column)
        if _is_bytes(field) or field.type is Atom.CHARARRAY:
            return text.cast(form(field.type))
        cast = from_text(text, field.type)
        if field.watch is None or field.type is Atom.VARIANT:
            return cast
        return field.watch(
            field.name or f"${field.position}", text, Atom.CHARARRAY, cast, field.type
        )

    return rows.with_columns(value(field).alias(field.column) for field in wanted)


def picked(wanted: Sequence[Wanted]) -> list[pl.Expr]:
    """The text of the wanted fields, by position in PARTS. Short records are padded."""

    def text(field: Wanted) -> pl.Expr:
        if isinstance(field.type, Ragged):
            return pl.col(PARTS)
        return pl.col(PARTS).list.get(field.position or 0, null_on_oob=True)

    return [text(field).alias(field.column) for field in wanted]


def text_forms(wanted: Sequence[Wanted]) -> pl.Schema:
    """Forms for `typed` that can hold any bytes where the field is a bytearray."""
    return pl.Schema({f.column: form(f.type) if _is_bytes(f) else pl.String() for f in wanted})


def in_text_forms(rows: pl.DataFrame, wanted: Sequence[Wanted]) -> pl.DataFrame:
    """The columns may come as text or as bytes."""
    return pl.DataFrame(
        [
            decode_utf8(rows[name]) if dtype == pl.String else rows[name].cast(dtype)
            for name, dtype in text_forms(wanted).items()
        ]
    )


def filled(text: pl.Expr) -> pl.Expr:
    return pl.when(text != "").then(text)


def _is_bytes(field: Wanted) -> bool:
    return field.type in (Atom.BYTES, Ragged(Atom.BYTES))
