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
from pigstream.model.connectors import ERROR, OFFSET, PARTITION, TIME, Chunk, Followed, Stream
from pigstream.model.errors import located
from pigstream.operators.scope import Scope
from pigstream.plan.nodes import ARRIVAL
from pigstream.topology.bolts import Topology
from pigstream.topology.counting import Cutter
from pigstream.topology.flow import Flow
from pigstream.topology.lanes import RUNS, Cursor, Lane, Placer
from pigstream.topology.rejects import Unjudged
from pigstream.topology.shares import Verdict
from pigstream.topology.stamping import NO_TIME

# Large chunks combine best. But one should take about this long in the bolts, so that a job with a
# slow UDF still commits often and stops when it is told to.
FIRST_CHUNK_ROWS, MOST_CHUNK_ROWS, CHUNK_SECONDS = 1000, 250_000, 0.5
LARGE_BATCH_ROWS = 40_000
REPORT_BYTES = 4 << 20
"""Of rows that no combiner shrinks, and so gain nothing from a larger chunk."""


@dataclass(frozen=True)
class Assignment:
    """Lanes of one stream."""

    lanes: Sequence[Lane]
    first_open: int | None
    """Rows of earlier batches are committed already."""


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
    placed: int = 0
    """As `Placer.placed`."""
    identity: str | None = None
    """If it may have changed."""


@dataclass
class Report:
    lanes: dict[str, Progress] = field(default_factory=dict)
    frames: dict[int, pl.DataFrame] = field(default_factory=dict)
    """By index into the topology's handoffs."""
    rejects: pl.DataFrame | None = None
    verdicts: list[tuple[int, Verdict]] = field(default_factory=list)
    """By index into the plan's nodes."""
    runs: list[pl.DataFrame] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    failed_casts: dict[FailedCast, tuple[int, str]] = field(default_factory=dict)
    backlog: int = 0
    rows: pl.DataFrame | None = None
    """BATCH, once for each batch that got a row, whatever the bolts then made of it."""
    totals: Counter[str] = field(default_factory=Counter)
    """As `counts`, but without the rows that an earlier run has counted."""
    joined: list[Lane] = field(default_factory=list)
    left: list[str] = field(default_factory=list)
    cutter: Cutter | None = None
    """As it stands after these rows."""


class ReadTask:
    def __init__(
        self,
        topology: Topology,
        assignment: Assignment,
        now: Callable[[], int],
        cutter: Cutter | None = None,
    ) -> None:
        self._topology, self._first_open, self._now = topology, assignment.first_open, now
        lanes, self._cutter = assignment.lanes, cutter
        self._first_lane, self.timing = lanes[0], lanes[0].timing
        self._load = topology.plan.streams[lanes[0].stream]
        self._placers = {lane.partition: self._placer(lane) for lane in lanes}
        self._positions = {lane.partition: lane.start for lane in lanes}
        self._unfinished = set(self._placers)
        self._rejects = Unjudged()
        self._limit = FIRST_CHUNK_ROWS
        self._held: dict[str, pl.DataFrame] = {}  # rows whose time awaits a second opinion
        self._held_since: dict[str, int] = {}
        source, wanted = self._load.source, self._rejects.wanted(self._load)
        starts = dict(self._positions)
        stops = {lane.partition: lane.stop for lane in lanes if lane.stop is not None}
        assert isinstance(source, Stream)
        if isinstance(source, Followed):
            identities = {lane.partition: lane.cursor.identity for lane in lanes}
            self._reader = source.follow(wanted, identities, starts, stops, now)
        else:
            self._reader = source.open(wanted, starts, stops)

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
        report.joined = [self._join(partition) for partition in chunk.joined]
        self._positions |= chunk.positions
        self._unfinished -= {
            partition
            for partition, offset in chunk.positions.items()
            if (stop := self._placers[partition].lane.stop) is not None and offset >= stop
        }
        self._unfinished.difference_update(chunk.left)
        if self._cutter:
            self._cutter.close_before(orders.floor)
        moved = dict.fromkeys([*chunk.positions, *self._held])
        if (rows := self._with_held(chunk)) is not None:
            rows = self._place(rows, chunk, orders.floor, report)
            if rows.height:
                began = time.monotonic()
                self._process(rows, chunk, report)
                in_time = rows.height * CHUNK_SECONDS / max(time.monotonic() - began, 1e-6)
                in_size = rows.height * REPORT_BYTES / max(self._uncombined_bytes(report), 1)
                self._limit = int(max(10, min(in_time, in_size, 4 * self._limit, MOST_CHUNK_ROWS)))
        for partition in moved:
            placer, held = self._placers[partition], self._held.get(partition)
            report.lanes[placer.lane.name] = Progress(
                self._positions[partition] if held is None else held[OFFSET][0],
                placer.newest,
                chunk.caught_up.get(partition) if held is None else None,
                orders.floor,
                placer.placed,
                chunk.identities.get(partition),
            )
        for partition in chunk.left:
            report.left.append(self._placers.pop(partition).lane.name)
            del self._positions[partition]
        report.cutter = self._cutter and replace(self._cutter)
        return report

    def _uncombined_bytes(self, report: Report) -> float:
        handoffs = self._topology.handoffs
        frames = (frame for i, frame in report.frames.items() if not handoffs[i].combiner)
        return sum(frame.estimated_size() for frame in frames)

    def _placer(self, lane: Lane) -> Placer:
        return Placer(lane, self._topology.plan.interval, self._cutter)

    def _join(self, partition: str) -> Lane:
        parent = self._first_lane
        cursor, runs = Cursor("", 0, parent=parent.name), pl.DataFrame(schema=RUNS)
        lane = Lane(partition, partition, parent.stream, parent.timing, cursor, 0, None, runs)
        self._placers[partition] = self._placer(lane)
        self._unfinished.add(partition)
        return lane

    def _with_held(self, chunk: Chunk) -> pl.DataFrame | None:
        """The chunk's rows, after those that wait. Their partitions are added to the chunk's."""
        rows = chunk.rows
        if rows is not None and self.timing.live and TIME not in rows.columns:
            rows = rows.with_columns(pl.lit(self._now(), pl.Int64).alias(TIME))
        if not self._held:
            return rows
        chunk.partitions = names = list(dict.fromkeys([*chunk.partitions, *self._held]))
        frames = [
            held.with_columns(pl.lit(names.index(partition), pl.Int64).alias(PARTITION))
            for partition, held in self._held.items()
        ]
        frames += [] if rows is None else [rows]
        self._held = {}
        return pl.concat(frame.select(frames[0].columns) for frame in frames)

    def _place(
        self, rows: pl.DataFrame, chunk: Chunk, floor: int | None, report: Report
    ) -> pl.DataFrame:
        """The rows that now have a BATCH. The others are held."""
        partitions, offsets = rows[PARTITION].to_numpy(), rows[OFFSET].to_numpy()
        timed = TIME in rows.columns
        times = rows[TIME].fill_null(NO_TIME).to_numpy() if timed else np.full(rows.height, NO_TIME)
        numbers = np.empty(rows.height, np.int64)
        late, missed, waiting, new = np.zeros((4, rows.height), bool)
        now = self._now()

        order = batches.order(partitions)
        order = np.arange(rows.height) if order is None else order
        for own in np.split(order, batches.run_starts(partitions[order])[1:]) if len(order) else ():
            partition = chunk.partitions[partitions[own[0]]]
            # If the wall clock has stepped back since, so has the time to wait for.
            held_since = min(self._held_since.get(partition, now), now)
            confirmed = chunk.caught_up.get(partition, NO_TIME) >= held_since
            placed = self._placers[partition].place(
                offsets[own],
                times[own],
                floor=floor,
                now=now,
                caught_up=confirmed or partition not in self._unfinished,
            )
            done, rest = np.split(own, [len(placed.batches)])
            numbers[done], late[done], missed[done] = placed.batches, placed.late, placed.missed
            new[done[placed.uncounted :]], waiting[rest] = True, True
            self._held_since.pop(partition, None)
            if len(rest):
                self._held[partition] = rows[rest]
                self._held_since[partition] = now if len(done) else held_since
            report.runs += [] if placed.runs is None else [placed.runs]

        rows = rows.with_columns(pl.Series(BATCH, numbers))
        if self.timing.reject_late:
            reason = pl.when(pl.Series(late)).then(pl.lit("the row is late"))
            rows = rows.with_columns(pl.col(ERROR).fill_null(reason))
        wanted = ~waiting if self._first_open is None else ~waiting & (numbers >= self._first_open)
        for counts, mask in ((report.counts, wanted), (report.totals, wanted & new)):
            flags = {"read": mask, "late": late & mask, "missed": missed & mask}
            counts.update({name: int(np.count_nonzero(each)) for name, each in flags.items()})
        return rows if wanted.all() else rows.filter(wanted)

    def _process(self, rows: pl.DataFrame, chunk: Chunk, report: Report) -> None:
        scope = Scope.span(None, rows.height)
        report.rows = rows.select(pl.col(BATCH).unique()).filter(pl.col(BATCH) != NO_TIME)
        partition = pl.lit(pl.Series(chunk.partitions)).gather(pl.col(PARTITION))
        unit = " offset " if self.timing.live else ":"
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
        verdicts, self._rejects.verdicts = self._rejects.verdicts, []
        report.verdicts = [(self._topology.plan.nodes.index(node), v) for node, v in verdicts]
        report.failed_casts = self._rejects.failed_casts.take()


def _by_batch(rows: pl.DataFrame, numbers: pl.Series) -> list[tuple[int | None, pl.LazyFrame]]:
    """Large batches one by one, with their numbers. Small ones are cheaper all together."""
    if numbers.len() == 1:
        return [(numbers.item(), rows.lazy())]
    if numbers.is_empty() or rows.height < numbers.len() * LARGE_BATCH_ROWS:
        return [(None, rows.lazy())]
    return [(number, rows.lazy().filter(pl.col(BATCH) == number)) for number in numbers.sort()]
