"""One epoch of a job: read, close batches, run them, commit, publish."""

import gc
import os
import socket
import threading
import time
from collections import Counter
from collections.abc import Generator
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
from pigstream.runtime import checkpoint, ending, placement, positions, pulse
from pigstream.runtime.clock import Clock, CountingClock
from pigstream.runtime.mirror import Mirror
from pigstream.runtime.patience import Patience
from pigstream.runtime.positions import Extents, Positions
from pigstream.runtime.program import Program
from pigstream.runtime.publisher import Publisher
from pigstream.runtime.readers import Inline, Readers
from pigstream.runtime.rejected import Rejected
from pigstream.runtime.settings import Settings, Until
from pigstream.runtime.spans import Spans
from pigstream.topology.tasks import Orders

COMMIT_SECONDS = 0.25
"""While there is a backlog, one commit covers about this much work."""
_FULL_COLLECTION = 600  # commits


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
    restart: checkpoint.Restart | None = None
    """Why that epoch ended."""
    busy: bool = False
    """It has fallen behind in one process."""
    counts: Counter[str] = field(default_factory=Counter)
    failed_casts: FailedCasts = field(default_factory=FailedCasts)
    first_rejects: list[dict[str, Any]] = field(default_factory=list)


class Coordinator:
    def __init__(self, job: Job, journal: Journal) -> None:
        """Takes the job over, having first refused what it can without disturbing its owner."""
        self._job, self._journal, self._now = job, journal, job.settings.now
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
            job.stops = [dict(extents) for extents in self._extents]
        self._checkpoint = checkpoint.resume(journal.progress, plan)
        self._positions = Positions(plan, journal, self._checkpoint, self._extents, job.stops)
        self._lanes = list(self._positions.lanes.values())
        clock = CountingClock if plan.batch_rows else Clock
        self._clock = clock(plan.interval, self._lanes, self._checkpoint.next, self._now())
        self._stopped, self._collections = False, 0
        self._checkpoint.count_restart(job.restart, self._now())
        self._checkpoint.pulse = self._pulse()
        journal.commit(self._checkpoint.as_progress())  # where reading starts

        self._spans = Spans(job.program, journal, self._checkpoint, job.settings, job.scratch)
        self._rejected = Rejected(journal, self._checkpoint.totals.get("rejected", 0))
        self._patience = Patience(job.stopping, self._now)
        self._counts: Counter[str] = Counter()  # since the last commit
        self._totals: Counter[str] = Counter()  # those of them that no earlier run has counted
        self._committed_at, self._checked_at = time.monotonic(), self._now()

    def run(self) -> None:
        for _ in self.turns():
            pass

    def turns(self) -> Generator[None]:
        """The epoch, with a pause after each round of reading."""
        job = self._job
        with ExitStack() as stack:
            self._publisher = Publisher(
                self._sinks, self._id, self._journal, self._checkpoint, self._patience, self._now
            )
            stack.callback(self._publisher.close)
            readers = placement.start_readers(
                job.program, job.settings, self._lanes, self._checkpoint.next, job.busy
            )
            stack.callback(readers.close)
            self._mirror = Mirror(job.name, positions.sources(self._plan), self._lanes)
            stack.callback(self._mirror.close)
            repartitioned = threading.Event()
            if job.stops is None:
                stack.enter_context(positions.watching(self._plan, self._extents, repartitioned))
            self._publisher.release()
            while not (self._clock.finished or job.stopping.is_set()):
                if repartitioned.is_set() or (job.busy and isinstance(readers, Inline)):
                    self._settle(ended=False)
                    raise Reassign
                self._step(readers)
                yield
            self._finish()

    def _step(self, readers: Readers) -> None:
        job, clock = self._job, self._clock
        reports = readers.poll(Orders(clock.floor, clock.ahead() if self._spans.crowded else ()))
        for report in reports:
            self._spans.accept(report)
            self._positions.observe(report)
            clock.observe(report, self._now())
            self._counts += report.counts
            self._totals += report.totals
        if clock.finished:
            return
        backlog = sum(report.backlog for report in reports)
        outdated = False
        if abs(self._now() - self._checked_at) > 1000:
            self._checked_at, outdated = self._now(), self._pulse_is_outdated()
            self._journal.check_owner()
            self._rejected.look(self._now())
            self._publisher.tick()
            self._patience.mention(clock.waiting_for())
        overdue = time.monotonic() - self._committed_at > COMMIT_SECONDS
        if (reports and not backlog) or overdue or self._spans.crowded:
            self._run_before(clock.closed)
            outdated = outdated or bool(self._counts["spans"]) or self._journal.changed
        if outdated:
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
            pause = ending.end_of_pause(self._plan, filled, job.stopping, self._now, kept=kept)
            self._run_before(pause)
        if self._clock.finished:
            for rejects in self._spans.rejects_without_batch():
                self._keep_rejects(rejects)
        self._rejected.heed_notes()
        self._settle(ended, stopping=True)
        job.counts["open"] = len(self._spans.waiting()[0])

    def _settle(self, ended: bool, stopping: bool = False) -> None:
        """Leave nothing in doubt, so that not even a DUMP repeats a row."""
        self._commit()
        self._publisher.finish(ended)
        self._stopped = stopping
        self._commit()

    def _run_before(self, end: int | None) -> None:
        if end is None or (self._checkpoint.next is not None and end <= self._checkpoint.next):
            return
        for result in self._spans.run_before(end):
            for name, rows in result.chunks:
                self._publisher.stage(name, rows)
                self._counts["written"] += rows.height
            self._keep_rejects(result.rejects)
            self._counts["spans"] += result.ends_span
            if time.monotonic() - self._committed_at > COMMIT_SECONDS:
                if result.ends_span:
                    self._commit()
                self._patience.check("running closed batches")

    def _keep_rejects(self, rejects: pl.DataFrame | None) -> None:
        if rejects is not None:
            self._rejected.add(rejects)
            self._counts["rejected"] += rejects.height
            self._job.first_rejects += rejects.head(3 - len(self._job.first_rejects)).to_dicts()

    def _pulse(self) -> pulse.Pulse:
        scratch, clock = self._job.scratch, self._clock
        return pulse.Pulse(
            at=self._now(),
            pid=os.getpid(),
            host=socket.gethostname(),
            scratch=str(scratch),
            machine=pulse.machine_of(scratch),
            stopped=self._stopped,
            waiting_for="finishing" if clock.finished else clock.waiting_for(),
            partitions=clock.partitions(),
        )

    def _pulse_is_outdated(self) -> bool:
        last = self._checkpoint.pulse
        assert last
        age = abs(self._now() - last.at)
        return age >= pulse.QUIET_MS or (
            age >= 1000 and last.partitions != self._clock.partitions()
        )

    def _commit(self) -> None:
        self._positions.stage()
        self._totals.update({name: self._counts[name] for name in ("rejected", "written")})
        self._checkpoint.totals = dict(self._totals + Counter(self._checkpoint.totals))
        self._checkpoint.pulse = self._pulse()
        self._publisher.retire()
        self._journal.commit(self._checkpoint.as_progress())
        self._rejected.committed()
        self._mirror.show(self._checkpoint.cursors)
        self._job.counts += self._counts
        self._job.failed_casts.add(self._spans.failed_casts.take())
        if self._counts["spans"]:
            self._patience.progressed()
            # A span leaves cycles of a few objects that hold large frames. Python would wait for
            # many objects, since it does not count their bytes.
            self._collections += 1
            gc.collect(1 if self._collections % _FULL_COLLECTION else 2)
        self._counts.clear()
        self._totals.clear()
        self._publisher.release()
        self._committed_at = time.monotonic()
