"""A stream's folder. The files of one roll come out exactly once, by three steps:

1. They are written and synced in a hidden folder that is this writer's own.
2. One rename from there makes the marker, `.pigstream-INSTANCE-CHUNK`, which lists their places.
   From then on the chunks up to that one count as out.
3. Each file is renamed to its place, and the marker is emptied. Whoever resumes finishes this.

A writer that resumes first renames the hidden folders of those before it. Every change that they
could still make is a rename from there, or to there, so they can make none.
"""

import json
import os
import re
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path, PurePath
from typing import IO

import polars as pl

from pigstream.connectors.files.paths import file_errors
from pigstream.model.connectors import JobId
from pigstream.model.errors import JobError

OWNER = ".pigstream"
"""Marks a folder that a stream writes. It is empty, so readers of a whole folder pass over it."""
SUCCESS = "_SUCCESS"
_WRITING, _FENCED = ".pigstream.writing-", ".pigstream.fenced-"
_MARKER = re.compile(r"\.pigstream-(\w+)-([0-9]+)")
_SYNCS_AT_ONCE = 16

Part = tuple[PurePath, Callable[[IO[bytes]], None]]
"""A file's place in the folder, and what writes it."""


def belongs_to(folder: Path, job: JobId) -> bool:
    """Whether it holds this state's output and no other's, or nothing."""
    names = os.listdir(folder)
    if owners := {marker[1] for marker in map(_MARKER.fullmatch, names) if marker}:
        return owners == {job.instance}
    return all(name.startswith((_WRITING, _FENCED)) for name in names)


class FolderWriter:
    def __init__(
        self,
        folder: Path,
        job: JobId,
        parts: Callable[[pl.DataFrame, str], Iterator[Part]],
        sidecars: Mapping[str, bytes],
    ) -> None:
        """Those that it finds here are earlier writers, if the job is still ours afterwards."""
        self._folder, self._job, self._parts, self._sidecars = folder, job, parts, sidecars
        self._name = uuid.uuid4().hex
        self._own = folder / f"{_WRITING}{self._name}"
        self._owes = False
        """Whether a marker may list files that are still in its own folder."""
        with self._writing():
            new = [path for path in (folder, *folder.parents) if not path.exists()]
            found = (*folder.glob(f"{_WRITING}*"), *folder.glob(f"{_FENCED}*"))
            self._earlier = {path.name.partition("-")[2] for path in found}
            self._own.mkdir(parents=True)
            for path in new:
                _sync(path.parent)

    def resume(self, known: int, committed: int) -> int:
        with self._writing():
            if not belongs_to(self._folder, self._job):
                raise self._job.not_ours(f"the folder {self._folder}")
            if (last := max(self._markers(), default=known)) > committed:
                return last  # the job will stop, and had better leave a newer writer alone
            for writer in self._earlier:
                with suppress(FileNotFoundError):
                    (self._folder / f"{_WRITING}{writer}").rename(self._fenced(writer))
            last = max(self._markers(), default=known)
            with suppress(FileNotFoundError):
                if listed := self._marker(last).read_bytes():
                    writer, places = json.loads(listed)
                    self._hand_out(self._fenced(writer), places)
            self._settle(last)
            for writer in self._earlier:
                shutil.rmtree(self._fenced(writer), ignore_errors=True)
            self._take_away(self._folder / SUCCESS)
            for name, data in {OWNER: b"", **self._sidecars}.items():
                self._put(self._folder / name, data)
            return last

    def publish(self, number: int, chunk: pl.DataFrame) -> None:
        with self._writing():
            places = self._write(self._parts(chunk, f"part-{number:010}"))
            self._owes = True
            self._put(self._marker(number), json.dumps([self._name, places]).encode())
            self._hand_out(self._own, places)
            self._settle(number)
            self._owes = False

    def close(self, ended: bool) -> None:
        try:
            if ended:
                with self._writing():
                    self._put(self._folder / SUCCESS, b"")
        finally:
            if not self._owes:
                shutil.rmtree(self._own, ignore_errors=True)

    def _write(self, parts: Iterable[Part]) -> list[str]:
        """As `.0`, `.1` and so on. Returns where they belong."""
        places: list[str] = []
        for place, write in parts:
            if os.path.lexists(self._folder / place):
                hint = "move it away, or write somewhere else"
                raise JobError(f"will not replace {self._folder / place}", hint)
            with (self._own / f".{len(places)}").open("wb") as file:
                write(file)
            places.append(str(place))
        _sync_all([*self._own.iterdir(), self._own])
        return places

    def _hand_out(self, source: Path, places: Sequence[str]) -> None:
        """Two writers may do this at once: a rename uses up its source, so one of them wins."""
        for index, place in enumerate(places):
            if (file := source / f".{index}").exists():
                try:
                    (self._folder / place).parent.mkdir(parents=True, exist_ok=True)
                    file.rename(self._folder / place)
                except FileNotFoundError as error:
                    if file.exists():
                        raise OSError(f"the folder of {place} was removed") from error
        changed = {parent for place in places for parent in PurePath(place).parents}
        _sync_all([self._folder / subfolder for subfolder in changed])

    def _settle(self, number: int) -> None:
        self._put(self._marker(number), b"")
        for earlier in self._markers():
            if earlier < number:
                self._take_away(self._marker(earlier))

    def _markers(self) -> list[int]:
        markers = map(_MARKER.fullmatch, os.listdir(self._folder))
        return [int(marker[2]) for marker in markers if marker]

    def _marker(self, number: int) -> Path:
        return self._folder / f"{OWNER}-{self._job.instance}-{number}"

    def _fenced(self, writer: str) -> Path:
        return self._folder / f"{_FENCED}{writer}"

    def _put(self, path: Path, data: bytes) -> None:
        (hidden := self._own / ".new").write_bytes(data)
        _sync(hidden)
        hidden.replace(path)
        _sync(self._folder)

    def _take_away(self, file: Path) -> None:
        with suppress(FileNotFoundError):
            file.replace(self._own / ".old").unlink()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with file_errors(f"write to {self._folder}"):
            yield


def _sync_all(paths: list[Path]) -> None:
    """Side by side, so that the file system can serve many with one wait for the disk."""
    with ThreadPoolExecutor(_SYNCS_AT_ONCE) as pool:
        list(pool.map(_sync, paths))


def _sync(path: Path) -> None:
    with suppress(FileNotFoundError):  # a reader, or a newer writer, has taken it
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
