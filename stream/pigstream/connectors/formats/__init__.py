"""Record formats. Each is written once, for Kafka and for files."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol, runtime_checkable

import polars as pl

from pigstream.connectors.formats.csv import CSV_OPTIONS, Csv
from pigstream.connectors.formats.delimited import Delimited
from pigstream.connectors.formats.documents import JsonFiles
from pigstream.connectors.formats.json import Json
from pigstream.connectors.formats.parquet import Parquet
from pigstream.connectors.formats.raw import Raw
from pigstream.connectors.formats.spellings import SPELLING_OPTIONS
from pigstream.connectors.formats.text import with_blanks
from pigstream.model.connectors import ERROR, Wanted
from pigstream.model.endpoints import Endpoints
from pigstream.model.errors import ScriptError
from pigstream.model.options import choice
from pigstream.model.types import Member, Schema

FORMAT_OPTIONS = ("format", *CSV_OPTIONS)
LONGEST_RECORD = 16 << 20

_OPTIONS_OF: dict[str, Sequence[str]] = {
    "tsv": ("delimiter",),
    "csv": CSV_OPTIONS,
    "json": SPELLING_OPTIONS,
    "raw": (),
    "parquet": (),
    "avro": (),
    "protobuf": (),
}


class Format(Protocol):
    by_name: bool
    """Records name their fields. Otherwise fields go by position."""

    def check(self, schema: Sequence[Member]) -> None:
        """Raise ScriptError if records cannot be read into these fields."""

    def decode(self, records: list[bytes], wanted: Sequence[Wanted]) -> pl.DataFrame:
        """A row for each record, with the wanted columns and ERROR."""

    def encode(self, schema: Schema) -> tuple[pl.Expr, pl.Expr]:
        """A row's record, as text or bytes, and why it cannot be written if it cannot."""


@runtime_checkable
class FileFormat(Protocol):
    """A format whose files are not simply a record to each line."""

    by_name: bool

    def check(self, schema: Sequence[Member]) -> None: ...

    def read(
        self, file: Path, schema: Sequence[Member], wanted: Sequence[Wanted]
    ) -> Iterator[pl.DataFrame]:
        """The wanted columns, ERROR, RAW, and as OFFSET the line or row, counted from 1."""


def format_of(
    options: Mapping[str, str], endpoints: Endpoints | None = None, topic: str | None = None
) -> Format:
    """For records that stand alone, as Kafka's do. A LOAD's `topic` may be a list or a pattern."""
    format = _record_format(options, endpoints, topic or "")
    return format if endpoints is None else Limited(format)


def file_format_of(options: Mapping[str, str]) -> Format | FileFormat:
    match _name(options):
        case "csv":
            return Csv(options, files=True)
        case "json":
            return JsonFiles(options)
        case "parquet":
            return Parquet()
        case "avro":
            with _extra("avro"):
                from pigstream.connectors.formats.avro_files import AvroFiles
            return AvroFiles()
    return format_of(options)


class Limited:
    """A broker's records. One that is too long is rejected unread."""

    def __init__(self, format: Format) -> None:
        self._format, self.by_name = format, format.by_name

    def check(self, schema: Sequence[Member]) -> None:
        self._format.check(schema)

    def decode(self, records: list[bytes], wanted: Sequence[Wanted]) -> pl.DataFrame:
        if max(map(len, records), default=0) <= LONGEST_RECORD:
            return self._format.decode(records, wanted)
        long = [row for row, record in enumerate(records) if len(record) > LONGEST_RECORD]
        rows = self._format.decode(with_blanks(records, long, b""), wanted)
        reason = f"the record is over the limit of {LONGEST_RECORD >> 20} MiB"
        return rows.with_columns(rows[ERROR].clone().scatter(long, reason))

    def encode(self, schema: Schema) -> tuple[pl.Expr, pl.Expr]:
        return self._format.encode(schema)


def _record_format(options: Mapping[str, str], endpoints: Endpoints | None, topic: str) -> Format:
    match name := _name(options):
        case "tsv":
            return Delimited(options.get("delimiter", "\t"))
        case "csv":
            if options.keys() & {"header", "encoding", "total", "units"}:
                raise ScriptError("header=, encoding=, total= and units= are only for files")
            return Csv(options, files=False)
        case "json":
            return Json(options)
        case "raw":
            return Raw()
        case "parquet":
            raise ScriptError("format=parquet is only for files")
        case "avro" if endpoints:
            with _extra(name):
                from pigstream.connectors.formats.avro_records import AvroRecords
            return AvroRecords(endpoints.registry, topic)
        case "protobuf" if endpoints:
            with _extra(name):
                from pigstream.connectors.formats.protobuf import Protobuf
            return Protobuf(endpoints.registry, topic)
    hint = "give the files another format, as in --bind TOPIC=PATH,format=json"
    raise ScriptError(f"files cannot hold records of format={name} one by one", hint)


@contextmanager
def _extra(name: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        message = f"format={name} needs {error.name or 'more packages'}"
        raise ScriptError(message, f"install pigstream[{name}]") from error


def _name(options: Mapping[str, str]) -> str:
    name = choice(options, "format", list(_OPTIONS_OF))
    for option in CSV_OPTIONS:
        if option in options and option not in _OPTIONS_OF[name]:
            raise ScriptError(f"format={name} has no {option}")
    return name
