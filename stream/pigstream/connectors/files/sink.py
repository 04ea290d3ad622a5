"""A folder of `part-*` files. It, or each part, is written under a hidden name and then renamed."""

import fcntl
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path, PurePath
from typing import IO, Any

import polars as pl

from pigstream.connectors.files import hive, layout
from pigstream.connectors.files.compression import writing
from pigstream.connectors.files.layout import LAYOUT, Recipe
from pigstream.connectors.files.paths import absolute, file_errors, is_url, name_of, path_of, remove
from pigstream.connectors.files.rolls import OWNER as OWNER
from pigstream.connectors.files.rolls import SUCCESS, FolderWriter, Part, belongs_to
from pigstream.connectors.files.storer import Storer, checked
from pigstream.model.connectors import ERROR, JobId, OutputExists, row_sizes
from pigstream.model.errors import JobError, ScriptError
from pigstream.model.functions import Kernel
from pigstream.model.options import parse_duration
from pigstream.model.scratch import Scratch, in_use
from pigstream.model.types import Schema

FOLDER_OPTIONS = ("partition", "roll_size", "roll_age")
ROLL_SIZE, ROLL_AGE = "64MB", "10s"
_UNFINISHED = ".pigstream.unfinished-"
_UNITS = {"KB": 1 << 10, "MB": 1 << 20, "GB": 1 << 30}


class FolderSink:
    """One STORE. It writes rows of the schema that it was last asked to encode."""

    def __init__(
        self,
        location: str,
        recipe: Recipe,
        make: Callable[[Recipe], Storer],
        options: Mapping[str, str],
    ) -> None:
        self.name = name_of(location)
        self.roll_size = _bytes_in(options.get("roll_size", ROLL_SIZE))
        self.roll_age = parse_duration(options.get("roll_age", ROLL_AGE))
        self._shown, self._location = location, absolute(location)
        self._recipe, self._make, self._storer = recipe, make, make(recipe)
        self._partition = options.get("partition")
        self._schema: Schema = ()

    def encode(self, schema: Schema) -> dict[str, pl.Expr]:
        self._schema = schema
        described = pl.lit(layout.describe(self._recipe, schema), pl.Categorical)
        folders = {} if self._partition is None else hive.columns(schema, self._partition)
        return {**self._storer.encode(schema), **folders, LAYOUT: described}

    def printer(self, schema: Schema) -> Kernel | None:
        return None if self._partition else self._storer.printer(schema)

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
            if not belongs_to(folder, job):
                raise job.not_ours(f"the folder {self._shown}")

    def _check_replaceable(self, folder: Path) -> None:
        if not self._storer.overwrite:
            hint = "remove it, or STORE somewhere else"
            raise OutputExists(f"{self._shown} already exists", hint)
        if not is_url(folder) and Path.cwd().is_relative_to(folder.resolve()):
            raise OutputExists(f"will not overwrite {self._shown}: it holds the working folder")
        if is_url(folder) and "/" not in self._location.partition("://")[2].strip("/"):
            raise OutputExists(f"will not overwrite {self._shown}: it is a whole bucket")

    def open(self, job: JobId) -> FolderWriter:
        folder, sidecars = Path(self._location), self._storer.sidecars(self._schema)
        return FolderWriter(folder, job, partial(self._parts, folder), sidecars)

    def write_all(self, rows: pl.LazyFrame) -> None:
        self.check(None)
        staged = _uploaded if is_url(self._location) else _renamed
        with file_errors(f"write to {self._shown}"), staged(path_of(self._location)) as folder:
            if self._partition:
                self._write_partitions(rows, folder)
            else:
                self._storer.write_folder(rows, self._schema, folder)
            for name, data in self._storer.sidecars(self._schema).items():
                (folder / name).write_bytes(data)
            self.check(None)

    def _write_partitions(self, rows: pl.LazyFrame, folder: Path) -> None:
        encoded = checked(rows.select(*self.encode(self._schema))).drop(ERROR)
        for number, roll in enumerate(_rolls(encoded, self.roll_size)):
            for place, write in self._parts(folder, roll, f"part-m-{number:05}"):
                (folder / place.parent).mkdir(parents=True, exist_ok=True)
                with (folder / place).open("xb") as file:
                    write(file)

    def _parts(self, folder: Path, rows: pl.DataFrame, stem: str) -> Iterator[Part]:
        """Other STOREs, and earlier versions of this one, may have encoded some of the rows."""
        layouts, folds_case = rows[LAYOUT].unique(maintain_order=True), _folds_case(folder)
        for number, described in enumerate(layouts):
            recipe, schema = layout.understand(described)
            storer = self._storer if recipe == self._recipe else self._make(recipe)
            name = f"{stem}_{number}" if number else stem
            alike = rows if len(layouts) == 1 else rows.filter(pl.col(LAYOUT) == described)
            for outer, some in hive.split(alike, folds_case=folds_case):
                for inner, own in storer.split(some):
                    place = PurePath(*outer, *inner, name + storer.suffix)
                    yield place, partial(_write, storer, own, schema)


def _write(storer: Storer, rows: pl.DataFrame, schema: Schema, raw: IO[bytes]) -> None:
    with writing(raw, storer.compression) as file:
        storer.write([rows], schema, file)


def _rolls(rows: pl.LazyFrame, size: int) -> Iterator[pl.DataFrame]:
    chunks, total = [], 0
    for chunk in rows.collect_batches():
        chunks.append(chunk)
        if (total := total + int(row_sizes(chunk).sum())) >= size:
            yield pl.concat(chunks)
            chunks, total = [], 0
    if chunks:
        yield pl.concat(chunks)


def _folds_case(folder: Path) -> bool:
    """Whether its file system takes `a` and `A` for one name, as macOS's does."""
    named = (path for path in (folder, *folder.parents) if path.name.swapcase() != path.name)
    for path in named:
        other = path.with_name(path.name.swapcase())
        return other.exists() and other.samefile(path)
    return False


def _bytes_in(text: str) -> int:
    match = re.fullmatch(r"([0-9]{1,6})\s*([KMG]B)", text.strip().upper())
    if not match or not int(match[1]):
        hint = "write a whole number above 0 and a unit (KB, MB or GB), such as 64MB"
        raise ScriptError(f"{text!r} is not a size", hint)
    return int(match[1]) * _UNITS[match[2]]


@contextmanager
def _renamed(target: Path) -> Iterator[Path]:
    """An empty folder, which takes the target's place if all goes well."""
    nearest = next(parent for parent in target.parents if parent.exists())
    with _hidden_in(nearest) as hidden:
        new = Path(hidden, "new")
        new.mkdir()
        yield new
        (new / SUCCESS).touch()
        target.parent.mkdir(parents=True, exist_ok=True)
        if target.exists():
            target.rename(Path(hidden, "old"))
        new.rename(target)


@contextmanager
def _hidden_in(parent: Path) -> Iterator[str]:
    """A temporary folder, locked before it is filled. Those that killed runs left go."""
    for left in parent.glob(f"{_UNFINISHED}*"):
        with suppress(OSError):
            if os.listdir(left) and not in_use(str(left)):
                shutil.rmtree(left)
    with tempfile.TemporaryDirectory(prefix=_UNFINISHED, dir=parent) as hidden:
        lock = os.open(hidden, os.O_RDONLY)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield hidden
        finally:
            shutil.rmtree(hidden, ignore_errors=True)
            os.close(lock)


@contextmanager
def _uploaded(target: Any) -> Iterator[Path]:
    """An object store cannot rename, so a local folder is copied there, with _SUCCESS last."""
    with Scratch() as scratch:
        yield Path(scratch)
        files = sorted(file for file in Path(scratch).rglob("*") if file.is_file())
        Path(scratch, SUCCESS).touch()
        if target.exists():
            remove(target)
        try:
            for file in [*files, Path(scratch, SUCCESS)]:
                copy = target.joinpath(*file.relative_to(scratch).parts)
                if not {"s3", "gs"}.intersection(target.fs.protocol):  # it would make a bucket
                    copy.parent.mkdir(parents=True, exist_ok=True)
                with file.open("rb") as source, copy.open("wb") as destination:
                    shutil.copyfileobj(source, destination)
        except BaseException:
            with suppress(OSError):
                remove(target)
            raise
