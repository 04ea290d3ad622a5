"""Record formats. Each is written once, for Kafka and for files."""

from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

import polars as pl

from pigstream.connectors.formats.delimited import Delimited
from pigstream.connectors.formats.json import Json
from pigstream.connectors.formats.raw import Raw
from pigstream.model.connectors import Wanted
from pigstream.model.errors import ScriptError
from pigstream.model.options import choice
from pigstream.model.types import Member, Schema

FORMAT_OPTIONS = ("format", "delimiter")


class Format(Protocol):
    by_name: bool
    """Records name their fields. Otherwise fields go by position."""

    def check(self, schema: Sequence[Member]) -> None:
        """Raise ScriptError if records cannot be read into these fields."""

    def decode(self, records: list[bytes], wanted: Sequence[Wanted]) -> pl.DataFrame:
        """A row for each record, with the wanted columns and ERROR."""

    def encode(self, schema: Schema) -> tuple[pl.Expr, pl.Expr]:
        """A row's record, as text or bytes, and why it cannot be written if it cannot."""


_FORMATS: dict[str, Callable[[], Format]] = {"tsv": Delimited, "json": Json, "raw": Raw}


def format_of(options: Mapping[str, str]) -> Format:
    name = choice(options, "format", list(_FORMATS))
    if "delimiter" not in options:
        return _FORMATS[name]()
    if name != "tsv":
        raise ScriptError(f"format={name} has no delimiter")
    return Delimited(options["delimiter"])
