"""Merges by key over a sliding range, for aggregates from which nothing can be taken out again.

Time is cut into blocks as long as the range, so a range is the end of one block and the start of
the next. A key's value is then one merge: of what is *left* of the older block, and what has been
*gained* in the newer. The second is a running merge. The first is worked out backwards, from
totals of the block's parts, and for single panes only when their part starts to leave. So each
pane is merged a fixed number of times, and memory holds no more than a part's panes.

Frames have BATCH (in which a pane enters), HASH, the keys and the running values, with ROWS.
"""

from collections.abc import Callable, Sequence
from math import isqrt
from typing import Any

import numpy as np
import polars as pl

from pigstate import BATCH, FOREVER, ROWS, batches
from pigstate.batches import Flags, Ints
from pigstate.hashing import HASH, hashes_in
from pigstate.index import numbered
from pigstate.multimap import Multimap, keys_of

Merge = Callable[[pl.DataFrame, Ints], pl.DataFrame]
"""Running values and a group for each -> one row for each group, in order of first appearance."""
Panes = Callable[[int, int, bool], pl.DataFrame]
"""From the first and last batch, and whether it is leaving, to a row for each batch and key."""

LONGEST_PART = 256
PART, GAINED_AT = "part", "gained"
_STACKS = ("recent", "totals", "later", "leaving")


class Slider:
    def __init__(self, keys: pl.Schema, values: pl.Schema, length: int, merge: Merge) -> None:
        """With a length of FOREVER, nothing leaves."""
        self._length, self._merge = length, merge
        self._part = min(LONGEST_PART, 2 * isqrt(length), length)
        self._keys, self._names = keys.names(), values.names()
        self._gained = {name: f"{GAINED_AT}.{name}" for name in values if length < FOREVER}
        gained = {GAINED_AT: pl.Int64(), **{new: values[old] for old, new in self._gained.items()}}
        self.values = Multimap(pl.Schema({**keys, **values, **gained}))
        """Each key's merged values."""
        hashes = dict.fromkeys(HASH, pl.UInt64())
        self._empty = pl.DataFrame(schema={BATCH: pl.Int64(), **hashes, **keys, **values})
        # recent: the panes of the part that is entering. totals: of the newer block's other parts.
        # later: for each part of the older block, the parts after it. leaving: for each pane of
        # the part that is leaving, all that comes after it in its block.
        self._stacks = {name: [self._empty] for name in _STACKS}

    def __len__(self) -> int:
        """The rows in a snapshot."""
        return len(self.values) + sum(len(rows) for s in self._stacks.values() for rows in s)

    def advance(self, span: Ints, seen: int, panes: Panes) -> None:
        """Move from the batch `seen` through a span."""
        self.values.begin(span)
        stop = int(span[-1])
        events = [self._ordered(panes(seen + 1, stop, False))]
        if self._gained:
            self._total(events[0], seen, stop)
            events.append(self._leaving(seen, stop, panes))
        if count := sum(map(len, events)):
            rows = pl.concat(events, rechunk=True)
            order = np.argsort(batches.numbers(rows), kind="stable")
            leaves = np.arange(count) >= events[0].height
            self._apply(rows.gather(order), leaves[order], span, seen)

    def snapshot(self) -> pl.DataFrame:
        """The values have no PART."""
        stacks = (pl.concat(s).with_columns(**{PART: pl.lit(n)}) for n, s in self._stacks.items())
        return pl.concat([self.values.snapshot(), *stacks], how="diagonal")

    def restore(self, snapshot: pl.DataFrame, span: Ints) -> None:
        """In place of the first `advance`. Every row must have its HASH."""
        if not self._gained:  # it may be a view's, from before an edit
            nothing = {PART: pl.lit(None, pl.String), GAINED_AT: pl.lit(0, pl.Int64)}
            snapshot = batches.tagged(snapshot.with_columns(**nothing), 0)
        self.values.begin(span)
        self.values.add(batches.tagged(snapshot.filter(pl.col(PART).is_null()), int(span[0])))
        for name in _STACKS:
            self._stacks[name] = [self._ordered(snapshot.filter(pl.col(PART) == name))]

    # The keys that a span touches

    def _apply(self, events: pl.DataFrame, leaves: Flags, span: Ints, seen: int) -> None:
        """An event adds a pane's values, or else `leaves` and has what is left of its block."""
        ids = numbered(hashes_in(events))
        one_each = np.zeros(ids.max(), np.int64)
        one_each[ids - 1] = np.arange(len(ids))
        owners, numbers = self.values.find(batches.tagged(keys_of(events).gather(one_each), seen))
        held = self.values.rows(numbers)

        # Each key's rows in turn: the one that it has, then its events.
        order = batches.stable_order(np.r_[owners + 1, ids])
        ids, leaves = (
            np.r_[owners + 1, ids][order],
            np.r_[np.zeros(len(owners), bool), leaves][order],
        )
        times = np.r_[held[GAINED_AT].to_numpy(), batches.numbers(events)][order]
        places = np.where(order < held.height, -1, np.searchsorted(span, times))
        last = np.r_[batches.firsts(ids, places)[1:], True] & (places >= 0)
        values = _stacked(held.select(self._names), events.select(self._names)).gather(order)
        adds = np.flatnonzero(~leaves)
        latest = np.cumsum(~leaves) - 1  # an index into `adds`
        result = [pl.Series(GAINED_AT, times[adds[latest[last]]])]

        if self._gained:
            blocks = times // self._length
            own = held.select(**self._gained)
            gained = _stacked(own, events.select(self._names)).gather(order[adds])
            gained = self._running(gained, batches.firsts(ids[adds], blocks[adds]))
            result += gained.gather(latest[last]).rename(self._gained).get_columns()
            out = np.flatnonzero(leaves)
            current = _some(gained, latest[out], blocks[adds[latest[out]]] == blocks[out])
            values = _patched(values, [(out, self._paired(values.gather(out), current))])

        superseded = np.r_[leaves[1:], False] & ~last
        values = self._running(values, batches.firsts(ids) | leaves | superseded)
        rows = events.select(*HASH, *self._keys).gather(order[last] - held.height)
        rows = rows.hstack([*values.gather(np.flatnonzero(last)).get_columns(), *result])
        rows = batches.tagged(rows, span[places[last]])
        self.values.replace(rows, rows.filter(pl.col(ROWS) > 0))

    # What is left of the older block

    def _total(self, entering: pl.DataFrame, seen: int, stop: int) -> None:
        if self._part == self._length:
            return
        self._stacks["recent"].append(entering)
        if self._part_end(seen + 1) <= stop:
            panes = self._take("recent", self._part_start(stop + 1) - 1)
            ends = self._part_end(batches.numbers(panes))
            ids = numbered(hashes_in(panes))
            order = batches.stable_order(ids)
            starts = batches.firsts(ids[order], ends[order])
            totals = self._merge(panes.select(self._names).gather(order), np.cumsum(starts))
            rows = batches.tagged(panes.gather(order[starts]), ends[order[starts]])
            self._stacks["totals"].append(self._ordered(rows.with_columns(totals)))
        if (start := (stop + 1) // self._length * self._length) > seen + 1:
            totals = self._take("totals", start - 1)
            later = self._after(totals, batches.numbers(totals) // self._length)
            self._stacks["later"].append(later.filter(pl.col(ROWS) > 0))

    def _leaving(self, seen: int, stop: int, panes: Panes) -> pl.DataFrame:
        ready, needed = self._part_end(seen - self._length), self._part_end(stop - self._length)
        if needed > ready:
            own = self._ordered(panes(ready + 1, needed, True))
            rows = _stacked(own, self._take("later", needed))
            self._stacks["leaving"].append(
                self._after(rows, self._part_end(batches.numbers(rows))).head(own.height)
            )
        rows = self._take("leaving", stop - self._length)
        return batches.tagged(rows, batches.numbers(rows) + self._length)

    def _after(self, rows: pl.DataFrame, sections: Ints) -> pl.DataFrame:
        """Each row, with the merged values of its key's later rows in the same section."""
        if not rows.height:
            return rows
        ids = numbered(hashes_in(rows))
        by_time = np.argsort(batches.numbers(rows), kind="stable")
        order = by_time[batches.stable_order(ids[by_time])][::-1].copy()
        starts = batches.firsts(ids[order], sections[order])
        running = self._running(rows.select(self._names).gather(order), starts)
        places = batches.inverse(order)
        return rows.with_columns(_some(running, places - 1, ~starts[places]))

    def _take(self, stack: str, last: int) -> pl.DataFrame:
        frames = self._stacks[stack]
        taken, rest = batches.split(frames[0] if len(frames) == 1 else _stacked(*frames), last)
        self._stacks[stack] = [rest if rest.height else self._empty]
        return taken

    def _part_start(self, batch: int) -> int:
        return batch - batch % self._length % self._part

    def _part_end(self, batch: Any) -> Any:
        """Of one batch, or of an array of them. A block's last part may be short."""
        block_end = batch - batch % self._length + self._length - 1
        return np.minimum(self._part_start(batch) + self._part - 1, block_end)

    def _ordered(self, rows: pl.DataFrame) -> pl.DataFrame:
        return batches.in_order(rows.select(self._empty.columns))

    # Merging

    def _running(self, values: pl.DataFrame, starts: Flags) -> pl.DataFrame:
        """Each row merged with those before it in its run, by halving: two merges a row in all."""
        if starts.all():
            return values
        rows = np.arange(len(starts))
        positions = rows - np.maximum.accumulate(np.where(starts, rows, 0))
        odd, even = np.flatnonzero(positions & 1), np.flatnonzero(~starts & (positions & 1 == 0))
        pairs = self._paired(values.gather(odd - 1), values.gather(odd))
        to_odd = self._running(pairs, positions[odd] == 1)
        to_even = self._paired(to_odd.gather(np.searchsorted(odd, even - 1)), values.gather(even))
        return _patched(values, [(odd, to_odd), (even, to_even)])

    def _paired(self, left: pl.DataFrame, right: pl.DataFrame) -> pl.DataFrame:
        if not left.height:
            return left
        return self._merge(_stacked(left, right), np.tile(np.arange(left.height), 2))


def _stacked(*frames: pl.DataFrame) -> pl.DataFrame:
    return pl.concat(frames, rechunk=True)


def _some(values: pl.DataFrame, rows: Ints, present: Flags) -> pl.DataFrame:
    """These rows, but nulls where they are not present."""
    return _stacked(values, values.clear(1)).gather(np.where(present, rows, values.height))


def _patched(values: pl.DataFrame, patches: Sequence[tuple[Ints, pl.DataFrame]]) -> pl.DataFrame:
    rows, patched = np.arange(values.height), np.concatenate([where for where, _ in patches])
    rows[patched] = values.height + np.arange(len(patched))
    return _stacked(values, *(frame for _, frame in patches)).gather(rows)
