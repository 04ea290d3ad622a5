"""A view: integer sums by key, kept up as rows arrive and leave.

A view is given a whole span's changes at once. Each way of reading it steps through the span, so
it answers for every batch as of that batch, at a cost set by the changes and not by its size.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from pigstate import BATCH, WEIGHT, batches
from pigstate.batches import Ints
from pigstate.hashing import hash_keys
from pigstate.index import Index, grown

ROWS = "rows"
"""The column that counts a key's rows. A key with none is not in the view."""


class View:
    def __init__(self, keys: pl.Schema, sums: Sequence[str], *, scanned: bool) -> None:
        """Only a view that is `scanned` keeps its keys; the others keep just their hashes."""
        self._key_names = keys.names()
        self._sum_names = [ROWS, *sums]
        self._index = Index()
        self._keys = pl.DataFrame(schema=keys).clear(1) if scanned and keys else None
        self._sums = [np.zeros(1, np.int64) for _ in self._sum_names]
        self._marks = np.zeros(1, np.int32)
        self._swept_size = 1024
        # The span's changes, in batch order. The first `_applied` of them are in `_sums`.
        self._changes = pl.DataFrame(schema={BATCH: pl.Int64, **keys})
        self._batches: Ints = np.zeros(0, np.int64)
        self._slots: Ints = np.zeros(0, np.int64)
        self._amounts = [self._slots for _ in self._sum_names]
        self._applied = 0

    def __len__(self) -> int:
        """An upper bound on the number of keys."""
        return self._index.size - 1

    def advance(self, changes: pl.DataFrame) -> None:
        """Start the next span. `changes` has BATCH, WEIGHT, the keys and each row's amounts."""
        self._seek(len(self._slots))
        if self._index.size > 2 * self._swept_size:
            self._sweep()
        changes = batches.in_order(changes)
        known = self._index.size
        self._slots = self._index.insert(self._hashes(changes))
        self._sums = [grown(sums, self._index.size) for sums in self._sums]
        if self._keys is not None and self._index.size > known:
            new = np.flatnonzero(self._slots >= known)
            rows = np.empty(self._index.size - known, np.int64)
            rows[self._slots[new] - known] = new
            self._keys = pl.concat([self._keys, _own(changes.select(self._key_names)[rows])])
        weights = changes[WEIGHT].cast(pl.Int64).to_numpy()
        self._amounts = [weights, *(changes[n].to_numpy() * weights for n in self._sum_names[1:])]
        self._changes = changes.select(BATCH, *self._key_names)
        self._batches = batches.numbers(changes)
        self._applied = 0

    def probe(self, keys: pl.DataFrame) -> pl.DataFrame:
        """ROWS and the sums for each row of BATCH and keys. An absent key has zeros."""
        slots, numbers = self._index.find(self._hashes(keys)), batches.numbers(keys)
        order = batches.order(numbers)
        if order is not None:
            slots, numbers = slots[order], numbers[order]
        found = [np.empty(len(slots), np.int64) for _ in self._sums]
        for rows in self._steps(numbers):
            for column, sums in zip(found, self._sums, strict=True):
                column[rows if order is None else order[rows]] = sums[slots[rows]]
        return pl.DataFrame(found, schema=self._sum_names, orient="col")

    def scan(self, span: Ints) -> pl.DataFrame:
        """BATCH, keys, ROWS and sums, for every key in every batch of the span."""
        if not self._key_names:
            everything = pl.DataFrame({BATCH: span})
            return everything.hstack(self.probe(everything)).filter(pl.col(ROWS) > 0)
        assert self._keys is not None
        pieces = []
        for rows in self._steps(span):
            slots = np.flatnonzero(self._sums[0][: self._index.size])
            piece = np.stack([slots, *(sums[slots] for sums in self._sums)])
            pieces += [(batch, piece) for batch in span[rows]]
        slots, *sums = np.concatenate([piece for _, piece in pieces], axis=1)
        numbers = np.repeat(span, [piece.shape[1] for _, piece in pieces])
        self._keys = self._keys.rechunk()
        return self._keys.gather(slots).with_columns(pl.Series(BATCH, numbers), *self._named(sums))

    def changes(self) -> pl.DataFrame:
        """For each key that a batch touched, its old row with WEIGHT -1 and its new one with 1."""
        self._marks = grown(self._marks, self._index.size)
        pieces = [np.zeros((2 + len(self._sums), 0), np.int64)]
        starts = batches.run_starts(self._batches).tolist()
        for start, stop in zip(starts, [*starts[1:], len(self._slots)], strict=False):
            rows, slots = np.arange(start, stop), self._slots[start:stop]
            self._marks[slots] = rows
            rows = rows[self._marks[slots] == rows]  # one for each key
            slots = self._slots[rows]
            for weight, position in ((-1, start), (1, stop)):
                self._seek(position)
                columns = [rows, np.full(len(rows), weight), *(s[slots] for s in self._sums)]
                pieces.append(np.array(columns))
        table = np.concatenate(pieces, axis=1)
        rows, weights, *sums = table.compress(table[2] > 0, axis=1)
        return self._changes.gather(rows).with_columns(
            pl.Series(WEIGHT, weights), *self._named(sums)
        )

    def _named(self, sums: Sequence[Ints]) -> list[pl.Series]:
        return [pl.Series(name, s) for name, s in zip(self._sum_names, sums, strict=True)]

    def _hashes(self, frame: pl.DataFrame) -> np.ndarray:
        if self._key_names:
            return hash_keys(frame.select(self._key_names))
        return np.zeros((frame.height, 2), np.uint64)

    def _steps(self, numbers: Ints) -> Iterator[slice]:
        """Slices of sorted batch numbers, each yielded while the sums are as of those batches."""
        firsts = batches.run_starts(numbers)
        positions = np.searchsorted(self._batches, numbers[firsts], "right")
        moves = batches.run_starts(positions)
        starts = [*firsts[moves].tolist(), len(numbers)]
        for step, position in enumerate(positions[moves].tolist()):
            self._seek(position)
            yield slice(starts[step], starts[step + 1])

    def _seek(self, position: int) -> None:
        if position == self._applied:
            return
        change = np.add if position > self._applied else np.subtract
        rows = slice(*sorted((position, self._applied)))
        for sums, amounts in zip(self._sums, self._amounts, strict=True):
            change.at(sums, self._slots[rows], amounts[rows])
        self._applied = position

    def _sweep(self) -> None:
        """Forget the keys that have no rows, if they are over half of those held."""
        kept = np.r_[0, np.flatnonzero(self._sums[0][: self._index.size])]
        if len(kept) * 2 <= self._index.size:
            self._index.keep(kept)
            self._sums = [sums[kept] for sums in self._sums]
            if self._keys is not None:
                self._keys = _own(self._keys[kept])
        self._swept_size = max(1024, len(kept))


def _own(frame: pl.DataFrame) -> pl.DataFrame:
    """A copy that does not keep alive the buffers that its long strings were picked from."""
    return pl.read_ipc(frame.write_ipc(None).getvalue())
