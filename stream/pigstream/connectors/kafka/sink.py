"""KafkaStorage: rows as the keys, values and headers of records."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass

import polars as pl

from pigstream.connectors.formats import Format, format_of
from pigstream.connectors.formats.text import NO_ERROR
from pigstream.connectors.kafka.cluster import TIMEOUT
from pigstream.connectors.kafka.limits import HEADERS
from pigstream.connectors.kafka.writer import Destination, KafkaWriter
from pigstream.connectors.meta import HEADERS_TYPE
from pigstream.functions.casts.printing import to_text
from pigstream.functions.nested import pack
from pigstream.model.connectors import ERROR, KEY, VALUE, JobId
from pigstream.model.errors import JobError, ScriptError
from pigstream.model.options import choice, key_positions
from pigstream.model.types import Atom, MapOf, Schema, Type, form, public_names


@dataclass(frozen=True)
class KafkaSink:
    to: Destination
    format: Format
    options: Mapping[str, str]
    resend: bool

    @property
    def name(self) -> str:
        return self.to.name

    def encode(self, schema: Schema) -> dict[str, pl.Expr]:
        value, error = self.format.encode(schema)
        key, key_error = _key(self._listed("key", schema))
        value, headers = value.cast(pl.Binary), _headers(self._listed("headers", schema))
        error = pl.coalesce(error, key_error, self.to.limits.objection(value, key, headers))
        return {VALUE: value, KEY: key, HEADERS: headers, ERROR: error}

    def check(self, job: JobId | None) -> None:
        if job is None:
            raise _needs_a_stream()
        to = self.to
        to.cluster.connect()
        with to.writing():
            to.producer()
            to.limits.read(to.cluster, to.topic)
            # An open transaction would make a read_committed look wait for it.
            with closing(to.group(job, "read_uncommitted")) as group:
                to.marker(group, job, TIMEOUT)
        if to.limits.compacted and "key" not in self.options:
            hint = "give KafkaStorage 'key=FIELD'"
            raise JobError(f"the topic {to.topic} is compacted, so its records need keys", hint)

    def open(self, job: JobId) -> KafkaWriter:
        return KafkaWriter(self.to, job, self.resend)

    def write_all(self, rows: pl.LazyFrame) -> None:
        raise _needs_a_stream()

    def _listed(self, option: str, schema: Schema) -> Schema:
        if option not in self.options:
            return ()
        names, positions = public_names(schema), key_positions(schema, self.options[option], option)
        return tuple(schema[i].named(names[i]) for i in positions)


def sink(to: Destination, format: Format, options: Mapping[str, str]) -> KafkaSink:
    resend = choice(options, "resend", ["false", "true"]) == "true"
    return KafkaSink(to, format, options, resend)


def _key(fields: Schema) -> tuple[pl.Expr, pl.Expr]:
    """Several fields make a JSON record, which alone tells null from empty text."""
    if not fields:
        return pl.lit(None, pl.Binary), NO_ERROR
    if len(fields) == 1:
        return _as_bytes(pl.col(fields[0].column), fields[0].type), NO_ERROR
    record, error = format_of({"format": "json"}).encode(fields)
    return record.cast(pl.Binary), error


def _headers(fields: Schema) -> pl.Expr:
    """A map gives a header for each entry, and any other field one under its own name."""
    empty, lists = pl.lit([], form(HEADERS_TYPE)), []
    for field in fields:
        value = pl.col(field.column)
        if isinstance(field.type, MapOf):
            name, data = pl.element().struct[0], pl.element().struct[1]
            entry = pack([name.fill_null(""), _as_bytes(data, field.type.value)])
            lists.append(value.list.eval(entry).fill_null(empty))
        else:
            lists.append(pl.list([pack([pl.lit(field.name), _as_bytes(value, field.type)])]))
    return pl.concat_list(lists) if lists else pl.lit(None, form(HEADERS_TYPE))


def _as_bytes(value: pl.Expr, type: Type) -> pl.Expr:
    return value if type is Atom.BYTES else to_text(value, type).cast(pl.Binary)


def _needs_a_stream() -> ScriptError:
    return ScriptError("KafkaStorage needs a stream", "LOAD the files with FileStream")
