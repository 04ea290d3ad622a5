"""A folder of `part-*` files. Each is written under a hidden name and renamed once it is whole."""

import os
import shutil
import uuid
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from pigstream.connectors.files.paths import file_errors
from pigstream.connectors.formats import Format
from pigstream.functions.casts.parsing import utf8
from pigstream.model.connectors import ERROR, VALUE, JobId, OutputExists
from pigstream.model.types import Schema

_OWNER = ".pigstream"  # holds the instance id of the state that writes the folder
_UNFINISHED = ".unfinished-"
_SUCCESS = "_SUCCESS"


@dataclass(frozen=True)
class FolderSink:
    folder: Path
    format: Format

    @property
    def name(self) -> str:
        return f"file:{os.path.abspath(self.folder)}"

    def encode(self, schema: Schema) -> dict[str, pl.Expr]:
        value, error = self.format.encode(schema)
        value = value.cast(pl.Binary).fill_null(b"")
        broken = value.bin.contains(b"\n") | value.bin.contains(b"\r")
        reason = pl.when(broken).then(pl.lit("the record holds a line break"))
        return {VALUE: value, ERROR: error.fill_null(reason)}

    def check(self, job: JobId | None) -> None:
        with file_errors(f"write to {self.folder}"):
            if not self.folder.exists():
                return
            if job is None:
                raise OutputExists(
                    f"{self.folder} already exists", "remove it, or STORE somewhere else"
                )
            names = {entry.name for entry in self.folder.iterdir()}
            if _OWNER in names:
                ours = (self.folder / _OWNER).read_text() == job.instance
            else:
                ours = all(name.startswith(_UNFINISHED) for name in names)
            if not ours:
                raise job.not_ours(f"the folder {self.folder}")

    def open(self, job: JobId) -> "FolderWriter":
        return FolderWriter(self.folder, job)

    def write_all(self, rows: pl.LazyFrame) -> None:
        self.check(None)
        hidden = self.folder.with_name(f"{_UNFINISHED}{uuid.uuid4().hex}")
        with file_errors(f"write to {self.folder}"):
            hidden.mkdir(parents=True)
            try:
                lines = rows.select(utf8(pl.col(VALUE)))
                lines.sink_csv(hidden / "part-m-00000", include_header=False, quote_style="never")
                (hidden / _SUCCESS).touch()
                hidden.rename(self.folder)
            finally:
                shutil.rmtree(hidden, ignore_errors=True)


class FolderWriter:
    """A chunk's number is in its file's name, so the folder itself shows what is published."""

    def __init__(self, folder: Path, job: JobId) -> None:
        self._folder, self._job = folder, job

    def resume(self, known: int, committed: int) -> int:
        with file_errors(f"write to {self._folder}"):
            self._folder.mkdir(parents=True, exist_ok=True)
            for leftover in (*self._folder.glob(f"{_UNFINISHED}*"), self._folder / _SUCCESS):
                leftover.unlink(missing_ok=True)
            self._write(_OWNER, self._job.instance.encode())
            numbers = (part.name.removeprefix("part-") for part in self._folder.glob("part-*"))
            return max([known, *(int(number) for number in numbers if number.isdecimal())])

    def publish(self, number: int, chunk: pl.DataFrame) -> None:
        with file_errors(f"write to {self._folder}"):
            self._write(f"part-{number:010}", b"\n".join([*chunk[VALUE].to_list(), b""]))

    def close(self, ended: bool) -> None:
        if ended:
            with file_errors(f"write to {self._folder}"):
                self._write(_SUCCESS, b"")

    def _write(self, name: str, data: bytes) -> None:
        hidden = self._folder / f"{_UNFINISHED}{uuid.uuid4().hex}"
        with hidden.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        hidden.replace(self._folder / name)
        folder = os.open(self._folder, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
