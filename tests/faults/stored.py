"""A reader of the stored format, written from docs/state.md and docs/hbase.md."""

import hashlib
import json
import sqlite3
import struct
import time
import zlib
from contextlib import closing

import happybase
import polars as pl


class Gone(Exception):
    """A blob is not there. While a job runs, it may just have moved on."""


class InSqlite:
    def __init__(self, folder, job):
        self.path = folder / f"{job}.sqlite"

    def head(self):
        return self._one("SELECT data FROM head") if self.path.exists() else None

    def blob(self, name):
        return self._one("SELECT data FROM blobs WHERE name = ?", name)

    def names(self):
        return {name for (name,) in self._all("SELECT name FROM blobs")}

    def _one(self, query, *values):
        return next((data for (data,) in self._all(query, *values)), None)

    def _all(self, query, *values):
        # Read-only, so that it is the job that recovers a killed job's log.
        try:
            with closing(sqlite3.connect(f"{self.path.as_uri()}?mode=ro", uri=True)) as db:
                return db.execute(query, values).fetchall()
        except sqlite3.OperationalError as error:  # no tables yet, or no room for its index
            raise Gone(error) from None


class InHBase:
    def __init__(self, address, folder, job):
        host, port = address.split(":")
        self._connection = happybase.Connection(host, int(port), timeout=90_000)
        self._made, self._used = False, time.monotonic()
        self._head, self._blobs = f"job/{_hash(folder)}/{job}", f"blob/{_hash(folder, job)}/"

    @property
    def _table(self):
        if time.monotonic() - self._used > 20:  # the gateway closes a connection idle for a minute
            self._connection.close()
            self._connection.open()
        self._used = time.monotonic()
        return self._connection.table("pigstream")

    def head(self):
        table = self._table
        self._made = self._made or (
            b"pigstream" in self._connection.tables()
            and self._connection.is_table_enabled("pigstream")
        )
        return table.row(self._head).get(b"s:head") if self._made else None

    def blob(self, name):
        cells = self._table.row(self._blobs + name)
        return b"".join(cells[b"d:%d" % n] for n in range(int(cells.get(b"s:cells", 0)))) or None

    def names(self):
        rows = self._table.scan(row_prefix=self._blobs.encode(), columns=["s:cells"])
        return {row.decode().removeprefix(self._blobs) for row, _ in rows}


class Commit:
    def __init__(self, store, cell):
        self._store, self.head = store, head_in(cell)
        if not (newest := self.head["manifest"]):
            raise Gone("the first manifest")
        last = json.loads(self._read(newest))
        self.progress, self.manifests = last["progress"], [*last["earlier"], newest]
        self._last = last

    def blobs(self):
        blobs = {}
        for manifest in [*(json.loads(self._read(n)) for n in self._last["earlier"]), self._last]:
            blobs |= {blob["name"]: blob for blob in manifest["added"]}
            for name in manifest["dropped"]:
                blobs.pop(name, None)
        return list(blobs.values())

    def open_runs(self):
        """Most commits write them afresh, which spares reading the earlier manifests."""
        own = [blob for blob in self._last["added"] if blob["series"] == "open"]
        return self.rows(own or [blob for blob in self.blobs() if blob["series"] == "open"])

    def rows(self, blobs):
        return [row for blob in blobs for row in pl.read_ipc(self._read(blob["name"])).to_dicts()]

    def _read(self, name):
        if (data := self._store.blob(name)) is None:
            raise Gone(name)
        return _body(data)


def head_in(cell):
    return json.loads(_body(cell))


def _body(data):
    assert struct.unpack("<4sHI", data[:10]) == (b"PIGS", 1, zlib.crc32(data[10:])), "bad header"
    return data[10:]


def _hash(*names):
    return hashlib.sha256(json.dumps(names).encode()).hexdigest()[:32]
