"""Shows a job's committed positions to its sources, for the lag alerts that watch them."""

import logging
import threading
from collections.abc import Iterable, Mapping, Sequence

from pigstream.model.connectors import Log, Stream
from pigstream.model.errors import JobError
from pigstream.model.outages import Outage
from pigstream.topology.lanes import Cursor, Lane

log = logging.getLogger("pigstream")

PAUSE_SECONDS = 0.5
REPEAT_SECONDS = 30
"""Positions that have not moved are shown again, since Kafka lets them expire."""
_LAST_SECONDS = 2


class Mirror:
    """It works from another thread, so that nothing waits for it or fails with it."""

    def __init__(self, job: str, sources: Sequence[Stream], lanes: Iterable[Lane]) -> None:
        self._job = job
        self._logs = {i: source for i, source in enumerate(sources) if isinstance(source, Log)}
        self._lanes = [lane for lane in lanes if lane.stream in self._logs]
        self._offsets = [lane.cursor.offset for lane in self._lanes]
        self._moved, self._closing = threading.Event(), threading.Event()
        self._failing: set[int] = set()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def show(self, cursors: Mapping[str, Cursor]) -> None:
        if (offsets := [cursors[lane.name].offset for lane in self._lanes]) != self._offsets:
            self._offsets = offsets
            self._moved.set()

    def close(self) -> None:
        self._closing.set()
        self._moved.set()
        self._thread.join(_LAST_SECONDS)

    def _serve(self) -> None:
        while True:
            self._moved.clear()
            self._send(shown := self._offsets)
            if not self._closing.wait(PAUSE_SECONDS):
                self._moved.wait(REPEAT_SECONDS)
            if self._closing.is_set() and shown is self._offsets:
                return

    def _send(self, offsets: Sequence[int]) -> None:
        for number, source in self._logs.items():
            pairs = zip(self._lanes, offsets, strict=True)
            try:
                source.mirror(self._job, {a.partition: b for a, b in pairs if a.stream == number})
                self._failing.discard(number)
            except JobError as error:
                if number not in self._failing and not isinstance(error, Outage):
                    log.warning("%s; the job goes on, but its lag is not shown", error.message)
                    self._failing.add(number)
