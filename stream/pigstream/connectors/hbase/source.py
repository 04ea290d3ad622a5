"""LOAD with HBaseStorage.

Users' text never goes into one of HBase's filter strings: what a scan's bounds and columns cannot
say is tested here.
"""

import itertools
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from pigstream.connectors.files.table import lazily
from pigstream.connectors.hbase.arguments import Column
from pigstream.connectors.hbase.casters import check_binary, from_cell
from pigstream.connectors.hbase.tables import NamedTable
from pigstream.functions.by_row import Thrown
from pigstream.functions.nested import pack, unpack
from pigstream.model.connectors import Wanted
from pigstream.model.errors import JobError, ScriptError
from pigstream.model.types import UNTYPED, Atom, MapOf, Member, Type, form, is_ragged

if TYPE_CHECKING:
    from pigstate.gateway import Gateway

Row = tuple[bytes, dict[bytes, bytes]]
"""Its key, and its cells by `family:qualifier`."""

_ROWS_A_CALL = 1000
_CELLS = MapOf(Atom.BYTES)


class HBaseTable(NamedTable):
    def __init__(
        self,
        gateway: str,
        location: str,
        arguments: Sequence[str],
        settings: Mapping[str, str],
        declared: Sequence[Member],
    ) -> None:
        super().__init__(gateway, location, arguments, settings)
        self._fields: list[Column | None] = [None] * self.arguments.flag("loadKey")  # the row's key
        self._fields += self.arguments.columns
        if is_ragged(declared):
            declared = [Member(None, Atom.BYTES)] * len(self._fields)
        self._members = [Member(m.name, self._type(i, m)) for i, m in enumerate(declared)]

    def schema(self) -> Sequence[Member]:
        return self._members

    def scan(self, wanted: Sequence[Wanted]) -> pl.LazyFrame:
        forms = pl.Schema({f.column: form(self._read_as(f.position or 0)) for f in wanted})

        def pages(_: Path) -> Iterator[pl.DataFrame]:
            with self.connected() as gateway, closing(self._rows(gateway)) as rows:
                while page := list(itertools.islice(rows, 10 * _ROWS_A_CALL)):
                    columns = {f.column: self._values(page, f.position or 0) for f in wanted}
                    yield pl.DataFrame(columns, schema=forms)

        self.connect().close()  # so that a wrong name is reported at the LOAD's line
        cells = lazily([Path()], pages, forms)
        return cells.with_columns(self._typed(field).alias(field.column) for field in wanted)

    def _read_as(self, position: int) -> Type:
        column = self._fields[position] if position < len(self._fields) else None
        return _CELLS if column and column.is_map else Atom.BYTES

    def _type(self, position: int, declared: Member) -> Type:
        type = declared.type
        if self._read_as(position) == _CELLS:
            if type in UNTYPED:
                return MapOf(Atom.VARIANT)
            if not isinstance(type, MapOf):
                hint = "without -loadKey, the first field is the first column and not the row's key"
                raise ScriptError(
                    f"{declared.name} is a map of columns, and cannot be {type}", hint
                )
            type = type.value
        if self.arguments.binary:
            check_binary(type)
        return declared.type

    def _typed(self, field: Wanted) -> pl.Expr:
        cell, binary = pl.col(field.column), self.arguments.binary
        if self._read_as(field.position or 0) == _CELLS:
            assert isinstance(field.type, MapOf)
            key, value = unpack(pl.element(), _CELLS.entries.members)
            return cell.list.eval(pack([key, from_cell(value, field.type.value, binary=binary)]))
        typed = from_cell(cell, field.type, binary=binary)
        if field.watch is None or binary or field.type in (*UNTYPED, Atom.CHARARRAY):
            return typed
        filled = pl.when(cell.bin.size() > 0).then(cell)  # a null is stored as an empty cell
        return field.watch(
            field.name or f"${field.position}", filled, Atom.BYTES, typed, field.type
        )

    def _values(self, rows: Sequence[Row], position: int) -> list[Any]:
        if position >= len(self._fields):
            return [None] * len(rows)
        if (column := self._fields[position]) is None:
            return [key for key, _ in rows]
        name = column.name
        if not column.is_map:
            return [cells.get(name) for _, cells in rows]
        return [
            [
                {"0": cell.partition(b":")[2].decode(errors="replace"), "1": value}
                for cell, value in cells.items()
                if cell.startswith(name)
            ]
            for _, cells in rows
        ]

    def _rows(self, gateway: "Gateway") -> Generator[Row]:
        """As in Pig, `-limit` counts in each region."""
        start, stop = self.arguments.key_range()
        limit, cuts = self.arguments.numbers.get("limit", 0), []
        if limit > 0:
            starts = {region.startKey for region in gateway.call("getTableRegions", self.table)}
            cuts = sorted(key for key in starts if start < key and (stop is None or key < stop))
        for first, end in itertools.pairwise([start, *cuts, stop]):
            if end is None or (first or b"") < end:
                with closing(self._scan(gateway, first or b"", end or b"")) as rows:
                    yield from itertools.islice(rows, limit if limit > 0 else None)

    def _scan(self, gateway: "Gateway", start: bytes, stop: bytes) -> Generator[Row]:
        columns, numbers = self.arguments.columns, self.arguments.numbers
        whole = {c.family for c in columns if c.is_map}
        asked = {c.family.encode() if c.family in whole else c.name for c in columns}
        names = {c.name for c in columns if not c.is_map}
        prefixes = tuple(c.name for c in columns if c.is_map)
        since, before = self.arguments.time_range()
        most = numbers.get("maxResultsPerColumnFamily", -1)
        size = min(max(numbers.get("caching", _ROWS_A_CALL), 1), 100_000)
        if before is not None and not since < before < 1 << 63:
            if before <= since:
                return
            before = None
        pages = gateway.scan(self.table, start, stop, sorted(asked), size, timestamp=before)
        with closing(pages):
            for result in itertools.chain.from_iterable(pages):
                cells = {
                    name: cell.value
                    for name, cell in sorted(result.columns.items())
                    if cell.timestamp >= since and (name in names or name.startswith(prefixes))
                }
                if most >= 0:
                    families = itertools.groupby(cells.items(), lambda c: c[0].partition(b":")[0])
                    cells = dict(c for _, each in families for c in itertools.islice(each, most))
                if cells and self._matches(result.row):
                    yield result.row, cells

    def _matches(self, key: bytes) -> bool:
        regex = self.arguments.regex
        try:
            return regex is None or regex.match(key.decode(errors="replace")) is not None
        except Thrown as error:
            raise JobError(f"HBaseStorage's -regex failed on the row {key!r}: {error}") from None
