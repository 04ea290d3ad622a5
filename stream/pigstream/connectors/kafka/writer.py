"""Each chunk goes out in one transaction, with a marker that says which chunk it was.

The marker is the committed offset of a private consumer group. Its metadata holds the instance id
of the state that the chunk came from.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import repeat
from typing import Any
from urllib.parse import quote

import polars as pl
from confluent_kafka import Consumer, KafkaError, KafkaException, Producer, TopicPartition

from pigstream.connectors.kafka.cluster import (
    TIMEOUT,
    Cluster,
    check_topic_name,
    code_of,
    once_settled,
)
from pigstream.connectors.kafka.limits import HEADERS, Limits, size_of
from pigstream.connectors.kafka.markers import send_marker
from pigstream.model.connectors import KEY, VALUE, JobId, Refused
from pigstream.model.errors import JobError

_COMMIT_SECONDS = 60.0
_CREATION_SECONDS = 4.0  # a topic that is being created on first use is unknown for a moment
_TOO_LARGE = (KafkaError.MSG_SIZE_TOO_LARGE, KafkaError.RECORD_LIST_TOO_LARGE)
_REFUSALS = (*_TOO_LARGE, KafkaError.INVALID_RECORD)
_PARTS = (pl.col(VALUE), pl.col(KEY), pl.col(HEADERS))


class Destination:
    def __init__(self, cluster: Cluster, topic: str) -> None:
        self.cluster, self.topic = cluster, check_topic_name(topic)
        self.limits = Limits(cluster.given)

    @property
    def name(self) -> str:
        return f"kafka:{self.topic}"

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self.cluster.doing(f"write to the topic {self.topic}"):
            yield

    def producer(
        self, on_delivery: Callable[..., object] | None = None, **more: object
    ) -> Producer:
        """Asking after the topic creates it, if the broker creates topics on first use."""
        reports = {"on_delivery": on_delivery} if on_delivery else {}
        producer = Producer(self.cluster.settings(**more) | self.limits.for_producer() | reports)

        def ask() -> None:
            if error := producer.list_topics(self.topic, TIMEOUT).topics[self.topic].error:
                raise KafkaException(error)

        try:
            once_settled(ask, _CREATION_SECONDS)
        except KafkaException as exception:
            if code_of(exception) != KafkaError.UNKNOWN_TOPIC_OR_PART:
                raise
            message = f"Kafka at {self.cluster.address} has no topic {self.topic}"
            raise JobError(message, "create it, or --bind it to a folder") from None
        return producer

    def private_id(self, job: JobId) -> str:
        return f"pigstream:{quote(job.name)}:{self.topic}"

    def group(self, job: JobId, isolation: str = "read_committed") -> Consumer:
        settings = self.cluster.settings(group_id=self.private_id(job))
        return Consumer(settings | {"isolation.level": isolation})

    def marker(self, group: Consumer, job: JobId, seconds: float = _COMMIT_SECONDS) -> int | None:
        group.list_topics(self.topic, TIMEOUT)  # connects, which `committed` is slow to do
        wanted = [TopicPartition(self.topic, 0)]
        (marker,) = once_settled(lambda: group.committed(wanted, seconds), _COMMIT_SECONDS)
        if marker.error:
            raise KafkaException(marker.error)
        if marker.offset >= 0 and marker.metadata != job.instance:
            raise job.not_ours(f"the topic {self.topic}")
        return marker.offset if marker.offset >= 0 else None


class Transactions:
    """A transactional producer that can tell when the broker refuses records for good."""

    def __init__(self, to: Destination, id: str) -> None:
        self._topic = to.topic
        # The callback must not hold `self`, or a cycle would keep the client alive.
        failures = self._failures = dict[int, KafkaError]()
        self.producer = to.producer(
            on_delivery=lambda error, _: error and failures.setdefault(error.code(), error),
            delivery_report_only_error=True,
            transactional_id=id,
            partitioner="murmur2_random",  # as Java's producers place keys
            queue_buffering_max_messages=0,  # the chunk is the bound
            # If it bootstraps again once every broker was down, sending offsets can hang.
            # A new epoch's producer does so afresh.
            metadata_recovery_strategy="none",
        )

    def attempt(self, rows: pl.DataFrame, end: Callable[[], object]) -> KafkaError | None:
        """Returns the refusal, if any. The client loses count of its records then, and is spent."""
        self.producer.begin_transaction()
        try:
            self._send(rows)
            end()
        except KafkaException as exception:
            # The transaction's error may be a mere consequence, so the records' own come first.
            self.producer.poll(0)
            if not (refusal := self.refusal()):
                stopped = code_of(exception) == KafkaError._STATE and self._failures
                raise (KafkaException(*self._failures.values()) if stopped else exception) from None
            return refusal
        return self.refusal()

    def refusal(self) -> KafkaError | None:
        return next((self._failures[code] for code in _REFUSALS if code in self._failures), None)

    def _send(self, rows: pl.DataFrame) -> None:
        topic, produce = self._topic, self.producer.produce
        keys = rows[KEY].to_list() if rows[KEY].is_not_null().any() else repeat(None)
        records: Iterator[tuple[Any, ...]] = zip(repeat(topic), rows[VALUE].to_list(), keys)
        if rows[HEADERS].is_not_null().any():
            pairs = ([tuple(h.values()) for h in each or ()] for each in rows[HEADERS].to_list())
            # Between them come the partition, two callbacks and the timestamp.
            records = ((*r, -1, None, None, 0, h) for r, h in zip(records, pairs, strict=True))
        for record in records:
            while True:
                try:
                    produce(*record)
                    break
                except BufferError:  # the user has bounded the client's queue
                    self.producer.poll(0.01)


class KafkaWriter:
    def __init__(self, to: Destination, job: JobId, resend: bool) -> None:
        self._to, self._job, self._resend = to, job, resend
        with to.writing():
            self._transactions = Transactions(to, to.private_id(job))
            self._producer, self._group = self._transactions.producer, to.group(job)

    def resume(self, known: int, committed: int) -> int:
        with self._to.writing():
            self._producer.init_transactions(_COMMIT_SECONDS)
            marker = self._to.marker(self._group, self._job)
            if marker is None:
                if committed > known and not self._resend:
                    raise JobError(
                        f"Kafka has forgotten whether the last output reached {self._to.topic}",
                        "give KafkaStorage 'resend=true' for one run, which may repeat some rows",
                    )
                self._producer.begin_transaction()
                self._commit(known)
        return known if marker is None else marker

    def publish(self, number: int, chunk: pl.DataFrame) -> None:
        with self._to.writing():
            if (reasons := self._objections(chunk)).is_not_null().any():
                raise Refused(self._to.name, number, reasons)
            if refusal := self._transactions.attempt(chunk, lambda: self._commit(number)):
                self._producer.abort_transaction(_COMMIT_SECONDS)
                self._learn(refusal, chunk)
                raise Refused(self._to.name, number, self._objections(chunk))

    def close(self, ended: bool) -> None:
        self._group.close()

    def _objections(self, chunk: pl.DataFrame) -> pl.Series:
        return chunk.select(self._to.limits.objection(*_PARTS)).to_series()

    def _commit(self, number: int) -> None:
        marker = TopicPartition(self._to.topic, 0, number, self._job.instance)
        send_marker(self._producer, self._group, marker, _COMMIT_SECONDS)
        self._producer.commit_transaction(_COMMIT_SECONDS)

    def _refuses(self, row: pl.DataFrame) -> bool:
        trial = Transactions(self._to, f"{self._to.private_id(self._job)}:trial")
        trial.producer.init_transactions(_COMMIT_SECONDS)
        refusal = trial.attempt(row, lambda: trial.producer.flush(_COMMIT_SECONDS))
        trial.producer.abort_transaction(_COMMIT_SECONDS)
        return refusal is not None

    def _learn(self, refusal: KafkaError, chunk: pl.DataFrame) -> None:
        """Tighten the limits so that they explain the refusal. Kafka refuses a whole batch of
        records and does not say for which, so if its settings do not tell, rows are tried alone."""
        limits = self._to.limits
        before = limits.for_producer()
        limits.read(self._to.cluster, self._to.topic)
        if limits.for_producer() != before or self._objections(chunk).is_not_null().any():
            return
        if refusal.code() in _TOO_LARGE:
            rows = chunk.with_columns(size=size_of(*_PARTS)).unique("size").sort("size")
            taken = bisect_left(range(rows.height), True, key=lambda i: self._refuses(rows[i]))
            if taken < rows.height:
                limits.refused = rows["size"][taken]
                return
            if before["batch.size"] > 1:
                limits.batch = max(1, before["batch.size"] // 8)
                return
        elif (bare := chunk.filter(pl.col(KEY).is_null())[:1]).height and self._refuses(bare):
            limits.compacted = True
            return
        hint = "the output is kept, and is sent when the job is run again"
        raise JobError(f"{self._to.topic} refuses the job's records: {refusal.str()}", hint)
