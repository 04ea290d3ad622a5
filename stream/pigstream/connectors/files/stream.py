"""FileStream: files as a bounded stream."""

from collections.abc import Collection, Generator, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from pigstream.connectors.decoding import Decoder
from pigstream.connectors.files.paths import file_errors, list_files, name_of, path_of
from pigstream.model.connectors import PARTITION, Chunk, Extent, Timing, Wanted
from pigstream.model.errors import JobError

CHUNK_BYTES = 16 << 20
BLOCK_BYTES = 4 << 20
BYTES_IN_A_ROW = 50  # a guess, for saying how much is left


@dataclass(frozen=True)
class FileStream:
    """Each file is a partition. Its position reaches its size once all of it is read."""

    location: str
    decoder: Decoder
    interval: int | None = None
    starts_at_end: bool = False

    @property
    def name(self) -> str:
        return name_of(self.location)

    @property
    def timing(self) -> Timing:
        return self.decoder.timing

    def partitions(self) -> dict[str, Extent]:
        extents = {}
        for file in list_files(self.location):
            with file_errors(f"read {file}"):
                if not file.is_file():
                    hint = "a stream must be able to read it again"
                    raise JobError(f"{file} is not a regular file", hint)
                size = file.stat().st_size
            extents[str(file)] = Extent(f"{size} bytes", 0, size, 1 / BYTES_IN_A_ROW)
        return extents

    def open(
        self, wanted: Sequence[Wanted], starts: Mapping[str, int], stops: Mapping[str, int]
    ) -> "FileReader":
        return FileReader(self.decoder, wanted, {name: stops[name] for name in starts})


@dataclass(frozen=True)
class _Piece:
    file: str
    rows: pl.DataFrame | None
    position: int


class FileReader:
    """Reads files from their starts, one after another. A row's OFFSET is its line number."""

    def __init__(self, decoder: Decoder, wanted: Sequence[Wanted], sizes: dict[str, int]) -> None:
        self._decoder, self._wanted = decoder, wanted
        self._unread = sum(sizes.values())
        self._room = 1
        """The rows that the chunk being made can still take."""
        self._pieces = self._cut(sizes)

    def read(self, limit: int, paused: Collection[str]) -> Chunk:
        positions: dict[str, int] = {}
        frames, size, self._room = [], 0.0, limit
        for piece in self._pieces:
            positions[piece.file] = piece.position
            if (rows := piece.rows) is not None:
                partition = pl.lit(len(positions) - 1, pl.Int64).alias(PARTITION)
                frames.append(rows.with_columns(partition))
                size, self._room = size + rows.estimated_size(), self._room - rows.height
            if size >= CHUNK_BYTES or self._room <= 0:
                break
        rows = pl.concat(frames) if frames else None
        return Chunk(list(positions), rows, positions, backlog=self._unread // BYTES_IN_A_ROW)

    def close(self) -> None:
        self._pieces.close()

    def _cut(self, sizes: Mapping[str, int]) -> Generator[_Piece]:
        for name, size in sizes.items():
            position = 0
            for rows in (
                self._decoder.read(path_of(name), self._wanted, BLOCK_BYTES) if size else ()
            ):
                while rows.height:
                    some, rows = rows[: self._room], rows[self._room :]
                    step = min(some.height * BYTES_IN_A_ROW, size - 1 - position)
                    position, self._unread = position + step, self._unread - step
                    yield _Piece(name, some, position)
            if size:
                self._unread -= size - position
                yield _Piece(name, None, size)
