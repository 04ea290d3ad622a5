"""A reading task: some of a stream's partitions, through its row-wise bolts and combiners."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from pigstate import BATCH, batches
from pigstream.functions.failed_casts import FailedCast
from pigstream.functions.nested import pack
from pigstream.model.connectors import ERROR, OFFSET, PARTITION, TIME, Chunk, Stream
from pigstream.model.errors import located
from pigstream.operators.scope import Scope
from pigstream.plan.nodes import ARRIVAL
from pigstream.topology.bolts import Topology
from pigstream.topology.flow import Flow
from pigstream.topology.lanes import Lane, Placer
from pigstream.topology.rejects import Rejects
from pigstream.topology.stamping import NO_TIME

# Large chunks combine best. But one should take about this long in the bolts, so that a job with a
# slow UDF still commits often and stops when it is told to.
FIRST_CHUNK_ROWS, MOST_CHUNK_ROWS, CHUNK_SECONDS = 1000, 250_000, 0.5
LARGE_BATCH_ROWS = 40_000


def wall_clock() -> int:
    return time.time_ns() // 1_000_000


@dataclass(frozen=True)
class Assignment:
    """Lanes of one stream."""

    lanes: Sequence[Lane]
    first_open: int | None
    """Rows of earlier batches are committed already."""
    tolerated_rejects: float


@dataclass(frozen=True)
class Orders:
    floor: int | None = None
    """No row may be put in an earlier batch."""
    paused: Collection[str] = ()


@dataclass(frozen=True)
class Progress:
    offset: int
    newest: int | None
    caught_up: int | None
    """A wall-clock time such that every row written before it has been reported."""
    floor: int | None
    """The floor that the lane has been told of."""


@dataclass
class Report:
    lanes: dict[str, Progress] = field(default_factory=dict)
    frames: dict[int, pl.DataFrame] = field(default_factory=dict)
    """By index into the topology's handoffs."""
    rejects: pl.DataFrame | None = None
    runs: list[pl.DataFrame] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    failed_casts: dict[FailedCast, tuple[int, str]] = field(default_factory=dict)
    backlog: int = 0
    rows: pl.DataFrame | None = None
    """BATCH, once for each batch that got a row, whatever the bolts then made of it."""


class ReadTask:
    def __init__(
        self, topology: Topology, assignment: Assignment, now: Callable[[], int] = wall_clock
    ) -> None:
        self._topology, self._first_open, self._now = topology, assignment.first_open, now
        lanes = assignment.lanes
        self._load = topology.plan.streams[lanes[0].stream]
        self._timing = lanes[0].timing
        self._placers = {lane.partition: Placer(lane, topology.plan.interval) for lane in lanes}
        self._unfinished = set(self._placers)
        self._rejects = Rejects(assignment.tolerated_rejects)
        self._held: pl.DataFrame | None = None  # rows whose time awaits a second opinion
        self._limit = FIRST_CHUNK_ROWS
        self._held_since: dict[str, int] = {}
        assert isinstance(self._load.source, Stream)
        starts = {lane.partition: lane.start for lane in lanes}
        stops = {lane.partition: lane.stop for lane in lanes if lane.stop is not None}
        self._reader = self._load.source.open(self._rejects.wanted(self._load), starts, stops)

    @property
    def finished(self) -> bool:
        return not self._unfinished

    def close(self) -> None:
        self._reader.close()

    def run(self, orders: Orders) -> Report:
        paused = {p for p, placer in self._placers.items() if placer.lane.name in orders.paused}
        with located(self._load.origin.place):
            chunk = self._reader.read(self._limit, paused)
        report = Report(counts=Counter(tombstones=chunk.tombstones), backlog=chunk.backlog)
        self._unfinished -= {
            partition
            for partition, offset in chunk.positions.items()
            if (stop := self._placers[partition].lane.stop) is not None and offset >= stop
        }
        held: dict[str, int] = {}
        if frames := [frame for frame in (self._held, chunk.rows) if frame is not None]:
            rows, held = self._place(pl.concat(frames), chunk, orders.floor, report)
            if rows.height:
                began = time.monotonic()
                self._process(rows, chunk, report)
                in_time = rows.height * CHUNK_SECONDS / max(time.monotonic() - began, 1e-6)
                self._limit = int(max(10, min(in_time, 4 * self._limit, MOST_CHUNK_ROWS)))
        for partition, offset in chunk.positions.items():
            placer = self._placers[partition]
            caught_up = None if partition in held else chunk.caught_up.get(partition)
            progress = Progress(held.get(partition, offset), placer.newest, caught_up, orders.floor)
            report.lanes[placer.lane.name] = progress
        return report

    def _place(
        self, rows: pl.DataFrame, chunk: Chunk, floor: int | None, report: Report
    ) -> tuple[pl.DataFrame, dict[str, int]]:
        """The rows that now have a BATCH, and the first offset of each lane's rows that wait."""
        partitions, offsets = rows[PARTITION].to_numpy(), rows[OFFSET].to_numpy()
        timed = TIME in rows.columns
        times = rows[TIME].fill_null(NO_TIME).to_numpy() if timed else np.full(rows.height, NO_TIME)
        numbers = np.empty(rows.height, np.int64)
        late, waiting = np.zeros(rows.height, bool), np.zeros(rows.height, bool)
        now, held = self._now(), {}

        order = batches.order(partitions)
        order = np.arange(rows.height) if order is None else order
        for own in np.split(order, batches.run_starts(partitions[order])[1:]) if len(order) else ():
            partition = chunk.partitions[partitions[own[0]]]
            confirmed = chunk.caught_up.get(partition, NO_TIME) >= self._held_since.get(
                partition, now
            )
            placed = self._placers[partition].place(
                offsets[own],
                times[own],
                floor=floor,
                now=now,
                caught_up=confirmed or partition not in self._unfinished,
            )
            done, rest = np.split(own, [len(placed.batches)])
            numbers[done], late[done], waiting[rest] = placed.batches, placed.late, True
            if len(done):
                self._held_since.pop(partition, None)
            if len(rest):
                held[partition] = int(offsets[rest[0]])
                self._held_since.setdefault(partition, now)
            report.counts["missed"] += placed.missed
            report.runs += [] if placed.runs is None else [placed.runs]

        self._held = rows.filter(waiting) if held else None
        rows = rows.with_columns(pl.Series(BATCH, numbers))
        if self._timing.reject_late:
            reason = pl.when(pl.Series(late)).then(pl.lit("the row is late"))
            rows = rows.with_columns(pl.col(ERROR).fill_null(reason))
        wanted = ~waiting if self._first_open is None else ~waiting & (numbers >= self._first_open)
        report.counts.update(read=int(wanted.sum()), late=int((late & wanted).sum()))
        return rows if wanted.all() else rows.filter(wanted), held

    def _process(self, rows: pl.DataFrame, chunk: Chunk, report: Report) -> None:
        scope = Scope.span(None, rows.height)
        report.rows = rows.select(pl.col(BATCH).unique()).filter(pl.col(BATCH) != NO_TIME)
        partition = pl.lit(pl.Series(chunk.partitions)).gather(pl.col(PARTITION))
        unit = " offset " if self._timing.live else ":"
        origin = pl.concat_str(partition, pl.col(OFFSET), separator=unit)
        rows = self._rejects.sift(self._load, rows, scope, origin)
        if self._load.arrival:
            moment = pl.col(TIME) if TIME in rows.columns else pl.lit(None, pl.Int64)
            arrival = pack([moment, partition, pl.col(OFFSET).cast(pl.Int64)])
            rows = rows.with_columns(arrival.alias(ARRIVAL.column))
        spout, sent = self._topology.bolt_of[self._load], defaultdict(list)
        for only, part in _by_batch(rows, report.rows[BATCH]):
            flow = Flow(self._topology, replace(scope, only=only), self._rejects, {spout: part})
            for number, handoff in enumerate(self._topology.handoffs):
                if handoff.source.stream is self._load:
                    sent[number].append(batches.in_order(flow.send(handoff)))
        report.frames = {number: pl.concat(frames) for number, frames in sent.items()}
        report.rejects = self._rejects.take()
        report.failed_casts = self._rejects.failed_casts.take()


def _by_batch(rows: pl.DataFrame, numbers: pl.Series) -> list[tuple[int | None, pl.LazyFrame]]:
    """Large batches one by one, with their numbers. Small ones are cheaper all together."""
    if numbers.len() == 1:
        return [(numbers.item(), rows.lazy())]
    if numbers.is_empty() or rows.height < numbers.len() * LARGE_BATCH_ROWS:
        return [(None, rows.lazy())]
    return [(number, rows.lazy().filter(pl.col(BATCH) == number)) for number in numbers.sort()]
