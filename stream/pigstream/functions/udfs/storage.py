"""Load and store functions written in Python: `load(location)` and `store(location, rows)`."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

import polars as pl

from pigstream.functions.casts.from_python import to_column
from pigstream.functions.nested import pack
from pigstream.functions.udfs.calling import users_code
from pigstream.functions.udfs.loading import Instance
from pigstream.functions.udfs.values import SLICE_ROWS, arguments_of
from pigstream.model.connectors import ERROR, VALUE, JobId, Wanted
from pigstream.model.errors import JobError, ScriptError
from pigstream.model.types import Atom, Member, Ragged, Schema, TupleOf, form, members_of

_ROW = "python row"


class PythonTable:
    def __init__(self, loader: Instance, location: str, members: Sequence[Member] | None) -> None:
        self._loader, self._load = loader, loader.method("load")
        self._location, self._members = location, members
        self._spools: list[tempfile.TemporaryDirectory[str]] = []
        self.name = f"file:{os.path.abspath(location)}"

    def schema(self) -> Sequence[Member] | None:
        return self._members

    def scan(self, wanted: Sequence[Wanted]) -> pl.LazyFrame:
        """The loader runs once, now. Rows that fill more than a slice wait on disk."""
        self._loader.setup()
        frames = (frame_of(rows, wanted) for rows in self._slices())
        if (first := next(frames)).height < SLICE_ROWS:
            return first.lazy()
        self._spools.append(spool := tempfile.TemporaryDirectory(prefix="pigstream-"))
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


def frame_of(rows: Sequence[Any], wanted: Sequence[Wanted]) -> pl.DataFrame:
    """From rows of Python values. Short rows are padded."""
    return pl.DataFrame({field.column: column_of(_values(rows, field), field) for field in wanted})


def column_of(values: Sequence[Any], field: Wanted) -> pl.Series:
    """A value that does not fit the field is null, as after any cast."""
    column, misfits = to_column(values, field.type)
    count_as_failed(field, [_shown(values[row]) for row in misfits])
    return column


def count_as_failed(field: Wanted, texts: Sequence[str]) -> None:
    """For the report at the end of the run: these did not fit the field."""
    if field.watch and texts:
        name, lost = field.name or f"${field.position}", pl.lit(None, form(field.type))
        counted = field.watch(name, pl.col("text"), Atom.CHARARRAY, lost, field.type)
        pl.DataFrame({"text": texts}).select(counted)


def _shown(value: Any) -> str:
    try:
        data = value if isinstance(value, bytes) else str(value).encode(errors="replace")
    except (ValueError, RecursionError):  # too many digits, or too deep
        return type(value).__name__
    return data[:200].decode(errors="replace")


def _values(rows: Sequence[Any], field: Wanted) -> list[Any]:
    if isinstance(field.type, Ragged):
        return [tuple(row.values()) if isinstance(row, dict) else row for row in rows]
    name, i = field.name, field.position or 0
    return [r.get(name) if isinstance(r, dict) else r[i] if i < len(r) else None for r in rows]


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
