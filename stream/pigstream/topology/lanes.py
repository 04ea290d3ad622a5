"""A lane is one partition of one LOAD. It decides which batch each of its rows belongs to."""

from dataclasses import dataclass, field

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from pigstate.batches import Ints, run_starts
from pigstream.model.connectors import Timing
from pigstream.topology.counting import Cutter
from pigstream.topology.stamping import NO_TIME, stamp

Flags = NDArray[np.bool_]

RUNS = pl.Schema({"lane": pl.String, "offset": pl.Int64, "batch": pl.Int64, "late": pl.Boolean})
"""From `offset` up to the lane's next run, rows went to `batch`, or were rejected as `late`."""


class Cursor(msgspec.Struct, omit_defaults=True):
    """What a commit remembers of a lane."""

    identity: str
    offset: int
    """Rows from here on have no batch yet."""
    newest: int | None = None
    """For bounded input, the earliest time in its newest batch."""
    history: int = 0
    """Rows before this offset predate the lane's joining the job, so may predate its batches."""
    floor: int | None = None
    """The oldest batch that was open when a file, or a lane with `history`, was first seen."""
    row: int = 0
    """For bounded input that is cut by count: rows before this one have their batches."""
    counted: int = 0
    """Rows before this one are in the job's totals, however often they are read again."""
    parent: str | None = None
    """For a partition that comes and goes: the lane that stands for its stream."""
    archive: str | None = None
    """For a bounded file with times: its LOAD's alias, until a live source takes that over."""


@dataclass(frozen=True)
class Lane:
    name: str
    partition: str
    stream: int
    """An index into the plan's streams."""
    timing: Timing
    cursor: Cursor
    start: int
    """Where reading starts: before the cursor, if rows of open batches must be read again."""
    stop: int | None
    runs: pl.DataFrame
    """The batches that those rows were given."""
    backlog: float = 0
    """About how many rows there are to read at the start."""

    @property
    def unfinished(self) -> bool:
        return self.stop is None or self.start < self.stop


@dataclass
class Placed:
    """The first rows of those given. The rest cannot be placed until more are read."""

    batches: Ints
    late: Flags
    missed: Flags
    """Rows whose own batch had closed."""
    runs: pl.DataFrame | None = None
    uncounted: int = 0
    """The first of these rows that no earlier run has counted."""

    @classmethod
    def on_time(cls, batches: Ints) -> "Placed":
        return cls(batches, np.zeros(len(batches), bool), np.zeros(len(batches), bool))


@dataclass
class Placer:
    lane: Lane
    interval: int
    cutter: Cutter | None = None
    newest: int | None = field(init=False)
    placed: int = 0
    """Just past the last row placed: an offset, or for bounded input a count of rows."""

    def __post_init__(self) -> None:
        self.newest = self.lane.cursor.newest

    def place(
        self, offsets: Ints, times: Ints, *, floor: int | None, now: int, caught_up: bool
    ) -> Placed:
        """`floor` is the oldest open batch."""
        if not self.lane.timing.live:  # its rows may share a line
            offsets = np.arange(self.placed, self.placed + len(offsets))
        if self.cutter:
            placed = self._by_count(offsets, self.cutter)
        elif self.lane.timing.live:
            placed = self._resumed(offsets, times, floor, now, caught_up)
        else:
            placed = self._bounded(times)
        if count := len(placed.batches):
            self.placed = int(offsets[count - 1]) + 1
            placed.uncounted = int(np.searchsorted(offsets, self.lane.cursor.counted))
        return placed

    def _by_count(self, offsets: Ints, cutter: Cutter) -> Placed:
        """A file is read again from its start. Its committed rows get a batch long past."""
        committed = int(np.searchsorted(offsets, self.lane.cursor.row))
        batches = cutter.take(len(offsets) - committed)
        placed = Placed.on_time(np.r_[np.full(committed, -1), batches])
        if len(batches):
            self.newest = int(batches[-1]) * self.interval
            placed.runs = self._runs(offsets[committed:], batches, placed.late[committed:])
        return placed

    def _resumed(
        self, offsets: Ints, times: Ints, floor: int | None, now: int, caught_up: bool
    ) -> Placed:
        """Rows that are read again go where they went before."""
        again = int(np.searchsorted(offsets, self.lane.cursor.offset))
        placed = self._live(offsets[again:], times[again:], floor, now, caught_up)
        if again:
            runs = self.lane.runs[
                np.searchsorted(self.lane.runs["offset"], offsets[:again], "right") - 1
            ]
            placed.batches = np.r_[runs["batch"].to_numpy(), placed.batches]
            placed.late = np.r_[runs["late"].to_numpy(), placed.late]
            placed.missed = np.r_[np.zeros(again, bool), placed.missed]
        return placed

    def _live(
        self, offsets: Ints, times: Ints, floor: int | None, now: int, caught_up: bool
    ) -> Placed:
        timing = self.lane.timing
        stamped = stamp(
            times,
            self.newest,
            lateness=timing.lateness,
            now=now,
            caught_up=caught_up,
            fallback=now if floor is None else floor * self.interval,
        )
        self.newest = stamped.newest
        placed = Placed(stamped.times // self.interval, stamped.late, np.zeros_like(stamped.late))
        if not len(placed.batches):
            return placed
        past = self._leave_to_the_past(offsets, times, placed.batches)
        if floor is not None and placed.batches.min() < floor:
            missed = (placed.batches < floor) & ~past
            placed.batches[missed], placed.missed = floor, missed
        placed.runs = self._runs(offsets, placed.batches, placed.late & timing.reject_late)
        return placed

    def _leave_to_the_past(self, offsets: Ints, times: Ints, batches: Ints) -> Flags:
        """An old row whose own batch was committed before the lane joined stays in that batch,
        however late it came. So the job skips it, and one from an archive does not count twice."""
        cursor, count = self.lane.cursor, len(batches)
        if cursor.floor is None or offsets[0] >= cursor.history:
            return np.zeros(count, bool)
        own = np.where(times[:count] == NO_TIME, batches, times[:count] // self.interval)
        past: Flags = (offsets[:count] < cursor.history) & (own < cursor.floor)
        batches[past] = own[past]
        return past

    def _runs(self, offsets: Ints, batches: Ints, rejected: Flags) -> pl.DataFrame:
        starts = run_starts(batches * 2 + rejected)
        columns = [
            [self.lane.name] * len(starts),
            offsets[starts],
            batches[starts],
            rejected[starts],
        ]
        return pl.DataFrame(columns, schema=RUNS, orient="col")

    def _bounded(self, times: Ints) -> Placed:
        """A row's batch depends on nothing but the row, so a replay needs no record of it."""
        floor = self.lane.cursor.floor
        timed = times != NO_TIME
        batches = np.where(timed, times // self.interval, NO_TIME if floor is None else floor)
        placed = Placed.on_time(batches)
        if floor is not None:
            placed.missed = batches < floor
            np.maximum(batches, floor, out=batches)
        if len(batches) and (last := int(batches.max())) != NO_TIME:
            first = max(int(times[batches == last].min()), last * self.interval)
            if self.newest is None or self.newest // self.interval < last:
                self.newest = first
            elif self.newest // self.interval == last:
                self.newest = min(self.newest, first)
        return placed
