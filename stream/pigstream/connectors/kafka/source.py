import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import numpy as np
import polars as pl
from confluent_kafka import Consumer, KafkaError, KafkaException, Message

from pigstream.connectors.decoding import Decoder
from pigstream.connectors.kafka.cluster import (
    Cluster,
    check_topic_name,
    partition_name,
    topic_partition,
)
from pigstream.model.connectors import OFFSET, PARTITION, TIME, Chunk, Extent, Timing, Wanted
from pigstream.model.endpoints import Endpoints
from pigstream.model.errors import JobError

CHUNK_BYTES = 64 << 20
CHUNK_SECONDS = 0.25
_CALL_ROWS = 1000  # few enough that the messages are still in the CPU's cache when we read them
_DECODE_ROWS = 16_000
_ENDS_SECONDS = 0.1


@dataclass(frozen=True)
class KafkaStream:
    cluster: Cluster
    topics: tuple[str, ...]
    decoder: Decoder
    interval: int | None
    starts_at_end: bool

    @property
    def name(self) -> str:
        return f"kafka:{','.join(self.topics)}"

    @property
    def timing(self) -> Timing:
        return self.decoder.timing

    def partitions(self) -> dict[str, Extent]:
        return self.cluster.extents(self.topics)

    def open(
        self, wanted: Sequence[Wanted], starts: Mapping[str, int], stops: Mapping[str, int]
    ) -> "KafkaReader":
        return KafkaReader(self, wanted, starts, stops)


def stream(
    endpoints: Endpoints, location: str, decoder: Decoder, interval: int | None, starts_at_end: bool
) -> KafkaStream:
    topics = tuple(sorted({check_topic_name(topic.strip()) for topic in location.split(",")}))
    return KafkaStream(Cluster(endpoints), topics, decoder, interval, starts_at_end)


class KafkaReader:
    def __init__(
        self,
        stream: KafkaStream,
        wanted: Sequence[Wanted],
        starts: Mapping[str, int],
        stops: Mapping[str, int],
    ) -> None:
        self._stream, self._wanted, self._stopping = stream, wanted, bool(stops)
        self._names = list(starts)
        self._partitions = [topic_partition(name, start) for name, start in starts.items()]
        self._numbers = {(p.topic, p.partition): i for i, p in enumerate(self._partitions)}
        self._positions = np.array(list(starts.values()), np.int64)
        self._stops = np.array([stops.get(name, 1 << 62) for name in starts], np.int64)
        self._ends = self._stops if stops else self._positions.copy()
        self._ends_time: int | None = None
        self._asked: tuple[float, dict[str, Any]] = (0, {})
        self._paused: set[int] = set()
        self._call_rows = 10  # until we know how large the records are
        self._consumer = Consumer(
            stream.cluster.settings(
                group_id="pigstream",  # required, but never joined
                enable_auto_commit=False,
                enable_auto_offset_store=False,
                enable_partition_eof=True,
                auto_offset_reset="error",
                fetch_queue_backoff_ms=2,
                fetch_wait_max_ms=20,
                queued_min_messages=10_000,
                max_partition_fetch_bytes=4 << 20,
            )
        )
        self._consumer.assign(self._partitions)

    def read(self, limit: int, paused: Collection[str]) -> Chunk:
        with self._stream.cluster.doing(f"read {self._stream.name}"):
            chunk = Chunk(self._names, None, {})
            deadline = time.monotonic() + CHUNK_SECONDS
            frames: list[pl.DataFrame] = []
            rows = size = 0
            while rows < limit and size < CHUNK_BYTES:
                self._pause(paused)
                frame, more = self._read_some(min(limit - rows, _DECODE_ROWS), chunk, deadline)
                if frame is not None:
                    frames.append(frame)
                    rows, size = rows + frame.height, size + int(frame.estimated_size())
                if not more or time.monotonic() > deadline:
                    break
            chunk.rows = pl.concat(frames) if frames else None
            self._note_progress(chunk)
            return chunk

    def close(self) -> None:
        self._consumer.close()

    def _read_some(
        self, limit: int, chunk: Chunk, deadline: float
    ) -> tuple[pl.DataFrame | None, bool]:
        """As many rows as are best decoded together, and whether more are waiting."""
        records: list[Any] = []
        places, more, size = [], True, 0
        while more and len(records) < limit and size < CHUNK_BYTES // 8:
            count = min(self._call_rows, limit)
            messages = self._consumer.consume(count, 0.01 if self._behind() else 0.05)
            full = len(messages) == count
            if messages and (place := self._place(messages)).size:
                places.append(place)
                records += map(Message.value, messages)
                record_size = max(map(len, filter(None, records[-len(messages) :: 50])), default=1)
                size += record_size * len(messages)
                self._call_rows = min(_CALL_ROWS, 1 + CHUNK_BYTES // 8 // record_size)
            more = (full or self._behind()) and time.monotonic() < deadline
        if not records:
            return None, more
        table = np.concatenate(places, axis=1)
        if None in records:
            table = table[:, [record is not None for record in records]]
            chunk.tombstones += len(records) - table.shape[1]
            records = [record for record in records if record is not None]
        rows = self._stream.decoder.decode(records, self._wanted)
        columns = [pl.Series(PARTITION, table[0]), pl.Series(OFFSET, table[1])]
        if TIME not in rows.columns:
            times = pl.Series(TIME, table[2])
            columns.append(times.scatter(np.flatnonzero(table[2] < 0), None))
        return rows.hstack(columns), more

    def _place(self, messages: list[Message]) -> np.ndarray:
        """Rows of partitions, offsets and times. It takes out of `messages` what is not data."""
        place = np.empty((3, len(messages)), np.int64)
        place[2] = np.fromiter(map(itemgetter(1), map(Message.timestamp, messages)), np.int64)
        events = [i for i in np.flatnonzero(place[2] < 0).tolist() if messages[i].error()]
        for i in events:
            self._check_event(messages[i])
        first, last = messages[0], messages[-1]
        if (
            not events
            and (last.offset() or 0) - (first.offset() or 0) == len(messages) - 1
            and len(set(map(Message.partition, messages))) == 1
            and (len(self._stream.topics) == 1 or len(set(map(Message.topic, messages))) == 1)
        ):
            place[0] = self._number(first)
            place[1] = np.arange(len(messages)) + (first.offset() or 0)
        else:
            keys = zip(map(Message.topic, messages), map(Message.partition, messages), strict=True)
            place[0] = list(map(self._numbers.__getitem__, keys))  # type: ignore[arg-type]
            place[1] = np.fromiter(map(Message.offset, messages), np.int64)
        # A paused partition may go back a little when it resumes.
        keep = (place[1] >= self._positions[place[0]]) & (place[1] < self._stops[place[0]])
        keep[events] = False
        np.maximum.at(self._positions, place[0], place[1] + keep)
        if not keep.all():
            messages[:] = [message for message, kept in zip(messages, keep, strict=True) if kept]
            place = place[:, keep]
        return place

    def _number(self, message: Message) -> int:
        return self._numbers[message.topic() or "", message.partition() or 0]

    def _check_event(self, message: Message) -> None:
        """The end of a partition is no error. Its offset moves the position like any other."""
        error = message.error()
        assert error is not None
        if error.code() == KafkaError._AUTO_OFFSET_RESET:
            name = partition_name(message.topic() or "", message.partition() or 0)
            position = self._positions[self._number(message)]
            raise JobError(f"{name} no longer holds offset {position}, which is not read yet")
        if error.code() != KafkaError._PARTITION_EOF:
            raise KafkaException(error)

    def _behind(self) -> bool:
        return any(i not in self._paused for i in np.flatnonzero(self._positions < self._ends))

    def _pause(self, names: Collection[str]) -> None:
        wanted = {i for i, name in enumerate(self._names) if name in names}
        wanted.update(np.flatnonzero(self._positions >= self._stops).tolist())
        if wanted != self._paused:
            self._consumer.pause([self._partitions[i] for i in wanted - self._paused])
            self._consumer.resume([self._partitions[i] for i in self._paused - wanted])
            self._paused = wanted

    def _note_progress(self, chunk: Chunk) -> None:
        # The consumer's own position also steps over the markers that end transactions.
        stepped = [partition.offset for partition in self._consumer.position(self._partitions)]
        self._positions = np.minimum(np.maximum(self._positions, stepped), self._stops)
        chunk.positions = dict(zip(self._names, self._positions.tolist(), strict=True))
        if not self._stopping:
            self._refresh_ends()
        if self._ends_time is not None:
            reached = np.flatnonzero(self._positions >= self._ends)
            chunk.caught_up = {self._names[i]: self._ends_time for i in reached}
        chunk.backlog = int(np.maximum(self._ends - self._positions, 0).sum())

    def _refresh_ends(self) -> None:
        """Only the broker's word shows that a partition is idle, and not just slow to reach."""
        asked_at, futures = self._asked
        if not all(future.done() for future in futures.values()):
            return
        if futures and not any(future.exception() for future in futures.values()):
            self._ends = np.array([futures[name].result().offset for name in self._names])
            self._ends_time = int(asked_at * 1000)
        if abs((now := time.time()) - asked_at) >= _ENDS_SECONDS:
            self._asked = now, self._stream.cluster.offsets(self._names, "latest")
