"""`FileStream('follow=true')`: files that appear and grow.

Each file is a partition, whose offsets are bytes. In a file that is taken whole they count rows,
and reach WHOLE at its end. One more partition, with no rows, stands for the files yet to come.
"""

import logging
import os
import secrets
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from pigstream.connectors.decoding import Decoder
from pigstream.connectors.files import marks
from pigstream.connectors.files.appended import Appended, end_of_lines, is_appendable
from pigstream.connectors.files.compression import is_compressed
from pigstream.connectors.files.marks import Mark
from pigstream.connectors.files.paths import file_errors, is_url, list_files, parts_of
from pigstream.connectors.files.stream import BLOCK_BYTES, BYTES_IN_A_ROW, CHUNK_BYTES, FileStream
from pigstream.connectors.formats.parquet import Parquet
from pigstream.model.connectors import OFFSET, PARTITION, Chunk, Extent, Wanted
from pigstream.model.errors import JobError, ScriptError
from pigstream.model.options import choice

log = logging.getLogger("pigstream")

WHOLE = 1 << 50
LOOK_SECONDS = 0.1
SETTLE_SECONDS = 1.0
"""A file that is taken whole is complete once it has not changed for this long."""
_CHUNK_SECONDS = 0.25
_LEAST_BYTES = 1 << 14


def files_of(location: str, decoder: Decoder, interval: int | None) -> FileStream:
    return (FollowedFiles if decoder.timing.live else FileStream)(location, decoder, interval)


@dataclass(frozen=True)
class FollowedFiles(FileStream):
    def __post_init__(self) -> None:
        if any(map(is_url, parts_of(self.location))):
            raise ScriptError("follow=true is only for local files")

    @property
    def may_lose(self) -> bool:
        return choice(self.decoder.options, "lost", ["fail", "skip"]) == "skip"

    def partitions(self) -> dict[str, Extent]:
        return {self.name: Extent("", 0, 0)}

    def find(self, known: Mapping[str, str] | None) -> dict[str, Extent]:
        if known is None and not set(self.location) & set("*?[{"):
            list_files(self.location)  # refuses a misspelt name
        with file_errors(f"read {self.location}"):
            files = marks.listing(self.location)
            if any(self._is_whole(path) and _is_fresh(stat) for path, stat in files.items()):
                time.sleep(SETTLE_SECONDS)  # or `--drain` would miss a file that was just written
            found, _ = self.look({name: Mark.of(mark) for name, mark in (known or {}).items()})
            return {name: self._extent(mark) for name, mark in found.items()}

    def follow(
        self,
        wanted: Sequence[Wanted],
        identities: Mapping[str, str],
        starts: Mapping[str, int],
        stops: Mapping[str, int],
        now: Callable[[], int],
    ) -> "Follower":
        files = {
            name: self.begin(Mark.of(identities[name]), start, stops.get(name))
            for name, start in starts.items()
            if name != self.name
        }
        return Follower(self, wanted, files, now, discovers=self.name in starts)

    def look(self, known: Mapping[str, Mark]) -> tuple[dict[str, Mark], marks.Listing]:
        """The known files that still exist, and the new ones that can be read."""
        files = marks.listing(self.location)
        found, new = marks.trace(known, files)
        for mark in found.values():
            stat = files.get(mark.path)
            if stat and self._is_whole(mark.path) and stat.st_size > mark.length:
                hint = "move it away; write files under a name that starts with . and rename them"
                raise JobError(f"{mark.path} has grown since it was taken whole", hint)
        for path, stat in new.items():
            with suppress(FileNotFoundError):
                if first := self._first_mark(path, stat):
                    found[f"{path}#{secrets.token_hex(4)}"] = first
        return found, files

    def begin(self, mark: Mark, start: int, stop: int | None) -> "_File":
        lines = None if self._is_whole(mark.path) else Appended(self.decoder.options)
        return _File(mark, start, stop, lines)

    def _is_whole(self, path: str) -> bool:
        return not is_appendable(self.decoder.options) or is_compressed(Path(path))

    def _first_mark(self, path: str, stat: os.stat_result) -> Mark | None:
        if not stat.st_size:
            return None
        if not self._is_whole(path):
            return Mark(path, stat.st_ino)
        with open(path, "rb") as file:
            mark = marks.whole_mark(path, file)
            if isinstance(self.decoder.format, Parquet):
                complete = mark.length > 8 and mark.edges(file)[1].endswith(b"PAR1")
            else:
                complete = not _is_fresh(os.fstat(file.fileno()))
        return mark if complete else None

    def _extent(self, mark: Mark) -> Extent:
        if self._is_whole(mark.path):
            return Extent(mark.identity, 0, WHOLE, mark.length / BYTES_IN_A_ROW / WHOLE)
        end = mark.length
        with suppress(FileNotFoundError), open(mark.path, "rb") as file:
            end = max(end, end_of_lines(file, os.fstat(file.fileno()).st_size))
        return Extent(mark.identity, 0, end, 1 / BYTES_IN_A_ROW)


def _is_fresh(stat: os.stat_result) -> bool:
    return abs(time.time() - stat.st_mtime) < SETTLE_SECONDS


@dataclass
class _File:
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
        stream: FollowedFiles,
        wanted: Sequence[Wanted],
        files: dict[str, _File],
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
        due, names, frames = self._due(paused), list[str](), []
        budget = min(int(limit * self._row_bytes), CHUNK_BYTES)
        share = max(min(budget, _LEAST_BYTES), min(budget // max(len(due), 1), BLOCK_BYTES))
        deadline = time.monotonic() + _CHUNK_SECONDS
        for name in due:
            file = self._files[name]
            rows = self._lines(file, share) if file.lines else self._piece(file)
            chunk.positions[name] = file.position
            self._turns.remove(name)
            self._turns += [name] if file.unread else []
            if rows is not None and rows.height:
                frames.append(rows.with_columns(pl.lit(len(names), pl.Int64).alias(PARTITION)))
                names.append(name)
                limit -= rows.height
            if limit <= 0 or time.monotonic() > deadline:
                break
        chunk.partitions = names
        chunk.rows = pl.concat(f.select(frames[0].columns) for f in frames) if frames else None

    def _lines(self, file: _File, size: int) -> pl.DataFrame | None:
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
                if not found.records:
                    return None
                self._row_bytes = len(found.data) / len(found.records)
                rows = self._stream.decoder.decode(found.records, self._wanted, file.lines.decode)
                return rows.with_columns(pl.Series(OFFSET, found.offsets))
            if stat.st_ino == mark.inode and file.stop is not None and mark.fits(edges):
                raise JobError(f"{mark.path} was cut short while it was read", "run the job again")
        self._next_look = 0
        return None

    def _piece(self, file: _File) -> pl.DataFrame | None:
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
