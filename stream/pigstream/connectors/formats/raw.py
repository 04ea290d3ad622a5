"""A whole record as one field."""

from collections.abc import Sequence

import polars as pl

from pigstream.connectors.formats.fields import PARTS, picked, typed
from pigstream.connectors.formats.text import NO_ERROR, TEXT, as_text
from pigstream.functions.casts import cast
from pigstream.functions.casts.printing import to_text
from pigstream.model.connectors import ERROR, Wanted
from pigstream.model.errors import ScriptError
from pigstream.model.types import UNTYPED, Atom, Field, Member, Ragged, Schema


class Raw:
    by_name = False

    def check(self, schema: Sequence[Member | Field]) -> None:
        if len(schema) > 1:
            raise ScriptError(f"format=raw has one field, and this has {len(schema)}")

    def decode(self, records: list[bytes], wanted: Sequence[Wanted]) -> pl.DataFrame:
        if all(field.type in (Atom.BYTES, Ragged(Atom.BYTES)) for field in wanted):
            data = pl.first() if wanted[0].type is Atom.BYTES else pl.list([pl.first()])
            frame = pl.Series(records, dtype=pl.Binary).to_frame()
            return frame.select(data.alias(wanted[0].column), NO_ERROR.alias(ERROR))
        texts = as_text(records).select(ERROR, pl.list([pl.col(TEXT)]).alias(PARTS))
        return typed(texts.select(ERROR, *picked(wanted)), wanted).collect(engine="in-memory")

    def encode(self, schema: Schema) -> tuple[pl.Expr, pl.Expr]:
        self.check(schema)
        value, type, error = pl.col(schema[0].column), schema[0].type, NO_ERROR
        if isinstance(type, Ragged):
            error = pl.when(value.list.len() > 1).then(pl.lit("format=raw writes only one field"))
            value, type = value.list.first(), type.item
        return cast(value, type, Atom.BYTES) if type in UNTYPED else to_text(value, type), error
