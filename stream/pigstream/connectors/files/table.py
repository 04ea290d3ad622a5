import os
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from pigstream.connectors.files.paths import list_files
from pigstream.connectors.formats.delimited import Delimited
from pigstream.connectors.formats.text import TEXT
from pigstream.model.connectors import Wanted


@dataclass(frozen=True)
class TextTable:
    """A LOAD with PigStorage."""

    location: str
    format: Delimited

    @property
    def name(self) -> str:
        return f"file:{os.path.abspath(self.location)}"

    def scan(self, wanted: Sequence[Wanted]) -> pl.LazyFrame:
        files = [file for file in list_files(self.location) if file.stat().st_size]
        lines = pl.LazyFrame(schema={TEXT: pl.String})
        if files:
            lines = pl.scan_csv(
                files,
                has_header=False,
                separator="\n",
                quote_char=None,
                schema={TEXT: pl.String},
                empty_string_is_null=False,
                encoding="utf8-lossy",
                raise_if_empty=False,
                glob=False,
            )
        return self.format.split(lines, wanted).select(field.column for field in wanted)
