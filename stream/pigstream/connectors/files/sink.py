"""A folder of `part-*` files. It, or each part, is written under a hidden name and then renamed."""

import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import polars as pl

from pigstream.connectors.files.compression import writing
from pigstream.connectors.files.paths import absolute, file_errors, is_url, name_of, path_of, remove
from pigstream.connectors.files.storer import Storer
from pigstream.model.connectors import JobId, OutputExists
from pigstream.model.errors import JobError
from pigstream.model.functions import Kernel
from pigstream.model.scratch import Scratch
from pigstream.model.types import Schema

OWNER = ".pigstream"  # holds the instance id of the state that writes the folder
_UNFINISHED = ".unfinished-"
_SUCCESS = "_SUCCESS"


class FolderSink:
    """One STORE. It writes rows of the schema that it was last asked to encode."""

    def __init__(self, location: str, storer: Storer) -> None:
        self.name = name_of(location)
        self._shown, self._location, self._storer = location, absolute(location), storer
        self._schema: Schema = ()

    def encode(self, schema: Schema) -> dict[str, pl.Expr]:
        self._schema = schema
        return self._storer.encode(schema)

    def printer(self, schema: Schema) -> Kernel | None:
        return self._storer.printer(schema)

    def check(self, job: JobId | None) -> None:
        if job and is_url(self._location):
            raise JobError(f"a stream cannot write to {self._shown}", "give a local folder")
        folder = path_of(self._location)
        with file_errors(f"write to {self._shown}"):
            if not folder.exists():
                return
            if job is None:
                self._check_replaceable(folder)
                return
            names = {entry.name for entry in folder.iterdir()}
            if OWNER in names:
                ours = (folder / OWNER).read_text() == job.instance
            else:
                ours = all(name.startswith(_UNFINISHED) for name in names)
            if not ours:
                raise job.not_ours(f"the folder {self._shown}")

    def _check_replaceable(self, folder: Path) -> None:
        if not self._storer.overwrite:
            hint = "remove it, or STORE somewhere else"
            raise OutputExists(f"{self._shown} already exists", hint)
        if not is_url(folder) and Path.cwd().is_relative_to(folder.resolve()):
            raise OutputExists(f"will not overwrite {self._shown}: it holds the working folder")
        if is_url(folder) and "/" not in self._location.partition("://")[2].strip("/"):
            raise OutputExists(f"will not overwrite {self._shown}: it is a whole bucket")

    def open(self, job: JobId) -> "FolderWriter":
        return FolderWriter(Path(self._location), job, self._storer, self._schema)

    def write_all(self, rows: pl.LazyFrame) -> None:
        self.check(None)
        staged = _uploaded if is_url(self._location) else _renamed
        with file_errors(f"write to {self._shown}"), staged(path_of(self._location)) as folder:
            self._storer.write_folder(rows, self._schema, folder)
            for name, data in self._storer.sidecars(self._schema).items():
                (folder / name).write_bytes(data)
            self.check(None)


@contextmanager
def _renamed(target: Path) -> Iterator[Path]:
    """An empty folder, which takes the target's place if all goes well."""
    nearest = next(parent for parent in target.parents if parent.exists())
    with tempfile.TemporaryDirectory(prefix=_UNFINISHED, dir=nearest) as hidden:
        new = Path(hidden, "new")
        new.mkdir()
        yield new
        (new / _SUCCESS).touch()
        target.parent.mkdir(parents=True, exist_ok=True)
        if target.exists():
            target.rename(Path(hidden, "old"))
        new.rename(target)


@contextmanager
def _uploaded(target: Any) -> Iterator[Path]:
    """An object store cannot rename, so a local folder is copied there, with _SUCCESS last."""
    with Scratch() as scratch:
        yield Path(scratch)
        files = sorted(file for file in Path(scratch).rglob("*") if file.is_file())
        Path(scratch, _SUCCESS).touch()
        if target.exists():
            remove(target)
        try:
            for file in [*files, Path(scratch, _SUCCESS)]:
                copy = target.joinpath(*file.relative_to(scratch).parts)
                if not {"s3", "gs"}.intersection(target.fs.protocol):  # it would make a bucket
                    copy.parent.mkdir(parents=True, exist_ok=True)
                with file.open("rb") as source, copy.open("wb") as destination:
                    shutil.copyfileobj(source, destination)
        except BaseException:
            with suppress(OSError):
                remove(target)
            raise


class FolderWriter:
    """A chunk's number is in its file's name, so the folder itself shows what is published."""

    def __init__(self, folder: Path, job: JobId, storer: Storer, schema: Schema) -> None:
        self._folder, self._job, self._storer, self._schema = folder, job, storer, schema

    def resume(self, known: int, committed: int) -> int:
        with file_errors(f"write to {self._folder}"):
            self._folder.mkdir(parents=True, exist_ok=True)
            for leftover in (*self._folder.glob(f"{_UNFINISHED}*"), self._folder / _SUCCESS):
                leftover.unlink(missing_ok=True)
            files = {OWNER: self._job.instance.encode(), **self._storer.sidecars(self._schema)}
            for name, data in files.items():
                with self._creating(name) as file:
                    file.write(data)
            names = (part.name.partition(".")[0] for part in self._folder.glob("part-*"))
            numbers = (name.removeprefix("part-") for name in names)
            return max([known, *(int(number) for number in numbers if number.isdecimal())])

    def publish(self, number: int, chunk: pl.DataFrame) -> None:
        name = Path(f"part-{number:010}{self._storer.suffix}")
        with (
            file_errors(f"write to {self._folder}"),
            self._creating(name.name) as raw,
            writing(raw, name.suffix) as file,
        ):
            self._storer.write([chunk], self._schema, file)

    def close(self, ended: bool) -> None:
        if ended:
            with file_errors(f"write to {self._folder}"), self._creating(_SUCCESS):
                pass

    @contextmanager
    def _creating(self, name: str) -> Iterator[IO[bytes]]:
        hidden = self._folder / f"{_UNFINISHED}{uuid.uuid4().hex}"
        with hidden.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        hidden.replace(self._folder / name)
        folder = os.open(self._folder, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
