"""PiggyBank's CSVExcelStorage and CSVLoader. In both, an empty field is empty and not null."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO

import polars as pl

from pigstream.connectors.files import lines
from pigstream.connectors.files.storer import Storer
from pigstream.connectors.files.table import TextTable
from pigstream.connectors.formats.delimited import delimiter_of
from pigstream.connectors.formats.fields import PARTS, picked
from pigstream.connectors.formats.quoting import Quoting, quoted
from pigstream.connectors.formats.text import unless_text
from pigstream.functions.casts.printing import to_text
from pigstream.model.connectors import ERROR, VALUE, Wanted
from pigstream.model.errors import JobError
from pigstream.model.options import choice
from pigstream.model.types import Member, Ragged, Schema, is_ragged

_CHOICES = {
    "multiline": ["no_multiline", "yes_multiline"],
    "line ends": ["nochange", "unix", "windows"],
    "header": [
        "default",
        "read_input_header",
        "skip_input_header",
        "write_output_header",
        "skip_output_header",
    ],
}


def _options(*arguments: str) -> set[str]:
    given = dict(zip(_CHOICES, arguments, strict=True))
    return {choice(given, key, choices) for key, choices in _CHOICES.items()}


class ExcelTable(TextTable):
    def __init__(
        self,
        location: str,
        declared: Sequence[Member],
        delimiter: str = ",",
        multiline: str = "NO_MULTILINE",
        line_ends: str = "NOCHANGE",
        header: str = "DEFAULT",
    ) -> None:
        super().__init__(location, declared)
        self._delimiter = delimiter_of(delimiter)
        self._options = _options(multiline, line_ends, header)

    def read(self, file: Path, wanted: Sequence[Wanted]) -> Iterator[pl.DataFrame]:
        quoting = Quoting(self._delimiter, lenient=False)
        splitter = self._splitter(file)
        headers: list[str] = []

        def parse(block: bytes) -> pl.DataFrame:
            texts = lines.lines_of(block)
            texts = texts.filter(~texts.is_in(headers)) if headers else texts
            parts = quoting.split(texts)
            if splitter.is_open or parts.has_nulls():
                parts = pl.Series(list(splitter.rows(texts)), dtype=pl.List(pl.String))
            return self._trimmed(texts, parts).to_frame(PARTS).select(picked(wanted))

        for block in lines.blocks(file):
            if "skip_input_header" in self._options and not headers:
                first = block[: block.index(b"\n")]
                headers += [first.decode(errors="replace"), first.decode("latin-1")]
            splitter.read_as("utf-8" if lines.is_utf8(block) else "latin-1")
            yield lines.keeping_bytes(block, parse)

    def _splitter(self, file: Path) -> "_Splitter":
        return _Splitter(file, self._delimiter, "yes_multiline" in self._options, True)

    def _trimmed(self, texts: pl.Series, parts: pl.Series) -> pl.Series:
        return parts


class CsvLoaderTable(ExcelTable):
    def __init__(self, location: str, declared: Sequence[Member]) -> None:
        super().__init__(location, declared)

    def _splitter(self, file: Path) -> "_Splitter":
        return _Splitter(file, ",", multiline=False, bare_pairs=False)

    def _trimmed(self, texts: pl.Series, parts: pl.Series) -> pl.Series:
        """There is no field after a final comma, or on a blank line."""
        absent = (texts.str.ends_with(",") | (texts == "")) & (parts.list.last() == "")
        return parts.list.head(pl.lit(parts.list.len() - absent))


class _Splitter:
    """PiggyBank's reading of quotes that are out of place, and of fields that span lines."""

    def __init__(self, file: Path, delimiter: str, multiline: bool, bare_pairs: bool) -> None:
        """`bare_pairs`: two quotes stand for one even in a field that is not quoted."""
        self._file, self._delimiter = file, delimiter
        self._multiline, self._bare_pairs = multiline, bare_pairs
        self._row: list[str] = []
        self._field: list[str] = []
        self._closed, self._encoding = False, "utf-8"
        self.is_open = False
        """The last line ended within quotes."""

    def read_as(self, encoding: str) -> None:
        """That of the lines to come. An unfinished row must be in the same one as its end."""
        if encoding != self._encoding:
            texts = [*self._row, "".join(self._field)]
            *self._row, field = (
                t.encode(self._encoding).decode(encoding, "replace") for t in texts
            )
            self._field, self._encoding = list(field), encoding

    def rows(self, texts: Iterable[str]) -> Iterator[list[str]]:
        for line in texts:
            if not self.is_open and '"' not in line:
                yield line.split(self._delimiter)
                continue
            self._take(line)
            if self.is_open and self._multiline:
                self._field.append("\n")
                if len(self._field) > lines.LONGEST_LINE:
                    raise JobError(f"{self._file} has a quoted field that is never closed")
            else:
                self._end_field()
                yield self._row
                self._row = []

    def _take(self, line: str) -> None:
        at = 0
        while at < len(line):
            character, at = line[at], at + 1
            if character == self._delimiter and (self._closed or not self.is_open):
                self._end_field()
            elif character != '"':
                self._field.append(character)
            elif line.startswith('"', at) and (self.is_open or (self._bare_pairs and self._field)):
                self._field.append('"')
                at += 1
            elif not self.is_open:
                self.is_open = True
            elif self._closed:
                self._field.append('"')
                self._closed = False
            else:
                self._closed, self.is_open = True, at < len(line)

    def _end_field(self) -> None:
        self._row.append("".join(self._field))
        self._field, self.is_open, self._closed = [], False, False


class ExcelStorer(Storer):
    def __init__(
        self,
        delimiter: str = ",",
        multiline: str = "NO_MULTILINE",
        line_ends: str = "NOCHANGE",
        header: str = "DEFAULT",
    ) -> None:
        self._delimiter = delimiter_of(delimiter)
        self._options = _options(multiline, line_ends, header)

    def encode(self, schema: Schema) -> dict[str, pl.Expr]:
        if isinstance(type := schema[0].type, Ragged):
            row = pl.col(schema[0].column)
            cells = row.list.eval(self._cell(to_text(pl.element(), type.item)))
            line, last = cells.list.join(self._delimiter), row.list.last()
        else:
            texts = (self._cell(to_text(pl.col(field.column), field.type)) for field in schema)
            line, last = pl.concat_str(texts, separator=self._delimiter), pl.col(schema[-1].column)
        error = unless_text(schema)
        if "yes_multiline" not in self._options:
            reason = pl.lit("a field holds a line break; YES_MULTILINE can write it")
            error = pl.when(line.str.contains("[\r\n]")).then(reason).otherwise(error)
        if "windows" in self._options:
            line += pl.when(last.is_null()).then(pl.lit("")).otherwise(pl.lit("\r"))
        return {VALUE: line.cast(pl.Binary), ERROR: error}

    def write(self, chunks: Iterable[pl.DataFrame], schema: Schema, file: IO[bytes]) -> None:
        """As in Pig, there is no header without a row."""
        due = "write_output_header" in self._options and not is_ragged(schema)
        for chunk in chunks:
            if due and chunk.height:
                file.write(f"{self._delimiter.join(f.name or '' for f in schema)}\n".encode())
                due = False
            super().write([chunk], schema, file)

    def _cell(self, text: pl.Expr) -> pl.Expr:
        marks = ['"', self._delimiter, *"\r\n" * ("yes_multiline" in self._options)]
        text = quoted(text, text.str.contains_any(marks))
        if "windows" in self._options:
            text = text.str.replace_all(r"([^\r])\n", "${1}\r\n")
        elif "unix" in self._options:
            text = text.str.replace_all("\r\n", "\n")
        return text.fill_null("")
