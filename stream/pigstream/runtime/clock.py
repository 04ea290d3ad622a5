"""The job's one clock, which decides when a batch closes. It reads no time but what it is told."""

from bisect import bisect_right
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from pigstream.topology.lanes import Lane
from pigstream.topology.stamping import NO_TIME
from pigstream.topology.tasks import Progress, Report

_NEVER = NO_TIME


@dataclass
class _Watched:
    lane: Lane
    progress: Progress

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
        self._unfinished = {
            lane.name: _Watched(lane, Progress(lane.start, lane.cursor.newest, None, first_open))
            for lane in lanes
            if lane.unfinished
        }
        self.floor = first_open
        """The batch before which readers are told to put no row."""
        self.closed = first_open
        """The batch before which no row can come any more."""
        known = [lane.cursor.newest for lane in lanes if lane.cursor.newest is not None]
        # The newest time on any lane, and when each was reached by the wall clock.
        self._lead = [(now, max(known, default=_NEVER))]
        self._quiet_since = now
        self._quiet_from = max(
            self._lead[0][1], _NEVER if first_open is None else first_open * interval
        )

    @property
    def finished(self) -> bool:
        return not self._unfinished

    def observe(self, report: Report, now: int) -> None:
        lead = self._lead[-1][1]
        for name, progress in report.lanes.items():
            if watched := self._unfinished.get(name):
                watched.progress = progress
                lead = max(lead, _NEVER if progress.newest is None else progress.newest)
                if watched.lane.stop is not None and progress.offset >= watched.lane.stop:
                    del self._unfinished[name]
        if lead > self._lead[-1][1]:
            self._lead.append((max(now, self._lead[-1][0]), lead))
        # Rows that missed their batches do not hold time back, or a trickle of them would stop it.
        if report.counts["read"] > report.counts["missed"]:
            self._quiet_since, self._quiet_from = now, lead
        if self._unfinished:
            self._advance()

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
        return max(watched.passed, min(self._lead[index][1], self._lead[-1][1] - lateness))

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

    def waiting_for(self) -> str:
        name, slowest = min(self._unfinished.items(), key=lambda item: self._waited_for(item[1]))
        if not slowest.lane.timing.live:
            return f"reading {name}"
        if slowest.progress.caught_up is None:
            return f"waiting for the rows of {name} from offset {slowest.progress.offset}"
        if self._lead[-1][1] == _NEVER:
            return "waiting for the first row"
        end = max(self._lead[-1][1] // self._interval, self.closed or _NEVER) + 1
        closes = end * self._interval + slowest.lane.timing.lateness
        return f"caught up; waiting for time to pass {spell_time(closes)}"


def spell_time(milliseconds: int) -> str:
    moment = datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=milliseconds)
    return moment.isoformat(timespec="milliseconds").replace(".000", "").replace("+00:00", "Z")
