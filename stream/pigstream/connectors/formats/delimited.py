"""PigStorage's format: one line of fields, with no quoting. An empty field is null."""

import re
from collections.abc import Sequence

import polars as pl

from pigstream.connectors.formats.text import TEXT, as_text, unless_text
from pigstream.functions.casts import from_text
from pigstream.functions.casts.printing import joined
from pigstream.model.connectors import ERROR, Wanted
from pigstream.model.errors import ScriptError
from pigstream.model.types import Member, Ragged, Schema, is_ragged, members_of

_PARTS = "parts"


class Delimited:
    by_name = False

    def __init__(self, delimiter: str = "\t") -> None:
        if escape := re.fullmatch(r"\\(?:t|x([0-9a-fA-F]+)|u([0-9]+))", delimiter):
            delimiter = chr(min(128, int(escape[1], 16) if escape[1] else int(escape[2] or 9)))
        if len(delimiter) != 1 or not delimiter.isascii() or delimiter in "\r\n":
            hint = r"write one ASCII character, such as ',' or '\t' or '\u0001'"
            raise ScriptError(f"{delimiter!r} cannot be a delimiter", hint)
        self._delimiter = delimiter

    def check(self, schema: Sequence[Member]) -> None:
        pass

    def decode(self, records: list[bytes], wanted: Sequence[Wanted]) -> pl.DataFrame:
        lines = as_text(records).with_columns(pl.col(TEXT).str.strip_chars_end("\r\n"))
        fields = self.split(lines, wanted)
        return fields.select(ERROR, *(field.column for field in wanted)).collect(engine="in-memory")

    def split(self, lines: pl.LazyFrame, wanted: Sequence[Wanted]) -> pl.LazyFrame:
        """Adds the wanted columns to a frame of TEXT. Short lines are padded, long ones cut."""

        def value(field: Wanted) -> pl.Expr:
            if isinstance(field.type, Ragged):
                parts = pl.col(TEXT).str.split(self._delimiter)
                return parts.list.eval(from_text(_filled(pl.element()), field.type.item))
            return from_text(_filled(pl.col(_PARTS).struct[field.position or 0]), field.type)

        last = max(field.position or 0 for field in wanted)
        lines = lines.with_columns(
            pl.col(TEXT).str.split_exact(self._delimiter, last).alias(_PARTS)
        )
        return lines.with_columns(value(field).alias(field.column) for field in wanted)

    def encode(self, schema: Schema) -> tuple[pl.Expr, pl.Expr]:
        values = [pl.col(field.column) for field in schema]
        line = joined(values, members_of(schema), self._delimiter)
        width = values[0].list.len().clip(1) if is_ragged(schema) else len(schema)
        marks = line.str.count_matches(rf"[\x{ord(self._delimiter):02x}\r\n]")
        reason = "a field holds the delimiter or a line break; format=json can write it"
        return line, pl.when(marks >= width).then(pl.lit(reason)).otherwise(unless_text(schema))


def _filled(text: pl.Expr) -> pl.Expr:
    return pl.when(text != "").then(text)
