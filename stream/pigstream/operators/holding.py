"""Keeping a relation for several readers: in memory while it is small, and then on disk."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl

from pigstream.model.scratch import Scratch

MEMORY_BYTES = 256 << 20


class Holder:
    """What it holds lasts as long as it does."""

    def __init__(self) -> None:
        self._in_memory = 0.0
        self._folder: Scratch | None = None
        self._files = 0

    def hold(self, parts: Iterable[pl.DataFrame], empty: pl.DataFrame) -> pl.LazyFrame:
        kept, size = [empty], 0.0
        waiting: list[pl.DataFrame] = []
        files: list[Path] = []
        for part in parts:
            if not files and not waiting and self._in_memory + part.estimated_size() < MEMORY_BYTES:
                kept.append(part)
                self._in_memory += part.estimated_size()
                continue
            waiting.append(part)
            if (size := size + part.estimated_size()) > MEMORY_BYTES / 8:
                files.append(self._write(waiting))
                waiting, size = [], 0
        files += [self._write(waiting)] if waiting else []
        in_memory = pl.concat(kept).lazy()
        return pl.concat([in_memory, pl.scan_ipc(files, glob=False)]) if files else in_memory

    def _write(self, parts: list[pl.DataFrame]) -> Path:
        self._folder = self._folder or Scratch()
        self._files += 1
        path = Path(self._folder.name, f"{self._files}.arrow")
        pl.concat(parts).write_ipc(path, compression="lz4")
        return path
