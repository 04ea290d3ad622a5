"""The practical limit: two processes of confluent-kafka and Polars, with no state or recovery."""

import gc
import multiprocessing
import os
import sys

os.environ["POLARS_MAX_THREADS"] = "1"

import polars as pl
from confluent_kafka import Consumer, Message, Producer, TopicPartition

from benchmarks import workloads

job, broker, source, sink, count = sys.argv[1:]


def read(partitions: list[int]) -> pl.DataFrame:
    gc.disable()
    consumer = Consumer(
        {
            "bootstrap.servers": broker,
            "group.id": sink,
            "enable.auto.commit": False,
            "enable.auto.offset.store": False,
            "fetch.queue.backoff.ms": 2,
            "fetch.wait.max.ms": 10,
            "queued.min.messages": 10_000,
            "max.partition.fetch.bytes": 4 << 20,
        }
    )
    consumer.assign([TopicPartition(source, p, 0) for p in partitions])
    left, partials = int(count) // 2, []
    while left:
        times, blocks = [], []
        while left and len(times) < (50_000 if job == "ads" else 200_000):
            messages = consumer.consume(
                min(left, 1_000), 1
            )  # few enough to stay in the CPU's cache
            left -= len(messages)
            times += [t for _, t in map(Message.timestamp, messages)]
            blocks.append(b"\n".join(map(Message.value, messages)))
        partials.append(
            workloads.count_lines(job, pl.Series(times, dtype=pl.Int64), b"\n".join(blocks))
        )
    return pl.concat(partials)


if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        producer = Producer(
            {
                "bootstrap.servers": broker,
                "transactional.id": sink,
                "queue.buffering.max.messages": 0,
            }
        )
        producer.init_transactions()
        partials = pl.concat(pool.map(read, [[0, 1], [2, 3]]))
    producer.begin_transaction()
    for line in workloads.finish(job, partials).write_ndjson().splitlines():
        producer.produce(sink, line)
    producer.commit_transaction()
