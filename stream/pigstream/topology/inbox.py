"""Rows that wait for their batch to close."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from pigstate import batches
from pigstate.batches import Ints
from pigstate.store import in_groups
from pigstream.operators.scope import Rows, Scope
from pigstream.plan.nodes import Group, Order
from pigstream.topology import combiners

PIECE_BYTES = 4 << 20
_RECOMBINED_ROWS = 2_000_000
_MOST_PIECES = 256
_files = itertools.count()


@dataclass(frozen=True)
class _Slice:
    """Of a frame, or of the file that it was spilled to."""

    rows: pl.DataFrame | Path
    start: int
    stop: int
    row_bytes: float

    def lazy(self) -> pl.LazyFrame:
        frame = pl.scan_ipc(self.rows, glob=False) if isinstance(self.rows, Path) else self.rows
        return frame.slice(self.start, self.stop - self.start).lazy()

    def cut(self) -> Iterator["_Slice"]:
        step = _rows_in_a_piece(self.row_bytes)
        for start in range(self.start, self.stop, step):
            yield _Slice(self.rows, start, min(start + step, self.stop), self.row_bytes)

    @property
    def size(self) -> int:
        return int((self.stop - self.start) * self.row_bytes)


@dataclass
class _Piece:
    """A frame in batch order, or the file that it was spilled to."""

    rows: pl.DataFrame | Path
    batches: Ints
    """Those not taken yet."""
    starts: Ints
    """Of each of them, and then the end."""
    size: int
    """In memory, with the rows that have been taken."""

    @classmethod
    def of(cls, frame: pl.DataFrame) -> "_Piece":
        frame = batches.in_order(frame)
        numbers = batches.numbers(frame)
        starts = batches.run_starts(numbers)
        # Polars leaves out of its estimate the 16 bytes with which it points at each string.
        size = int(frame.estimated_size()) + 16 * frame.height * frame.dtypes.count(pl.String())
        return cls(frame, numbers[starts], np.r_[starts, len(numbers)], size)

    @property
    def row_bytes(self) -> float:
        return self.size / max(1, int(self.starts[-1]))

    def first(self, count: int) -> _Slice:
        return _Slice(self.rows, int(self.starts[0]), int(self.starts[count]), self.row_bytes)


class Taken:
    """Rows that may be too many for memory. They can be read until the inbox's next `take`."""

    def __init__(
        self, empty: pl.DataFrame, slices: list[_Slice], combiner: Group | Order | None
    ) -> None:
        self.empty, self._slices, self._combiner = empty, slices, combiner
        self.size = sum(each.size for each in slices)

    def whole(self) -> pl.LazyFrame:
        frames, spilled = [self.empty.lazy()], 0
        for each in self._slices:
            frames.append(each.lazy())
            spilled += isinstance(each.rows, Path)
            if self._combiner and spilled > 1:  # the files may all hold the same keys
                frames, spilled = [_merged(frames, self._combiner).lazy()], 1
        return pl.concat(frames)

    def pieces(self) -> Iterator[pl.DataFrame]:
        """In the order they came, and each of about PIECE_BYTES."""
        cuts = (cut for each in self._slices for cut in each.cut())
        for group in in_groups(cuts, lambda cut: cut.size, PIECE_BYTES):
            yield pl.concat(cut.lazy() for cut in group).collect()


class Inbox:
    def __init__(self, empty: pl.DataFrame, combiner: Group | Order | None = None) -> None:
        self._empty, self._combiner = empty, combiner
        self._pieces: list[_Piece] = []
        self._spent: list[Path] = []
        self._settled_rows = 0

    @property
    def size(self) -> int:
        """Bytes in memory."""
        return sum(piece.size for piece in self._in_memory())

    def add(self, frame: pl.DataFrame) -> None:
        if not frame.height:
            return
        self._pieces.append(
            _Piece.of(frame.rename(dict(zip(frame.columns, self._empty.columns, strict=True))))
        )
        grown = self._combiner and self._rows() > 2 * self._settled_rows + _RECOMBINED_ROWS
        if grown or len(self._in_memory()) > _MOST_PIECES:
            self._settle()

    def counts(self, before: int | None, row_bytes: int) -> list[tuple[Ints, Ints]]:
        """Batches that have rows, and how many. A batch may be listed more than once.

        A row that is larger than `row_bytes` counts as several.
        """
        counts = []
        for piece in self._pieces:
            count = len(piece.batches) if before is None else np.searchsorted(piece.batches, before)
            weight = max(1, round(piece.row_bytes / row_bytes))
            counts.append((piece.batches[:count], np.diff(piece.starts[: count + 1]) * weight))
        return counts

    def take(self, last: int) -> Taken:
        """Remove the rows of every batch up to this one."""
        while self._spent:
            self._spent.pop().unlink()
        slices = []
        for piece in self._pieces:
            if count := int(np.searchsorted(piece.batches, last, "right")):
                slices.append(piece.first(count))
                piece.batches, piece.starts = piece.batches[count:], piece.starts[count:]
                if isinstance(piece.rows, Path) and not len(piece.batches):
                    self._spent.append(piece.rows)
        self._pieces = [piece for piece in self._pieces if len(piece.batches)]
        self._settled_rows = min(self._settled_rows, self._rows())
        return Taken(self._empty, slices, self._combiner)

    def shrink(self, folder: Path) -> None:
        """To half its size or less: by combining if that is enough, or else by spilling."""
        before = self.size
        if not before or (piece := self._settle()).size <= before // 2:
            return
        assert isinstance(piece.rows, pl.DataFrame)
        path = folder / f"{next(_files)}.arrow"
        rows = min(1 << 14, _rows_in_a_piece(piece.row_bytes))
        piece.rows.write_ipc(path, record_batch_size=rows)
        piece.rows, self._settled_rows = path, 0

    def _in_memory(self) -> list[_Piece]:
        return [piece for piece in self._pieces if isinstance(piece.rows, pl.DataFrame)]

    def _rows(self) -> int:
        return sum(int(piece.starts[-1]) for piece in self._in_memory())

    def _settle(self) -> _Piece:
        """Make one piece of those in memory."""
        frames = [piece.first(len(piece.batches)).lazy() for piece in self._in_memory()]
        settled = _Piece.of(_merged(frames, self._combiner).rechunk())
        self._pieces = [*(p for p in self._pieces if isinstance(p.rows, Path)), settled]
        self._settled_rows = int(settled.starts[-1])
        return settled


def _merged(frames: list[pl.LazyFrame], combiner: Group | Order | None) -> pl.DataFrame:
    rows = Rows(pl.concat(frames), Scope.span(None, 1 << 30))
    return (combiners.recombine(combiner, rows) if combiner else rows).collect()


def _rows_in_a_piece(row_bytes: float) -> int:
    return max(1, int(PIECE_BYTES / row_bytes))
