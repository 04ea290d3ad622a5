"""Rows by key, each there from the batch in which it is born until the one in which it dies.

It is given a whole span's changes at once, and answers for every batch of that span as of that
batch. Frames of keys have the columns BATCH and HASH.
"""

import numpy as np
import polars as pl

from pigstate import BATCH, FOREVER, WEIGHT, batches
from pigstate.batches import Ints
from pigstate.hashing import HASH, hashes_in
from pigstate.index import grown
from pigstate.pile import Pile
from pigstate.postings import Postings

FEWEST_SWEPT = 1024


class Multimap:
    def __init__(self, columns: pl.Schema, lifetime: int = FOREVER) -> None:
        """A row dies `lifetime` batches after its birth, if nothing ends it sooner."""
        self._columns, self._lifetime = columns.names(), lifetime
        self._pile = Pile(pl.DataFrame(schema=columns))
        self._postings = Postings()
        self._born: Ints = np.zeros(0, np.int64)  # in order
        self._died: Ints = np.zeros(0, np.int64)
        self._size = self._old = self._dead = 0  # all, those before the span, and their dead
        self._span: Ints = np.array([-FOREVER - 1])
        self._before = -FOREVER - 1  # the last batch of the span before
        self._ended: list[Ints] = []

    def __len__(self) -> int:
        """The rows that are there at some time in the span."""
        return self._size - self._dead

    # Writing

    def begin(self, span: Ints) -> None:
        self._dead += len(self._dying())
        self._before, self._span, self._ended = int(self._span[-1]), span, []
        if self._dead > max(len(self), FEWEST_SWEPT):
            kept = self._died[: self._size] > self._before
            rows = np.flatnonzero(kept)
            self._pile = Pile(self.rows(rows))
            self._postings.keep(kept)
            self._born, self._died = self._born[rows], self._died[rows]
            self._size, self._dead = len(rows), 0
        self._old = self._size

    def add(self, rows: pl.DataFrame) -> None:
        """Each is born in its BATCH: none before those added earlier, and none after the span."""
        if not rows.height:
            return
        rows, start = batches.in_order(rows), self._size
        self._size += rows.height
        self._born, self._died = grown(self._born, self._size), grown(self._died, self._size)
        self._born[start : self._size] = batches.numbers(rows)
        self._died[start : self._size] = batches.numbers(rows) + self._lifetime
        self._postings.add(self._postings.index.insert(hashes_in(rows)), start)
        if self._columns:
            self._pile.append(rows)

    def end(self, rows: Ints, died: Ints | int) -> None:
        """Distinct rows, by number."""
        self._died[rows] = np.minimum(self._died[rows], died)
        self._ended.append(rows)

    def replace(self, keys: pl.DataFrame, rows: pl.DataFrame) -> None:
        """From each of these batches on, that key has just the rows given for that batch."""
        self.add(rows)
        if keys.height:
            asked = _Asked(self._postings.index.find(hashes_in(keys)), batches.numbers(keys))
            owners, held = self._held(asked.slots)
            following = asked.first(owners, self._born[held] + 1)
            ends = following < asked.ends[owners]
            self.end(held[ends], batches.numbers(keys)[asked.order[following[ends]]])

    # Reading

    def find(self, keys: pl.DataFrame) -> tuple[Ints, Ints]:
        """For each match, in the order of `keys`: an index into them, and the row's number."""
        slots = self._postings.index.find(hashes_in(keys))
        if not (self._dead or self._ended or self._old < self._size or self._lifetime < FOREVER):
            return self._postings.of(slots)  # every row is there in every batch
        asked = _Asked(slots, batches.numbers(keys))
        owners, held = self._held(asked.slots)
        starts = asked.first(owners, self._born[held])
        sizes = np.maximum(asked.first(owners, self._died[held]) - starts, 0)
        askers, rows = asked.order[batches.spread(starts, sizes)], np.repeat(held, sizes)
        order = batches.stable_order(askers)
        return askers[order], rows[order]

    def rows(self, numbers: Ints, columns: list[str] | None = None) -> pl.DataFrame:
        if not self._columns:
            return pl.DataFrame(height=len(numbers))
        return self._pile.take(numbers, columns)

    def scan(self, span: Ints) -> pl.DataFrame:
        """Every row of each of these batches, in the order in which they were added."""
        starts = np.searchsorted(span, self._born[: self._size])
        sizes = np.maximum(np.searchsorted(span, self._died[: self._size]) - starts, 0)
        rows, places = np.repeat(np.arange(self._size), sizes), batches.spread(starts, sizes)
        if (order := batches.order(places)) is not None:
            rows, places = rows[order], places[order]
        return batches.tagged(self.rows(rows), span[places])

    def snapshot(self) -> pl.DataFrame:
        """The rows that outlast the span, each with the batch of its birth."""
        rows = np.flatnonzero(self._died[: self._size] > self._span[-1])
        return batches.tagged(self.rows(rows), self._born[rows])

    def changes(self) -> pl.DataFrame:
        """With WEIGHT, in the first batch of the span that sees each row arrive or leave."""
        came, left = np.arange(self._old, self._size), self._dying()

        def seen(rows: Ints) -> Ints:
            arrived = np.searchsorted(self._span, self._born[rows])
            return rows[(rows < self._old) | (self._span[arrived] < self._died[rows])]

        came, left = seen(came), seen(left)
        times = np.r_[self._died[left], self._born[came]]
        weights = pl.Series(WEIGHT, np.repeat([-1, 1], [len(left), len(came)]))
        rows = batches.tagged(self.rows(np.r_[left, came]), batches.seen_in(self._span, times))
        return rows.with_columns(weights)

    def _dying(self) -> Ints:
        ends = np.array([self._before, self._span[-1]]) - self._lifetime
        aged = np.arange(*np.searchsorted(self._born[: self._size], ends, "right"))
        rows = batches.distinct(np.concatenate([aged, *self._ended])) if self._ended else aged
        died = self._died[rows]
        return rows.compress(
            (died <= self._span[-1]) & ((died > self._before) | (rows >= self._old))
        )

    def _held(self, slots: Ints) -> tuple[Ints, Ints]:
        """The rows of distinct keys. Those long dead are dropped, so each is passed over once."""
        owners, rows = self._postings.of(slots)
        alive = self._died[rows] > self._before
        if not alive.all():
            owners, rows = owners[alive], rows[alive]
            self._postings.trim(slots, owners, rows)
        return owners, rows


class _Asked:
    """Pairs of a slot and a batch, sorted so that a row's whole life is one run of them."""

    def __init__(self, slots: Ints, times: Ints) -> None:
        by_time = batches.order(times)
        by_time = np.arange(len(times)) if by_time is None else by_time
        self.order = by_time[batches.stable_order(slots[by_time])]
        firsts = batches.firsts(slots[self.order])
        self.slots = slots[self.order[firsts]]
        self.ends = np.r_[np.flatnonzero(firsts), len(slots)][1:]
        self._times = times[by_time][batches.firsts(times[by_time])]
        self._places = self._place(np.cumsum(firsts) - 1, times[self.order])

    def first(self, owners: Ints, times: Ints) -> Ints:
        """Where in `order` each of `slots` is first asked for, at or after a time."""
        return np.searchsorted(self._places, self._place(owners, times))

    def _place(self, owners: Ints, times: Ints) -> Ints:
        return owners * len(self._times) + np.searchsorted(self._times, times)


def keys_of(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.select(BATCH, *HASH)
