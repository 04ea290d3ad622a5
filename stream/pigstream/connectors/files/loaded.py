"""`FileStream('loader=NAME', ...)`: any load function's files as a stream."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from pigstream.connectors.decoding import Decoder
from pigstream.connectors.files.followed import FollowedFiles
from pigstream.connectors.files.stream import FileStream
from pigstream.connectors.files.table import FileTable, TextTable
from pigstream.connectors.formats import FORMAT_OPTIONS
from pigstream.connectors.formats.fields import in_text_forms, typed
from pigstream.connectors.formats.text import NO_ERROR
from pigstream.functions.casts.printing import to_text, tuple_text
from pigstream.model.connectors import ERROR, OFFSET, RAW, TIME, Wanted
from pigstream.model.errors import ScriptError
from pigstream.model.types import Member, is_ragged


@dataclass(frozen=True, kw_only=True)
class LoadedStream(FileStream):
    own: Sequence[Member] | None

    def schema(self) -> Sequence[Member] | None:
        return self.own


@dataclass(frozen=True, kw_only=True)
class FollowedLoadedStream(LoadedStream, FollowedFiles):
    pass


def stream_of(
    table: FileTable, declared: Sequence[Member], options: Mapping[str, str], interval: int | None
) -> LoadedStream:
    for option in FORMAT_OPTIONS:
        if option in options:
            hint = "the loader's own arguments go after 'loader=NAME'"
            raise ScriptError(f"loader= cannot be used with {option}=", hint)
    own = table.schema()
    members = own or declared
    if "time" in options and is_ragged(members):
        raise ScriptError("time= needs a schema here", "name the fields with AS")
    decoder = Decoder(options, members if is_ragged(declared) else declared)
    decoder.format = _Loaded(table, members)
    kind = FollowedLoadedStream if decoder.timing.live else LoadedStream
    return kind(table.location, decoder, interval, own=own)


@dataclass
class _Loaded:
    """A load function as a FileFormat. A row's OFFSET is its number in the file."""

    table: FileTable
    members: Sequence[Member]
    by_name: bool = False

    def check(self, schema: Sequence[Member]) -> None:
        """The load function has done so."""

    def read(
        self, file: Path, schema: Sequence[Member], wanted: Sequence[Wanted]
    ) -> Iterator[pl.DataFrame]:
        fields = [field for field in wanted if field.column != TIME]
        outputs = [pl.col(field.column) for field in fields]
        raw = pl.lit(None)
        if time := next((field for field in wanted if field.column == TIME), None):
            time = next((f for f in fields if f.position == time.position), None) or self._own(time)
            fields = sorted({*fields, time}, key=lambda field: field.position or 0)
            outputs.append(to_text(pl.col(time.column), time.type).alias(TIME))
            # Only its time can have such a row rejected.
            values = [pl.col(field.column) for field in fields]
            raw = tuple_text(values, [Member(field.name, field.type) for field in fields])
        outputs += [NO_ERROR.alias(ERROR), raw.cast(pl.Binary).alias(RAW)]
        row = 1
        for rows in self._rows(file, fields):
            numbers = pl.int_range(row, row := row + rows.height).alias(OFFSET)
            yield rows.select(*outputs, numbers)

    def _own(self, time: Wanted) -> Wanted:
        """The time field as the load function knows it."""
        if (position := time.position or 0) >= len(self.members):
            raise ScriptError(f"time={time.name} is not a field of this LOAD")
        return replace(time, name=self.members[position].name, type=self.members[position].type)

    def _rows(self, file: Path, wanted: Sequence[Wanted]) -> Iterator[pl.DataFrame]:
        for rows in self.table.read(file, wanted):
            if isinstance(self.table, TextTable):
                rows = typed(in_text_forms(rows, wanted).lazy(), wanted).collect()
            yield rows
