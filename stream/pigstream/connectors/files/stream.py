import codecs
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
import polars as pl

from pigstream.connectors.decoding import Decoder
from pigstream.connectors.files.paths import file_errors, list_files, name_of
from pigstream.model.connectors import OFFSET, PARTITION, Chunk, Extent, Timing, Wanted
from pigstream.model.errors import JobError

CHUNK_BYTES = 16 << 20
BLOCK_BYTES = 32 << 10
LONGEST_LINE = 64 << 20


@dataclass(frozen=True)
class FileStream:
    """Lines of files. Each file is a partition, whose positions count bytes."""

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
            if not file.is_file():
                raise JobError(
                    f"{file} is not a regular file", "a stream must be able to read it again"
                )
            size = file.stat().st_size
            extents[str(file)] = Extent(f"{size} bytes", 0, size, rows_per_offset=0.02)
        return extents

    def open(
        self, wanted: Sequence[Wanted], starts: Mapping[str, int], stops: Mapping[str, int]
    ) -> "FileReader":
        return FileReader(self.decoder, wanted, {name: stops[name] for name in starts})


class FileReader:
    """Reads files from their starts, one after another. A row's OFFSET is its line number."""

    def __init__(self, decoder: Decoder, wanted: Sequence[Wanted], sizes: dict[str, int]) -> None:
        self._decoder, self._wanted = decoder, wanted
        self._unread = sum(sizes.values())
        self._blocks = (block for name, size in sizes.items() for block in _blocks(name, size))

    def read(self, limit: int, paused: Collection[str]) -> Chunk:
        positions: dict[str, int] = {}
        records: list[bytes] = []
        places, size = [], 0
        for block in self._blocks:
            positions[block.file] = block.position
            numbers = np.arange(len(block.lines)) + block.first_line
            places.append(np.stack([np.full_like(numbers, len(positions) - 1), numbers]))
            records += block.lines
            size += block.size
            if size >= CHUNK_BYTES or len(records) >= limit:
                break
        self._unread -= size
        chunk = Chunk(list(positions), None, positions, backlog=self._unread // 50)
        if records:
            table = np.concatenate(places, axis=1)
            if self._decoder.format.by_name and not all(map(bytes.strip, records)):
                filled = [bool(record.strip()) for record in records]  # a blank line is no record
                table, records = table[:, filled], list(compress(records, filled))
            rows = self._decoder.decode(records, self._wanted)
            chunk.rows = rows.hstack([pl.Series(PARTITION, table[0]), pl.Series(OFFSET, table[1])])
        return chunk

    def close(self) -> None:
        self._blocks.close()


@dataclass(frozen=True)
class _Block:
    file: str
    lines: list[bytes]
    first_line: int
    size: int
    position: int


def _blocks(name: str, size: int) -> Iterator[_Block]:
    position, line = 0, 1
    with file_errors(f"read {name}"), open(name, "rb") as file:
        while position < size:
            data = file.read(min(BLOCK_BYTES, size - position))
            rest = file.readline(min(LONGEST_LINE, size - position - len(data)))
            if len(rest) == LONGEST_LINE:
                raise JobError(
                    f"{name} has a line longer than the limit of {LONGEST_LINE >> 20} MiB"
                )
            if not data:
                raise JobError(f"{name} became shorter while it was being read")
            data += rest
            lines = (data if position else data.removeprefix(codecs.BOM_UTF8)).splitlines()
            position += len(data)
            yield _Block(name, lines, line, len(data), position)
            line += len(lines)
