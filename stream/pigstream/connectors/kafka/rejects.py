"""Copies a job's rejects to a topic, each once.

As with a job's output, each transaction carries a marker. This one is the last reject's number.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from typing import Any

import polars as pl
from confluent_kafka import TopicPartition

from pigstream.connectors.kafka.cluster import cluster_of
from pigstream.connectors.kafka.markers import send_marker
from pigstream.connectors.kafka.writer import Destination
from pigstream.model.connectors import JobId
from pigstream.model.endpoints import Endpoints
from pigstream.model.errors import JobError

PART_BYTES = 900_000
"""A longer reject, such as a row that was too large for Kafka, takes several records."""
_HEADER_BYTES = 10_000
_SECONDS = 60.0


def copy(
    endpoints: Endpoints,
    topic: str,
    job: JobId,
    count: Callable[[], int],
    frames_after: Callable[[int], Iterable[pl.DataFrame]],
) -> int:
    """Returns how many were new to the topic. `count` gives how many the job has ever had."""
    target, copied = Destination(cluster_of(endpoints), topic), 0
    target.cluster.connect()
    copier = JobId(f"{job.name}/rejects/{job.instance}", job.instance)
    with (
        target.cluster.doing(f"write to the topic {topic}"),
        closing(target.group(copier)) as group,
    ):
        producer = target.producer(
            transactional_id=target.private_id(copier), queue_buffering_max_messages=0
        )
        producer.init_transactions(_SECONDS)  # shuts out any other copy
        if (after := target.marker(group, copier) or 0) > count():
            hint = "the state may be an old copy: use the newest, or another topic"
            raise JobError(f"{topic} holds newer rejects of this job than its state knows of", hint)
        for frame in frames_after(after):
            producer.begin_transaction()
            for row in frame.iter_rows(named=True):
                for key, value, headers in _records(job.name, row):
                    producer.produce(topic, value, key, headers=headers)
            marker = TopicPartition(topic, 0, frame["number"][-1], job.instance)
            send_marker(producer, group, marker, _SECONDS)
            producer.commit_transaction(_SECONDS)
            copied += frame.height
    return copied


def _records(job: str, row: dict[str, Any]) -> Iterator[tuple[str, bytes, list[Any]]]:
    """The key keeps a reject's parts together and in order."""
    data = row.pop("data") or b""
    facts = {"job": job, **row}.items()
    headers = [(name, _header(value)) for name, value in facts if value is not None]
    starts = range(0, len(data) or 1, PART_BYTES)
    for part, start in enumerate(starts, 1):
        place = [("part", _header(f"{part}/{len(starts)}"))] if len(starts) > 1 else []
        yield f"{job}/{row['number']}", data[start : start + PART_BYTES], headers + place


def _header(value: object) -> bytes:
    return str(value).encode(errors="replace")[:_HEADER_BYTES]
