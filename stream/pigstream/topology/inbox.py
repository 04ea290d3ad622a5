"""Rows that wait for their batch to close."""

import itertools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from pigstate import batches
from pigstate.batches import Ints
from pigstream.operators.scope import Rows, Scope
from pigstream.plan.nodes import Group, Order
from pigstream.topology import combiners

_RECOMBINED_ROWS = 2_000_000
_MOST_PIECES = 256
_files = itertools.count()


@dataclass
class _Piece:
    """A frame in batch order, or the file that it was spilled to."""

    rows: pl.DataFrame | Path
    batches: Ints
    """Those not taken yet."""
    starts: Ints
    """Of each of them, and then the end."""

    @classmethod
    def of(cls, frame: pl.DataFrame) -> "_Piece":
        frame = batches.in_order(frame)
        numbers = batches.numbers(frame)
        starts = batches.run_starts(numbers)
        return cls(frame, numbers[starts], np.r_[starts, len(numbers)])

    def first(self, count: int) -> pl.LazyFrame:
        frame = pl.scan_ipc(self.rows, glob=False) if isinstance(self.rows, Path) else self.rows
        return frame.slice(int(self.starts[0]), int(self.starts[count] - self.starts[0])).lazy()


class Inbox:
    def __init__(self, empty: pl.DataFrame, combiner: Group | Order | None = None) -> None:
        self._empty, self._combiner = empty, combiner
        self._pieces: list[_Piece] = []
        self._settled_rows = 0

    @property
    def size(self) -> int:
        """Bytes in memory."""
        return sum(int(frame.estimated_size()) for frame in self._in_memory())

    def add(self, frame: pl.DataFrame) -> None:
        if frame.height:
            self._pieces.append(
                _Piece.of(frame.rename(dict(zip(frame.columns, self._empty.columns, strict=True))))
            )
        frames = self._in_memory()
        rows = sum(frame.height for frame in frames)
        grown = self._combiner and rows > 2 * self._settled_rows + _RECOMBINED_ROWS
        if grown or len(frames) > _MOST_PIECES:
            self._settle()

    def counts(self, before: int | None) -> list[tuple[Ints, Ints]]:
        """Batches that have rows, and how many. A batch may be listed more than once."""
        counts = []
        for piece in self._pieces:
            count = len(piece.batches) if before is None else np.searchsorted(piece.batches, before)
            counts.append((piece.batches[:count], np.diff(piece.starts[: count + 1])))
        return counts

    def take(self, last: int) -> pl.LazyFrame:
        """Remove and return the rows of every batch up to this one."""
        frames = [self._empty.lazy()]
        for piece in self._pieces:
            if count := int(np.searchsorted(piece.batches, last, "right")):
                taken = piece.first(count)
                frames.append(taken.collect().lazy() if isinstance(piece.rows, Path) else taken)
                piece.batches, piece.starts = piece.batches[count:], piece.starts[count:]
                if isinstance(piece.rows, Path) and not len(piece.batches):
                    piece.rows.unlink()
        self._pieces = [piece for piece in self._pieces if len(piece.batches)]
        self._settled_rows = min(self._settled_rows, sum(f.height for f in self._in_memory()))
        return pl.concat(frames)

    def spill(self, folder: Path) -> None:
        if piece := self._settle():
            path = folder / f"{next(_files)}.arrow"
            piece.first(len(piece.batches)).collect().write_ipc(path, record_batch_size=1 << 14)
            piece.rows, self._settled_rows = path, 0

    def _in_memory(self) -> list[pl.DataFrame]:
        return [piece.rows for piece in self._pieces if isinstance(piece.rows, pl.DataFrame)]

    def _settle(self) -> _Piece | None:
        """Make one piece of those in memory."""
        held = [piece for piece in self._pieces if isinstance(piece.rows, pl.DataFrame)]
        if not held:
            return None
        rows = Rows(pl.concat(p.first(len(p.batches)) for p in held), Scope.span(None, 1 << 30))
        frame = (combiners.recombine(self._combiner, rows) if self._combiner else rows).collect()
        settled = _Piece.of(frame.rechunk())
        self._pieces = [*(p for p in self._pieces if isinstance(p.rows, Path)), settled]
        self._settled_rows = frame.height
        return settled
