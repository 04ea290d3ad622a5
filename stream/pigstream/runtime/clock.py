"""The job's one clock, which decides when a batch closes. It reads no time but what it is told."""

from bisect import bisect_right
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from pigstream.runtime.pulse import Partition
from pigstream.topology.counting import Cutter
from pigstream.topology.lanes import Lane
from pigstream.topology.stamping import NO_TIME
from pigstream.topology.tasks import Progress, Report

_NEVER = NO_TIME
_SILENT_MS = 5000


@dataclass
class _Watched:
    lane: Lane
    progress: Progress
    moved_at: int
    """When it last had a row, by the wall clock."""

    @property
    def idle(self) -> bool:
        caught_up = self.progress.caught_up
        return caught_up is not None and caught_up - self.moved_at >= self.lane.timing.lateness

    @property
    def passed(self) -> int:
        """A time before which, going by its own rows, the lane will have no more."""
        lane, newest = self.lane, self.progress.newest
        if newest is None or (lane.timing.timed and not lane.timing.live):
            return _NEVER  # bounded input may be in any order
        if not lane.timing.live:
            return newest
        return (
            _NEVER if self.progress.offset < lane.cursor.offset else newest - lane.timing.lateness
        )


class Clock:
    def __init__(
        self, interval: int, lanes: Iterable[Lane], first_open: int | None, now: int
    ) -> None:
        self._interval = interval
        lanes = list(lanes)
        self._lanes = {lane.name: _watch(lane, first_open, now) for lane in lanes}
        self._unfinished = {name: w for name, w in self._lanes.items() if w.lane.unfinished}
        self._live = any(lane.timing.live for lane in lanes)
        self.floor = first_open
        """The batch before which readers are told to put no row."""
        self.closed = first_open
        """The batch before which no row can come any more."""
        # The newest time on any lane, and when each was reached by the wall clock.
        self._lead = [(now, _NEVER)]
        self._passed = _NEVER  # the furthest that any lane has passed, going by its own lateness
        self._lead[0] = (now, self._leading(self._lanes.values(), now))
        self._now = now
        self._quiet_since = now
        self._quiet_from = max(
            self._lead[0][1], _NEVER if first_open is None else first_open * interval
        )

    @property
    def finished(self) -> bool:
        return not self._unfinished

    def observe(self, report: Report, now: int) -> None:
        if now < self._now:
            self._step_back(self._now - now)
        self._now = now
        for lane in report.joined:
            self._lanes[lane.name] = self._unfinished[lane.name] = _watch(lane, None, now)
        moved = [self._unfinished[name] for name in report.lanes if name in self._unfinished]
        for watched in moved:
            progress = report.lanes[watched.lane.name]
            if progress.offset != watched.progress.offset:
                watched.moved_at = now
            if progress.caught_up is not None and progress.caught_up > now:
                progress = replace(progress, caught_up=None)  # from before a step back
            watched.progress = progress
            if watched.lane.stop is not None and progress.offset >= watched.lane.stop:
                del self._unfinished[watched.lane.name]
        for name in report.left:
            del self._lanes[name]
            self._unfinished.pop(name, None)
        lead = self._leading(moved, now)
        if lead > self._lead[-1][1]:
            self._lead.append((max(now, self._lead[-1][0]), lead))
        # Rows that missed their batches do not hold time back, or a trickle of them would stop it.
        if report.counts["read"] > report.counts["missed"]:
            self._quiet_since, self._quiet_from = now, lead
        if self._unfinished:
            self._advance()

    def _leading(self, moved: Iterable[_Watched], now: int) -> int:
        lead = self._lead[-1][1]
        for watched in moved:
            if (newest := watched.progress.newest) is not None:
                # A file's rows may be dated ahead, and must not take live lanes with them.
                newest = min(newest, now) if self._live else newest
                lead = max(lead, newest)
                self._passed = max(self._passed, newest - watched.lane.timing.lateness)
        return lead

    def _step_back(self, step: int) -> None:
        """The wall clock was set back. What has been waited for so far still counts."""
        self._lead = [(wall - step, time) for wall, time in self._lead]
        self._quiet_since -= step
        for watched in self._lanes.values():
            watched.moved_at -= step
            watched.progress = replace(watched.progress, caught_up=None)

    def _advance(self) -> None:
        lanes = self._unfinished.values()
        time = max(min(map(self._waited_for, lanes)), self._run_on())
        if time > _NEVER // 2:
            self.floor = max(time // self._interval, _NEVER if self.floor is None else self.floor)
        if self.floor is not None:
            closed = min(self.floor, *map(self._promised, lanes))
            if closed > _NEVER // self._interval:
                self.closed = closed if self.closed is None else max(closed, self.closed)
        if len(self._lead) > 1000:
            longest = max(watched.lane.timing.lateness for watched in lanes) + 60_000
            del self._lead[: max(0, self._lead_index(self._lead[-1][0] - longest))]

    def _promised(self, watched: _Watched) -> int:
        """A reader may be placing rows at this moment, so only the floor that it knows counts."""
        told = watched.progress.floor if watched.lane.timing.live else None
        return max(watched.passed // self._interval, _NEVER if told is None else told)

    def _waited_for(self, watched: _Watched) -> int:
        """A lane with nothing to read follows the others, `lateness` behind by the wall clock."""
        caught_up, lateness = watched.progress.caught_up, watched.lane.timing.lateness
        if caught_up is None or (index := self._lead_index(caught_up - lateness)) < 0:
            return watched.passed
        return max(watched.passed, min(self._lead[index][1], self._passed))

    def _run_on(self) -> int:
        """When every lane is quiet, time goes on at the wall clock's speed."""
        time = -_NEVER
        for watched in self._unfinished.values():
            timing, caught_up = watched.lane.timing, watched.progress.caught_up
            if caught_up is None or timing.idle is None:
                return _NEVER
            if (elapsed := caught_up - self._quiet_since - timing.idle) < 0:
                return _NEVER
            time = min(time, min(self._quiet_from + elapsed, caught_up) - timing.lateness)
        return time

    def _lead_index(self, wall: int) -> int:
        return bisect_right(self._lead, wall, key=lambda reached: reached[0]) - 1

    def ahead(self) -> Collection[str]:
        """The lanes that are more than a batch past the slowest one with rows to read."""
        behind = [w.passed for w in self._unfinished.values() if w.progress.caught_up is None]
        limit = min(behind, default=-_NEVER) + 2 * self._interval
        return {name for name, watched in self._unfinished.items() if watched.passed > limit}

    def partitions(self) -> list[Partition]:
        return [
            Partition(name, watched.progress.offset, watched.progress.newest, watched.idle)
            for name, watched in self._lanes.items()
        ]

    def waiting_for(self) -> str:
        name, slowest = min(self._unfinished.items(), key=lambda item: self._waited_for(item[1]))
        if not slowest.lane.timing.live:
            return f"reading {name}"
        if slowest.progress.caught_up is None:
            return f"waiting for the rows of {name} from offset {slowest.progress.offset}"
        if self._now - slowest.progress.caught_up > _SILENT_MS:
            since = spell_time(slowest.progress.caught_up)
            return f"waiting to hear from {name}, which has been silent since {since}"
        if self._lead[-1][1] == _NEVER:
            return "waiting for the first row"
        end = max(self._lead[-1][1] // self._interval, self.closed or _NEVER) + 1
        closes = end * self._interval + slowest.lane.timing.lateness
        return f"caught up; waiting for time to pass {spell_time(closes)}"


class CountingClock(Clock):
    """For `batch.rows`. Readers close the full batches, and this closes a short one on idling."""

    _cutter: Cutter | None = None

    def observe(self, report: Report, now: int) -> None:
        assert report.cutter
        self._cutter, self.closed = report.cutter, report.cutter.batch
        super().observe(report, now)

    def _advance(self) -> None:
        if self._cutter and self._cutter.rows and all(map(self._quiet, self._unfinished.values())):
            self.floor = self._cutter.batch + 1

    def _quiet(self, watched: _Watched) -> bool:
        timing, caught_up = watched.lane.timing, watched.progress.caught_up
        if caught_up is None or timing.idle is None:
            return False
        return caught_up - self._quiet_since >= timing.idle + timing.lateness

    def ahead(self) -> Collection[str]:
        return ()

    def partitions(self) -> list[Partition]:
        return [Partition(p.name, p.offset, None, p.idle) for p in super().partitions()]

    def waiting_for(self) -> str:
        if not (cutter := self._cutter):
            return "waiting for the first row"
        return f"waiting for rows: batch {cutter.batch} has {cutter.rows:,} of {cutter.size:,}"


def _watch(lane: Lane, floor: int | None, now: int) -> _Watched:
    return _Watched(lane, Progress(lane.start, lane.cursor.newest, None, floor), now)


def spell_time(milliseconds: int) -> str:
    moment = datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=milliseconds)
    return moment.isoformat(timespec="milliseconds").replace(".000", "").replace("+00:00", "Z")
