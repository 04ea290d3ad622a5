"""CsvStorage and Parquet, whose columns are found by name."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import IO, Any

import polars as pl

from pigstream.connectors.files.paths import list_files
from pigstream.connectors.files.storer import ROW, Lines, Storer, checked, whole_row
from pigstream.connectors.files.table import FileTable
from pigstream.connectors.formats import file_format_of, format_of, names, parquet
from pigstream.connectors.formats.csv import CSV_OPTIONS, Csv
from pigstream.connectors.storage.avro import AvroTopicStorer
from pigstream.connectors.storage.sidecars import NO_SCHEMA, written_schema
from pigstream.model.connectors import ERROR, OFFSET, VALUE, Wanted
from pigstream.model.errors import JobError, ScriptError
from pigstream.model.options import choice, parse_options
from pigstream.model.types import Atom, Member, Schema, is_ragged, members_of

CSV_STORING = ("delimiter", "header")
PARQUET_STORING = ("compression", "scale")
_CODECS = ("zstd", "snappy", "gzip", "lz4", "uncompressed")
_ROW_GROUP = 122_880  # rows, as DuckDB's own


class CsvTable(FileTable):
    def __init__(self, location: str, declared: Sequence[Member], *options: str) -> None:
        super().__init__(location, declared)
        self._format = Csv(parse_options(options, CSV_OPTIONS, "CsvStorage"), files=True)

    def schema(self) -> Sequence[Member] | None:
        if not (self._format.by_name and is_ragged(self.declared)):
            return None
        headers = (self._format.columns(file) for file in list_files(self.location))
        if not (columns := next(filter(None, headers), None)):
            raise JobError(f"{self.location} has no header", "name the fields with AS")
        while not columns[-1]:
            columns.pop()
        return [Member(names.identifier(name, i), Atom.BYTES) for i, name in enumerate(columns)]

    @cached_property
    def _members(self) -> Sequence[Member]:
        return (self.schema() or ()) if is_ragged(self.declared) else self.declared

    def read(self, file: Path, wanted: Sequence[Wanted]) -> Iterator[pl.DataFrame]:
        for rows in self._format.read(file, self._members, wanted):
            for line, reason in rows.select(OFFSET, ERROR).drop_nulls().head(1).iter_rows():
                raise JobError(f"{file}:{line}: {reason}")
            yield rows


class CsvStorer(Storer):
    extension = ".csv"

    def __init__(self, *options: str) -> None:
        self._format = Csv(parse_options(options, CSV_STORING, "CsvStorage"), files=True)

    def encode(self, schema: Schema) -> dict[str, pl.Expr]:
        value, error = self._format.encode(schema)
        return {VALUE: value.cast(pl.Binary), ERROR: error}

    def write(self, chunks: Iterable[pl.DataFrame], schema: Schema, file: IO[bytes]) -> None:
        file.write(self._format.header(schema))
        super().write(chunks, schema, file)


class ParquetTable(FileTable):
    """A LOAD with ParquetStorage. AS chooses columns, and may leave their types to the file."""

    _checked: Sequence[Wanted] = ()

    def schema(self) -> Sequence[Member] | None:
        if is_ragged(self.declared):
            return self._stored()
        if all(member.type is not Atom.BYTES for member in self.declared):
            return None
        found = zip(self.declared, self._found(self.declared), strict=True)
        return [Member(d.name, f.type if d.type is Atom.BYTES else d.type) for d, f in found]

    def scan(self, wanted: Sequence[Wanted]) -> pl.LazyFrame:
        self._check(wanted)
        return super().scan(wanted)

    def read(self, file: Path, wanted: Sequence[Wanted]) -> Iterator[pl.DataFrame]:
        self._check(wanted)
        return parquet.read(file, wanted)

    def _check(self, wanted: Sequence[Wanted]) -> None:
        """That some file has each column."""
        if wanted != self._checked:
            self._found(wanted)
            self._checked = wanted

    def _stored(self) -> list[Member]:
        for file in list_files(self.location):
            return parquet.members_in(file)
        raise JobError(f"{self.location} has no Parquet file")

    def _found(self, fields: Sequence[Member | Wanted]) -> list[Member]:
        """Each in the first file that has it, since files of different ages may differ."""
        wanted = [field.name or "" for field in fields]
        found: dict[str, Member] = {}
        columns: list[str] = []
        for file in list_files(self.location):
            members = parquet.members_in(file)
            columns = [member.name or "" for member in members]
            for name in wanted:
                if (position := names.position_of(name, columns, file)) is not None:
                    found.setdefault(name, members[position])
            if found.keys() >= set(wanted):
                break
        for name in wanted:
            if columns and name not in found:
                raise names.no_column(name, columns, self.location)
        return [found.get(name, Member(name, Atom.BYTES)) for name in wanted]


class PigParquetTable(ParquetTable):
    """A LOAD with Pig's ParquetLoader. Its argument chooses columns, and AS only renames them."""

    def __init__(self, location: str, declared: Sequence[Member], schema: str = "") -> None:
        super().__init__(location, written_schema(schema) if schema.strip() else NO_SCHEMA)

    def schema(self) -> Sequence[Member] | None:
        return super().schema() or self.declared


class ParquetStorer(Storer):
    extension = ".parquet"
    compressed_by = "itself"

    def __init__(self, *options: str) -> None:
        given = parse_options(options, PARQUET_STORING, "ParquetStorage")
        self._codec: Any = choice(given, "compression", _CODECS)
        scale = given.get("scale", "18").strip().lower()
        if scale not in ("text", *map(str, range(parquet.DIGITS + 1))):
            hint = f"give the digits after the point, from 0 to {parquet.DIGITS}, or scale=text"
            raise ScriptError(f"scale cannot be {scale!r}", hint)
        self._scale = None if scale == "text" else int(scale)

    def encode(self, schema: Schema) -> dict[str, pl.Expr]:
        values, members = [pl.col(field.column) for field in schema], members_of(schema)
        encoding = whole_row(parquet.stored_row(values, members, self._scale))
        if self._scale is not None and (misfits := parquet.misfits(values, members, self._scale)):
            reason = (
                f"a number does not fit a Parquet decimal of {parquet.DIGITS} digits, with "
                f"{self._scale} after a bigdecimal's point; give another scale=, or scale=text"
            )
            encoding[ERROR] = pl.when(pl.any_horizontal(misfits)).then(pl.lit(reason))
        return encoding

    def write(self, chunks: Iterable[pl.DataFrame], schema: Schema, file: IO[bytes]) -> None:
        self._sink(pl.concat(chunks).lazy(), file)

    def write_folder(self, rows: pl.LazyFrame, schema: Schema, folder: Path) -> None:
        with self.only_part(folder) as file:
            self._sink(checked(rows), file)

    def _sink(self, rows: pl.LazyFrame, file: IO[bytes]) -> None:
        level = 1 if self._codec == "zstd" else None  # a third faster than the usual 3
        try:
            rows.select(ROW).unnest(ROW).sink_parquet(
                file, compression=self._codec, compression_level=level, row_group_size=_ROW_GROUP
            )
        except pl.exceptions.ComputeError as error:
            if code := re.search(r"IO error: .*\(os error ([0-9]+)\)", str(error)):
                raise OSError(int(code[1]), os.strerror(int(code[1]))) from error
            raise


def storer_of(options: Mapping[str, str]) -> Storer:
    """What stands in for a topic that is bound to a folder."""
    format = file_format_of(options)
    if options.get("format", "").strip().lower() == "avro":
        return AvroTopicStorer()
    match format:
        case Csv():
            return CsvStorer(*(f"{k}={options[k]}" for k in CSV_OPTIONS if k in options))
        case parquet.Parquet():
            return ParquetStorer()
    return Lines(format_of(options))
