"""The load and store functions for files, by name."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import TypeVar

from pigstream.connectors.files import compression
from pigstream.connectors.files.storer import Storer
from pigstream.connectors.files.table import FileTable
from pigstream.connectors.storage import (
    avro,
    binary,
    by_name,
    excel,
    multi,
    patterns,
    pig_json,
    text,
)
from pigstream.model.errors import ScriptError
from pigstream.model.types import Member

BUILTIN = "org.apache.pig.builtin"
PIGGYBANK = "org.apache.pig.piggybank.storage"
PARQUET = (BUILTIN, "parquet.pig", "org.apache.parquet.pig")

T = TypeVar("T")


@dataclass(frozen=True)
class Function:
    packages: Sequence[str]
    """Where Java has the class. A script may also leave the package out."""
    table: Callable[..., FileTable] | None = None
    """Takes the location, the fields of AS, and the script's arguments."""
    storer: Callable[..., Storer] | None = None
    """Takes the script's arguments."""
    options: Sequence[str] = ()
    """The keys of those that are `'key=value'`."""


FUNCTIONS = {
    "PigStorage": Function([BUILTIN], text.PigTable, text.PigStorer),
    "TextLoader": Function([BUILTIN], text.LineTable),
    "PigDump": Function([BUILTIN], storer=text.PigDump),
    "JsonLoader": Function([BUILTIN], pig_json.JsonTable),
    "JsonStorage": Function([BUILTIN], storer=pig_json.JsonStorer),
    "BinStorage": Function([BUILTIN], binary.BinTable, binary.BinStorer),
    "ParquetLoader": Function(PARQUET, by_name.PigParquetTable),
    "ParquetStorer": Function(PARQUET, None, by_name.ParquetStorer, by_name.PARQUET_STORING),
    "ParquetStorage": Function(
        [], by_name.ParquetTable, by_name.ParquetStorer, by_name.PARQUET_STORING
    ),
    "CsvStorage": Function([], by_name.CsvTable, by_name.CsvStorer, by_name.CSV_STORING),
    "AvroStorage": Function([BUILTIN, f"{PIGGYBANK}.avro"], avro.AvroTable, avro.AvroStorer),
    "CSVExcelStorage": Function([PIGGYBANK], excel.ExcelTable, excel.ExcelStorer),
    "CSVLoader": Function([PIGGYBANK], excel.CsvLoaderTable),
    "IndexedStorage": Function([PIGGYBANK], text.indexed_table, text.indexed_storer),
    "MultiStorage": Function([PIGGYBANK], storer=multi.MultiStorer),
    "MyRegExLoader": Function([PIGGYBANK], patterns.RegexTable),
    "CommonLogLoader": Function([f"{PIGGYBANK}.apachelog"], patterns.CommonLogTable),
    "CombinedLogLoader": Function([f"{PIGGYBANK}.apachelog"], patterns.CombinedLogTable),
    "XMLLoader": Function([PIGGYBANK], patterns.XmlTable),
}
LOADERS = {name: function.packages for name, function in FUNCTIONS.items() if function.table}
STORERS = {name: function.packages for name, function in FUNCTIONS.items() if function.storer}


def table(
    name: str, location: str, declared: Sequence[Member], arguments: Sequence[str]
) -> FileTable:
    return _made(name, FUNCTIONS[name].table, [location, declared], arguments)


def storer(name: str, arguments: Sequence[str]) -> Storer:
    return _made(name, FUNCTIONS[name].storer, [], arguments)


def compression_of(
    name: str, location: str, arguments: Sequence[str], settings: Mapping[str, str]
) -> str:
    made = storer(name, arguments)
    if made.compressed_by == "suffix":
        by_suffix = compression.SUFFIXES.get(PurePath(location).suffix, "")
        return compression.asked_for(settings, hadoops_keys=False) or by_suffix
    if made.compressed_by == "settings":
        return compression.asked_for(settings, hadoops_keys=True)
    return made.compression


def _made(
    name: str, make: Callable[..., T] | None, first: Sequence[object], arguments: Sequence[str]
) -> T:
    assert make
    signature = inspect.signature(make)
    try:
        signature.bind(*first, *arguments)
    except TypeError:
        takes = ", ".join(list(signature.parameters)[len(first) :])
        message = f"{name} cannot take {len(arguments)} argument{'s' * (len(arguments) != 1)} here"
        raise ScriptError(message, f"write {name}({takes})") from None
    return make(*first, *arguments)
