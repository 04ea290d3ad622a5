"""JsonLoader, which takes an object's values in order whatever their names, and JsonStorage."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

import polars as pl

from pigstream.connectors.files import lines
from pigstream.connectors.files.storer import Storer
from pigstream.connectors.files.table import FileTable
from pigstream.connectors.formats.fields import typed
from pigstream.connectors.formats.json import JsonText, json_string
from pigstream.connectors.formats.text import unless_text
from pigstream.connectors.storage.sidecars import sidecars, stored_schema, written_schema
from pigstream.functions.casts.loaded import count_as_failed, frame_of
from pigstream.functions.casts.printing import to_text
from pigstream.functions.nested import by_column
from pigstream.model.connectors import ERROR, VALUE, Wanted
from pigstream.model.errors import ScriptError
from pigstream.model.types import (
    ALL_NUMBERS,
    Atom,
    BagOf,
    MapOf,
    Member,
    Schema,
    TupleOf,
    Type,
    is_ragged,
    members_of,
)

_STRING = r'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*"'
_NUMBER = r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?"
_TOKEN = re.compile(rf"[\s,]*(?:({_STRING})\s*(:)?|([][{{}}])|({_NUMBER}|true|false|null))")
_PLAIN_STRING = r'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt])*"'
_PLAIN: dict[Type, str] = {
    Atom.BOOLEAN: "true|false",
    Atom.INT: "0|-?[1-9][0-9]{0,8}",
    Atom.LONG: "0|-?[1-9][0-9]{0,17}",
    Atom.FLOAT: _NUMBER,
    Atom.DOUBLE: _NUMBER,
    Atom.DATETIME: _PLAIN_STRING,
    Atom.CHARARRAY: f"{_PLAIN_STRING}|{_NUMBER}",
    Atom.BYTES: f"{_PLAIN_STRING}|{_NUMBER}",
}
"""The values of each type that need no thought."""
_MOST_PLAIN_FIELDS = 100
_ESCAPED = r"\\u00[01][a-f]|[\U00010000-\U0010ffff]"
_ROW = "row"


class JsonTable(FileTable):
    def __init__(self, location: str, declared: Sequence[Member], schema: str = "") -> None:
        super().__init__(location, declared)
        self._given = written_schema(schema) if schema.strip() else None

    def schema(self) -> Sequence[Member]:
        return self._given or stored_schema(self.location, required=True) or ()

    @cached_property
    def _members(self) -> Sequence[Member]:
        return self.schema()

    def read(self, file: Path, wanted: Sequence[Wanted]) -> Iterator[pl.DataFrame]:
        members = self._members
        for block in lines.blocks(file):
            rows = lines.lines_of(block).to_frame().with_row_index(_ROW)
            plain, odd = _plain_rows(rows, members, wanted)
            parsers = [_Parser(line) for line in odd["line"]]
            values = [parser.row(members) for parser in parsers]
            cut = [(len(v), p.line) for v, p in zip(values, parsers, strict=True) if p.surprised]
            for field in wanted:
                count_as_failed(field, [line for at, line in cut if at <= (field.position or 0)])
            others = frame_of(values, wanted)
            yield pl.concat([plain, others.with_columns(odd[_ROW])], how="diagonal").sort(_ROW)


def _plain_rows(
    rows: pl.DataFrame, members: Sequence[Member], wanted: Sequence[Wanted]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The fields of the lines that are flat objects with plain values, and the other lines."""
    if len(members) > _MOST_PLAIN_FIELDS or not all(m.type in _PLAIN for m in members):
        return rows.select(_ROW).clear(), rows
    entries = (rf'"[^"\\]*" *: *(?<v{i}>null|{_PLAIN[m.type]})' for i, m in enumerate(members))
    pattern = rf"^ *\{{ *{' *, *'.join(entries)} *\}}"
    rows = rows.with_columns(pl.col("line").str.extract_groups(pattern).struct.unnest())

    def text(field: Wanted) -> pl.Expr:
        token = pl.col(f"v{field.position}")
        string = pl.when(token.str.starts_with('"')).then(token).str.json_decode(pl.String)
        return string.fill_null(pl.when(token != "null").then(token)).alias(field.column)

    fits = pl.col("v0").is_not_null()
    texts = rows.lazy().filter(fits).select(_ROW, *map(text, wanted))
    return typed(texts, wanted).collect(), rows.filter(~fits)


class _Parser:
    """Reads a token at a time. As in Pig, a surprise ends the row, which keeps what came before."""

    def __init__(self, line: str) -> None:
        self.line, self._at = line, 0
        self._name = self._text = ""

    def row(self, members: Sequence[Member]) -> list[Any]:
        values: list[Any] = []
        with suppress(ValueError, ArithmeticError):
            if self._next() == "{":
                values.extend(self._field(member.type) for member in members)
        return values

    @property
    def surprised(self) -> bool:
        """Of a short row: it is not blank, nor just an object with too few values."""
        return bool(self.line.strip()) and (
            self._text != "}" or bool(self.line[self._at :].strip())
        )

    def _next(self) -> str:
        """The token's kind: a bracket, name, string, number, true, false or null."""
        if not (token := _TOKEN.match(self.line, self._at)):
            raise ValueError
        string, colon, bracket, word = token.groups()
        self._at, self._text = token.end(), bracket or word
        if string:
            self._text = json.loads(string) if "\\" in string else string[1:-1]
            self._name = self._text if colon else self._name
            return "name" if colon else "string"
        return self._text if bracket or word[0].isalpha() else "number"

    def _field(self, type: Type) -> Any:
        if self._next() == "null":
            return None
        kind = self._next()
        match type:
            case MapOf() if kind == "{":
                entries = {}
                while (kind := self._next()) != "}":
                    entries[self._name] = None if kind == "null" else self._text
                return entries
            case TupleOf(members) if kind == "{":
                return self._tuple(members)
            case BagOf(members) if kind == "[":
                return self._bag(members)
            case Atom():
                return self._atom(kind, type)
        return None

    def _tuple(self, members: Sequence[Member]) -> tuple[Any, ...] | None:
        if is_ragged(members):
            raise ValueError
        values = tuple(self._field(member.type) for member in members)
        return values if self._next() == "}" else None

    def _bag(self, members: Sequence[Member]) -> list[Any] | None:
        tuples = []
        while (kind := self._next()) != "]":
            if kind != "{":
                tuples.append((self._atom(kind, members[0].type), *[None] * (len(members) - 1)))
            elif values := self._tuple(members):
                tuples.append(values)
            else:
                return None
        return tuples

    def _atom(self, kind: str, type: Type) -> Any:
        if kind == "null":
            return None
        if type in (Atom.CHARARRAY, Atom.BYTES, Atom.DATETIME, Atom.BIGDECIMAL):
            return self._text
        if type is Atom.BOOLEAN and kind in ("true", "false"):
            return kind == "true"
        if type not in ALL_NUMBERS or kind != "number":
            raise ValueError
        if type in (Atom.FLOAT, Atom.DOUBLE):
            return float(self._text)
        whole = int(self._text if self._text.lstrip("-").isdigit() else float(self._text))
        limit = 1 << (31 if type is Atom.INT else 63)
        if type is not Atom.BIGINTEGER and not -limit <= whole < limit:
            raise ValueError
        return whole


class _PigsJson(JsonText):
    def names(self, members: Sequence[Member]) -> list[str]:
        numbers = count()
        return [member.name or f"val_{next(numbers)}" for member in members]

    def atom(self, value: pl.Expr, type: Atom) -> pl.Expr:
        text = to_text(value, type)
        if type in (Atom.FLOAT, Atom.DOUBLE):
            return pl.when(value.is_finite()).then(text).otherwise(json_string(text))
        return text if type in (Atom.BOOLEAN, *ALL_NUMBERS) else json_string(text)

    def entry(self, value: pl.Expr, type: Type) -> pl.Expr:
        return json_string(to_text(value, type))


def _with_javas_escapes(texts: pl.Series) -> pl.Series:
    """Their digits are capitals, and a character beyond U+FFFF is two of them."""

    def escape(found: re.Match[str]) -> str:
        spelled = found[0] if found[0].isascii() else json.dumps(found[0])[1:-1]
        return spelled.upper().replace("U", "u")

    odd = texts.str.contains(_ESCAPED).arg_true()
    respelled = [re.sub(rf"\\\\|{_ESCAPED}", escape, text) for text in texts.gather(odd)]
    return texts.clone().scatter(odd, respelled) if respelled else texts


class JsonStorer(Storer):
    compressed_by = "settings"

    def encode(self, schema: Schema) -> dict[str, pl.Expr]:
        if is_ragged(schema):
            raise ScriptError("JsonStorage needs a schema", "name the fields with AS")
        text = _PigsJson().object([pl.col(field.column) for field in schema], members_of(schema))
        text = by_column(text, _with_javas_escapes, pl.String())
        return {VALUE: text.cast(pl.Binary), ERROR: unless_text(schema)}

    def sidecars(self, schema: Schema) -> dict[str, bytes]:
        return sidecars(members_of(schema), "\t")
