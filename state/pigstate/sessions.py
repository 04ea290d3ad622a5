"""Each key's rows, held until its session ends.

A row has its own TIME, which may be far from the clock's. So two things are cut. A *burst* is cut
by moments, which are times held within their rows' batches, and decides when rows are let go. Its
rows are then cut into sessions by their own times. When rows are on time, the two are the same.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from pigstate import BATCH, batches
from pigstate.batches import Flags, Ints
from pigstate.hashing import hashes_in
from pigstate.index import numbered
from pigstate.multimap import Multimap, keys_of

TIME = "time"
SESSION, START, END = "session", "start", "end"
_ARRIVED = "arrived"


@dataclass(frozen=True)
class Rules:
    """In milliseconds."""

    interval: int
    gap: int
    longest: int | None

    @property
    def delays(self) -> tuple[int, ...]:
        """How many batches after one of its rows a burst may end."""
        lengths = (-(-length // self.interval) for length in (self.gap, self.longest) if length)
        return tuple(sorted({length - early for length in lengths for early in (0, 1)}))

    def moments(self, arrived: Ints, times: Ints) -> Ints:
        return np.clip(times, arrived * self.interval, (arrived + 1) * self.interval)

    def due(self, starts: Ints, ends: Ints) -> Ints:
        """The first batch by whose end no more rows can join."""
        over = ends + self.gap
        if self.longest:
            over = np.minimum(over, starts + self.longest)
        return (over - 1) // self.interval

    def cuts(self, keys: Ints, starts: Ints, ends: Ints) -> Flags:
        """Which stretches of time begin a session. They are in order, by key and then time."""
        steps = np.diff(ends, prepend=0)
        cuts = batches.firsts(keys) | (steps >= self.gap)
        if self.longest:
            elapsed, heads = np.cumsum(np.where(cuts, self.longest, steps)), np.flatnonzero(cuts)
            while len(heads):
                limits = elapsed[heads] - (ends[heads] - starts[heads]) + self.longest
                heads = np.searchsorted(elapsed, limits)
                heads = heads[heads < len(cuts)]
                heads = heads[~cuts[heads]]
                cuts[heads] = True
        return cuts


class Sessions:
    def __init__(self, columns: pl.Schema, rules: Rules) -> None:
        """The columns include TIME."""
        self.rules = rules
        self._rows = Multimap(pl.Schema({**columns, _ARRIVED: pl.Int64()}))
        self._bursts = Multimap(pl.Schema({START: pl.Int64(), END: pl.Int64()}))

    def __len__(self) -> int:
        return len(self._rows)

    def advance(self, span: Ints, rows: pl.DataFrame, waking: pl.DataFrame) -> pl.DataFrame:
        """The rows of sessions that end by the span's end, with BATCH, SESSION, START and END.

        `rows` have BATCH and HASH. `waking` has the keys of the older rows whose time may be up.
        """
        now = int(span[-1])
        for held in (self._rows, self._bursts):
            held.begin(span)
        self._rows.add(batches.tagged(rows.with_columns(pl.col(BATCH).alias(_ARRIVED)), now))
        keys = batches.tagged(pl.concat([keys_of(rows), keys_of(waking)]), now)
        ids = numbered(hashes_in(keys)) - 1
        keys = keys.gather(np.unique(ids, return_index=True)[1])

        owners, numbers = self._bursts.find(keys)
        bursts = self._bursts.rows(numbers)
        moments = self.rules.moments(batches.numbers(rows), rows[TIME].to_numpy())
        owners = np.r_[owners, ids[: rows.height]]
        order, starts, ends = self._joined(
            owners, np.r_[bursts[START].to_numpy(), moments], np.r_[bursts[END].to_numpy(), moments]
        )
        owners = owners[order]
        ended, one_each = self.rules.due(starts, ends) <= now, batches.firsts(owners, starts)
        self._bursts.end(numbers, now)
        still = one_each & ~ended
        times = [pl.Series(START, starts[still]), pl.Series(END, ends[still])]
        self._bursts.add(keys.gather(owners[still]).hstack(times))
        return self._release(keys.gather(batches.distinct(owners[ended])), span)

    def open_rows(self) -> pl.DataFrame:
        """Each with the batch in which it came."""
        return self._rows.snapshot().drop(BATCH).rename({_ARRIVED: BATCH})

    def last_due(self) -> int | None:
        bursts = self._bursts.snapshot()
        due = self.rules.due(bursts[START].to_numpy(), bursts[END].to_numpy())
        return int(due.max()) if len(due) else None

    def _release(self, keys: pl.DataFrame, span: Ints) -> pl.DataFrame:
        owners, numbers = self._rows.find(keys)
        rows = self._rows.rows(numbers)
        times = rows[TIME].to_numpy()
        moments = self.rules.moments(rows[_ARRIVED].to_numpy(), times)
        order, starts, ends = self._joined(owners, moments, moments)
        due = self.rules.due(starts, ends)
        bursts = np.cumsum(batches.firsts(owners[order], starts))
        order, bursts, due = (values[due <= span[-1]] for values in (order, bursts, due))
        self._rows.end(numbers[order], int(span[-1]))

        by_time, starts, ends = self._joined(bursts, times[order], times[order])
        sessions = np.cumsum(batches.firsts(bursts[by_time], starts))
        columns = [pl.Series(SESSION, sessions), pl.Series(START, starts), pl.Series(END, ends)]
        rows = rows.gather(order[by_time]).hstack(columns)
        return batches.tagged(rows, batches.seen_in(span, due[by_time]))

    def _joined(self, keys: Ints, starts: Ints, ends: Ints) -> tuple[Ints, Ints, Ints]:
        """The order of these stretches, and the start and end of the session that each is in."""
        order = np.lexsort((ends, keys))
        starts, ends = starts[order], ends[order]
        cuts = self.rules.cuts(keys[order], starts, ends)
        heads, session = np.flatnonzero(cuts), np.cumsum(cuts) - 1
        return order, starts[heads][session], ends[np.r_[heads, len(cuts)][1:] - 1][session]
