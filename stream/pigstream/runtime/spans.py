"""Runs closed batches through the keyed bolts, as many at once as is worth it."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from pigstate import BATCH
from pigstate.batches import Ints
from pigstate.journal import Journal
from pigstream.model.types import forms
from pigstream.operators.scope import Rows, Scope
from pigstream.plan.nodes import Store
from pigstream.runtime.checkpoint import Checkpoint
from pigstream.runtime.output import Output
from pigstream.runtime.program import Program
from pigstream.runtime.schedule import Schedule
from pigstream.runtime.settings import Settings
from pigstream.topology import combiners, piecewise, rejects
from pigstream.topology.bolts import Handoff
from pigstream.topology.inbox import PIECE_BYTES, Inbox
from pigstream.topology.stamping import NO_TIME
from pigstream.topology.state.kept import Kept
from pigstream.topology.state.standing import Standing
from pigstream.topology.tasks import Report

_ROW_BYTES = 40  # what a span reckons with


@dataclass
class Result:
    chunks: list[tuple[str, pl.DataFrame]]
    """Sinks' names, each with encoded output in batch order."""
    rejects: pl.DataFrame | None
    ends_span: bool = False
    """Only then is the checkpoint ready to be committed."""


class Spans:
    def __init__(
        self,
        program: Program,
        journal: Journal,
        checkpoint: Checkpoint,
        settings: Settings,
        scratch: Path,
    ) -> None:
        self._program, self._journal, self._settings = program, journal, settings
        self._topology, self._checkpoint, self._scratch = program.topology, checkpoint, scratch
        self._inboxes = [Inbox(_empty(h), h.combiner) for h in self._topology.handoffs]
        self._arrivals = Inbox(pl.DataFrame(schema={BATCH: pl.Int64}))
        self._bad_rows = Inbox(pl.DataFrame(schema=rejects.SCHEMA))
        self._rejects = Standing(settings.max_rejects, journal)
        self.failed_casts = self._rejects.failed_casts
        self._schedule: Schedule | None = None

    def accept(self, report: Report) -> None:
        for number, verdict in report.verdicts:
            self._rejects.judge(self._topology.plan.nodes[number], verdict)
        self.failed_casts.add(report.failed_casts)
        for number, frame in report.frames.items():
            self._inboxes[number].add(frame)
        for inbox, rows in ((self._arrivals, report.rows), (self._bad_rows, report.rejects)):
            if rows is not None:
                inbox.add(rows)
        if report.rows is not None and self._size() > self._settings.buffer:
            for inbox in (*self._inboxes, self._bad_rows):
                inbox.shrink(self._scratch)

    @property
    def crowded(self) -> bool:
        return self._size() > self._settings.buffer // 2

    def waiting(self, before: int | None = None) -> tuple[Ints, Ints]:
        """The batches that have input and have not run, and the rows that each holds."""
        inboxes = (self._arrivals, *self._inboxes)
        counts = [count for inbox in inboxes for count in inbox.counts(before, _ROW_BYTES)]
        numbers, rows = np.concatenate([np.zeros((2, 0), np.int64), *map(np.stack, counts)], axis=1)
        distinct, owners = np.unique(numbers, return_inverse=True)
        return distinct, np.bincount(owners, rows, len(distinct)).astype(np.int64)

    def run_before(self, end: int) -> Iterator[Result]:
        """Run every batch before `end`."""
        checkpoint, (filled, rows) = self._checkpoint, self.waiting(end)
        if checkpoint.first is None and len(filled):
            checkpoint.first = checkpoint.next = int(filled[0])
        while (schedule := self._started()) and (next := checkpoint.next or 0) < end:
            span, size = schedule.next_span(next, end, filled, rows)
            if not len(span):
                break
            yield from self._run(schedule, span, size)
            checkpoint.next = int(span[-1]) + 1
            done = np.searchsorted(filled, span[-1], "right")
            filled, rows = filled[done:], rows[done:]
            yield Result([], None, ends_span=True)
        checkpoint.next = end

    def ends_after(self, last: int | None) -> Iterator[int]:
        """How far to run, one stretch after another, once the input has ended in batch `last`."""
        if last is None:
            return
        yield last + 1
        while (schedule := self._started()) and (end := schedule.end_after(last)) > (
            self._checkpoint.next or 0
        ):
            yield end

    def rejects_without_batch(self) -> Iterator[pl.DataFrame]:
        """Rows of bounded input that have no time. The first span takes them, if there is one."""
        return self._take_bad_rows(NO_TIME)

    def _started(self) -> Schedule | None:
        """Nothing runs before the job's first row."""
        first, next = self._checkpoint.first, self._checkpoint.next
        if self._schedule is None and first is not None and next is not None:
            state, digest = self._checkpoint.state, self._program.digest
            kept = Kept(
                self._topology, self._journal, state, self._rejects, digest, first, next - 1
            )
            self._schedule = Schedule(kept, self._settings)
        return self._schedule

    def _take_bad_rows(self, last: int) -> Iterator[pl.DataFrame]:
        for rows in self._bad_rows.take(last).pieces():
            yield rows.with_columns(pl.col(BATCH).replace(NO_TIME, None))

    def _size(self) -> int:
        return sum(inbox.size for inbox in (*self._inboxes, self._bad_rows))

    def _run(self, schedule: Schedule, span: Ints, size: int) -> Iterator[Result]:
        last, handoffs = int(span[-1]), self._topology.handoffs
        self._arrivals.take(last)
        yield from (Result([], rows) for rows in self._take_bad_rows(last))
        taken = {h: inbox.take(last) for h, inbox in zip(handoffs, self._inboxes, strict=True)}
        # A span is of several batches only if they are small.
        large = len(span) == 1 and sum(rows.size for rows in taken.values()) > PIECE_BYTES
        output = Output(self._rejects)
        with schedule.kept.step(span, size, {h: rows.whole() for h, rows in taken.items()}) as step:
            # What holds only side tables is written first.
            for node in sorted(self._topology.plan.all(Store), key=lambda node: bool(node.trigger)):
                feeds = piecewise.feeds(self._topology, node) if large else None
                for part in piecewise.steps(step, taken, feeds) if feeds else [step]:
                    output.add(part, node, schedule.kept.names[node])
                    if large:
                        yield Result(output.take(), self._rejects.take())
        schedule.ran(step)
        yield Result(output.take(), self._rejects.take())


def _empty(handoff: Handoff) -> pl.DataFrame:
    schema = pl.Schema({BATCH: pl.Int64(), **forms(handoff.source.fields)})
    rows = Rows(pl.LazyFrame(schema=schema), Scope.span(None, 0))
    return (combiners.combine(handoff.combiner, rows) if handoff.combiner else rows).collect()
