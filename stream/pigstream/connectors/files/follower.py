"""Reads followed files in turns, and looks for changes to them."""

import logging
import os
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from pigstream.connectors.files.appended import Appended, Records
from pigstream.connectors.files.marks import Mark
from pigstream.connectors.files.paths import file_errors
from pigstream.connectors.files.stream import BLOCK_BYTES, BYTES_IN_A_ROW, CHUNK_BYTES
from pigstream.model.connectors import OFFSET, PARTITION, Chunk, Wanted
from pigstream.model.errors import JobError

if TYPE_CHECKING:
    from pigstream.connectors.files.followed import FollowedFiles

log = logging.getLogger("pigstream")

WHOLE = 1 << 50
"""The offset at the end of a file that is taken whole."""
LOOK_SECONDS = 0.1
_MOST_FILES = 500  # in one chunk
_LEAST_BYTES = 1 << 14


@dataclass
class FollowedFile:
    mark: Mark
    position: int
    stop: int | None
    lines: Appended | None
    """None if it is taken whole."""
    size: int = 0
    examined: int = 0
    """Up to here there is no more than part of a record."""
    pieces: Iterator[pl.DataFrame] | None = None

    @property
    def unread(self) -> int:
        """In bytes."""
        if self.lines is None:
            return 0 if self.position == WHOLE else self.mark.length
        return 0 if self.size == self.examined else max(0, self.size - self.position)


class Follower:
    def __init__(
        self,
        stream: "FollowedFiles",
        wanted: Sequence[Wanted],
        files: dict[str, FollowedFile],
        now: Callable[[], int],
        *,
        discovers: bool,
    ) -> None:
        self._stream, self._wanted, self._files = stream, wanted, files
        self._now, self._discovers = now, discovers
        self._turns: list[str] = []  # the files with something to read, the longest waiting first
        self._looked_at = 0
        self._next_look = 0.0
        self._row_bytes: float = BYTES_IN_A_ROW

    def read(self, limit: int, paused: Collection[str]) -> Chunk:
        chunk = Chunk([], None, {})
        with file_errors(f"read {self._stream.location}"):
            if not self._due(paused):
                time.sleep(max(0, min(self._next_look - time.monotonic(), LOOK_SECONDS)))
            if time.monotonic() >= self._next_look:
                self._look(chunk)
            self._read_due(chunk, limit, paused)
        for name in chunk.positions:
            file = self._files.get(name)
            if self._discovers and not (file and file.unread):
                chunk.caught_up[name] = self._looked_at
            if file:
                chunk.identities[name] = file.mark.identity
        chunk.backlog = int(sum(self._files[n].unread for n in self._turns) / self._row_bytes)
        return chunk

    def close(self) -> None:
        self._files.clear()

    def _due(self, paused: Collection[str]) -> list[str]:
        """Whole files are read one at a time and never paused, since each open one takes memory."""
        whole = [name for name in self._turns if self._files[name].lines is None]
        begun = [name for name in whole if self._files[name].pieces]
        lines = [name for name in self._turns if self._files[name].lines and name not in paused]
        return [*lines, *(begun or whole)[:1]]

    def _look(self, chunk: Chunk) -> None:
        began, self._looked_at = time.monotonic(), self._now()
        found, listed = self._stream.look({name: file.mark for name, file in self._files.items()})
        for name in [name for name in self._files if name not in found]:
            file = self._files.pop(name)
            chunk.left.append(name)
            if file.unread or file.size > file.position:
                log.warning("%s was removed or cut short before all was read", file.mark.path)
        for name, mark in found.items():
            if name not in self._files and self._discovers:
                self._files[name] = self._stream.begin(mark, 0, None)
                chunk.joined.append(name)
            if known := self._files.get(name):
                known.mark, chunk.positions[name] = mark, known.position
                with suppress(FileNotFoundError):
                    size = (listed.get(mark.path) or os.stat(mark.path)).st_size
                    known.size = size if known.stop is None else known.stop
        if self._discovers:
            chunk.positions[self._stream.name] = 0
        turns = dict.fromkeys([*self._turns, *self._files])
        self._turns = [name for name in turns if name in self._files and self._files[name].unread]
        # Looking at very many files takes no more than a small share of the time.
        self._next_look = began + max(LOOK_SECONDS, 10 * (time.monotonic() - began))

    def _read_due(self, chunk: Chunk, limit: int, paused: Collection[str]) -> None:
        due, frames = self._due(paused), []
        budget = min(int(limit * self._row_bytes), CHUNK_BYTES)
        share = max(min(budget, _LEAST_BYTES), min(budget // max(len(due), 1), BLOCK_BYTES))
        alike: dict[object, list[tuple[int, Appended, Records]]] = defaultdict(list)
        served: list[str] = []
        for number, name in enumerate(due[:_MOST_FILES]):
            file = self._files[name]
            if file.lines and (found := self._lines(file, share)) and found.records:
                alike[file.lines.layout].append((number, file.lines, found))
                limit, budget = limit - len(found.records), budget - len(found.data)
            elif not file.lines and (rows := self._piece(file)) is not None:
                frames.append(rows.with_columns(pl.lit(number, pl.Int64).alias(PARTITION)))
            chunk.positions[name] = file.position
            served.append(name)
            if limit <= 0 or budget <= 0:
                break
        frames += map(self._decode, alike.values())
        waiting = [name for name in self._turns if name not in served]
        self._turns = waiting + [name for name in served if self._files[name].unread]
        chunk.partitions = served
        chunk.rows = pl.concat(f.select(frames[0].columns) for f in frames) if frames else None

    def _decode(self, parts: Sequence[tuple[int, Appended, Records]]) -> pl.DataFrame:
        """Many files' records at once, since a call costs as much as thousands of rows."""
        numbers, readers, found = zip(*parts, strict=True)
        records = list(chain.from_iterable(each.records for each in found))
        return self._stream.decoder.decode(records, self._wanted, readers[0].decode).with_columns(
            pl.Series(OFFSET, np.concatenate([each.offsets for each in found])),
            pl.Series(PARTITION, np.repeat(numbers, [len(each.records) for each in found])),
        )

    def _lines(self, file: FollowedFile, size: int) -> Records | None:
        assert file.lines
        mark, start = file.mark, file.position
        again = start < mark.length
        end = min(file.size, mark.length) if again else file.size
        with suppress(FileNotFoundError), open(mark.path, "rb") as data:
            found = file.lines.read(data, start, end, size, final=again or file.stop is not None)
            # Checked after the read, so that a file which changed meanwhile is not mixed in.
            stat, edges = os.fstat(data.fileno()), mark.edges(data)
            if stat.st_ino == mark.inode and mark.fits(edges) and stat.st_size >= end:
                file.position += len(found.data)
                file.examined = 0 if found.data else file.size
                if not again:
                    file.mark = mark.extended(edges, found.data, stat.st_mtime_ns)
                if found.records:
                    self._row_bytes = len(found.data) / len(found.records)
                return found
            if stat.st_ino == mark.inode and file.stop is not None and mark.fits(edges):
                raise JobError(f"{mark.path} was cut short while it was read", "run the job again")
        self._next_look = 0
        return None

    def _piece(self, file: FollowedFile) -> pl.DataFrame | None:
        if file.pieces is None and not os.path.exists(file.mark.path):
            self._next_look = 0
            return None
        file.pieces = file.pieces or self._pieces(Path(file.mark.path), file.position)
        if (rows := next(file.pieces, None)) is None:
            file.position, file.pieces = WHOLE, None
        elif rows.height:
            file.position = rows[OFFSET][-1] + 1
        return rows

    def _pieces(self, path: Path, start: int) -> Iterator[pl.DataFrame]:
        row = 0
        for rows in self._stream.decoder.read(path, self._wanted, BLOCK_BYTES):
            numbers = pl.int_range(row, row := row + rows.height).alias(OFFSET)
            yield rows.with_columns(numbers).filter(pl.col(OFFSET) >= start)
