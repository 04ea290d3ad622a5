"""What a topic takes, as far as we know: from its settings, and from what it has refused."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

import polars as pl
from confluent_kafka import KafkaException
from confluent_kafka.admin import ConfigResource, ResourceType  # type: ignore[attr-defined]

from pigstream.connectors.kafka.cluster import TIMEOUT, Cluster

HEADERS = "headers"
"""A column of encoded output, beside VALUE and KEY."""

_CLIENTS_DEFAULT = 1_000_000
_FRAMING, _HEADER_FRAMING = 100, 10  # what Kafka adds to a lone record, at most


def size_of(value: pl.Expr, key: pl.Expr, headers: pl.Expr) -> pl.Expr:
    name, data = pl.element().struct[0], pl.element().struct[1]
    each = name.str.len_bytes() + data.bin.size().fill_null(0) + _HEADER_FRAMING
    return pl.sum_horizontal(value.bin.size(), key.bin.size(), headers.list.eval(each).list.sum())


@dataclass
class Limits:
    """One topic's."""

    given: Mapping[str, str]
    topics_own: int | None = None
    """Its `max.message.bytes`, if we may read it."""
    compacted: bool = False
    refused: int | None = None
    """The size of the smallest record that it has refused."""
    batch: int = _CLIENTS_DEFAULT
    """Kafka applies its limit to each batch of records too."""

    @property
    def message(self) -> int:
        known = (self.topics_own, self._given("message.max.bytes"))
        return min(filter(None, known), default=_CLIENTS_DEFAULT)

    @property
    def largest(self) -> int:
        """Bytes of a record's key, value and headers."""
        return min(self.message - _FRAMING, (self.refused or self.message) - 1)

    def read(self, cluster: Cluster, topic: str) -> None:
        """The answer includes what the topic inherits from the broker."""
        resource = ConfigResource(ResourceType.TOPIC, topic)
        answer = cluster.admin.describe_configs([resource], request_timeout=TIMEOUT)[resource]
        with suppress(KafkaException, KeyError):  # then only its refusals tell us
            self.topics_own = int(answer.result()["max.message.bytes"].value)
            self.compacted = "compact" in answer.result()["cleanup.policy"].value

    def for_producer(self) -> dict[str, int]:
        batch = min(self._given("batch.size") or self.batch, self.batch, self.largest)
        return {
            "message.max.bytes": min(max(self.message, 1000), 10**9),  # librdkafka's own range
            "batch.size": max(1, batch),
        }

    def objection(self, value: pl.Expr, key: pl.Expr, headers: pl.Expr) -> pl.Expr:
        too_large = f"the record is larger than the limit of {self.largest:,} bytes"
        return (
            pl.when(size_of(value, key, headers) > self.largest)
            .then(pl.lit(too_large))
            .when(key.is_null() & self.compacted)
            .then(pl.lit("the key is null, and the topic is compacted"))
        )

    def _given(self, setting: str) -> int | None:
        text = self.given.get(setting, "").strip()
        return int(text) if text.isdecimal() else None
