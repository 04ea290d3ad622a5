"""A job's stored rejects. They are numbered from 1 over its life, and a blob holds a run of them.

Clearing is a note that says "up to this number". Readers heed it at once, and the owner drops the
rows when it finds the note. So a reject that arrives meanwhile is never cleared unseen.
"""

import time

import polars as pl

from pigstate import notes
from pigstate.journal import Journal
from pigstate.records import Blob
from pigstate.window import in_pieces

SERIES = "rejects"
NUMBER = "number"

PACKED_BLOBS, PACKED_BYTES = 16, 1 << 20
_LOOK_MS, _LOOKS_SHARE = 2000, 0.002


def cleared(instance: str) -> str:
    """The subject of the notes."""
    return f"cleared/{instance}"


def stored(journal: Journal) -> list[Blob]:
    return sorted(journal.blobs(SERIES), key=lambda blob: blob.first)


class Rejected:
    """The owner's side. The journal's next commit stores what it does."""

    def __init__(self, journal: Journal, count: int) -> None:
        """`count` is how many the job has ever committed."""
        self._journal, self._count, self._blobs = journal, count, stored(journal)
        self._heeded: list[str] = []
        self._looked_at, self._pause = 0, 0.0

    def add(self, rows: pl.DataFrame) -> None:
        numbers = pl.int_range(self._count + 1, self._count + 1 + rows.height, eager=True)
        self._count += rows.height
        self._blobs += self._write(rows.with_columns(numbers.alias(NUMBER)))
        self._pack()

    def look(self, now: int) -> None:
        """Now and then. It lists the store's blobs, so a large store is looked at less often."""
        if self._blobs and abs(now - self._looked_at) >= self._pause:
            began = time.monotonic()
            self.heed_notes()
            self._looked_at = now
            self._pause = max(_LOOK_MS, min(60, (time.monotonic() - began) / _LOOKS_SHARE) * 1000)

    def heed_notes(self) -> None:
        found = notes.find(self._journal.store, cleared(self._journal.instance))
        self._heeded, last = list(found), max(found.values(), default=0)
        gone = [blob for blob in self._blobs if blob.first <= last]
        if gone and gone[-1].last > last:
            rest = self._write(self._journal.load(gone[-1]).filter(pl.col(NUMBER) > last))
        else:
            rest = []
        for blob in gone:
            self._journal.drop(blob)
        self._blobs[: len(gone)] = rest

    def committed(self) -> None:
        if self._heeded:
            self._journal.store.delete(self._heeded)
            self._heeded = []

    def _write(self, rows: pl.DataFrame) -> list[Blob]:
        pieces = in_pieces(rows)
        return [self._journal.add(SERIES, p[NUMBER][0], p[NUMBER][-1], p) for p in pieces]

    def _pack(self) -> None:
        """Join the longest run of newest blobs in which none is most of it, so that a row is
        written again only a few times however long the job runs."""
        size = rows = largest = count = 0
        for seen, blob in enumerate(reversed(self._blobs), 1):
            size, rows, largest = size + blob.size, rows + blob.rows, max(largest, blob.rows)
            if size > PACKED_BYTES:
                break
            if seen >= PACKED_BLOBS and 2 * largest <= rows:
                count = seen
        if count:
            packed = pl.concat(self._journal.load_all(self._blobs[-count:]))
            for blob in self._blobs[-count:]:
                self._journal.drop(blob)
            self._blobs[-count:] = self._write(packed)
