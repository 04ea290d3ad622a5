"""A stream's folder. The files of one roll come out exactly once, by three steps:

1. They are written and synced in a hidden folder that is this writer's own.
2. One rename makes their subfolder the marker, `.pigstream-INSTANCE-CHUNK`. From then on the
   chunks up to that one are out.
3. Each file is renamed from the marker to its place. Whoever resumes does the rest of these.
   An empty file, `.pigstream-INSTANCE-CHUNK.done`, then takes over as the marker.

A writer that resumes takes away the hidden folders of those before it. Every change that they
could still make is a rename from there, or to there, so they can make none.
"""

import json
import os
import re
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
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
_WRITING = ".pigstream.writing-"
_MARKER = re.compile(r"\.pigstream-(\w+)-([0-9]+)(\.done)?")
_DONE = ".done"
_PLACES = ".places"  # in a marker: where the files `.0`, `.1`, ... belong

Part = tuple[PurePath, Callable[[IO[bytes]], None]]
"""A file's place in the folder, and what writes it."""


def belongs_to(folder: Path, job: JobId) -> bool:
    """Whether it holds this state's output and no other's, or nothing."""
    names = os.listdir(folder)
    if owners := {marker[1] for marker in map(_MARKER.fullmatch, names) if marker}:
        return owners == {job.instance}
    return all(name.startswith(_WRITING) for name in names)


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
        self._own = folder / f"{_WRITING}{uuid.uuid4().hex}"
        with self._writing():
            new = [path for path in (folder, *folder.parents) if not path.exists()]
            self._earlier = list(folder.glob(f"{_WRITING}*"))
            self._own.mkdir(parents=True)
            for path in new:
                _sync(path.parent)

    def resume(self, known: int, committed: int) -> int:
        with self._writing():
            if not belongs_to(self._folder, self._job):
                raise self._job.not_ours(f"the folder {self._folder}")
            for earlier in self._earlier:
                self._take_away(earlier)
            if not self._markers():
                self._mark(known, [])
            if (last := max(self._markers().values())) > committed:
                return last
            self._take_away(self._folder / SUCCESS)
            for name, data in {OWNER: b"", **self._sidecars}.items():
                self._put(name, data)
            self._hand_out(last)
            return last

    def publish(self, number: int, chunk: pl.DataFrame) -> None:
        with self._writing():
            self._mark(number, self._parts(chunk, f"part-{number:010}"))
            self._hand_out(number)

    def close(self, ended: bool) -> None:
        try:
            if ended:
                with self._writing():
                    self._put(SUCCESS, b"")
        finally:
            shutil.rmtree(self._own, ignore_errors=True)

    def _mark(self, number: int, parts: Iterable[Part]) -> None:
        roll = self._own / "roll"
        roll.mkdir()
        places: list[str] = []
        for place, write in parts:
            if os.path.lexists(self._folder / place):
                hint = "move it away, or write somewhere else"
                raise JobError(f"will not replace {self._folder / place}", hint)
            with _synced(roll / f".{len(places)}") as file:
                write(file)
            places.append(str(place))
        with _synced(roll / _PLACES) as file:
            file.write(json.dumps(places).encode())
        _sync(roll)
        roll.rename(self._marker(number))
        _sync(self._folder)

    def _hand_out(self, number: int) -> None:
        """Two writers may do this at once: a rename uses up its source, so one of them wins."""
        marker = self._marker(number)
        changed: set[PurePath] = set()
        try:
            places = json.loads((marker / _PLACES).read_bytes())
        except FileNotFoundError:
            places = []
        for index, place in enumerate(map(PurePath, places)):
            if (file := marker / f".{index}").exists():
                (self._folder / place.parent).mkdir(parents=True, exist_ok=True)
                try:
                    file.rename(self._folder / place)
                except FileNotFoundError:
                    if file.exists():
                        raise
                changed.update(place.parents)
        for subfolder in changed:
            with suppress(FileNotFoundError):  # a reader has taken it already
                _sync(self._folder / subfolder)
        self._put(done := marker.name + _DONE, b"")
        for name, other in self._markers().items():
            if other <= number and name != done:
                self._take_away(self._folder / name)

    def _markers(self) -> dict[str, int]:
        markers = map(_MARKER.fullmatch, os.listdir(self._folder))
        return {marker[0]: int(marker[2]) for marker in markers if marker}

    def _marker(self, number: int) -> Path:
        return self._folder / f"{OWNER}-{self._job.instance}-{number}"

    def _put(self, name: str, data: bytes) -> None:
        with _synced(hidden := self._own / ".file") as file:
            file.write(data)
        hidden.replace(self._folder / name)
        _sync(self._folder)

    def _take_away(self, path: Path) -> None:
        """All at once, as the folder's readers and its other writers see it."""
        (bin := self._own / uuid.uuid4().hex).mkdir()
        with suppress(FileNotFoundError):
            path.rename(bin / ".old")
        shutil.rmtree(bin, ignore_errors=True)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with file_errors(f"write to {self._folder}"):
            yield


@contextmanager
def _synced(path: Path) -> Iterator[IO[bytes]]:
    with path.open("wb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
