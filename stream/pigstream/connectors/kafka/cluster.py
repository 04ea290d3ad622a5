"""Reaching a Kafka cluster, and saying why when we cannot."""

import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Literal, TypeVar

from confluent_kafka import (
    OFFSET_INVALID,
    IsolationLevel,
    KafkaError,
    KafkaException,
    TopicCollection,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, OffsetSpec  # type: ignore[attr-defined]

from pigstream.model.connectors import Extent
from pigstream.model.endpoints import Endpoints
from pigstream.model.errors import Fault, JobError, ScriptError, closest

TIMEOUT = 8.0
"""Seconds that a question to the cluster may take."""

_FOR_GOOD = {
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.GROUP_AUTHORIZATION_FAILED,
    KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
    KafkaError.MSG_SIZE_TOO_LARGE,
}


# A broker that has just started, or a topic that has just been made, answers so for a moment.
_SETTLING = {
    KafkaError.NOT_COORDINATOR,
    KafkaError.COORDINATOR_NOT_AVAILABLE,
    KafkaError.COORDINATOR_LOAD_IN_PROGRESS,
    KafkaError.LEADER_NOT_AVAILABLE,
    KafkaError.NOT_LEADER_FOR_PARTITION,
    KafkaError.UNKNOWN_TOPIC_OR_PART,
}

Answer = TypeVar("Answer")


def once_settled(ask: Callable[[], Answer], seconds: float = TIMEOUT) -> Answer:
    deadline = time.monotonic() + seconds
    while True:
        try:
            return ask()
        except KafkaException as exception:
            if exception.args[0].code() not in _SETTLING or time.monotonic() > deadline:
                raise
        time.sleep(0.05)


def check_topic_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9._-]{1,249}", name):
        hint = "a topic's name has only letters, digits, '.', '_' and '-'"
        raise ScriptError(f"{name!r} is not a Kafka topic", hint)
    return name


def partition_name(topic: str, number: int) -> str:
    return f"{topic}[{number}]"


def topic_partition(name: str, offset: int = OFFSET_INVALID) -> TopicPartition:
    topic, _, number = name.rstrip("]").partition("[")
    return TopicPartition(topic, int(number), offset)


def cluster_of(endpoints: Endpoints) -> "Cluster":
    """It connects when it is first asked something."""
    return Cluster(endpoints)


class Cluster:
    def __init__(self, endpoints: Endpoints) -> None:
        self.address, self._given = endpoints.kafka, endpoints.kafka_settings
        self._admin: AdminClient | None = None
        self._last_trouble = ""

    def settings(self, **more: Any) -> dict[str, Any]:
        """For any client. Underscores in `more` stand for librdkafka's dots."""
        return {
            "bootstrap.servers": self.address,
            "client.id": "pigstream",
            "log_level": 0,
            "error_cb": self._note,
            # The default of 100 ms is paid by each transaction that closely follows another.
            "retry.backoff.ms": 5,
            **self._given,
            **{key.replace("_", "."): value for key, value in more.items()},
        }

    @property
    def admin(self) -> AdminClient:
        if self._admin is None:
            self._admin = AdminClient(self.settings())
        return self._admin

    @contextmanager
    def doing(self, what: str) -> Iterator[None]:
        try:
            yield
        except KafkaException as exception:
            error: KafkaError = exception.args[0]
            if error.code() in (KafkaError._TRANSPORT, KafkaError._TIMED_OUT):
                self.admin.poll(0)
                reason = self._last_trouble or error.str()
                hint = "check that a broker listens there, or give its address with --kafka"
                raise Fault(f"cannot reach Kafka at {self.address}: {reason}", hint) from None
            kind = JobError if error.code() in _FOR_GOOD else Fault
            raise kind(f"cannot {what} on Kafka at {self.address}: {error.str()}") from None

    def extents(self, topics: Iterable[str]) -> dict[str, Extent]:
        """Ends are last stable offsets, so that nothing waits on someone's open transaction."""
        identities: dict[str, str] = {}
        for topic in topics:
            with self.doing(f"read the topic {topic}"):
                identities |= self._identities(topic)

        def ask() -> dict[str, Extent]:
            firsts, ends = self.offsets(identities, "earliest"), self.offsets(identities, "latest")
            return {
                name: Extent(identity, firsts[name].result().offset, ends[name].result().offset)
                for name, identity in identities.items()
            }

        with self.doing("list offsets"):
            return once_settled(ask)

    def offsets(
        self, partitions: Iterable[str], end: Literal["earliest", "latest"]
    ) -> dict[str, Any]:
        """A future for each partition."""
        futures = self.admin.list_offsets(
            {topic_partition(name): getattr(OffsetSpec, end)() for name in partitions},
            isolation_level=IsolationLevel.READ_COMMITTED,
            request_timeout=TIMEOUT,
        )
        return {partition_name(p.topic, p.partition): future for p, future in futures.items()}

    def _identities(self, topic: str) -> dict[str, str]:
        def ask() -> Any:
            asked = self.admin.describe_topics(TopicCollection([topic]), request_timeout=TIMEOUT)
            return asked[topic].result()

        try:
            described = once_settled(ask, seconds=1)
        except KafkaException as exception:
            if exception.args[0].code() != KafkaError.UNKNOWN_TOPIC_OR_PART:
                raise
            match = closest(topic, self.admin.list_topics(timeout=TIMEOUT).topics)
            hint = f"did you mean {match}?" if match else "create it, or --bind it to a file"
            raise Fault(f"Kafka at {self.address} has no topic {topic}", hint) from None
        return {partition_name(topic, p.id): str(described.topic_id) for p in described.partitions}

    def _note(self, error: KafkaError) -> None:
        if error.code() != KafkaError._ALL_BROKERS_DOWN:
            self._last_trouble = re.sub(r"^\S+: | \(after .*", "", error.str())
