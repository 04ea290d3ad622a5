"""Key hash -> the numbers of its rows, in the order in which they were added."""

import numpy as np
from numpy.typing import NDArray

from pigstate import batches
from pigstate.batches import Flags, Ints
from pigstate.index import Index, grown


class Postings:
    """Each key's numbers lie together in one pool, and move to its end when they outgrow their
    room. So adding a row costs the same however many its key has."""

    def __init__(self) -> None:
        self.index = Index()
        self._pool = np.zeros(0, np.int32)
        self._used = 0
        self._starts = np.zeros(1, np.int64)
        self._sizes = np.zeros(1, np.int32)
        self._rooms = np.zeros(1, np.int32)

    def add(self, slots: Ints, first: int) -> None:
        """Rows numbered from `first`, for keys that are in the index."""
        self._starts = grown(self._starts, self.index.size)
        self._sizes = grown(self._sizes, self.index.size)
        self._rooms = grown(self._rooms, self.index.size)
        order = batches.stable_order(slots)
        runs = batches.run_starts(slots[order])
        keys, added = slots[order[runs]], np.diff(np.r_[runs, len(slots)])
        held = self._sizes[keys]
        cramped = held + added > self._rooms[keys]
        self._move(keys[cramped], (2 * held + added)[cramped])
        self._pool[batches.spread(self._starts[keys] + held, added)] = order + first
        self._sizes[keys] = held + added

    def of(self, slots: Ints) -> tuple[Ints, Ints]:
        """For every row of these keys: an index into `slots`, and the row's number."""
        sizes = self._sizes[slots].astype(np.int64)
        rows = self._pool[batches.spread(self._starts[slots], sizes)]
        return np.repeat(np.arange(len(slots)), sizes), rows.astype(np.int64)

    def trim(self, slots: Ints, owners: Ints, rows: Ints) -> None:
        """Leave these distinct keys with only some of the rows that `of` gave."""
        self._sizes[slots] = sizes = np.bincount(owners, minlength=len(slots))
        self._pool[batches.spread(self._starts[slots], sizes)] = rows

    def keep(self, kept: Flags) -> None:
        """Forget all other rows, and the keys left with none. Rows are numbered afresh."""
        slots, rows = self.of(np.arange(self.index.size))
        slots, rows = slots[kept[rows]], rows[kept[rows]]
        runs = batches.run_starts(slots)
        self.index.keep(np.r_[0, slots[runs]])
        self._pool, self._used = (np.cumsum(kept) - 1)[rows].astype(np.int32), len(rows)
        self._starts = np.r_[0, runs]
        self._sizes = np.diff(np.r_[self._starts, len(rows)]).astype(np.int32)
        self._rooms = self._sizes.copy()

    def _move(self, keys: Ints, rooms: NDArray[np.integer]) -> None:
        starts = self._used + np.cumsum(rooms) - rooms
        self._used += int(rooms.sum())
        self._pool = grown(self._pool, self._used)
        self._pool[batches.spread(starts, self._sizes[keys].astype(np.int64))] = self.of(keys)[1]
        self._starts[keys], self._rooms[keys] = starts, rooms
