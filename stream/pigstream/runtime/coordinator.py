"""One epoch of a job: read, close batches, run them, commit, publish."""

import threading
import time
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from pigstate.journal import Journal
from pigstream.functions.failed_casts import FailedCasts
from pigstream.model.connectors import JobId, Sink
from pigstream.model.errors import located
from pigstream.plan.nodes import Store
from pigstream.runtime import checkpoint, ending, placement, positions
from pigstream.runtime.clock import Clock
from pigstream.runtime.patience import Patience
from pigstream.runtime.positions import Extents, Positions
from pigstream.runtime.program import Program
from pigstream.runtime.publisher import Publisher
from pigstream.runtime.readers import Inline, Readers
from pigstream.runtime.settings import Settings, Until
from pigstream.runtime.spans import Spans
from pigstream.topology.tasks import Orders, wall_clock

REJECTS = "rejects"
"""The journal's series of rejected rows."""

COMMIT_SECONDS = 0.25
"""While there is a backlog, one commit covers about this much work."""


class Reassign(Exception):
    """The lanes, or the processes that should read them, have changed."""


@dataclass
class Job:
    """What outlasts an epoch."""

    program: Program
    settings: Settings
    name: str
    scratch: Path
    stopping: threading.Event
    stops: Extents | None = None
    """The offsets seen at the start, for a run that goes no further."""
    owned: Journal | None = None
    """That of the last epoch that this process took."""
    busy: bool = False
    """It has fallen behind in one process."""
    counts: Counter[str] = field(default_factory=Counter)
    failed_casts: FailedCasts = field(default_factory=FailedCasts)
    first_rejects: list[dict[str, Any]] = field(default_factory=list)


class Coordinator:
    def __init__(self, job: Job, journal: Journal) -> None:
        """Takes the job over, having first refused what it can without disturbing its owner."""
        self._job, self._journal = job, journal
        self._plan = plan = job.program.topology.plan
        self._id = JobId(job.name, journal.instance)
        checkpoint.resume(journal.progress, plan)
        positions.survey(plan)
        self._sinks: dict[str, Sink] = {}
        for store in plan.all(Store):
            if self._sinks.setdefault(store.sink.name, store.sink) is store.sink:
                with located(store.origin.place):
                    store.sink.check(self._id)

        journal.take_over()
        job.owned = journal
        self._id = JobId(job.name, journal.instance)
        self._extents = positions.survey(plan)
        if job.stops is None and job.settings.until is not Until.STOPPED:
            job.stops = self._extents
        self._checkpoint = checkpoint.resume(journal.progress, plan)
        self._positions = Positions(plan, journal, self._checkpoint, self._extents, job.stops)
        journal.commit(self._checkpoint.as_progress())  # where reading starts

        self._spans = Spans(job.program, journal, self._checkpoint, job.settings, job.scratch)
        self._lanes = list(self._positions.lanes.values())
        self._clock = Clock(plan.interval, self._lanes, self._checkpoint.next, wall_clock())
        self._patience = Patience(job.stopping)
        self._counts: Counter[str] = Counter()  # since the last commit
        self._committed_at = self._checked_at = time.monotonic()

    def run(self) -> None:
        job = self._job
        with ExitStack() as stack:
            self._publisher = Publisher(
                self._sinks, self._id, self._journal, self._checkpoint, self._patience
            )
            stack.callback(self._publisher.close)
            readers = placement.start_readers(
                job.program, job.settings, self._lanes, self._checkpoint.next, job.busy
            )
            stack.callback(readers.close)
            repartitioned = threading.Event()
            if job.stops is None:
                stack.enter_context(positions.watching(self._plan, self._extents, repartitioned))
            self._publisher.release()
            while not (self._clock.finished or job.stopping.is_set()):
                if repartitioned.is_set() or (job.busy and isinstance(readers, Inline)):
                    self._settle(ended=False)
                    raise Reassign
                self._step(readers)
            self._finish()

    def _step(self, readers: Readers) -> None:
        job, clock = self._job, self._clock
        reports = readers.poll(Orders(clock.floor, clock.ahead() if self._spans.crowded else ()))
        for report in reports:
            self._spans.accept(report)
            self._positions.observe(report)
            clock.observe(report, wall_clock())
            self._counts += report.counts
        if clock.finished:
            return
        backlog = sum(report.backlog for report in reports)
        if time.monotonic() - self._checked_at > 1:
            self._checked_at = time.monotonic()
            self._journal.check_owner()
            self._publisher.retire()
            self._patience.mention(clock.waiting_for())
        if (reports and not backlog) or time.monotonic() - self._committed_at > COMMIT_SECONDS:
            self._run_before(clock.closed)
            if self._counts["spans"] or self._journal.changed:
                self._commit()
        job.busy = job.busy or placement.needs_processes(job.program, job.settings, backlog)

    def _finish(self) -> None:
        job, filled = self._job, self._spans.waiting()[0]
        ended = self._clock.finished and job.settings.until is not Until.CAUGHT_UP
        self._run_before(self._clock.closed)
        if ended:
            last = ending.last_batch(self._plan, self._checkpoint, filled)
            for end in self._spans.ends_after(last):
                self._run_before(end)
        elif self._clock.finished:
            kept = job.settings.name is not None
            self._run_before(ending.end_of_pause(self._plan, filled, job.stopping, kept=kept))
        if self._clock.finished:
            self._keep_rejects(self._spans.rejects_without_batch())
        self._settle(ended)
        job.counts["open"] = len(self._spans.waiting()[0])

    def _settle(self, ended: bool) -> None:
        """Leave nothing in doubt, so that not even a DUMP repeats a row."""
        self._commit()
        self._publisher.finish(ended)
        self._commit()

    def _run_before(self, end: int | None) -> None:
        if end is None or (self._checkpoint.next is not None and end <= self._checkpoint.next):
            return
        for result in self._spans.run_before(end):
            for name, rows in result.chunks.items():
                self._publisher.stage(name, rows)
                self._counts["written"] += rows.height
            self._keep_rejects(result.rejects)
            self._counts["spans"] += 1
            if time.monotonic() - self._committed_at > COMMIT_SECONDS:
                self._commit()
                self._patience.check("running closed batches")

    def _keep_rejects(self, rejects: pl.DataFrame) -> None:
        if rejects.height:
            self._journal.add(REJECTS, 0, 0, rejects)
            self._counts["rejected"] += rejects.height
            self._job.first_rejects += rejects.head(3 - len(self._job.first_rejects)).to_dicts()

    def _commit(self) -> None:
        self._positions.stage()
        self._publisher.retire()
        self._journal.commit(self._checkpoint.as_progress())
        self._job.counts += self._counts
        self._job.failed_casts.add(self._spans.failed_casts.take())
        self._counts.clear()
        self._patience.progressed()
        self._publisher.release()
        self._committed_at = time.monotonic()
