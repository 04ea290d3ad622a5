"""Records -> rows with times. Every stream shares these options and their meaning."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import cast

import polars as pl

from pigstream.connectors.files import lines
from pigstream.connectors.formats import FORMAT_OPTIONS, FileFormat, Format, file_format_of
from pigstream.connectors.meta import Meta
from pigstream.functions.event_times import parse_time
from pigstream.model.connectors import ERROR, OFFSET, RAW, TIME, Timing, Wanted
from pigstream.model.errors import ScriptError, suggest
from pigstream.model.options import choice, parse_duration
from pigstream.model.types import Atom, Member

DECODING_OPTIONS = (
    *FORMAT_OPTIONS,
    "time",
    "timeformat",
    "lateness",
    "idle",
    "late",
    "follow",
    "lost",
)


class Decoder:
    def __init__(
        self, options: Mapping[str, str], schema: Sequence[Member], records: Format | None = None
    ) -> None:
        """`records`: the format of a broker's records. Without it, the input is files."""
        self.options, live = options, records is not None
        self.format = records or file_format_of(options)
        follows = choice(options, "follow", ["false", "true"]) == "true"
        if live and "follow" in options:
            raise ScriptError("follow= is only for files", "a topic is always followed")
        if choice(options, "lost", ["fail", "skip"]) == "skip" and not (live or follows):
            raise ScriptError("lost= is only for files with follow=true, and for topics")
        live = live or follows
        self.meta = Meta()
        self._schema = schema
        self.format.check(schema)
        self._time = (
            self._time_field(options["time"].strip(), schema) if "time" in options else None
        )
        self._spelling = options.get("timeformat")
        if self._spelling and not self._time:
            raise ScriptError("timeformat= needs time=, to say which field it is for")
        parse_time(pl.col(TIME), self._spelling)  # refuses a bad pattern now
        idle = options.get("idle", "1m" if self._time else "0").strip()
        self.timing = Timing(
            live=live,
            timed=live or bool(self._time),
            lateness=parse_duration(options.get("lateness", "5s" if self._time else "1s")),
            idle=None if idle == "never" else parse_duration(idle),
            reject_late=choice(options, "late", ["keep", "reject"]) == "reject",
        )

    def decode(
        self,
        records: list[bytes],
        wanted: Sequence[Wanted],
        decode: Callable[[list[bytes], Sequence[Wanted]], pl.DataFrame] | None = None,
    ) -> pl.DataFrame:
        """The wanted columns, ERROR and RAW, and TIME if a field holds it."""
        rows = (decode or cast(Format, self.format).decode)(records, self._asked(wanted))
        return self._with_meta(
            self._finish(rows, lambda: pl.Series(RAW, records, pl.Binary)), wanted
        )

    def read(self, file: Path, wanted: Sequence[Wanted], size: int) -> Iterator[pl.DataFrame]:
        """As `decode`, with each row's line as OFFSET. Lines are decoded `size` bytes at a time."""
        if isinstance(self.format, FileFormat):
            for rows in self.format.read(file, self._schema, self._asked(wanted)):
                finished = self._finish(rows.drop(RAW), partial(rows.get_column, RAW))
                yield self._with_meta(finished, wanted)
            return
        line = 1
        for block in lines.blocks(file, size):
            records = block.splitlines()
            numbers = pl.int_range(line, line := line + len(records)).alias(OFFSET)
            yield self._with_meta(self.decode(records, wanted).with_columns(numbers), wanted)

    def _asked(self, wanted: Sequence[Wanted]) -> Sequence[Wanted]:
        """What the format is to find. That is at least one field, so that it makes rows."""
        held = {member.name for member in self.meta.held}
        names, first = [member.name for member in self._schema], self._schema[0]
        asked = [
            replace(field, position=names.index(field.name)) if field.meta else field
            for field in wanted
            if not field.meta or field.name in held
        ]
        asked = asked or [Wanted("unused", 0, first.name, first.type)]
        return [*asked, self._time] if self._time else asked

    def _with_meta(self, rows: pl.DataFrame, wanted: Sequence[Wanted]) -> pl.DataFrame:
        held = {member.name for member in self.meta.held}
        missing = [field for field in wanted if field.meta and field.name not in held]
        values = [self.meta.in_files(field, rows.columns) for field in missing]
        return rows.with_columns(values) if values else rows

    def _finish(self, rows: pl.DataFrame, raw: Callable[[], pl.Series]) -> pl.DataFrame:
        if self._time:
            rows = rows.with_columns(
                parse_time(pl.col(TIME), self._spelling).alias(TIME), text=TIME
            )
            if not self.timing.live:  # there is no clock to call the row late
                rows = rows.with_columns(pl.col(ERROR).fill_null(self._no_time()))
            rows = rows.drop("text")
        if self.timing.reject_late or rows[ERROR].null_count() < rows.height:
            return rows.with_columns(raw())
        return rows.with_columns(pl.lit(None, pl.Binary).alias(RAW))

    def _time_field(self, name: str, schema: Sequence[Member]) -> Wanted:
        names = [member.name for member in schema]
        position = names.index(name) if name in names else None
        if re.fullmatch(r"\$[0-9]{1,4}", name) and not self.format.by_name:
            position = int(name[1:])
        if position is None and not self.format.by_name:
            hint = suggest(name, filter(None, names)) or "name it in AS, or write time=$0"
            raise ScriptError(f"time={name} is not a field of this LOAD", hint)
        return Wanted(TIME, position, name, Atom.CHARARRAY)

    def _no_time(self) -> pl.Expr:
        assert self._time
        expected = self._spelling or "ISO 8601 or epoch milliseconds (see timeformat=)"
        said = pl.format("is '{}', which is not {}", pl.col("text").str.head(60), pl.lit(expected))
        reason = pl.lit(f"the time field {self._time.name} ") + said.fill_null("is missing")
        return pl.when(pl.col(TIME).is_null()).then(reason)
