"""A view: integer sums by key, kept up as rows arrive and leave.

A view is given a whole span's changes at once. Each way of reading it steps through the span, so
it answers for every batch as of that batch, at a cost set by the changes and not by its size.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from pigstate import BATCH, ROWS, WEIGHT, batches
from pigstate.batches import Ints
from pigstate.hashing import hashes_in, with_hashes
from pigstate.index import Index, grown
from pigstate.pile import Pile


class View:
    def __init__(self, keys: pl.Schema, sums: Sequence[str], *, scanned: bool) -> None:
        """Only a view that is `scanned` keeps its keys; the others keep just their hashes."""
        self._key_names = keys.names()
        self._sum_names = [ROWS, *sums]
        self._index = Index()
        self._keys = Pile(pl.DataFrame(schema=keys).clear(1)) if scanned and keys else None
        self._sums = [np.zeros(1, np.int64) for _ in self._sum_names]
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
        """Start the next span. `changes` has BATCH, WEIGHT, HASH, the keys and the amounts.

        A row stands for one, unless it has ROWS too.
        """
        self._seek(len(self._slots))
        if self._index.size > 2 * self._swept_size:
            self._sweep()
        changes = batches.in_order(changes)
        known = self._index.size
        self._slots = self._index.insert(hashes_in(changes))
        self._sums = [grown(sums, self._index.size) for sums in self._sums]
        if self._keys is not None and self._index.size > known:
            new = np.flatnonzero(self._slots >= known)
            rows = np.empty(self._index.size - known, np.int64)
            rows[self._slots[new] - known] = new
            self._keys.append(changes.select(self._key_names).gather(rows))
        weights = changes[WEIGHT].cast(pl.Int64).to_numpy()
        self._amounts = [
            changes[name].to_numpy() * weights if name in changes.columns else weights
            for name in self._sum_names
        ]
        self._changes = changes.select(BATCH, *self._key_names)
        self._batches = batches.numbers(changes)
        self._applied = 0

    def probe(self, keys: pl.DataFrame) -> pl.DataFrame:
        """ROWS and the sums for each row of BATCH and HASH. An absent key has zeros."""
        slots, numbers = self._index.find(hashes_in(keys)), batches.numbers(keys)
        order = batches.order(numbers)
        if order is not None:
            slots, numbers = slots[order], numbers[order]
        found = [np.empty(len(slots), np.int64) for _ in self._sums]
        for rows in self._steps(numbers):
            for column, sums in zip(found, self._sums, strict=True):
                column[rows if order is None else order[rows]] = sums[slots[rows]]
        return pl.DataFrame(found, schema=self._sum_names, orient="col")

    def scan(self, span: Ints) -> pl.DataFrame:
        """BATCH, keys, ROWS and sums, for every key in every one of these batches."""
        pieces = []
        for rows in self._steps(span):
            slots = np.flatnonzero(self._sums[0][: self._index.size])
            piece = np.stack([slots, *(sums[slots] for sums in self._sums)])
            pieces += [(batch, piece) for batch in span[rows]]
        slots, *sums = np.concatenate([piece for _, piece in pieces], axis=1)
        numbers = np.repeat(span, [piece.shape[1] for _, piece in pieces])
        return self._rows(slots, [pl.Series(BATCH, numbers), *self._named(sums)])

    def snapshot(self) -> pl.DataFrame:
        """HASH, keys, ROWS and sums at the span's end. Given as changes, they make it again."""
        self._seek(len(self._slots))
        slots = np.flatnonzero(self._sums[0][: self._index.size])
        rows = self._rows(slots, self._named([sums[slots] for sums in self._sums]))
        return with_hashes(rows, self._index.hashes(slots))

    def changes(self) -> pl.DataFrame:
        """For each key that a batch changed, its old row with WEIGHT -1 and its new one with 1."""
        self._seek(0)
        order = batches.stable_order(self._slots)
        slots = self._slots[order]
        starts = np.flatnonzero(batches.firsts(slots, self._batches[order]))
        slots, rows = slots[starts], order[starts]
        of_key = np.maximum.accumulate(np.where(batches.firsts(slots), starts, 0))
        old, new = np.empty((2, len(self._sums), len(starts)), np.int64)
        for i, (sums, amounts) in enumerate(zip(self._sums, self._amounts, strict=True)):
            running = np.r_[0, np.cumsum(amounts[order])]
            base = sums[slots] - running[of_key]
            old[i], new[i] = base + running[starts], base + running[np.r_[starts, len(order)][1:]]
        differs = (old[1:] != new[1:]).any(axis=0) | ((old[0] > 0) != (new[0] > 0))
        left, came = differs & (old[0] > 0), differs & (new[0] > 0)
        weights = pl.Series(WEIGHT, np.repeat([-1, 1], [left.sum(), came.sum()]))
        table = np.concatenate([old[:, left], new[:, came]], axis=1)
        keys = self._changes.gather(np.r_[rows[left], rows[came]])
        return keys.with_columns(weights, *self._named(list(table)))

    def _rows(self, slots: Ints, columns: list[pl.Series]) -> pl.DataFrame:
        return self._keys.take(slots).hstack(columns) if self._keys else pl.DataFrame(columns)

    def _named(self, sums: Sequence[Ints]) -> list[pl.Series]:
        return [pl.Series(name, s) for name, s in zip(self._sum_names, sums, strict=True)]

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
                self._keys = Pile(self._keys.take(kept))
        self._swept_size = max(1024, len(kept))
