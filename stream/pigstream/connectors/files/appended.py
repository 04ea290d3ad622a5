"""The records that have been appended to a file, each with the byte at which it starts."""

import codecs
import csv
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress, pairwise, repeat
from typing import BinaryIO

import numpy as np
import polars as pl

from pigstate.batches import Ints
from pigstream.connectors.files.lines import LONGEST_LINE
from pigstream.connectors.formats import format_of, names
from pigstream.connectors.formats.delimited import delimiter_of
from pigstream.connectors.formats.text import TEXT, as_text
from pigstream.model.connectors import ERROR, Wanted
from pigstream.model.errors import JobError
from pigstream.model.options import choice

_BLOCK = 1 << 16
_OF_FILES = ("header", "total", "units")
_TOTAL = r'(?i)^[\s,;|"]*(grand ?)?totals?[\s:"]*([,;\t|]|$)'


def is_appendable(options: Mapping[str, str]) -> bool:
    """Otherwise a file makes sense only as a whole."""
    binary = options.get("format", "").strip().lower() in ("parquet", "avro")
    skips = "skip" in (choice(options, key, ["keep", "skip"]) for key in ("total", "units"))
    return not (binary or skips or options.keys() & {"loader", "encoding"})


def end_of_lines(file: BinaryIO, size: int) -> int:
    """Just past the last line break."""
    for end in range(size, 0, -_BLOCK):
        start = max(0, end - _BLOCK)
        if found := os.pread(file.fileno(), end - start, start).rfind(b"\n") + 1:
            return start + found
    return 0


@dataclass
class Records:
    data: bytes
    """All the bytes that they span."""
    records: list[bytes]
    offsets: Ints


class Appended:
    """Reads one file."""

    def __init__(self, options: Mapping[str, str]) -> None:
        self._options = {key: value for key, value in options.items() if key not in _OF_FILES}
        self._doubts_totals = "total" not in options
        self._format = format_of(self._options)
        self._kind = options.get("format", "tsv").strip().lower()
        self._headed = (
            self._kind == "csv" and choice(options, "header", ["true", "false"]) == "true"
        )
        self._delimiter = delimiter_of(options["delimiter"]) if "delimiter" in options else ","
        self._columns: list[str] | None = None
        self._path, self._header = "", b""

    @property
    def layout(self) -> object:
        """Files with the same one can be decoded together."""
        return self._delimiter, tuple(self._columns or ())

    def read(self, file: BinaryIO, start: int, end: int, size: int, *, final: bool) -> Records:
        """About `size` bytes of whole records. `final`: nothing after `end` will be read."""
        self._path = file.name
        while True:
            data = os.pread(file.fileno(), min(size, end - start), start)
            if self._headed and self._columns is None and (start or b"\n" in data):
                self._read_header(file)
            found = self._cut(data[: data.rfind(b"\n") + 1], start, final and size >= end - start)
            if found.data or size >= end - start:
                return found
            if size > LONGEST_LINE:
                limit = f"the limit of {LONGEST_LINE >> 20} MiB"
                raise JobError(f"{file.name} has a record longer than {limit}, at byte {start}")
            size = min(2 * size, LONGEST_LINE + 1)

    def decode(self, records: list[bytes], wanted: Sequence[Wanted]) -> pl.DataFrame:
        if self._columns is None:
            return self._format.decode(records, wanted)
        wanted = [replace(field, position=self._place(field.name or "")) for field in wanted]
        rows = self._format.decode(records, wanted)
        if not self._doubts_totals:
            return rows
        total = as_text(records).collect()[TEXT].str.contains(_TOTAL)
        reason = pl.lit("the row may be a total: add 'total=skip' or 'total=keep'")
        return rows.with_columns(pl.col(ERROR).fill_null(pl.when(total).then(reason)))

    def _cut(self, data: bytes, start: int, final: bool) -> Records:
        lines = data.splitlines(keepends=True)
        if self._kind == "csv" and b'"' in data:
            lines = self._quoted(lines, final)
            records = [line.rstrip(b"\r\n") for line in lines]
        else:
            records = data.splitlines()
        ends = np.r_[0, np.cumsum(np.fromiter(map(len, lines), np.int64))]
        if records and not start:
            records[0] = b"" if self._headed else records[0].removeprefix(codecs.BOM_UTF8)
        offsets = start + ends[:-1]
        if self._kind in ("csv", "json"):  # in which a blank line is no row
            blanks = b" \t" + self._delimiter.encode() * (self._kind == "csv")
            filled = np.fromiter(map(bool, map(bytes.strip, records, repeat(blanks))), bool)
            filled &= np.fromiter(map(self._header.__ne__, records), bool)
            records, offsets = list(compress(records, filled)), offsets[filled]
        return Records(data[: ends[-1]], records, offsets)

    def _quoted(self, lines: list[bytes], final: bool) -> list[bytes]:
        """Joins the lines of a record that has a line break in quotes."""
        # Only a record whose quote is still open takes in the extra line.
        texts = [*(line.decode("latin-1") for line in lines), "\n"]
        csv.field_size_limit(max(csv.field_size_limit(), 2 * LONGEST_LINE))
        reader = csv.reader(texts, delimiter=self._delimiter, skipinitialspace=True)
        ends = [0, *(reader.line_num for _ in reader)][:-1]
        if final and ends[-1] < len(lines):
            ends.append(len(lines))
        return [b"".join(lines[first:end]) for first, end in pairwise(ends)]

    def _read_header(self, file: BinaryIO) -> None:
        file.seek(0)
        self._header = file.readline(LONGEST_LINE).splitlines()[0].removeprefix(codecs.BOM_UTF8)
        line = self._header.decode(errors="replace")
        if "delimiter" not in self._options:
            self._delimiter = max(",;\t|", key=line.count)
            self._format = format_of(self._options | {"delimiter": self._delimiter})
        cells = next(csv.reader([line], delimiter=self._delimiter, skipinitialspace=True))
        self._columns = [cell.strip() for cell in cells]

    def _place(self, name: str) -> int:
        columns = self._columns or []
        if (position := names.position_of(name, columns, self._path)) is None:
            raise names.no_column(name, columns, self._path)
        return position
