"""Avro's binary encoding -> columns, many records at a time.

Records have no lengths, so one that is cut short or too long would shift all that follow it. Each
is therefore followed by a random mark, which is decoded as one more field. If every row ends in
the mark, every record was consumed exactly.
"""

import io
import secrets
from collections.abc import Iterator, Sequence
from typing import Any

import fastavro
import numpy as np
import polars as pl
from polars_avro import AvroError
from polars_avro._avro_rs import AvroSource

from pigstream.connectors.formats.avro_schemas import DEEPEST, AvroSchema
from pigstream.connectors.formats.shapes import Values

_MARK = secrets.token_bytes(12)
_SYNC = bytes(range(16))
_WAYS = 16
_FEW = 128
"""Among so few records, fastavro finds the damaged ones sooner than splitting would."""


class Bodies:
    def __init__(self, schema: AvroSchema, head: int = 0) -> None:
        """`head`: the bytes that come before each record's body."""
        self._head, self._schema = head, schema.parsed
        fields = {"head": _fixed("head", head)} if head else {}
        self._bare = _header({"body": schema.wire})
        self._marked = _header(fields | {"body": schema.wire, "mark": _fixed("mark", len(_MARK))})
        self._columnar = schema.fits_columns()
        try:
            if self._columnar:
                _source(self._bare).schema()
        except (AvroError, ValueError):  # it is stricter than writers are, as about names
            self._columnar = False

    def read(self, records: list[bytes]) -> tuple[list[int] | range, Values, dict[int, str]]:
        """The numbers of the sound records, their values, and what is wrong with the others."""
        if not self._columnar:
            return self._one_by_one(records, range(len(records)))
        if (values := self._together(records)) is not None:
            return range(len(records)), values, {}
        damaged: dict[int, str] = {}
        parts = list(self._sift(records, list(range(len(records))), damaged))
        sound = [row for rows, _ in parts for row in rows]
        return sound, pl.concat([values for _, values in parts]) if parts else [], damaged

    def read_block(self, data: bytes, count: int) -> Values:
        """Of a container file. Raises whatever the libraries do."""
        if count > len(data):
            raise ValueError("a block has more records than bytes")
        if self._columnar:
            return _first_rows(self._bare, data, count)["body"]
        stream = io.BytesIO(data)
        return [fastavro.schemaless_reader(stream, self._schema) for _ in range(count)]

    def _together(self, records: list[bytes]) -> pl.Series | None:
        try:
            rows = _first_rows(self._marked, _MARK.join([*records, b""]), len(records))
        except AvroError:
            return None
        return rows["body"] if rows["mark"].to_list().count(_MARK) == len(records) else None

    def _sift(
        self, records: list[bytes], rows: list[int], damaged: dict[int, str]
    ) -> Iterator[tuple[list[int], pl.Series]]:
        """These rows failed together. fastavro only points: its verdicts differ a little, and a
        record's fate must not depend on its neighbours."""
        suspects = self._one_by_one(records, rows)[2] if len(rows) <= _FEW else {}
        if len(rows) == 1:
            damaged[rows[0]] = suspects.get(rows[0], _damaged("a value is out of range"))
            return
        if suspects:
            groups = [[row for row in rows if row not in suspects], *([row] for row in suspects)]
        else:
            groups = [part.tolist() for part in np.array_split(rows, _WAYS)]
        for group in filter(None, groups):
            if (values := self._together(list(map(records.__getitem__, group)))) is not None:
                yield group, values
            else:
                yield from self._sift(records, group, damaged)

    def _one_by_one(
        self, records: list[bytes], rows: Sequence[int]
    ) -> tuple[list[int], Values, dict[int, str]]:
        sound, values, damaged = [], [], {}
        deep = "" if self._columnar else f", or nests over {DEEPEST} records deep"
        for row in rows:
            stream = io.BytesIO(records[row])
            stream.seek(self._head)
            try:
                value = fastavro.schemaless_reader(stream, self._schema)
            except EOFError:
                damaged[row] = _damaged(f"it ends too soon{deep}")
            except UnicodeDecodeError:
                damaged[row] = _damaged("a string is not UTF-8")
            except (ValueError, LookupError, OverflowError, TypeError):
                damaged[row] = _damaged("a value is out of range, or it ends too soon")
            else:
                if left := len(records[row]) - stream.tell():
                    damaged[row] = _damaged(f"{left} bytes are left over")
                else:
                    sound.append(row)
                    values.append(value)
        return sound, values, damaged


def _damaged(why: str) -> str:
    return f"the record does not fit its Avro schema: {why}"


def _fixed(name: str, size: int) -> dict[str, Any]:
    return {"type": "fixed", "name": name, "size": size}


def _header(types: dict[str, Any]) -> bytes:
    fields = [{"name": name, "type": type} for name, type in types.items()]
    file = io.BytesIO()
    fastavro.writer(
        file, {"type": "record", "name": "row", "fields": fields}, [], sync_marker=_SYNC
    )
    return file.getvalue()


def _first_rows(header: bytes, data: bytes, count: int) -> pl.DataFrame:
    """polars-avro's public reader never returns from a block that has bytes left over, and takes
    seven times as long to start. So this takes one batch from the reader beneath it."""
    sizes = io.BytesIO()
    for size in (count, len(data)):
        fastavro.schemaless_writer(sizes, "long", size)
    file = b"".join([header, sizes.getvalue(), data, _SYNC])
    batches = _source(file).batch_iter(count, None)  # unnamed, it would lose its own exception
    return pl.DataFrame(next(batches))


def _source(file: bytes) -> AvroSource:
    return AvroSource([lambda: io.BytesIO(file)], strict=False, utf8_view=False)
