"""Key hash -> slot number, by open addressing with every probe of a round made at once."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from pigstate.batches import Ints
from pigstate.hashing import Hashes

ABSENT = 0
"""The slot of every key that is not held. Real slots count up from 1, in order of insertion."""

_BLOCK = 1 << 15  # keys at a time, so that the temporaries stay in the CPU's cache

Item = TypeVar("Item", bound=np.generic)


def grown(array: NDArray[Item], size: int) -> NDArray[Item]:
    """The array itself if it has `size` rows, or else a longer copy padded with zeros."""
    if size <= len(array):
        return array
    longer = np.zeros((size + size // 2, *array.shape[1:]), array.dtype)  # no memory until used
    longer[: len(array)] = array
    return longer


class Index:
    def __init__(self) -> None:
        self.size = 1
        """Slots in use, counting ABSENT."""
        self._hashes: Hashes = np.zeros((1, 2), np.uint64)
        self._table = np.zeros(16, np.int32)

    def find(self, hashes: Hashes) -> Ints:
        return self._slots(hashes, insert=False)

    def insert(self, hashes: Hashes) -> Ints:
        """The slot of each key, new ones included. Keys may repeat."""
        return self._slots(hashes, insert=True)

    def hashes(self, slots: Ints) -> Hashes:
        return self._hashes.take(slots, axis=0)

    def keep(self, slots: Ints) -> None:
        """Delete all other keys. `slots` starts with ABSENT, and `slots[i]` becomes slot `i`."""
        self._hashes = self.hashes(slots)
        self.size = len(slots)
        self._rebuild(self.size)

    def _slots(self, hashes: Hashes, insert: bool) -> Ints:
        slots = np.empty(len(hashes), np.int64)
        if insert and self.size == 1:  # a table that is loaded all at once is built once
            self._reserve(len(hashes))
        for start in range(0, len(hashes), _BLOCK):
            block = hashes[start : start + _BLOCK]
            if insert:
                self._reserve(self.size + len(block))
            self._probe(block, slots[start : start + _BLOCK], insert)
        return slots

    def _probe(self, hashes: Hashes, slots: Ints, insert: bool) -> None:
        rows = np.arange(len(hashes))
        cells = self._home(hashes)
        step = 0
        while len(rows):
            found = self._table.take(cells)
            if insert and len(empty := np.flatnonzero(found == ABSENT)):
                self._claim(cells[empty], hashes.take(empty, axis=0))
                found[empty] = self._table.take(cells[empty])
            slots[rows] = found
            differs = self._hashes.take(found, axis=0) ^ hashes
            again = np.flatnonzero(((differs[:, 0] | differs[:, 1]) != 0) & (found != ABSENT))
            step += 1
            rows, hashes = rows[again], hashes.take(again, axis=0)
            cells = self._next(cells[again], step)

    def _claim(self, cells: Ints, hashes: Hashes) -> None:
        """Give each of these empty cells to one of the keys that want it."""
        claims = np.arange(len(cells), dtype=np.int32)
        self._table[cells] = claims
        winners = np.flatnonzero(self._table.take(cells) == claims)
        start, self.size = self.size, self.size + len(winners)
        self._table[cells[winners]] = np.arange(start, self.size)
        self._hashes[start : self.size] = hashes.take(winners, axis=0)

    def _reserve(self, size: int) -> None:
        self._hashes = grown(self._hashes, size)
        if size * 5 > len(self._table) * 3:
            self._rebuild(size)

    def _rebuild(self, size: int) -> None:
        self._table = np.zeros(1 << (size * 3).bit_length(), np.int32)
        slots = np.arange(1, self.size, dtype=np.int32)
        cells = self._home(self._hashes[1 : self.size])
        step = 0
        while len(slots):
            empty = np.flatnonzero(self._table.take(cells) == ABSENT)
            self._table[cells[empty]] = slots[empty]
            again = np.flatnonzero(self._table.take(cells) != slots)
            step += 1
            slots, cells = slots[again], self._next(cells[again], step)

    def _home(self, hashes: Hashes) -> Ints:
        return hashes[:, 0].view(np.int64) & (len(self._table) - 1)

    def _next(self, cells: Ints, step: int) -> Ints:
        # Steps of 1, 2, 3... visit every cell of a table whose size is a power of two.
        return (cells + step) & (len(self._table) - 1)


def numbered(hashes: Hashes) -> Ints:
    """A small number for each key, the same wherever it repeats."""
    return Index().insert(hashes)
