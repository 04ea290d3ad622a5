"""AvroStorage, through fastavro."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import IO, Any

import polars as pl

from pigstream.connectors.files.compression import reading
from pigstream.connectors.files.paths import list_files
from pigstream.connectors.files.storer import ROW, Storer, whole_row
from pigstream.connectors.files.table import FileTable
from pigstream.connectors.formats.avro import avro_rows, avro_schema, avro_value, explained, pig_row
from pigstream.connectors.formats.written import written
from pigstream.functions.casts.loaded import frame_of
from pigstream.functions.nested import pack
from pigstream.model.connectors import Wanted
from pigstream.model.errors import JobError, ScriptError, suggest
from pigstream.model.types import Member, Schema, members_of

_ROWS = 50_000
_OPTIONS = (
    "namespace",
    "schemafile",
    "examplefile",
    "doublecolons",
    "allowrecursive",
    "schemaclass",
)
_SHORT = dict(zip("nfedrc", _OPTIONS, strict=True))
_FLAGS = ("doublecolons", "allowrecursive")


def _fastavro() -> Any:
    try:
        import fastavro
    except ImportError as error:
        raise ScriptError("AvroStorage needs fastavro", "install pigstream[avro]") from error
    return fastavro


class _Arguments:
    def __init__(self, first: str, options: str) -> None:
        """`first` is an Avro schema, or a name for the record."""
        if first in ("schema", "no_schema_check"):  # PiggyBank's way
            first, options = options, ""
        self.options = _options(options)
        self.name, self.schema = "pig_output", None
        with explained("AvroStorage cannot use this schema"):
            if first.lstrip().startswith("{"):
                given = json.loads(first)
                self.schema = given if "type" in given else given.get("schema")
            elif first.strip():
                self.name = first.strip()
            if "schemafile" in self.options:
                with reading(list_files(self.options["schemafile"])[0]) as data:
                    self.schema = json.load(data)
            if "examplefile" in self.options:
                self.schema = _schema_in(list_files(self.options["examplefile"])[0])
            self.schema = self.schema and _plain(self.schema)


def _options(text: str) -> dict[str, str]:
    options, words = {}, iter(text.split())
    for word in words:
        name = _SHORT.get(word.lstrip("-"), word.lstrip("-"))
        if name not in _OPTIONS:
            hint = suggest(word, (f"-{option}" for option in _OPTIONS))
            raise ScriptError(f"AvroStorage has no option {word}", hint)
        if name == "schemaclass":
            raise ScriptError("a Java class cannot give the schema", "use -schemafile")
        options[name] = "" if name in _FLAGS else next(words, "")
        if not (options[name] or name in _FLAGS):
            raise ScriptError(f"AvroStorage's {word} needs a value")
    return options


def _plain(schema: Any) -> Any:
    """Checked, and without the logical types that Pig reads as the types beneath them."""
    _fastavro().parse_schema(schema)
    return _forget_logical_types(json.loads(json.dumps(schema)))


def _forget_logical_types(schema: Any) -> Any:
    if isinstance(schema, dict):
        schema.pop("logicalType", None)
    if isinstance(schema, dict | list):
        for part in schema.values() if isinstance(schema, dict) else schema:
            _forget_logical_types(part)
    return schema


def _spelled_out(schema: Any) -> Any:
    return _fastavro().parse_schema(schema, expand=True)


def _schema_in(file: Path) -> Any:
    with reading(file) as data, explained(f"cannot read {file} as Avro"):
        return _plain(json.loads(_fastavro().reader(data).metadata["avro.schema"]))


class AvroTable(FileTable):
    """Every file is read with the given schema, or else with that of the last file."""

    def __init__(
        self, location: str, declared: Sequence[Member], schema: str = "", options: str = ""
    ) -> None:
        super().__init__(location, declared)
        self._schema = _Arguments(schema, options).schema

    def schema(self) -> Sequence[Member]:
        if self._schema is None:
            if not (files := list_files(self.location)):
                raise JobError(f"{self.location} has no Avro file")
            self._schema = _schema_in(files[-1])
        with explained(f"cannot read {self.location} as Avro"):
            return pig_row(_spelled_out(self._schema))[0]

    def read(self, file: Path, wanted: Sequence[Wanted]) -> Iterator[pl.DataFrame]:
        _, row = pig_row(_spelled_out(self._schema))
        resolved = None if _schema_in(file) == self._schema else self._schema
        with reading(file) as data, explained(f"cannot read {file} as Avro"):
            records = _fastavro().reader(data, resolved)
            _forget_logical_types(records.writer_schema)
            while some := list(islice(records, _ROWS)):
                yield frame_of([row(record) or () for record in some], wanted)


class AvroStorer(Storer):
    extension = ".avro"
    compressed_by = "itself"

    def __init__(self, schema: str = "", options: str = "") -> None:
        _fastavro()
        self._arguments = _Arguments(schema, options)

    def encode(self, schema: Schema) -> dict[str, pl.Expr]:
        self._avro_schema(schema)  # refuses what Avro cannot hold
        return whole_row(pack([pl.col(field.column) for field in schema]))

    def write(self, chunks: Iterable[pl.DataFrame], schema: Schema, file: IO[bytes]) -> None:
        layout, members = self._layout(schema)
        with explained("AvroStorage cannot use this schema"):
            record = avro_value(_spelled_out(layout))
            writer = _fastavro().write.Writer(file, layout, codec="deflate", validator=True)
        for chunk in chunks:
            with explained("a row does not fit the Avro schema"):
                for row in avro_rows(chunk[ROW], members):
                    writer.write(record(row))
        writer.flush()

    def _layout(self, schema: Schema) -> tuple[Any, Sequence[Member]]:
        return self._avro_schema(schema), members_of(schema)

    def _avro_schema(self, schema: Schema) -> Any:
        arguments = self._arguments
        if arguments.schema:
            return arguments.schema
        layout = avro_schema(
            members_of(schema), arguments.name, "doublecolons" in arguments.options
        )
        namespace = arguments.options.get("namespace")
        return layout | {"namespace": namespace} if namespace else layout


class AvroTopicStorer(AvroStorer):
    """For a topic that is bound to a folder: container files of the schema that it would have."""

    def encode(self, schema: Schema) -> dict[str, pl.Expr]:
        return whole_row(written(schema, "format=avro")[0])

    def _layout(self, schema: Schema) -> tuple[Any, Sequence[Member]]:
        _, members = written(schema, "format=avro")
        return avro_schema(members, "Row", evolving=True), members
