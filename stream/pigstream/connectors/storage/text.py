"""PigStorage, TextLoader and PigDump."""

import codecs
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

import polars as pl

from pigstream.connectors.files import lines
from pigstream.connectors.files.compression import is_compressed, reading
from pigstream.connectors.files.paths import is_url, name_of
from pigstream.connectors.files.storer import Lines, Storer, as_lines, write_lines
from pigstream.connectors.files.table import TextTable
from pigstream.connectors.formats.delimited import Delimited, delimiter_of
from pigstream.connectors.formats.fields import PARTS, filled, picked, text_forms
from pigstream.connectors.formats.text import NO_ERROR
from pigstream.connectors.storage.sidecars import sidecars, stored_schema
from pigstream.functions.casts import cast
from pigstream.functions.casts.printing import to_text, tuple_text
from pigstream.functions.nested import by_column, pack
from pigstream.model.connectors import ERROR, VALUE, Wanted
from pigstream.model.errors import ScriptError, suggest
from pigstream.model.functions import Kernel
from pigstream.model.types import UNTYPED, Atom, Field, Member, Ragged, Schema, Type, members_of

_FLAGS = ("schema", "noschema", "tagFile", "tagPath", "tagsource", "overwrite")
_CHECKED_BYTES = 256 << 10  # small enough to stay in the processor's cache
# Whatever a file is called, Polars takes these first bytes for zlib, gzip or zstd.
_MAGIC = (b"x\x01", b"x^", b"x\x9c", b"x\xda", b"\x1f\x8b", b"(\xb5/\xfd")


@dataclass(frozen=True)
class Options:
    delimiter: str
    flags: frozenset[str]

    @staticmethod
    def parse(delimiter: str = "\t", options: str = "") -> "Options":
        flags = set()
        words = options.replace("=", " ").split()
        for word, following in zip(words, [*words, ""][1:], strict=True):
            flag = word.lstrip("-")
            if word.startswith("-") and flag not in _FLAGS:
                hint = suggest(word, (f"-{known}" for known in _FLAGS))
                raise ScriptError(f"PigStorage has no option {word}", hint)
            if word.startswith("-") and (flag != "overwrite" or following.lower() == "true"):
                flags.add("tagFile" if flag == "tagsource" else flag)
        return Options(delimiter_of(delimiter), frozenset(flags))


class PigTable(TextTable):
    """A LOAD with PigStorage."""

    plucks = True

    def __init__(
        self, location: str, declared: Sequence[Member], delimiter: str = "\t", options: str = ""
    ) -> None:
        super().__init__(location, declared)
        parsed = Options.parse(delimiter, options)
        self._delimiter, self._flags = parsed.delimiter, parsed.flags
        self._tagged = bool(self._flags & {"tagFile", "tagPath"})

    def schema(self) -> Sequence[Member] | None:
        if "noschema" in self._flags:
            return None
        members = stored_schema(self.location, required="schema" in self._flags)
        if members and self._tagged:
            name = "INPUT_FILE_NAME" if "tagFile" in self._flags else "INPUT_FILE_PATH"
            return (Member(name, Atom.CHARARRAY), *members)
        return members

    def texts(self, files: Sequence[Path], wanted: Sequence[Wanted]) -> pl.LazyFrame:
        """Polars reads by itself, on every core, the files that it reads as Pig does."""
        if self._tagged or not files:
            return super().texts(files, wanted)
        runs = []
        for plain, run in groupby(files, _is_plain):
            if plain:
                runs.append(self._split(list(run), wanted).cast(text_forms(wanted)))
            else:
                runs.append(super().texts(list(run), wanted))
        return pl.concat(runs)

    def read(self, file: Path, wanted: Sequence[Wanted]) -> Iterator[pl.DataFrame]:
        def parse(block: bytes) -> pl.DataFrame:
            # The blank line keeps Polars from giving a meaning to the block's first bytes.
            return self._split(b"\n" + block, untagged).collect()[1:]

        untagged = wanted
        if self._tagged:
            untagged = [replace(f, position=max((f.position or 0) - 1, 0)) for f in wanted]
        for block in lines.blocks(file):
            rows = lines.keeping_bytes(block, parse)
            yield self._with_tag(rows, file, wanted[0]) if self._tagged else rows

    def _with_tag(self, rows: pl.DataFrame, file: Path, first: Wanted) -> pl.DataFrame:
        tag = pl.lit(file.name if "tagFile" in self._flags else name_of(str(file))).cast(pl.Binary)
        if isinstance(first.type, Ragged):
            tag = pl.concat_list(tag, pl.col(first.column).cast(pl.List(pl.Binary)))
        return rows if first.position else rows.with_columns(tag.alias(first.column))

    def _split(self, source: list[Path] | bytes, wanted: Sequence[Wanted]) -> pl.LazyFrame:
        if isinstance(wanted[0].type, Ragged):
            parts = pl.first().fill_null("").str.split(self._delimiter)
            fields = parts.list.eval(filled(pl.element())).alias(wanted[0].column)
            return _columns(source, "\n", 1).select(fields)
        width = 1 + max(field.position or 0 for field in wanted)
        columns = _columns(source, self._delimiter, width)
        return columns.select(pl.nth(field.position or 0).alias(field.column) for field in wanted)


def _columns(source: list[Path] | bytes, delimiter: str, width: int) -> pl.LazyFrame:
    return pl.scan_csv(
        source,
        has_header=False,
        separator=delimiter,
        quote_char=None,
        schema={str(position): pl.String for position in range(width)},
        truncate_ragged_lines=True,
        extra_columns="ignore",
        missing_columns="insert",
        glob=False,
    )


def _is_plain(file: Path) -> bool:
    """Whether it is local, uncompressed UTF-8 in which every CR is part of a CRLF."""
    if is_url(file) or is_compressed(file) or not file.is_file():
        return False
    with reading(file) as data:
        start = data.read(4)
        if not start or start.startswith(_MAGIC) or start == codecs.BOM_UTF8:
            return False
        data.seek(0)
        return all(
            lines.is_utf8(block)
            and (b"\r" not in block or block.count(b"\r") == block.count(b"\r\n"))
            for block in lines.whole_lines(data, file, _CHECKED_BYTES)
        )


class PigStorer(Lines):
    """A STORE with PigStorage."""

    def __init__(self, delimiter: str = "\t", options: str = "") -> None:
        super().__init__(Delimited(delimiter))
        self._options = Options.parse(delimiter, options)
        self.overwrite = "overwrite" in self._options.flags

    def write_folder(self, rows: pl.LazyFrame, schema: Schema, folder: Path) -> None:
        fields = rows.select(printed(field).alias(str(i)) for i, field in enumerate(schema))
        delimiter, forms = self._options.delimiter, fields.collect_schema().dtypes()
        with self.only_part(folder) as file:
            if self.compression or not all(f == pl.String or f.is_integer() for f in forms):
                for chunk in fields.collect_batches():
                    write_lines(chunk, delimiter, file)
            else:
                fields.sink_csv(
                    file, include_header=False, separator=delimiter, quote_style="never"
                )

    def printer(self, schema: Schema) -> Kernel | None:
        def join(fields: pl.Series) -> pl.Series:
            return as_lines(fields.struct.unnest(), self._options.delimiter)

        def build(*values: pl.Expr) -> pl.Expr:
            return by_column(pack(list(map(_printed, values, types))), join, pl.Binary())

        types = tuple(field.type for field in schema)
        described = "schema" in self._options.flags
        return None if described else Kernel("line", types, Atom.BYTES, build)

    def sidecars(self, schema: Schema) -> dict[str, bytes]:
        wanted = "schema" in self._options.flags
        return sidecars(members_of(schema), self._options.delimiter) if wanted else {}


def indexed_table(location: str, declared: Sequence[Member], delimiter: str, keys: str) -> PigTable:
    """IndexedStorage is PigStorage with a hidden index, which only Pig's merge join needs."""
    return PigTable(location, declared, delimiter)


def indexed_storer(delimiter: str, keys: str) -> PigStorer:
    return PigStorer(delimiter)


def printed(field: Field) -> pl.Expr:
    """As `write_lines` takes it. Bytearrays stay bytes, since they need not be UTF-8."""
    return _printed(pl.col(field.column), field.type)


def _printed(value: pl.Expr, type: Type) -> pl.Expr:
    match type:
        case Atom.INT | Atom.LONG:
            return value
        case Atom() if type in UNTYPED:
            return cast(value, type, Atom.BYTES)
        case Ragged(item) if item in UNTYPED:
            return cast(value, type, Ragged(Atom.BYTES))
        case Ragged(item):
            return value.list.eval(to_text(pl.element(), item).cast(pl.Binary))
    return to_text(value, type)


class LineTable(TextTable):
    """A LOAD with TextLoader. Unlike an empty field, an empty line is not null."""

    def __init__(self, location: str, declared: Sequence[Member]) -> None:
        super().__init__(location, declared)
        if (type := declared[0].type) not in (Atom.CHARARRAY, Atom.BYTES, Ragged(Atom.BYTES)):
            hint = "load the line as a chararray, and cast that"
            raise ScriptError(f"TextLoader cannot give a field of type {type}", hint)

    def read(self, file: Path, wanted: Sequence[Wanted]) -> Iterator[pl.DataFrame]:
        def parse(block: bytes) -> pl.DataFrame:
            parts = pl.list([pl.first().fill_null("")]).alias(PARTS)
            rows = _columns(b"\n" + block, "\n", 1).select(parts)
            return rows.select(picked(wanted)).collect()[1:]

        return (lines.keeping_bytes(block, parse) for block in lines.blocks(file))


class PigDump(Storer):
    def encode(self, schema: Schema) -> dict[str, pl.Expr]:
        text = tuple_text([pl.col(field.column) for field in schema], members_of(schema))
        return {VALUE: text.cast(pl.Binary), ERROR: NO_ERROR}
