"""The HBase store. Jobs share one table, with a row for each head and a row for each blob."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from typing import Any

from pigstate.address import CALL_BYTES, Address
from pigstate.errors import Missing, StateError
from pigstate.gateway import Gateway, Refused, thrift
from pigstate.store import in_groups

CELL_BYTES = 512 << 10
_ROWS_A_CALL = 2000
_CELLS_A_CALL = 16
# What is small has a family of its own, so that listing blobs does not read their data.
_SMALL, _DATA = b"s", b"d"
_HEAD, _COUNT = b"s:head", b"s:cells"


class HBaseStores:
    def __init__(self, url: str) -> None:
        self._address = Address.parse(url)
        self._table = self._address.table.encode()
        self._heads = b"job/%s/" % _digest(self._address.folder)

    def jobs(self) -> list[str]:
        with closing(Gateway(self._address)) as gateway:
            if self._table not in gateway.call("getTableNames"):
                return []
            return _rows_under(gateway, self._table, self._heads, _HEAD)

    def open(self, job: str, *, create: bool) -> "HBaseStore":
        gateway = Gateway(self._address)
        if create:
            self._create_table(gateway)
        blobs = b"blob/%s/" % _digest(self._address.folder, job)
        return HBaseStore(gateway, self._table, self._heads + _bytes(job), blobs)

    def describe(self, job: str) -> str:
        folder = self._address.folder and f", folder {self._address.folder}"
        return f"HBase at {self._address} (table {self._address.table}{folder})"

    def _create_table(self, gateway: Gateway) -> None:
        if self._table not in gateway.call("getTableNames"):
            families = [
                thrift.ColumnDescriptor(
                    name + b":", 1, bloomFilterType="ROW", blockCacheEnabled=True
                )
                for name in (_SMALL, _DATA)
            ]
            try:
                gateway.call("createTable", self._table, families)
            except Refused:
                if self._table not in gateway.call("getTableNames"):  # else another job made it
                    raise
        if not {_SMALL + b":", _DATA + b":"} <= set(
            gateway.call("getColumnDescriptors", self._table)
        ):
            raise StateError(
                f"the HBase table {self._address.table} is not pigstream's\n"
                "  hint: name another by ending the address with ?table=NAME"
            )


class HBaseStore:
    """A blob is cut into the cells d:0, d:1 and so on, and s:cells says how many there are."""

    def __init__(self, gateway: Gateway, table: bytes, head: bytes, prefix: bytes) -> None:
        self._gateway, self._table, self._head, self._prefix = gateway, table, head, prefix

    def put(self, blobs: Mapping[str, bytes]) -> None:
        cells = (
            (self._row(name), number, len(starts), data[start : start + CELL_BYTES])
            for name, data in blobs.items()
            for starts in [range(0, len(data) or 1, CELL_BYTES)]
            for number, start in enumerate(starts)
        )
        for group in in_groups(cells, lambda cell: 200 + len(cell[0]) + len(cell[3]), CALL_BYTES):
            rows: dict[bytes, list[Any]] = {}
            for row, number, count, data in group:
                # Each part carries the count, so that `names` finds a blob that is half written.
                mutations = rows.setdefault(row, [thrift.Mutation(False, _COUNT, b"%d" % count)])
                mutations.append(thrift.Mutation(False, _column(number), data))
            self._mutate(rows)

    def get(self, names: Sequence[str]) -> dict[str, bytes]:
        found = {}
        for group in in_groups(names, lambda _: 1, _ROWS_A_CALL):
            rows = self._read([self._row(name) for name in group], [_COUNT, _column(0)])
            for name in group:
                if cells := rows.get(self._row(name)):
                    found[name] = self._joined(name, cells)
        return found

    def delete(self, names: Iterable[str]) -> None:
        whole = [thrift.Mutation(True, family) for family in (_SMALL, _DATA)]
        for rows in in_groups(map(self._row, names), lambda row: 200 + len(row), CALL_BYTES):
            self._mutate(dict.fromkeys(rows, whole))

    def names(self) -> list[str]:
        return _rows_under(self._gateway, self._table, self._prefix, _COUNT)

    def head(self) -> bytes | None:
        return self._read([self._head], [_HEAD]).get(self._head, {}).get(_HEAD)

    def swap(self, expected: bytes | None, new: bytes) -> bool:
        put = thrift.Mutation(False, _HEAD, new)
        done = self._gateway.call("checkAndPut", self._table, self._head, _HEAD, expected, put, {})
        # A retry fails if the try before it worked. No two heads are alike, so reading tells.
        return bool(done) or self.head() == new

    def close(self) -> None:
        self._gateway.close()

    def _row(self, name: str) -> bytes:
        return self._prefix + _bytes(name)

    def _mutate(self, rows: Mapping[bytes, list[Any]]) -> None:
        batch = [thrift.BatchMutation(row, mutations) for row, mutations in rows.items()]
        self._gateway.call("mutateRows", self._table, batch, {})

    def _read(self, rows: list[bytes], columns: list[bytes]) -> dict[bytes, dict[bytes, bytes]]:
        results = self._gateway.call("getRowsWithColumns", self._table, rows, columns, {})
        return {r.row: {column: cell.value for column, cell in r.columns.items()} for r in results}

    def _joined(self, name: str, cells: dict[bytes, bytes]) -> bytes:
        row, count, parts = self._row(name), cells.get(_COUNT, b""), []
        if not (count.isdigit() and len(count) < 9):
            raise Missing(f"the cell {_COUNT.decode()} of {name}")
        for number in range(int(count)):
            if number % _CELLS_A_CALL == 1:
                columns = [_column(n) for n in range(number, number + _CELLS_A_CALL)]
                cells = self._read([row], columns).get(row, {})
            if _column(number) not in cells:
                raise Missing(f"the cell {_column(number).decode()} of {name}")
            parts.append(cells[_column(number)])
        return b"".join(parts)


def _rows_under(gateway: Gateway, table: bytes, prefix: bytes, column: bytes) -> list[str]:
    """What follows the prefix, which ends with a slash, in each row that has the column."""
    pages = gateway.scan(table, prefix, prefix[:-1] + b"0", [column], _ROWS_A_CALL)
    return [r.row[len(prefix) :].decode(errors="surrogateescape") for page in pages for r in page]


def _column(number: int) -> bytes:
    return b"%s:%d" % (_DATA, number)


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _digest(*names: str) -> bytes:
    """Of one length whatever the names, so that no job's rows lie among another's."""
    return hashlib.sha256(json.dumps(names).encode()).hexdigest()[:32].encode()
