"""KafkaLoader: some topics, or all that match a pattern, as a stream."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl
from confluent_kafka import Consumer, KafkaException
from confluent_kafka.admin import OffsetSpec  # type: ignore[attr-defined]

from pigstream.connectors.decoding import Decoder
from pigstream.connectors.kafka.cluster import (
    TIMEOUT,
    Cluster,
    check_topic_name,
    once_settled,
    topic_partition,
)
from pigstream.connectors.kafka.reader import KafkaReader
from pigstream.functions.event_times import parse_time
from pigstream.model.connectors import Extent, Timing, Wanted
from pigstream.model.errors import Fault, ScriptError
from pigstream.model.options import choice


@dataclass(frozen=True)
class KafkaStream:
    cluster: Cluster
    topics: tuple[str, ...]
    pattern: re.Pattern[str] | None
    decoder: Decoder
    interval: int | None
    starts_at_end: bool
    start_time: int | None
    _groups: dict[str, Consumer] = field(default_factory=dict, compare=False)

    @property
    def name(self) -> str:
        return f"kafka:{self.pattern.pattern if self.pattern else ','.join(self.topics)}"

    @property
    def timing(self) -> Timing:
        return self.decoder.timing

    @property
    def may_lose(self) -> bool:
        return choice(self.decoder.options, "lost", ["fail", "skip"]) == "skip"

    def partitions(self) -> dict[str, Extent]:
        if not (topics := self.topics or list(filter(self.matches, self.cluster.topics()))):
            assert self.pattern
            message = f"no topic on Kafka at {self.cluster.address} matches {self.pattern.pattern}"
            raise Fault(message, "create one, or --bind the pattern to a file")
        return self.cluster.extents(topics)

    def matches(self, topic: str) -> bool:
        """Kafka's own topics never do."""
        return bool(self.pattern and self.pattern.match(topic)) and not topic.startswith("__")

    def named_by(self, partition: str) -> str | None:
        topic, bracket, _ = partition.partition("[")
        if bracket and self.matches(topic):
            return self.name
        return topic if bracket and topic in self.topics else None

    def offsets_at(self, time: int, partitions: Collection[str]) -> dict[str, int]:
        found = self.cluster.offsets(partitions, OffsetSpec.for_timestamp(max(0, time)))
        return {name: offset for name, offset in found.items() if offset >= 0}

    @property
    def seeks_by_time(self) -> bool:
        return "time" not in self.decoder.options

    def mirror(self, job: str, offsets: Mapping[str, int]) -> None:
        """Kafka refuses this for a group that has members, so no consumer is disturbed."""
        if not (group := self.decoder.options.get("group", f"pigstream-{job}").strip()):
            return
        partitions = [topic_partition(name, offset) for name, offset in offsets.items()]

        def ask() -> None:
            for partition in self._groups[group].commit(offsets=partitions, asynchronous=False):
                if partition.error:
                    raise KafkaException(partition.error)

        # Not by the admin client, which aborts the process if a request to a group's coordinator
        # fails as the broker goes or comes back (librdkafka's issue 4605).
        with self.cluster.doing(f"show positions in the consumer group {group}"):
            if group not in self._groups:
                settings = self.cluster.settings(group_id=group, enable_auto_commit=False)
                self._groups[group] = Consumer(settings)
                # A commit alone is slow to connect.
                self._groups[group].list_topics(partitions[0].topic, TIMEOUT)
            self._groups[group].poll(0)  # or its notices would pile up
            once_settled(ask)

    def open(
        self, wanted: Sequence[Wanted], starts: Mapping[str, int], stops: Mapping[str, int]
    ) -> KafkaReader:
        return KafkaReader(self.cluster, self.decoder, wanted, {}, starts, stops)

    def follow(
        self,
        wanted: Sequence[Wanted],
        identities: Mapping[str, str],
        starts: Mapping[str, int],
        stops: Mapping[str, int],
        now: Callable[[], int],
    ) -> KafkaReader:
        return KafkaReader(self.cluster, self.decoder, wanted, identities, starts, stops)


def stream(cluster: Cluster, location: str, decoder: Decoder, interval: int | None) -> KafkaStream:
    topics, pattern = set[str](), None
    if location.startswith("^"):
        try:
            pattern = re.compile(location)
        except (re.error, OverflowError, RecursionError) as error:
            raise ScriptError(f"{location!r} is not a pattern of topics: {error}") from None
    else:
        topics = {check_topic_name(topic.strip()) for topic in location.split(",")}
    start, time = decoder.options.get("start", "earliest").strip(), None
    if start.lower() not in ("earliest", "latest"):
        time = pl.select(parse_time(pl.lit(start), None)).item()
        if time is None:
            hint = "write earliest, latest, or a time such as 2024-05-01T09:00:00Z"
            raise ScriptError(f"start cannot be {start!r}", hint)
    at_end = start.lower() == "latest"
    return KafkaStream(cluster, tuple(sorted(topics)), pattern, decoder, interval, at_end, time)
