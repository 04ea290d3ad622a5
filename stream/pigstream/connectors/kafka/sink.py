"""Each chunk goes out in one transaction, with a marker that says which chunk it was.

The marker is the committed offset of a private consumer group. Its metadata holds the instance id
of the state that the chunk came from.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import quote

import polars as pl
from confluent_kafka import Consumer, KafkaError, KafkaException, Producer, TopicPartition

from pigstream.connectors.formats import Format, format_of
from pigstream.connectors.formats.text import NO_ERROR
from pigstream.connectors.kafka.cluster import TIMEOUT, Cluster, check_topic_name, once_settled
from pigstream.connectors.kafka.markers import send_marker
from pigstream.functions.casts.printing import to_text
from pigstream.model.connectors import ERROR, KEY, VALUE, JobId
from pigstream.model.endpoints import Endpoints
from pigstream.model.errors import JobError, ScriptError
from pigstream.model.options import key_positions
from pigstream.model.types import Atom, Field, Schema, public_names

LARGEST_RECORD = 999_000
"""Bytes of key and value. Kafka's default limit, less room for a record's own fields."""
_COMMIT_SECONDS = 60.0
_CREATION_SECONDS = 4.0  # a topic that is being created on first use is unknown for a moment


@dataclass(frozen=True)
class KafkaSink:
    cluster: Cluster
    topic: str
    format: Format
    key: str | None
    resend: bool

    @property
    def name(self) -> str:
        return f"kafka:{self.topic}"

    def encode(self, schema: Schema) -> dict[str, pl.Expr]:
        value, error = self.format.encode(schema)
        key, key_error = self._key(schema)
        value = value.cast(pl.Binary)
        too_large = value.bin.size() + key.bin.size().fill_null(0) > LARGEST_RECORD
        reason = f"the record is larger than the limit of {LARGEST_RECORD:,} bytes"
        return {
            VALUE: value,
            KEY: key,
            ERROR: pl.coalesce(error, key_error, pl.when(too_large).then(pl.lit(reason))),
        }

    def _key(self, schema: Schema) -> tuple[pl.Expr, pl.Expr]:
        """Several fields make a JSON record, which alone tells null from empty text."""
        if self.key is None:
            return pl.lit(None, pl.Binary), NO_ERROR
        names = public_names(schema)
        fields = [schema[i].named(names[i]) for i in key_positions(schema, self.key)]
        if len(fields) == 1:
            return _as_bytes(fields[0]), NO_ERROR
        record, error = format_of({"format": "json"}).encode(tuple(fields))
        return record.cast(pl.Binary), error

    def check(self, job: JobId | None) -> None:
        if job is None:
            raise _needs_a_stream()
        with self.cluster.doing(f"write to the topic {self.topic}"):
            self.producer()
            # An open transaction would make a read_committed look wait for it.
            group = self.group(job, isolation_level="read_uncommitted")
            try:
                self.marker(group, job)
            finally:
                group.close()

    def open(self, job: JobId) -> "KafkaWriter":
        return KafkaWriter(self, job)

    def write_all(self, rows: pl.LazyFrame) -> None:
        raise _needs_a_stream()

    def producer(self, **settings: object) -> Producer:
        """Asking after the topic creates it, if the broker creates topics on first use."""
        producer = Producer(self.cluster.settings(**settings))

        def ask() -> None:
            if error := producer.list_topics(self.topic, TIMEOUT).topics[self.topic].error:
                raise KafkaException(error)

        try:
            once_settled(ask, _CREATION_SECONDS)
        except KafkaException as exception:
            if exception.args[0].code() != KafkaError.UNKNOWN_TOPIC_OR_PART:
                raise
            message = f"Kafka at {self.cluster.address} has no topic {self.topic}"
            raise JobError(message, "create it, or --bind it to a folder") from None
        return producer

    def private_id(self, job: JobId) -> str:
        return f"pigstream:{quote(job.name)}:{self.topic}"

    def group(self, job: JobId, **settings: object) -> Consumer:
        return Consumer(self.cluster.settings(group_id=self.private_id(job), **settings))

    def marker(self, group: Consumer, job: JobId) -> int | None:
        group.list_topics(self.topic, TIMEOUT)  # connects, which `committed` is slow to do
        wanted = [TopicPartition(self.topic, 0)]
        (marker,) = once_settled(lambda: group.committed(wanted, _COMMIT_SECONDS), _COMMIT_SECONDS)
        if marker.error:
            raise KafkaException(marker.error)
        if marker.offset >= 0 and marker.metadata != job.instance:
            raise job.not_ours(f"the topic {self.topic}")
        return marker.offset if marker.offset >= 0 else None


def sink(
    endpoints: Endpoints, topic: str, format: Format, key: str | None, resend: bool
) -> KafkaSink:
    return KafkaSink(Cluster(endpoints), check_topic_name(topic), format, key, resend)


class KafkaWriter:
    def __init__(self, sink: KafkaSink, job: JobId) -> None:
        self._sink, self._job = sink, job
        with self._writing():
            self._group = sink.group(job)
            self._producer = sink.producer(
                transactional_id=sink.private_id(job),
                partitioner="murmur2_random",  # as Java's producers place keys
                queue_buffering_max_messages=0,  # the chunk is the bound
                # If it bootstraps again once every broker was down, sending offsets can hang.
                # A new epoch's producer does so afresh.
                metadata_recovery_strategy="none",
            )

    def resume(self, known: int, committed: int) -> int:
        with self._writing():
            self._producer.init_transactions(_COMMIT_SECONDS)
            marker = self._sink.marker(self._group, self._job)
        if marker is None:
            if committed > known and not self._sink.resend:
                raise JobError(
                    f"Kafka has forgotten whether the last output reached {self._sink.topic}",
                    "give KafkaStorage 'resend=true' for one run, which may repeat some rows",
                )
            self.publish(known, pl.DataFrame(schema={VALUE: pl.Binary, KEY: pl.Binary}))
        return known if marker is None else marker

    def publish(self, number: int, chunk: pl.DataFrame) -> None:
        topic, producer, produce = self._sink.topic, self._producer, self._producer.produce
        with self._writing():
            producer.begin_transaction()
            if chunk[KEY].null_count() == chunk.height:
                for value in chunk[VALUE].to_list():
                    produce(topic, value)
            else:
                for value, key in chunk.select(VALUE, KEY).iter_rows():
                    produce(topic, value, key)
            marker = TopicPartition(topic, 0, number, self._job.instance)
            send_marker(producer, self._group, marker, _COMMIT_SECONDS)
            producer.commit_transaction(_COMMIT_SECONDS)

    def close(self, ended: bool) -> None:
        self._group.close()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with self._sink.cluster.doing(f"write to the topic {self._sink.topic}"):
            yield


def _as_bytes(field: Field) -> pl.Expr:
    value = pl.col(field.column)
    return value if field.type is Atom.BYTES else to_text(value, field.type).cast(pl.Binary)


def _needs_a_stream() -> ScriptError:
    return ScriptError("KafkaStorage needs a stream", "LOAD the files with FileStream")
