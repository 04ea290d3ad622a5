"""Output is staged in the commit that makes it, then published from another thread."""

import queue
import threading
import time
from collections.abc import Callable, Mapping

import numpy as np
import polars as pl

from pigstate.batches import run_starts
from pigstate.journal import Journal
from pigstate.records import Blob
from pigstream.model.connectors import VALUE, JobId, Sink, Writer
from pigstream.model.errors import JobError
from pigstream.runtime.checkpoint import Checkpoint, Chunks
from pigstream.runtime.patience import Patience

CHUNK_ROWS = 100_000
CHUNK_BYTES = 16 << 20
_QUEUED_CHUNKS = 8


class Publisher:
    def __init__(
        self,
        sinks: Mapping[str, Sink],
        job: JobId,
        journal: Journal,
        checkpoint: Checkpoint,
        patience: Patience,
    ) -> None:
        self._sinks, self._job, self._journal, self._patience = sinks, job, journal, patience
        self._chunks = {name: checkpoint.sinks.setdefault(name, Chunks()) for name in sinks}
        self._published = {name: chunks.published for name, chunks in self._chunks.items()}
        self._uncommitted: list[tuple[str, Blob, pl.DataFrame | None]] = [
            (name, blob, None) for name in sinks for blob in journal.blobs(_series(name))
        ]
        self._queue: queue.Queue[tuple[str, int, pl.DataFrame] | bool] = queue.Queue()
        self._resumed = threading.Event()
        self._error: BaseException | None = None
        self._closing = False
        committed = {name: chunks.staged for name, chunks in self._chunks.items()}
        self._thread = threading.Thread(target=self._serve, args=[committed], daemon=True)
        self._thread.start()

    def stage(self, name: str, rows: pl.DataFrame) -> None:
        """Until a sink has its marker, a missing marker would not show what was published."""
        if not rows.height:
            return
        self._wait(self._resumed.is_set)
        weights = rows[VALUE].bin.size().fill_null(0).to_numpy() / CHUNK_BYTES + 1 / CHUNK_ROWS
        starts = run_starts(np.cumsum(weights).astype(np.int64)).tolist()
        for start, stop in zip(starts, [*starts[1:], rows.height], strict=True):
            self._chunks[name].staged += 1
            number, chunk = self._chunks[name].staged, rows[start:stop]
            blob = self._journal.add(_series(name), number, number, chunk)
            held = len(self._uncommitted) < _QUEUED_CHUNKS  # the rest are loaded in their turn
            self._uncommitted.append((name, blob, chunk if held else None))

    def retire(self) -> None:
        """Drop, in the next commit, the chunks that are out."""
        self.check()
        for name, chunks in self._chunks.items():
            if (published := self._published[name]) > chunks.published:
                chunks.published = published
                for blob in self._journal.blobs(_series(name)):
                    if blob.last <= published:
                        self._journal.drop(blob)

    def release(self) -> None:
        """Everything staged is committed. This waits while too much awaits publication."""
        released, self._uncommitted = self._uncommitted, []
        for name, blob, chunk in released:
            self._wait(lambda: self._queue.qsize() < _QUEUED_CHUNKS)
            self._queue.put((name, blob.last, self._journal.load(blob) if chunk is None else chunk))

    def finish(self, ended: bool) -> None:
        """Wait until everything released is published."""
        self._queue.put(ended)
        self._wait(lambda: not self._thread.is_alive())

    def close(self) -> None:
        self._closing = True
        self._queue.put(False)

    def check(self) -> None:
        if self._error:
            raise self._error

    def _wait(self, done: Callable[[], bool]) -> None:
        while not done():
            self.check()
            self._patience.check(f"waiting to write to {', '.join(self._sinks)}")
            time.sleep(0.002)
        self.check()

    def _serve(self, committed: Mapping[str, int]) -> None:
        writers: dict[str, Writer] = {}
        ended = False
        try:
            try:
                for name, sink in self._sinks.items():
                    writers[name] = sink.open(self._job)
                    self._resume(name, writers[name], committed[name])
                self._resumed.set()
                while not isinstance(item := self._queue.get(), bool) and not self._closing:
                    name, number, chunk = item
                    if number > self._published[name]:
                        writers[name].publish(number, chunk)
                        self._published[name] = number
                ended = item is True
            finally:
                for writer in writers.values():
                    writer.close(ended)
        except BaseException as error:
            self._error = error

    def _resume(self, name: str, writer: Writer, committed: int) -> None:
        published = writer.resume(self._published[name], committed)
        if published > committed:
            hint = "the state may be an old copy: use the newest, or write somewhere else"
            raise JobError(f"{name} holds newer output of this job than its state knows of", hint)
        self._published[name] = max(published, self._published[name])


def _series(sink: str) -> str:
    return f"output/{sink}"
