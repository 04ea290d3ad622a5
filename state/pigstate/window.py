"""A window: an immutable pane of rows for each batch, stored a few panes to a blob."""

from bisect import bisect_left, bisect_right
from collections import OrderedDict
from collections.abc import Iterator
from operator import attrgetter

import numpy as np
import polars as pl

from pigstate import BATCH, FOREVER, batches
from pigstate.batches import Ints
from pigstate.journal import Journal
from pigstate.records import Blob

BLOB_ROWS, BLOB_BYTES = 250_000, 32 << 20
CACHED_BYTES = 64 << 20
PACKED_BLOBS, PACKED_ROWS = 16, 20_000


def in_pieces(frame: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """Each small enough for a blob."""
    rows = int(frame.height * BLOB_BYTES / max(frame.estimated_size(), 1))
    return (piece.rechunk() for piece in frame.iter_slices(max(1, min(BLOB_ROWS, rows))))


class Window:
    def __init__(self, journal: Journal, series: str, columns: pl.Schema) -> None:
        self._journal = journal
        self._series = series
        self.columns = columns
        self._empty = pl.DataFrame(schema={BATCH: pl.Int64, **columns})
        self._blobs: list[Blob] = []
        self._rows_before = [0]  # for each blob, and then for the next to come
        self._cache: OrderedDict[Blob, pl.DataFrame] = OrderedDict()
        self._cached_bytes = 0.0
        for blob in journal.blobs(series):
            self._hold(blob)

    # Writing. The journal's next commit stores it.

    def append(self, panes: pl.DataFrame) -> None:
        """Add the rows of batches no earlier than any held."""
        self._add(batches.in_order(panes))
        newest = self._blobs[-PACKED_BLOBS:]
        total = sum(blob.rows for blob in newest)
        # Only blobs of about one size are packed, so a row is written again only a few times.
        even = 4 * max((blob.rows for blob in newest), default=0) <= total <= PACKED_ROWS
        if even and len(self._blobs) > 2 * PACKED_BLOBS:
            packed = pl.concat(map(self._load, newest))
            self._drop(slice(-PACKED_BLOBS, None))
            self._add(packed)

    def replace(self, panes: pl.DataFrame) -> None:
        self._drop(slice(None))
        self._add(batches.in_order(panes))

    def forget(self, before: int) -> int | None:
        """Drop the blobs that hold only earlier batches. Returns the last batch that went."""
        count, _ = self._overlap(before, before)
        last = self._blobs[count - 1].last if count else None
        self._drop(slice(count))
        return last

    # Reading. Both ends of a range of batches are included.

    def read(self, first: int = -FOREVER, last: int = FOREVER) -> pl.DataFrame:
        """In order."""
        frames = [self._empty]
        start, stop = self._overlap(first, last)
        for blob in self._blobs[start:stop]:
            frame = self._load(blob)
            begin, end = np.searchsorted(batches.numbers(frame), [first, last + 1])
            frames.append(frame[begin:end])
        return pl.concat(frames)

    def rows(self, first: int = -FOREVER, last: int = FOREVER) -> int:
        """An upper bound on the size of `read(first, last)`, found without reading."""
        start, stop = self._overlap(first, last)
        return self._rows_before[stop] - self._rows_before[start]

    def reach(self, first: int, rows: int) -> int | None:
        """The last batch of about `rows` rows from `first` on, or None if there are fewer."""
        start, _ = self._overlap(first, first)
        stop = bisect_left(self._rows_before, self._rows_before[start] + rows, start + 1)
        return self._blobs[stop - 1].last if stop < len(self._blobs) else None

    def panes(self, first: int, last: int) -> Ints:
        """The batches that have rows."""
        found = np.concatenate([np.zeros(0, np.int64), *self._panes(first, last)])
        return found[(found >= first) & (found <= last)]

    def next_pane(self, first: int) -> int | None:
        start, _ = self._overlap(first, first)
        if start == len(self._blobs):
            return None
        blob = self._blobs[start]
        return blob.first if blob.first >= first else int(self.panes(first, blob.last)[0])

    def last_pane(self, last: int = FOREVER) -> int | None:
        if not (stop := bisect_right(self._blobs, last, key=attrgetter("first"))):
            return None
        blob = self._blobs[stop - 1]
        return blob.last if blob.last <= last else int(self.panes(blob.first, last)[-1])

    def _panes(self, first: int, last: int) -> Iterator[Ints]:
        for blob in self._blobs[slice(*self._overlap(first, last))]:
            if blob.last - blob.first < 2:
                yield np.array([blob.first, blob.last])
            else:
                numbers = batches.numbers(self._load(blob))
                yield numbers[batches.firsts(numbers)]

    # Blobs

    def _overlap(self, first: int, last: int) -> tuple[int, int]:
        start = bisect_left(self._blobs, first, key=attrgetter("last"))
        stop = bisect_right(self._blobs, last, key=attrgetter("first")) if last >= first else 0
        return start, max(start, stop)

    def _add(self, panes: pl.DataFrame) -> None:
        for frame in in_pieces(panes.select(self._empty.columns)):
            blob = self._journal.add(self._series, frame[BATCH][0], frame[BATCH][-1], frame)
            self._hold(blob)
            self._remember(blob, frame)

    def _drop(self, which: slice) -> None:
        """From the start, or else to the end."""
        for blob in self._blobs[which]:
            self._journal.drop(blob)
            if blob in self._cache:
                self._cached_bytes -= self._cache.pop(blob).estimated_size()
        del self._blobs[which], self._rows_before[which]
        self._rows_before = self._rows_before or [0]

    def _hold(self, blob: Blob) -> None:
        self._blobs.append(blob)
        self._rows_before.append(self._rows_before[-1] + blob.rows)

    def _load(self, blob: Blob) -> pl.DataFrame:
        if blob in self._cache:
            self._cache.move_to_end(blob)
        else:  # a column that is newer than the pane is null
            frame = pl.concat([self._empty, self._journal.load(blob)], how="diagonal")
            self._remember(blob, frame.select(self._empty.columns).rechunk())
        return self._cache[blob]

    def _remember(self, blob: Blob, frame: pl.DataFrame) -> None:
        while self._cache and self._cached_bytes > CACHED_BYTES:
            self._cached_bytes -= self._cache.popitem(last=False)[1].estimated_size()
        self._cache[blob] = frame
        self._cached_bytes += frame.estimated_size()
