"""CSV as spreadsheets save it. A file's columns go by its header, and a record's by position."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from pathlib import Path

import polars as pl

from pigstream.connectors.files.lines import check_encoding, text_blocks
from pigstream.connectors.formats import names
from pigstream.connectors.formats.delimited import delimiter_of
from pigstream.connectors.formats.fields import PARTS, filled, picked, typed
from pigstream.connectors.formats.quoting import Quoting, quoted
from pigstream.connectors.formats.spellings import SPELLING_OPTIONS, Spellings
from pigstream.connectors.formats.text import NO_ERROR, SEVERAL_LINES, TEXT, as_text, unless_text
from pigstream.functions.casts.printing import to_text
from pigstream.model.connectors import ERROR, OFFSET, RAW, Wanted
from pigstream.model.errors import ScriptError
from pigstream.model.options import choice
from pigstream.model.types import ALL_NUMBERS, Member, Ragged, Schema, Type, is_ragged, public_names

CSV_OPTIONS = ("delimiter", "header", "encoding", "total", "units", *SPELLING_OPTIONS)
HEADER_LINES = 100
"""The header is within so many lines of the top."""

_DELIMITERS = ",;\t|"
# A spreadsheet runs such text unless an apostrophe comes first. Text that only looks guarded gets
# one too, so that reading can always take one off.
_FORMULA = r"'*\s*[=+\-@\t\r]"
_NUMBER = r"^[+-]?[0-9]+\.?[0-9]*(?:[eE][+-]?[0-9]+)?$"
_VALUE = re.compile(r"(?i)[^a-z]*[0-9].*|n/?a|nan|null|none|unknown|[+-]?inf.*|#.*|[-?.]+")
"""What may stand in a column of numbers, unlike a unit."""


@dataclass(frozen=True)
class Header:
    delimiter: str
    columns: list[str]
    lines: int
    """Those up to its end."""


class Csv:
    def __init__(self, options: Mapping[str, str], *, files: bool) -> None:
        self._given = delimiter_of(options["delimiter"]) if "delimiter" in options else None
        if self._given in ('"', "\n"):
            raise ScriptError(f"{self._given!r} cannot be the delimiter of CSV")
        self._delimiter = self._given or ","
        self._spellings, self._encoding = Spellings.of(options), options.get("encoding", "utf-8")
        check_encoding(self._encoding)
        self._total = choice(options, "total", ["keep", "skip"]) if "total" in options else None
        self._units = choice(options, "units", ["keep", "skip"]) if "units" in options else None
        self.by_name = files and choice(options, "header", ["true", "false"]) == "true"

    def check(self, schema: Sequence[Member]) -> None:
        if self.by_name:
            names.require_names(schema, "format=csv")

    def decode(self, records: list[bytes], wanted: Sequence[Wanted]) -> pl.DataFrame:
        rows = as_text(records).collect()
        texts = rows[TEXT].str.strip_prefix("\ufeff").str.strip_chars_end("\r\n")
        parts = Quoting(self._delimiter, lenient=True).split(texts).alias(PARTS)
        misquoted = pl.when(parts.is_null()).then(pl.lit("the record has a quote out of place"))
        several = texts.str.contains("\n", literal=True)
        if several.any():
            several = texts.str.replace_all('"[^"]*"', "").str.contains("\n", literal=True)
        broken = pl.when(several).then(pl.lit(SEVERAL_LINES)).otherwise(misquoted)
        rows = rows.select(parts, pl.col(ERROR).fill_null(broken))
        return _fields(rows, wanted, self._spellings)

    def read(
        self, file: Path, schema: Sequence[Member], wanted: Sequence[Wanted]
    ) -> Iterator[pl.DataFrame]:
        blocks = text_blocks(file, self._encoding)
        first = next(blocks, "")
        header = Header(self._delimiter, [], 0)
        numbers: list[int] = []
        if self.by_name:
            header = self._find_header(first, [member.name or "" for member in schema])
            if not header.columns:
                return
            places = {name: _place(name, header, file) for name in _names(schema, wanted)}
            wanted = [replace(field, position=places[field.name or ""]) for field in wanted]
            numbers = [places[m.name or ""] for m in schema if m.type in ALL_NUMBERS]
            first = "".join(first.split("\n", header.lines)[header.lines :])
        spellings = replace(self._spellings, by_column=True, semicolons=header.delimiter == ";")
        quoting = Quoting(header.delimiter, lenient=True)
        pieces = quoting.records(chain([first], blocks), file, header.lines + 1)
        at_top = self.by_name and self._units != "keep"
        for records, following in pairwise(chain(pieces, [None])):
            assert records is not None
            rows = records.select(
                quoting.split(records["text"]).alias(PARTS),
                pl.col("text").cast(pl.Binary).alias(RAW),
                pl.col("line").alias(OFFSET),
            )
            rows = _data_rows(rows, header)
            if at_top and rows.height:
                rows, at_top = self._without_units(rows, numbers), False
            if following is None and self.by_name and self._total != "keep":
                rows = self._without_total(rows)
            yield _fields(rows, wanted, spellings)

    def _without_units(self, rows: pl.DataFrame, numbers: Sequence[int]) -> pl.DataFrame:
        """A first row that has words, and no value, in the columns of numbers."""
        if self._units == "skip":
            return rows[1:]
        first = rows[PARTS][0].to_list()
        cells = [first[place] for place in numbers if place < len(first) and first[place]]
        if not cells or any(map(_VALUE.fullmatch, cells)):
            return rows
        reason = "the first row may hold units: add 'units=skip' or 'units=keep'"
        return pl.concat([rows[:1].with_columns(pl.lit(reason).alias(ERROR)), rows[1:]])

    def _without_total(self, rows: pl.DataFrame) -> pl.DataFrame:
        """A last row that sums the others would be counted twice."""
        label = next(filter(None, rows[PARTS][-1]), "") if rows.height else ""
        if names.simplified(label) not in ("total", "totals", "grandtotal"):
            return rows
        if self._total == "skip":
            return rows[:-1]
        reason = "the last row may be a total: add 'total=skip' or 'total=keep'"
        return pl.concat([rows[:-1], rows[-1:].with_columns(pl.lit(reason).alias(ERROR))])

    def columns(self, file: Path) -> list[str]:
        return self._find_header(next(text_blocks(file, self._encoding), ""), []).columns

    def _find_header(self, start: str, wanted: Sequence[str]) -> Header:
        """The first row with the most wanted names. Failing any, the first that is full enough."""
        top = [line[:100_000] + "\n" for line in start.split("\n", HEADER_LINES)[:HEADER_LINES]]
        simple = set(map(names.simplified, wanted))
        best, best_score = Header(self._delimiter, [], 0), (0, False, 0)
        for delimiter in self._given or _DELIMITERS:
            rows = list(_rows(top, delimiter))
            counts = Counter(sum(map(bool, row.columns)) for row in rows)
            usual = max(counts, key=lambda count: (counts[count], count), default=0)
            for row in rows:
                found = len(simple & set(map(names.simplified, row.columns)))
                # A table's corner may be blank, where a title has blanks at its end.
                width = len("".join(" x"[bool(cell)] for cell in row.columns).rstrip())
                score = (found, width >= usual, usual)
                if score > best_score:
                    best, best_score = row, score
        return best

    def header(self, schema: Schema) -> bytes:
        if not self.by_name or is_ragged(schema):
            return b""
        cells = (self._cell(pl.lit(name), None) for name in public_names(schema))
        return f"{pl.select(pl.concat_str(cells, separator=self._delimiter)).item()}\n".encode()

    def encode(self, schema: Schema) -> tuple[pl.Expr, pl.Expr]:
        if isinstance(type := schema[0].type, Ragged):
            if self.by_name:
                raise ScriptError(
                    "CSV needs a schema", "name the fields with AS, or add 'header=false'"
                )
            cell = self._cell(to_text(pl.element(), type.item), type.item)
            line = pl.col(schema[0].column).list.eval(cell).list.join(self._delimiter)
        else:
            cells = (self._cell(to_text(pl.col(f.column), f.type), f.type) for f in schema)
            line = pl.concat_str(cells, separator=self._delimiter)
        return line, unless_text(schema)

    def _cell(self, text: pl.Expr, type: Type | None) -> pl.Expr:
        if type not in ALL_NUMBERS:
            runs = text.str.contains(f"^{_FORMULA}") & ~text.str.contains(_NUMBER)
            text = pl.when(runs).then("'" + text).otherwise(text)
        # Any usual delimiter is quoted, since a spreadsheet may split at another than ours.
        special = rf'[\x{ord(self._delimiter):02x},;\t"\r\n]|^ | $'
        return quoted(text, text.str.contains(special)).fill_null("")


def _rows(lines: Sequence[str], delimiter: str) -> Iterator[Header]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    with suppress(csv.Error):  # a field too long to be a column's name
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield Header(delimiter, cells, reader.line_num)


def _names(schema: Sequence[Member], wanted: Sequence[Wanted]) -> list[str]:
    fields: list[Member | Wanted] = [*schema, *wanted]
    return [field.name or "" for field in fields]


def _place(name: str, header: Header, file: Path) -> int:
    position = names.position_of(name, header.columns, file)
    if position is None:
        spelled = [names.identifier(column, i) for i, column in enumerate(header.columns)]
        position = names.position_of(name, spelled, file)
    if position is None:
        raise names.no_column(name, header.columns, file)
    return position


def _data_rows(rows: pl.DataFrame, header: Header) -> pl.DataFrame:
    """Without blank rows and repeats of the header, and with ERROR."""
    parts, width = pl.col(PARTS), len(header.columns)
    first = parts.list.first()
    if rows.select((first == "").any()).item():
        rows = rows.filter(parts.list.join("") != "")
    if not width:
        return rows.with_columns(NO_ERROR.alias(ERROR))
    beyond = parts.list.slice(width).list.join("") != ""
    reason = f"the row has more fields than the header's {width}: quote any that holds a delimiter"
    if width > 1 and rows.select((first == header.columns[0]).any()).item():
        rows = rows.filter(parts != pl.lit(header.columns))
    return rows.with_columns(pl.when(beyond).then(pl.lit(reason)).alias(ERROR))


def _fields(rows: pl.DataFrame, wanted: Sequence[Wanted], spellings: Spellings) -> pl.DataFrame:
    def text(cell: pl.Expr) -> pl.Expr:
        guarded = cell.str.contains(f"^'{_FORMULA}")
        return pl.when(guarded).then(cell.str.strip_prefix("'")).otherwise(filled(cell))

    rows = rows.with_columns(picked(wanted)).drop(PARTS)
    for field in wanted:
        column = pl.col(field.column)
        ragged = isinstance(field.type, Ragged)
        rows = rows.with_columns(column.list.eval(text(pl.element())) if ragged else text(column))
        if spellings.applies_to(field):
            texts, doubts = spellings.respell(rows[field.column], field)
            rows = rows.with_columns(texts.alias(field.column), pl.col(ERROR).fill_null(doubts))
    return typed(rows.lazy(), wanted).collect()
