"""Output is staged in the commit that makes it, then published from another thread.

A sink that rolls gets many chunks at once. Until then they wait in the journal, not in memory.
"""

import logging
import queue
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from pigstate.batches import run_starts
from pigstate.journal import Journal
from pigstate.records import Blob
from pigstream.model.connectors import JobId, Rolling, Sink, Writer, row_sizes
from pigstream.model.errors import JobError
from pigstream.runtime.checkpoint import Checkpoint, Chunks
from pigstream.runtime.patience import Patience

log = logging.getLogger("pigstream")

CHUNK_ROWS = 100_000
CHUNK_BYTES = 16 << 20
_QUEUED_CHUNKS = 8
_MOST_IN_A_ROLL = 10_000  # chunks, each of which the manifest must name


@dataclass
class _Staged:
    sink: str
    blob: Blob
    columns: pl.Schema
    size: int
    rows: pl.DataFrame | None = None
    """Unless they are to be loaded in their turn."""


@dataclass
class _Roll:
    """Committed chunks that wait for more."""

    since: int
    columns: pl.Schema
    blobs: list[Blob] = field(default_factory=list)
    size: int = 0


class Publisher:
    def __init__(
        self,
        sinks: Mapping[str, Sink],
        job: JobId,
        journal: Journal,
        checkpoint: Checkpoint,
        patience: Patience,
        now: Callable[[], int],
    ) -> None:
        self._sinks, self._job, self._journal = sinks, job, journal
        self._patience, self._now = patience, now
        self._rolling = {name: sink for name, sink in sinks.items() if isinstance(sink, Rolling)}
        self._chunks = {name: checkpoint.sinks.setdefault(name, Chunks()) for name in sinks}
        self._published = {name: chunks.published for name, chunks in self._chunks.items()}
        self._sent = dict(self._published)
        self._inherited = [
            (name, blob) for name in sinks for blob in journal.blobs(series_of(name))
        ]
        self._uncommitted: list[_Staged] = []
        self._rolls: dict[str, _Roll] = {}
        self._queue: queue.Queue[tuple[str, int, pl.DataFrame] | bool] = queue.Queue()
        self._resumed = threading.Event()
        self._error: BaseException | None = None
        self._closing = False
        for name in checkpoint.sinks.keys() - sinks.keys():
            if journal.blobs(series_of(name)):
                log.warning("committed output may be waiting for a STORE into %s", name)
        self._writers: dict[str, Writer] = {}
        self._open_rolling()
        committed = {name: chunks.staged for name, chunks in self._chunks.items()}
        self._thread = threading.Thread(target=self._serve, args=[committed], daemon=True)
        self._thread.start()

    def stage(self, name: str, rows: pl.DataFrame) -> None:
        """Until a sink has its marker, a missing marker would not show what was published."""
        if not rows.height:
            return
        self._wait(self._resumed.is_set)
        sizes = row_sizes(rows)
        weights = sizes / CHUNK_BYTES + 1 / CHUNK_ROWS
        if sink := self._rolling.get(name):  # so that a roll ends near its size
            weights = np.maximum(weights, sizes * 4 / sink.roll_size)
            # Two copies of one state must not give the same number to different rows.
            if self._journal.epoch > 1:
                self._chunks[name].staged = max(self._chunks[name].staged, self._now())
        starts = run_starts(np.cumsum(weights).astype(np.int64)).tolist()
        for start, stop in zip(starts, [*starts[1:], rows.height], strict=True):
            self._chunks[name].staged += 1
            number, chunk = self._chunks[name].staged, rows[start:stop]
            blob = self._journal.add(series_of(name), number, number, chunk)
            held = chunk if not sink and len(self._uncommitted) < _QUEUED_CHUNKS else None
            size = int(sizes[start:stop].sum())
            self._uncommitted.append(_Staged(name, blob, rows.schema, size, held))

    def retire(self) -> None:
        """Drop, in the next commit, the chunks that are out."""
        self.check()
        for name, chunks in self._chunks.items():
            if (published := self._published[name]) > chunks.published:
                chunks.published = published
                for blob in self._journal.blobs(series_of(name)):
                    if blob.last <= published:
                        self._journal.drop(blob)

    def release(self) -> None:
        """Everything staged is committed. This waits while too much awaits publication."""
        if inherited := self._inherited:
            self._wait(self._resumed.is_set)
            self._inherited = []
            for name, blob in inherited:
                if blob.last > self._published[name]:
                    rows = self._journal.load(blob)
                    self._offer(_Staged(name, blob, rows.schema, int(row_sizes(rows).sum()), rows))
            self._roll_all()  # or a job that is killed often would never write a file
        released, self._uncommitted = self._uncommitted, []
        for staged in released:
            self._offer(staged)
        self._roll_old()

    def tick(self) -> None:
        """For between commits, however idle the job is."""
        self.retire()
        self._roll_old()

    def finish(self, ended: bool) -> None:
        """Wait until everything released is published."""
        self._roll_all()
        self._queue.put(ended)
        self._wait(lambda: not self._thread.is_alive())

    def close(self) -> None:
        self._closing = True
        self._queue.put(False)

    def check(self) -> None:
        if self._error:
            self._journal.check_owner()  # a newer copy of the job makes our writers fail
            raise self._error

    def _offer(self, staged: _Staged) -> None:
        name, blob = staged.sink, staged.blob
        if not (sink := self._rolling.get(name)):
            self._wait(lambda: self._queue.qsize() < _QUEUED_CHUNKS)
            rows = self._journal.load(blob) if staged.rows is None else staged.rows
            self._queue.put((name, blob.last, rows))
            return
        if name in self._rolls and self._rolls[name].columns != staged.columns:
            self._roll(name)
        roll = self._rolls.setdefault(name, _Roll(self._now(), staged.columns))
        roll.blobs.append(blob)
        roll.size += staged.size
        if roll.size >= sink.roll_size or len(roll.blobs) >= _MOST_IN_A_ROLL:
            self._roll(name)

    def _roll_old(self) -> None:
        for name, roll in list(self._rolls.items()):
            # The wall clock may have stepped back.
            if abs(self._now() - roll.since) >= self._rolling[name].roll_age:
                self._roll(name)

    def _roll_all(self) -> None:
        for name in list(self._rolls):
            self._roll(name)

    def _roll(self, name: str) -> None:
        """A sink has one roll in memory at a time."""
        self._wait(lambda: self._published[name] >= self._sent[name])
        blobs = self._rolls.pop(name).blobs
        self._sent[name] = blobs[-1].last
        self._queue.put((name, blobs[-1].last, pl.concat(self._journal.load_all(blobs))))

    def _wait(self, done: Callable[[], bool]) -> None:
        while not done():
            self.check()
            self._patience.check(f"waiting to write to {', '.join(self._sinks)}")
            time.sleep(0.002)
        self.check()

    def _open_rolling(self) -> None:
        try:
            for name in self._rolling:
                self._writers[name] = self._sinks[name].open(self._job)
            self._journal.check_owner()  # so whoever takes over next will find these writers
        except BaseException:
            for writer in self._writers.values():
                writer.close(False)
            raise

    def _serve(self, committed: Mapping[str, int]) -> None:
        writers, ended = self._writers, False
        try:
            try:
                for name, sink in self._sinks.items():
                    if name not in writers:
                        writers[name] = sink.open(self._job)
                    self._resume(name, writers[name], committed[name])
                self._resumed.set()
                while not isinstance(item := self._queue.get(), bool) and not self._closing:
                    name, number, chunk = item
                    writers[name].publish(number, chunk)
                    del item, chunk  # before the next roll is loaded
                    self._published[name] = number
                ended = item is True
            finally:
                for writer in writers.values():
                    writer.close(ended)
        except BaseException as error:
            self._error = error

    def _resume(self, name: str, writer: Writer, committed: int) -> None:
        published = writer.resume(self._published[name], committed)
        waiting = {blob.last for sink, blob in self._inherited if sink == name}
        if published > self._published[name] and published not in waiting:
            hint = "the state may be an old copy: use the newest, or write somewhere else"
            raise JobError(f"{name} holds newer output of this job than its state knows of", hint)
        self._published[name] = max(published, self._published[name])


def series_of(sink: str) -> str:
    return f"output/{sink}"
