"""Reaching a Kafka cluster, and saying why when we cannot."""

import re
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from functools import cached_property
from typing import Any, TypeVar

from confluent_kafka import (
    OFFSET_INVALID,
    IsolationLevel,
    KafkaError,
    KafkaException,
    TopicCollection,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, OffsetSpec  # type: ignore[attr-defined]

from pigstream.connectors.kafka import settings
from pigstream.model.connectors import Extent
from pigstream.model.endpoints import Endpoints
from pigstream.model.errors import Fault, JobError, ScriptError, closest
from pigstream.model.outages import Outage

TIMEOUT = 8.0
"""Seconds that a question to the cluster may take."""

EARLIEST, LATEST = OffsetSpec.earliest(), OffsetSpec.latest()  # type: ignore[no-untyped-call]

_DENIED = {
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.GROUP_AUTHORIZATION_FAILED,
    KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
    KafkaError.CLUSTER_AUTHORIZATION_FAILED,
}
_SILENT = {
    KafkaError._TRANSPORT,
    KafkaError._TIMED_OUT,
    KafkaError._TIMED_OUT_QUEUE,
    KafkaError._MSG_TIMED_OUT,
    KafkaError._ALL_BROKERS_DOWN,
    KafkaError._WAIT_COORD,
    KafkaError._RESOLVE,
}
# A broker that has just started, or a topic that has just been made, answers so for a moment.
_SETTLING = {
    KafkaError.NOT_COORDINATOR,
    KafkaError.COORDINATOR_NOT_AVAILABLE,
    KafkaError.COORDINATOR_LOAD_IN_PROGRESS,
    KafkaError.LEADER_NOT_AVAILABLE,
    KafkaError.NOT_LEADER_FOR_PARTITION,
    KafkaError.OFFSET_NOT_AVAILABLE,
}
# A cluster that is short of some of its brokers answers so until they are back.
_DEGRADED = {
    KafkaError.REQUEST_TIMED_OUT,
    KafkaError.NOT_ENOUGH_REPLICAS,
    KafkaError.NOT_ENOUGH_REPLICAS_AFTER_APPEND,
    KafkaError.BROKER_NOT_AVAILABLE,
    KafkaError.KAFKA_STORAGE_ERROR,
    KafkaError._UNKNOWN_BROKER,
}
_SETTINGS = "under [kafka] in pigstream.toml, or in PIGSTREAM_KAFKA_*"

Answer = TypeVar("Answer")


def code_of(exception: KafkaException) -> int:
    code: int = exception.args[0].code()
    return code


def once_settled(ask: Callable[[], Answer], seconds: float = TIMEOUT) -> Answer:
    deadline = time.monotonic() + seconds
    while True:
        try:
            return ask()
        except KafkaException as exception:
            passing = code_of(exception) in (*_SETTLING, KafkaError.UNKNOWN_TOPIC_OR_PART)
            if not passing or time.monotonic() > deadline:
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
    settings.check(endpoints.kafka_settings)
    return Cluster(endpoints)


class Cluster:
    def __init__(self, endpoints: Endpoints) -> None:
        self.address, self.given = endpoints.kafka, endpoints.kafka_settings
        self._reached = False
        self._trouble: KafkaError | None = None

    def settings(self, **more: Any) -> dict[str, Any]:
        """For any client. Underscores in `more` stand for dots, and the user's settings win."""
        return {
            "bootstrap.servers": self.address,
            "client.id": "pigstream",
            "log_level": 0,
            # The default of 100 ms is paid by each transaction that closely follows another.
            "retry.backoff.ms": 5,
            "reconnect.backoff.max.ms": 2000,
            **{key.replace("_", "."): value for key, value in more.items()},
            **self.given,
            "error_cb": self._note,
        }

    @cached_property
    def admin(self) -> AdminClient:
        return AdminClient(self.settings())

    def connect(self) -> None:
        """A refusal of the first connection is a mistake, so it need not wait for the timeout."""
        if self._reached:
            return
        with self.doing("connect"):
            answer = self.admin.describe_cluster(request_timeout=TIMEOUT)
            while not wait([answer], 0.05).done:
                self.admin.poll(0)
                if _turned_away(self._trouble):
                    raise self._unreachable(self._trouble)
            answer.result()
        self._reached, self._trouble = True, None

    @contextmanager
    def doing(self, what: str) -> Iterator[None]:
        try:
            yield
        except KafkaException as exception:
            error: KafkaError = exception.args[0]
            if (code := error.code()) == KafkaError._INVALID_ARG:
                message = f"Kafka's client refuses its settings: {self._said(error)}"
                raise JobError(message, f"they are librdkafka's, {_SETTINGS}") from None
            if code in _SILENT:
                self.admin.poll(0)
                trouble, self._trouble = self._trouble, None
                raise self._unreachable(trouble) from None
            message = f"cannot {what} on Kafka at {self.address}: {self._said(error)}"
            if code in _DENIED:
                raise JobError(message, "docs/kafka.md lists the ACLs that a job needs") from None
            passes = code in _SETTLING | _DEGRADED or error.retriable()
            raise (Outage if passes else Fault)(message) from None

    def topics(self) -> list[str]:
        self.connect()
        with self.doing("list topics"):
            return sorted(self.admin.list_topics(timeout=TIMEOUT).topics)

    def extents(self, topics: Iterable[str]) -> dict[str, Extent]:
        """Ends are last stable offsets, so that nothing waits on someone's open transaction."""
        self.connect()
        identities: dict[str, str] = {}
        for topic, answer in self.describe(topics).items():
            with self.doing(f"read the topic {topic}"):
                identities |= self._identities(topic, answer)
        firsts, ends = self.offsets(identities, EARLIEST), self.offsets(identities, LATEST)
        return {name: Extent(identities[name], firsts[name], ends[name]) for name in identities}

    def offsets(self, partitions: Iterable[str], which: OffsetSpec) -> dict[str, int]:
        def ask() -> dict[str, int]:
            answers = self.ask_offsets(partitions, which)
            return {name: answer.result().offset for name, answer in answers.items()}

        with self.doing("list offsets"):
            return once_settled(ask)

    def ask_offsets(self, partitions: Iterable[str], which: OffsetSpec) -> dict[str, Future[Any]]:
        futures = self.admin.list_offsets(
            {topic_partition(name): which for name in partitions},
            isolation_level=IsolationLevel.READ_COMMITTED,
            request_timeout=TIMEOUT,
        )
        return {partition_name(p.topic, p.partition): future for p, future in futures.items()}

    def describe(self, topics: Iterable[str]) -> dict[str, Future[Any]]:
        return self.admin.describe_topics(TopicCollection(list(topics)), request_timeout=TIMEOUT)

    def _identities(self, topic: str, answer: Future[Any]) -> dict[str, str]:
        answers = [answer]

        def ask() -> Any:
            return (answers.pop() if answers else self.describe([topic])[topic]).result()

        try:
            described = once_settled(ask, seconds=1)
        except KafkaException as exception:
            if code_of(exception) != KafkaError.UNKNOWN_TOPIC_OR_PART:
                raise
            match = closest(topic, self.topics())
            hint = f"did you mean {match}?" if match else "create it, or --bind it to a file"
            raise Fault(f"Kafka at {self.address} has no topic {topic}", hint) from None
        return {partition_name(topic, p.id): str(described.topic_id) for p in described.partitions}

    def _unreachable(self, trouble: KafkaError | None) -> Outage:
        reason = self._said(trouble) if trouble else "it does not answer"
        code = trouble.code() if trouble else None
        if code == KafkaError._AUTHENTICATION:
            hint = f"check sasl.mechanism, sasl.username and sasl.password, {_SETTINGS}"
            return Outage(f"Kafka at {self.address} refuses to let us in: {reason}", hint)
        if code == KafkaError._SSL or re.search("SSL (handshake|alert)", reason):
            hint = f"check security.protocol, ssl.ca.location and any certificate, {_SETTINGS}"
            return Outage(f"cannot agree on TLS with Kafka at {self.address}: {reason}", hint)
        if self._reached or re.search("refused|resolve|unreachable", reason):
            hint = "check that a broker listens there, or give its address with --kafka"
            return Outage(f"cannot reach Kafka at {self.address}: {reason}", hint)
        hint = f"check the port; if the broker wants TLS or SASL, set security.protocol {_SETTINGS}"
        return Outage(f"{self.address} does not answer as a Kafka broker: {reason}", hint)

    def _said(self, error: KafkaError) -> str:
        text = re.sub(r"^\S+/(bootstrap|\d+): | \(after \d.*", "", error.str())
        return settings.without_secrets(text, self.given)

    def _note(self, error: KafkaError) -> None:
        if error.code() != KafkaError._ALL_BROKERS_DOWN and not _turned_away(self._trouble):
            self._trouble = error


def _turned_away(error: KafkaError | None) -> bool:
    if error is None:
        return False
    return error.code() == KafkaError._AUTHENTICATION or "certificate" in error.str()
