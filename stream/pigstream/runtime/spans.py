"""Runs closed batches through the keyed bolts, as many at once as is worth it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from pigstate import BATCH, batches
from pigstate.batches import Ints
from pigstate.journal import Journal
from pigstream.model.connectors import ERROR
from pigstream.model.types import forms
from pigstream.operators.scope import Rows, Scope
from pigstream.plan.cadence import afterglow, has_feedback, repeated_tables, writes_without_input
from pigstream.plan.nodes import Cadence, Output, Store, StoreWindow
from pigstream.runtime.checkpoint import Checkpoint
from pigstream.runtime.program import Program
from pigstream.runtime.settings import Settings
from pigstream.topology import combiners, rejects
from pigstream.topology.bolts import Bolt, Handoff
from pigstream.topology.flow import Flow
from pigstream.topology.inbox import Inbox
from pigstream.topology.ranges import Ranges
from pigstream.topology.stamping import NO_TIME
from pigstream.topology.tasks import Report

SPAN_ROWS = 1_000_000
CROWDED_BYTES = 128 << 20
SPILLED_BYTES = 256 << 20


@dataclass
class Result:
    chunks: dict[str, pl.DataFrame]
    """Encoded output in batch order, by its sink's name."""
    rejects: pl.DataFrame


class Spans:
    def __init__(
        self,
        program: Program,
        journal: Journal,
        checkpoint: Checkpoint,
        settings: Settings,
        scratch: Path,
    ) -> None:
        topology, plan = program.topology, program.topology.plan
        self._topology, self._checkpoint, self._scratch = topology, checkpoint, scratch
        self._inboxes = [Inbox(_empty(handoff), handoff.combiner) for handoff in topology.handoffs]
        self._arrivals = Inbox(pl.DataFrame(schema={BATCH: pl.Int64}))
        self._bad_rows = Inbox(pl.DataFrame(schema=rejects.SCHEMA))
        self._rejects = rejects.Rejects(settings.max_rejects)
        self.failed_casts = self._rejects.failed_casts
        self._ranges = Ranges(plan, journal)
        self._side_tables: dict[Bolt, Rows] = {}
        self._repeated = [topology.bolt_of[node] for node in repeated_tables(plan)]
        self._longest = 1 if has_feedback(plan) else settings.longest_span
        self._always_writes = writes_without_input(plan, ranges_empty=True)
        self._ranges_write = writes_without_input(plan, ranges_empty=False)

    def accept(self, report: Report) -> None:
        self.failed_casts.add(report.failed_casts)
        for number, frame in report.frames.items():
            self._inboxes[number].add(frame)
        for inbox, rows in ((self._arrivals, report.rows), (self._bad_rows, report.rejects)):
            if rows is not None:
                inbox.add(rows)
        if report.rows is not None and self._size() > SPILLED_BYTES:
            for inbox in (*self._inboxes, self._bad_rows):
                inbox.spill(self._scratch)

    @property
    def crowded(self) -> bool:
        return self._size() > CROWDED_BYTES

    def waiting(self, before: int | None = None) -> tuple[Ints, Ints]:
        """The batches that have input and have not run, and the rows that each holds."""
        counts = [c for inbox in (self._arrivals, *self._inboxes) for c in inbox.counts(before)]
        numbers, rows = np.concatenate([np.zeros((2, 0), np.int64), *map(np.stack, counts)], axis=1)
        distinct, owners = np.unique(numbers, return_inverse=True)
        return distinct, np.bincount(owners, rows, len(distinct)).astype(np.int64)

    def next_busy(self, filled: Ints) -> int | None:
        """The next batch that has input, or can write something without any."""
        start = self._checkpoint.next
        candidates = filled[:1].tolist()
        if start is not None and self._checkpoint.first is not None:
            if self._always_writes:
                return start
            if self._ranges_write:
                candidates.append(self._ranges.next_filled(start))
        return min((batch for batch in candidates if batch is not None), default=None)

    def run_before(self, end: int) -> Iterator[Result]:
        """Run every batch before `end`. At each result the checkpoint is ready to be committed."""
        filled, rows = self.waiting(end)
        while (first := self.next_busy(filled)) is not None and first < end:
            horizon = self._ranges.horizon(first)
            if horizon is not None and horizon < first:
                self._move_views(horizon)
                continue
            span, size = self._choose(
                first, end if horizon is None else min(end, horizon + 1), filled, rows
            )
            result = self._run(span, size)
            self._checkpoint.next = int(span[-1]) + 1
            done = np.searchsorted(filled, span[-1], "right")
            filled, rows = filled[done:], rows[done:]
            yield result
        self._checkpoint.next = end

    def ends_after(self, last: int | None) -> Iterator[int]:
        """How far to run, one stretch after another, once the input has ended in batch `last`."""
        if last is not None:
            yield last + 1 + afterglow(self._topology.plan)

    def rejects_without_batch(self) -> pl.DataFrame:
        """Rows of bounded input that have no time. The first span takes them, if there is one."""
        return self._take_rejects(NO_TIME)

    def _take_rejects(self, last: int) -> pl.DataFrame:
        frames = [self._bad_rows.take(last).collect(), self._rejects.take()]
        rows = pl.concat(frame for frame in frames if frame is not None)
        return rows.with_columns(pl.col(BATCH).replace(NO_TIME, None)) if rows.height else rows

    def _size(self) -> int:
        return sum(inbox.size for inbox in (*self._inboxes, self._bad_rows))

    def _choose(self, first: int, end: int, filled: Ints, rows: Ints) -> tuple[Ints, int]:
        """A span from `first`, and about how many rows it will handle."""
        filled, rows = filled[: self._longest], rows[: self._longest]
        span = (
            np.arange(first, min(end, first + self._longest))
            if self._ranges_write
            else filled[filled < end]
        )
        sizes = np.r_[0, np.cumsum(rows)][np.searchsorted(filled, span, "right")]
        # What is read whole is read once for each batch, and grows by the span's own rows.
        if (stored := self._ranges.rows_per_batch(first, int(span[-1]))) is not None:
            sizes = (sizes + stored) * np.arange(1, len(span) + 1)
        for bolt in self._repeated:
            table = self._side_tables.get(bolt)
            height = SPAN_ROWS if table is None else table.frame.select(pl.len()).collect().item()
            sizes = sizes + height * np.arange(1, len(span) + 1)
        count = max(1, int(np.searchsorted(sizes, SPAN_ROWS, "right")))
        return span[:count], int(sizes[count - 1])

    def _move_views(self, batch: int) -> None:
        span = np.array([batch])
        self._ranges.begin(span, writing=False)
        flow = Flow(
            self._topology, Scope.span(pl.Series(span), SPAN_ROWS), self._rejects, {}, self._ranges
        )
        for view in self._ranges.views:
            flow.view(view)
        self._ranges.end()

    def _run(self, span: Ints, size: int) -> Result:
        checkpoint, last = self._checkpoint, int(span[-1])
        if checkpoint.first is None:
            checkpoint.first = int(span[0])
        self._arrivals.take(last)
        given: dict[Bolt | Handoff, pl.LazyFrame] = {
            handoff: inbox.take(last)
            for handoff, inbox in zip(self._topology.handoffs, self._inboxes, strict=True)
        }
        self._ranges.begin(span, writing=True)
        scope, static = Scope.span(pl.Series(span), size), Scope.static(checkpoint.first)
        flow = Flow(
            self._topology, scope, self._rejects, given, self._ranges, self._side_tables, static
        )

        outputs = self._due()
        for node in outputs:
            if isinstance(node, StoreWindow):
                flow.store_window(node)
        chunks: dict[str, list[pl.DataFrame]] = defaultdict(list)
        for node in outputs:
            if isinstance(node, Store):
                chunks[node.sink.name].append(self._encode(flow, node, int(span[0])))
        self._ranges.end()
        merged = {name: batches.in_order(pl.concat(frames)) for name, frames in chunks.items()}
        return Result(merged, self._take_rejects(last))

    def _due(self) -> list[Output]:
        """An output of nothing but side tables is written once in the job's life, and first."""
        outputs, written = self._topology.plan.outputs, self._checkpoint.state.written_once
        once = [o for o in outputs if o.cadence is Cadence.STATIC and _name(o) not in written]
        written += map(_name, once)
        return once + [output for output in outputs if output.cadence is not Cadence.STATIC]

    def _encode(self, flow: Flow, node: Store, first: int) -> pl.DataFrame:
        rows = flow.encoded(node)
        frame = self._rejects.sift(node, rows.collect(), rows.scope)
        if not rows.scope.columns:
            frame = frame.with_columns(pl.lit(first, pl.Int64).alias(BATCH))
        return frame.select(BATCH, *node.sink.encode(node.schema)).drop(ERROR)


def _name(output: Output) -> str:
    destination = output.sink.name if isinstance(output, Store) else "a window"
    return f"{output.origin.alias} into {destination}"


def _empty(handoff: Handoff) -> pl.DataFrame:
    schema = pl.Schema({BATCH: pl.Int64(), **forms(handoff.source.fields)})
    rows = Rows(pl.LazyFrame(schema=schema), Scope.span(None, 0))
    return (combiners.combine(handoff.combiner, rows) if handoff.combiner else rows).collect()
