"""A window: an immutable pane of rows for each batch, stored a few panes to a blob."""

from bisect import bisect_left, bisect_right
from collections import OrderedDict
from operator import attrgetter

import numpy as np
import polars as pl

from pigstate import BATCH, batches
from pigstate.journal import Journal
from pigstate.records import Blob

BLOB_ROWS = 250_000
CACHED_BYTES = 64 << 20


class Window:
    def __init__(self, journal: Journal, series: str, columns: pl.Schema) -> None:
        self._journal = journal
        self._series = series
        self._empty = pl.DataFrame(schema={BATCH: pl.Int64, **columns})
        self._blobs: list[Blob] = []
        self._rows_before = [0]  # for each blob, and then for the next to come
        self._cache: OrderedDict[Blob, pl.DataFrame] = OrderedDict()
        self._cached_bytes = 0.0
        for blob in journal.blobs(series):
            self._hold(blob)

    def append(self, panes: pl.DataFrame) -> None:
        """Add the rows of batches later than any held. The journal's next commit stores them."""
        panes = batches.in_order(panes).select(self._empty.columns)
        numbers = batches.numbers(panes)
        start = 0
        while start < len(numbers):
            last = int(numbers[min(start + BLOB_ROWS, len(numbers)) - 1])
            stop = int(np.searchsorted(numbers, last, "right"))
            frame = panes[start:stop].rechunk()
            blob = self._journal.add(self._series, int(numbers[start]), last, frame)
            self._hold(blob)
            self._remember(blob, frame)
            start = stop

    def read(self, first: int, last: int) -> pl.DataFrame:
        """The panes of these batches, both ends included, in order."""
        frames = [self._empty]
        start, stop = self._overlap(first, last)
        for blob in self._blobs[start:stop]:
            frame = self._load(blob)
            begin, end = np.searchsorted(batches.numbers(frame), [first, last + 1])
            frames.append(frame[begin:end])
        return pl.concat(frames)

    def rows(self, first: int, last: int) -> int:
        """An upper bound on the size of `read(first, last)`, found without reading."""
        start, stop = self._overlap(first, last)
        return self._rows_before[stop] - self._rows_before[start]

    def reach(self, first: int, rows: int) -> int | None:
        """The last batch of about `rows` rows from `first` on, or None if there are fewer."""
        start, _ = self._overlap(first, first)
        stop = bisect_left(self._rows_before, self._rows_before[start] + rows, start + 1)
        return self._blobs[stop - 1].last if stop < len(self._blobs) else None

    def next_pane(self, first: int) -> int | None:
        """The first batch from `first` on that has rows."""
        start, _ = self._overlap(first, first)
        if start == len(self._blobs):
            return None
        if self._blobs[start].first >= first:
            return self._blobs[start].first
        numbers = batches.numbers(self._load(self._blobs[start]))
        return int(numbers[np.searchsorted(numbers, first)])

    def forget(self, before: int) -> None:
        """Drop the blobs that hold only earlier batches."""
        count, _ = self._overlap(before, before)
        for blob in self._blobs[:count]:
            self._journal.drop(blob)
            if blob in self._cache:
                self._cached_bytes -= self._cache.pop(blob).estimated_size()
        del self._blobs[:count], self._rows_before[:count]

    def _overlap(self, first: int, last: int) -> tuple[int, int]:
        start = bisect_left(self._blobs, first, key=attrgetter("last"))
        return start, max(start, bisect_right(self._blobs, last, key=attrgetter("first")))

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
