"""PigStorage's format: one line of fields, with no quoting. An empty field is null."""

import re
from collections.abc import Sequence

import polars as pl

from pigstream.connectors.formats.fields import PARTS, filled, typed
from pigstream.connectors.formats.text import SEVERAL_LINES, TEXT, as_text, unless_text
from pigstream.functions.casts.printing import joined
from pigstream.model.connectors import ERROR, Wanted
from pigstream.model.errors import ScriptError
from pigstream.model.types import Member, Ragged, Schema, is_ragged, members_of


def delimiter_of(text: str) -> str:
    r"""Pig reads the digits after `\u` as decimal, once its parser has left them alone."""
    if escape := re.fullmatch(r"\\(?:t|x([0-9a-fA-F]+)|u([0-9]+))", text):
        text = chr(min(128, int(escape[1], 16) if escape[1] else int(escape[2] or 9)))
    if len(text) != 1 or not text.isascii() or text == "\r":
        hint = r"write one ASCII character, such as ',' or '\t' or '\u0001'"
        raise ScriptError(f"{text!r} cannot be a delimiter", hint)
    return text


class Delimited:
    by_name = False

    def __init__(self, delimiter: str = "\t") -> None:
        self.delimiter = delimiter_of(delimiter)

    def check(self, schema: Sequence[Member]) -> None:
        pass

    def decode(self, records: list[bytes], wanted: Sequence[Wanted]) -> pl.DataFrame:
        line, last = pl.col(TEXT).str.strip_chars_end("\r\n"), max(f.position or 0 for f in wanted)

        def text(field: Wanted) -> pl.Expr:
            if isinstance(field.type, Ragged):
                return pl.col(TEXT).str.split(self.delimiter).list.eval(filled(pl.element()))
            return filled(pl.col(PARTS).struct[field.position or 0])

        several = pl.col(TEXT).str.contains("\n", literal=True)
        error = pl.when(several).then(pl.lit(SEVERAL_LINES))
        lines = as_text(records).with_columns(line).with_columns(pl.col(ERROR).fill_null(error))
        lines = lines.with_columns(pl.col(TEXT).str.split_exact(self.delimiter, last).alias(PARTS))
        texts = lines.select(ERROR, *(text(field).alias(field.column) for field in wanted))
        return typed(texts, wanted).collect(engine="in-memory")

    def encode(self, schema: Schema) -> tuple[pl.Expr, pl.Expr]:
        values = [pl.col(field.column) for field in schema]
        line = joined(values, members_of(schema), self.delimiter)
        width = values[0].list.len().clip(1) if is_ragged(schema) else len(schema)
        marks = line.str.count_matches(rf"[\x{ord(self.delimiter):02x}\r\n]")
        reason = "a field holds the delimiter or a line break; format=json can write it"
        return line, pl.when(marks >= width).then(pl.lit(reason)).otherwise(unless_text(schema))
