"""STORE with HBaseStorage. On a stream a chunk may be put again, which leaves the same cells."""

import time
from collections import defaultdict
from collections.abc import Mapping

import polars as pl

from pigstate.address import CALL_BYTES
from pigstate.store import in_groups
from pigstream.connectors.hbase.arguments import Column
from pigstream.connectors.hbase.casters import from_cell, to_cell
from pigstream.connectors.hbase.tables import NamedTable, hbase_errors
from pigstream.functions.casts import cast
from pigstream.functions.nested import member_at, pack, unpack, value_at
from pigstream.model.connectors import ERROR, VALUE, JobId
from pigstream.model.errors import JobError, ScriptError
from pigstream.model.types import UNTYPED, Atom, MapOf, Schema, Type, form, is_ragged, members_of

# Beside VALUE, which is the row's key. Every STORE into one table has the same columns.
_CELLS, _TIMESTAMP, _DELETE, _LOGGED = "cells", "timestamp", "delete", "logged"
_NO_CELLS = pl.lit([], form(MapOf(Atom.BYTES)))
_NOW = (1 << 63) - 1  # as a timestamp, it asks for the time on the server
_LONGEST_KEY = 32_767
_LARGEST_CELL = (10 << 20) - 100  # HBase's default limit, less what it adds to a cell

Rows = dict[bytes, dict[str, bytes]]
"""Cells by row key and column."""


class HBaseSink(NamedTable):
    def encode(self, schema: Schema) -> dict[str, pl.Expr]:
        members, values = members_of(schema), [pl.col(field.column) for field in schema]
        arguments, ragged = self.arguments, is_ragged(schema)
        stamped, marked = arguments.flag("includeTimestamp"), arguments.flag("includeTombstone")
        first = 1 + stamped + marked
        width = first + len(arguments.columns)
        takes = f"the key{', a timestamp' * stamped}{', a tombstone' * marked}"
        takes += f" and {len(arguments.columns)} column(s)"
        if not (ragged or first <= len(schema) <= width):
            raise ScriptError(f"HBaseStorage takes {takes}, and is given {len(schema)} fields")

        def field(position: int) -> tuple[pl.Expr, Type]:
            return value_at(values, members, position), member_at(members, position).type

        key = to_cell(*field(0), binary=arguments.binary)
        timestamp = self._timestamp(*field(1)) if stamped else pl.lit(None, pl.Int64)
        delete = cast(*field(first - 1), Atom.BOOLEAN) if marked else pl.lit(False)
        lists = [pl.when(key.is_null()).then(_NO_CELLS).otherwise(_NO_CELLS)]  # as long as the rows
        for position in range(first, width if ragged else len(schema)):
            entries = self._entries(arguments.columns[position - first], *field(position))
            given = values[0].list.len() > position if ragged else entries.is_not_null()
            lists.append(pl.when(given).then(entries).fill_null(_NO_CELLS))
        cells = pl.concat_list(lists)
        problems = {
            "the row key is null or empty": key.bin.size().fill_null(0) == 0,
            f"the row key is longer than {_LONGEST_KEY:,} bytes": key.bin.size() > _LONGEST_KEY,
            "the timestamp is null or negative": (timestamp.fill_null(-1) < 0) & stamped,
            "the tombstone is null": delete.is_null(),
            f"the row has more than {takes}": values[0].list.len() > width if ragged else False,
            "the row is too large for HBase": self._too_large(key, cells),
        }
        return {
            VALUE: key,
            ERROR: pl.coalesce(pl.when(bad).then(pl.lit(why)) for why, bad in problems.items()),
            _CELLS: cells,
            _TIMESTAMP: timestamp,
            _DELETE: delete,
            _LOGGED: pl.lit(not arguments.flag("noWAL")),
        }

    def check(self, job: JobId | None) -> None:
        self.connect().close()

    def open(self, job: JobId) -> "HBaseWriter":
        return HBaseWriter(self)

    def write_all(self, rows: pl.LazyFrame) -> None:
        wanted = rows.select(VALUE, ERROR, _CELLS, _TIMESTAMP, _DELETE, _LOGGED)
        writer = HBaseWriter(self)
        try:
            for chunk in wanted.collect_batches():
                for key, reason in chunk.select(VALUE, ERROR).drop_nulls(ERROR).head(1).rows():
                    row = f"the row {key[:100].decode(errors='replace')!r}" if key else "a row"
                    raise JobError(f"cannot store {row} in {self.name}: {reason}")
                writer.publish(0, chunk)
        finally:
            writer.close(ended=True)

    def _timestamp(self, value: pl.Expr, type: Type) -> pl.Expr:
        if type is Atom.DATETIME:
            return value.struct["instant"]
        if type is Atom.BYTES:
            return from_cell(value, Atom.LONG, binary=self.arguments.binary)
        if type not in (Atom.LONG, Atom.VARIANT):
            raise ScriptError(f"a timestamp cannot be {type}", "give a long or a datetime")
        return cast(value, type, Atom.LONG)

    def _entries(self, column: Column, value: pl.Expr, type: Type) -> pl.Expr:
        """As in Pig, a null is an empty cell, and a map's keys are whole qualifiers."""

        def cell(name: pl.Expr, value: pl.Expr, type: Type) -> pl.Expr:
            return pack([name, to_cell(value, type, binary=self.arguments.binary).fill_null(b"")])

        if not column.is_map:
            return pl.concat_list(cell(pl.lit(column.name.decode()), value, type))
        if type in (*UNTYPED, Atom.NULL):
            value, type = cast(value, type, MapOf(Atom.VARIANT)), MapOf(Atom.VARIANT)
        if not isinstance(type, MapOf):
            raise ScriptError(f"the columns {column.name.decode()}* need a map, and not {type}")
        key, held = unpack(pl.element(), type.entries.members)
        return value.list.eval(cell(pl.lit(f"{column.family}:") + key, held, type.value))

    def _too_large(self, key: pl.Expr, cells: pl.Expr) -> pl.Expr:
        name, value = pl.element().struct["0"], pl.element().struct["1"]
        sizes = cells.list.eval(name.str.len_bytes().cast(pl.Int64) + value.bin.size())
        if self.address.transport == "framed":
            return sizes.list.sum() + 20 * sizes.list.len() + key.bin.size() > CALL_BYTES
        return sizes.list.max() + key.bin.size() > _LARGEST_CELL


class HBaseWriter:
    def __init__(self, sink: HBaseSink) -> None:
        self._sink, self._gateway = sink, sink.connect()
        with hbase_errors():
            self._families = sink.families(self._gateway)

    def resume(self, known: int, committed: int) -> int:
        return known

    def publish(self, number: int, chunk: pl.DataFrame) -> None:
        """The gateway reorders a call's changes, so it is sent only their net effect."""
        puts: dict[int | None, Rows] = defaultdict(dict)
        deletes: dict[int | None, Rows] = defaultdict(dict)
        for key, cells, at, delete in chunk.select(VALUE, _CELLS, _TIMESTAMP, _DELETE).iter_rows():
            if delete:
                puts[at].pop(key, None)
                deletes[at][key] = {}
            elif cells:
                puts[at].setdefault(key, {}).update((cell["0"], cell["1"]) for cell in cells)
        logged = bool(chunk[_LOGGED].any())
        with hbase_errors():
            if deletes:
                self._send(deletes, logged)
                time.sleep(0.002)  # a delete hides what is put in the same millisecond
            self._send(puts, logged)

    def close(self, ended: bool) -> None:
        self._gateway.close()

    def _send(self, changes: Mapping[int | None, Rows], logged: bool) -> None:
        """A row with no cells is deleted."""
        from pigstate.gateway import thrift

        def size(row: tuple[bytes, dict[str, bytes]]) -> int:
            return 200 + len(row[0]) + sum(20 + len(c.encode()) + len(v) for c, v in row[1].items())

        def mutations(cells: dict[str, bytes]) -> list[object]:
            puts = [thrift.Mutation(False, c.encode(), value, logged) for c, value in cells.items()]
            return puts or [thrift.Mutation(True, name, None, logged) for name in self._families]

        for at, rows in changes.items():
            for group in in_groups(rows.items(), size, CALL_BYTES):
                batch = [thrift.BatchMutation(key, mutations(cells)) for key, cells in group]
                self._gateway.call(
                    "mutateRowsTs", self._sink.table, batch, _NOW if at is None else at, {}
                )
