"""Load and store functions written in Python: `load(location)` and `store(location, rows)`."""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

import polars as pl

from pigstream.functions.casts.loaded import frame_of
from pigstream.functions.nested import pack
from pigstream.functions.udfs.calling import users_code
from pigstream.functions.udfs.loading import Instance
from pigstream.functions.udfs.values import SLICE_ROWS, arguments_of
from pigstream.model.connectors import ERROR, VALUE, JobId, Wanted
from pigstream.model.errors import JobError, ScriptError
from pigstream.model.scratch import Scratch
from pigstream.model.types import Member, Schema, TupleOf, members_of

_ROW = "python row"


class PythonTable:
    def __init__(self, loader: Instance, location: str, members: Sequence[Member] | None) -> None:
        self._loader, self._load = loader, loader.method("load")
        self._location, self._members = location, members
        self._spools: list[Scratch] = []
        self.name = f"file:{os.path.abspath(location)}"

    def schema(self) -> Sequence[Member] | None:
        return self._members

    def scan(self, wanted: Sequence[Wanted]) -> pl.LazyFrame:
        """The loader runs once, now. Rows that fill more than a slice wait on disk."""
        self._loader.setup()
        frames = (frame_of(rows, wanted) for rows in self._slices())
        if (first := next(frames)).height < SLICE_ROWS:
            return first.lazy()
        self._spools.append(spool := Scratch())
        files = []
        for number, frame in enumerate(chain([first], frames)):
            files.append(file := Path(spool.name, str(number)))
            frame.write_ipc(file, compression="lz4")
        return pl.scan_ipc(files, glob=False)

    def _slices(self) -> Iterator[list[Any]]:
        """At least one."""
        what = f"{self._loader.name} cannot load {self._location}"
        rows: Iterator[Any] | None = None
        while True:
            with users_code(what, self._loader.source.file, JobError):
                rows = iter(self._load(self._location)) if rows is None else rows
                part = list(islice(rows, SLICE_ROWS))
            yield [row if isinstance(row, tuple | list | dict) else (row,) for row in part]
            if len(part) < SLICE_ROWS:
                return


class PythonSink:
    """It cannot know what the user's code kept, so after a crash a chunk may be stored again."""

    def __init__(self, storer: Instance, location: str) -> None:
        self._storer, self._store = storer, storer.method("store")
        self._location = location
        self._row = TupleOf(())
        self.name = f"file:{os.path.abspath(location)}"

    def encode(self, schema: Schema) -> dict[str, pl.Expr]:
        row = TupleOf(members_of(schema))
        if self._row.members and row != self._row:
            message = f"{self._location} is also given rows of another schema, {self._row}"
            raise ScriptError(message, "STORE each schema somewhere of its own")
        self._row = row
        values = pack([pl.col(field.column) for field in schema])
        return {VALUE: pl.lit(None, pl.Binary), ERROR: pl.lit(None, pl.String), _ROW: values}

    def check(self, job: JobId | None) -> None:
        pass

    def open(self, job: JobId) -> "PythonSink":
        return self

    def resume(self, known: int, committed: int) -> int:
        return known

    def publish(self, number: int, chunk: pl.DataFrame) -> None:
        self._write([chunk])

    def close(self, ended: bool) -> None:
        pass

    def write_all(self, rows: pl.LazyFrame) -> None:
        self._write(rows.select(_ROW).collect(engine="streaming").iter_slices(SLICE_ROWS))

    def _write(self, chunks: Iterable[pl.DataFrame]) -> None:
        source = self._storer.source
        rows = (r for c in chunks for r in arguments_of(c[_ROW], self._row, source.language))
        self._storer.setup()
        with users_code(
            f"{self._storer.name} cannot store {self._location}", source.file, JobError
        ):
            self._store(self._location, rows)
