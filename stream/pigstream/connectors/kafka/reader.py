"""Reading some partitions from given offsets. No consumer group is ever joined."""

import time
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import Future, wait
from operator import itemgetter
from typing import Any

import numpy as np
import polars as pl
from confluent_kafka import Consumer, KafkaError, KafkaException, Message

from pigstream.connectors.decoding import Decoder
from pigstream.connectors.kafka.cluster import LATEST, Cluster, topic_partition
from pigstream.connectors.kafka.envelopes import Envelopes
from pigstream.model.connectors import ERROR, OFFSET, PARTITION, RAW, TIME, Chunk, Wanted
from pigstream.model.errors import Fault

CHUNK_BYTES = 64 << 20
CHUNK_SECONDS = 0.25
_CALL_ROWS = 1000  # few enough that the messages are still in the CPU's cache when we read them
_DECODE_ROWS = 16_000
_ENDS_SECONDS = 0.1


class KafkaReader:
    def __init__(
        self,
        cluster: Cluster,
        decoder: Decoder,
        wanted: Sequence[Wanted],
        identities: Mapping[str, str],
        starts: Mapping[str, int],
        stops: Mapping[str, int],
    ) -> None:
        self._cluster, self._decoder, self._stopping = cluster, decoder, bool(stops)
        self._wanted = [field for field in wanted if not field.meta]
        self._names = list(starts)
        self._partitions = [topic_partition(name, start) for name, start in starts.items()]
        self._numbers = {(p.topic, p.partition): i for i, p in enumerate(self._partitions)}
        self._topics = {p.topic for p in self._partitions}
        self._identities = {topic_partition(name).topic: id for name, id in identities.items()}
        self._unconfirmed: tuple[Chunk, dict[str, Future[Any]]] | None = None
        self._envelopes = Envelopes(wanted, self._partitions)
        self._positions = np.array(list(starts.values()), np.int64)
        self._stops = np.array([stops.get(name, 1 << 62) for name in starts], np.int64)
        self._ends = self._stops if stops else self._positions.copy()
        self._reached = self._positions.copy()  # the ends that the client has come to
        self._ends_time: int | None = None
        self._asked: tuple[float, dict[str, Any]] = (0, {})
        self._paused: set[int] = set()
        self._call_rows = 10  # until we know how large the records are
        self._doing = f"read {', '.join(sorted(self._topics))}"
        settings = cluster.settings(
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
        with cluster.doing(self._doing):
            self._consumer = Consumer(settings)
            self._consumer.assign(self._partitions)

    def read(self, limit: int, paused: Collection[str]) -> Chunk:
        """The client reads on in a topic that is deleted and made again. So rows are given out
        only once the broker has said, after they were fetched, that their topic is the same."""
        with self._cluster.doing(self._doing):
            if self._unconfirmed is None:
                chunk = self._read(limit, paused)
                if chunk.rows is None or not self._identities:
                    return chunk
                topics = {self._partitions[i].topic for i in chunk.rows[PARTITION].unique()}
                self._unconfirmed = chunk, self._cluster.describe(topics)
            chunk, answers = self._unconfirmed
            if wait(answers.values(), CHUNK_SECONDS).not_done:
                return Chunk(self._names, None, {})
            for topic, answer in answers.items():
                if str(answer.result().topic_id) != self._identities[topic]:
                    raise Fault(f"the topic {topic} has been made again")
            self._unconfirmed = None
            return chunk

    def close(self) -> None:
        self._consumer.close()

    def _read(self, limit: int, paused: Collection[str]) -> Chunk:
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
                self._envelopes.add(messages)
                record_size = max(map(len, filter(None, records[-len(messages) :: 50])), default=1)
                size += record_size * len(messages)
                self._call_rows = min(_CALL_ROWS, 1 + CHUNK_BYTES // 8 // record_size)
            more = (full or self._behind()) and time.monotonic() < deadline
        if not records:
            return None, more
        table = np.concatenate(places, axis=1)
        times = pl.Series(TIME, table[2]).scatter(np.flatnonzero(table[2] < 0), None)
        columns = [pl.Series(PARTITION, table[0]), pl.Series(OFFSET, table[1]), times]
        known = self._envelopes.take(pl.DataFrame(columns))
        if None in records:
            known = known.filter([record is not None for record in records])
            chunk.tombstones += len(records) - known.height
            records = [record for record in records if record is not None]
        rows = self._decoder.decode(records, self._wanted)
        if ERROR in known.columns:
            raw, error = pl.Series(RAW, records, pl.Binary), known.drop_in_place(ERROR)
            rows = rows.with_columns(raw, pl.col(ERROR).fill_null(error))
        return rows.hstack(known.drop(TIME) if TIME in rows.columns else known), more

    def _place(self, messages: list[Message]) -> np.ndarray:
        """Rows of partitions, offsets and times. It takes out of `messages` what is not data."""
        times = np.fromiter(map(itemgetter(1), map(Message.timestamp, messages)), np.int64)
        if events := [i for i in np.flatnonzero(times < 0).tolist() if messages[i].error()]:
            for event in [messages.pop(i) for i in reversed(events)]:
                self._check_event(event)
            times = np.delete(times, events)
        place = np.empty((3, len(messages)), np.int64)
        if not messages:
            return place
        place[2] = times
        first, last = messages[0], messages[-1]
        if (
            (last.offset() or 0) - (first.offset() or 0) == len(messages) - 1
            and len(set(map(Message.partition, messages))) == 1
            and (len(self._topics) == 1 or len(set(map(Message.topic, messages))) == 1)
        ):
            place[0] = self._number(first)
            place[1] = np.arange(len(messages)) + (first.offset() or 0)
        else:
            keys = zip(map(Message.topic, messages), map(Message.partition, messages), strict=True)
            place[0] = list(map(self._numbers.__getitem__, keys))  # type: ignore[arg-type]
            place[1] = np.fromiter(map(Message.offset, messages), np.int64)
        # A paused partition may go back a little when it resumes.
        keep = (place[1] >= self._positions[place[0]]) & (place[1] < self._stops[place[0]])
        np.maximum.at(self._positions, place[0], place[1] + keep)
        if not keep.all():
            messages[:] = [message for message, kept in zip(messages, keep, strict=True) if kept]
            place = place[:, keep]
        return place

    def _number(self, message: Message) -> int:
        return self._numbers[message.topic() or "", message.partition() or 0]

    def _check_event(self, message: Message) -> None:
        """A fault makes the job look at its partitions again, and then it names what is wrong."""
        error = message.error()
        assert error is not None
        if error.code() == KafkaError._PARTITION_EOF:
            self._reached[self._number(message)] = message.offset() or 0
        elif error.code() == KafkaError._AUTO_OFFSET_RESET:
            number = self._number(message)
            raise Fault(f"{self._names[number]} has no offset {self._positions[number]} any more")
        elif error.code() != KafkaError.GROUP_AUTHORIZATION_FAILED:  # it needs no group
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
        self._positions = np.clip(np.maximum(self._reached, stepped), self._positions, self._stops)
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
            self._asked = now, self._cluster.ask_offsets(self._names, LATEST)
