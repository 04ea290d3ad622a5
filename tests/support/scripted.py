"""A whole job on a fake clock, whose topics a test fills and whose loop a test turns.

Only the source and the sink are stand-ins. Times are in seconds.
"""

import os
import threading
from collections import defaultdict
from dataclasses import dataclass, field

import msgspec
import polars as pl

from pigstate.journal import Journal
from pigstate.sqlite import SqliteStore
from pigstream.api import compile_script
from pigstream.connectors.kafka import sink, source
from pigstream.model.connectors import ERROR, OFFSET, PARTITION, TIME, VALUE, Chunk, Extent
from pigstream.runtime.checkpoint import Checkpoint
from pigstream.runtime.coordinator import Coordinator, Job
from pigstream.runtime.settings import Settings, Until


class FakeClock(threading.Event):
    """Also the job's `stopping` event, so that waiting on it just moves the time."""

    def __init__(self, seconds):
        super().__init__()
        self.time = round(seconds * 1000)

    def __call__(self):
        return self.time

    def wait(self, timeout=None):
        self.time += max(0, round(timeout * 1000))
        return self.is_set()


@dataclass
class Topic:
    world: "World"
    name: str
    decoder: object
    interval: int | None
    starts_at_end: bool = False

    @property
    def timing(self):
        return self.decoder.timing

    def partitions(self):
        logs = self.world.logs.items()
        return {name: Extent("", 0, len(log)) for name, log in logs if name[:-1] == self.name}

    def open(self, wanted, starts, stops):
        return TopicReader(self.world, self.decoder, wanted, dict(starts), stops)


@dataclass
class TopicReader:
    world: "World"
    decoder: object
    wanted: list
    positions: dict
    stops: dict

    def read(self, limit, paused):
        world, taken = self.world, []
        chunk = Chunk(list(self.positions), None, {})
        for number, (name, start) in enumerate(self.positions.items()):
            end = self.stops.get(name, len(world.logs[name]))
            stop = start if name in paused else min(end, start + world.rates[name])
            taken += [(number, offset, *world.logs[name][offset]) for offset in range(start, stop)]
            self.positions[name] = chunk.positions[name] = stop
            if stop == end and world.rates[name] and not self.stops:
                chunk.caught_up[name] = world.clock()
        if taken:
            *places, records = zip(*taken, strict=True)
            rows = self.decoder.decode(list(records), self.wanted)
            chunk.rows = rows.with_columns(
                pl.Series(name, values, pl.Int64)
                for name, values in zip((PARTITION, OFFSET, TIME), places, strict=True)
                if name not in rows.columns
            )
        return chunk

    def close(self):
        pass


@dataclass
class Output:
    """A sink, and its writer."""

    name: str = "out"
    format: object = None
    chunks: list = field(default_factory=list)

    def encode(self, schema):
        record, error = self.format.encode(schema)
        return {VALUE: record.cast(pl.Binary), ERROR: error}

    def check(self, job):
        pass

    def open(self, job):
        return self

    def resume(self, known, committed):
        return len(self.chunks)

    def publish(self, number, chunk):
        assert number == len(self.chunks) + 1
        self.chunks.append(chunk)

    def close(self, ended):
        pass


class World:
    """A partition's name is its topic's and one more character. Scripts have one STORE."""

    def __init__(self, folder, monkeypatch, script, partitions, now):
        self.folder, self.clock = folder, FakeClock(now)
        self.logs = {name: [] for name in partitions.split()}
        self.rates = defaultdict(lambda: 1000)
        """Rows that each read takes from a partition. With 0 it is out of reach."""
        self._output = Output()
        self._turns = None
        monkeypatch.setattr(source, "stream", lambda _, *given: Topic(self, *given))
        monkeypatch.setattr(sink, "sink", self._sink)
        folder.mkdir(exist_ok=True)
        (folder / "job.pig").write_text(script)
        self._program = compile_script(folder / "job.pig")
        self._store = SqliteStore(folder / "job.sqlite", durable=False)

    def _sink(self, to, format, options):
        self._output.format = format
        return self._output

    def send(self, partition, *rows):
        """Each row is its time and then its fields."""
        for time, *fields in rows:
            record = "\t".join(map(str, fields)).encode()
            self.logs[partition].append((None if time is None else round(time * 1000), record))

    def start(self, until=Until.STOPPED):
        """If the job is running, it first ends as if it were killed."""
        self.kill()
        settings = Settings("job", until=until, processes=1, now=self.clock)
        self.job = Job(self._program, settings, "job", self.folder, self.clock)
        self._turns = Coordinator(self.job, Journal(self._store)).turns()
        return self

    def kill(self):
        if self._turns:
            self._await_output()
            self._turns.close()
        self._turns = None

    def turn(self, count=3):
        """Three rounds let a read, the readers' hearing of it and the closing all happen."""
        for _ in range(count):
            next(self._turns)

    def after(self, seconds, step=None):
        """Let time pass, with the job at work."""
        end = self.clock.time + round(seconds * 1000)
        self.turn()
        while self.clock.time != end:
            self.clock.time = min(end, self.clock.time + round(step * 1000)) if step else end
            self.turn()
        return self.rows()

    def run(self, until):
        for _ in self.start(until)._turns:
            pass
        return self.rows()

    @property
    def committed(self):
        return msgspec.convert(Journal(self._store).progress, Checkpoint)

    def rows(self):
        """All that is committed, with spaces between the fields."""
        self._await_output()
        records = (record for chunk in self._output.chunks for record in chunk[VALUE])
        return [record.decode().replace("\t", " ") for record in records]

    def _await_output(self):
        staged = sum(chunks.staged for chunks in self.committed.sinks.values())
        while len(self._output.chunks) < staged:
            os.sched_yield()  # to the publishing thread

    def close(self):
        self.kill()
        self._store.close()
