"""Filling and reading topics on a real broker."""

import json
import time
import uuid

from confluent_kafka import (
    Consumer,
    ConsumerGroupTopicPartitions,
    KafkaError,
    Producer,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, NewTopic, OffsetSpec


class Broker:
    def __init__(self, server):
        self.server = server
        self.address = server.address
        self.admin = AdminClient(self.settings())
        self._producer = Producer(self.settings(**{"enable.idempotence": True}))

    def settings(self, **more):
        return {"bootstrap.servers": self.address, "log_level": 0, **more}

    def topic(self, partitions=1, name=None, **config):
        """Underscores in `config` stand for dots."""
        config = {key.replace("_", "."): str(value) for key, value in config.items()}
        name = name or f"t-{uuid.uuid4().hex[:12]}"
        self.admin.create_topics([NewTopic(name, partitions, config=config)])[name].result()
        eventually(lambda: self.partitions(name) == partitions)
        return name

    def partitions(self, topic):
        found = self.admin.list_topics(timeout=30).topics.get(topic)
        return sum(partition.leader >= 0 for partition in found.partitions.values()) if found else 0

    def send(self, topic, records, partitions=None):
        """Each record is (milliseconds, value), and they go to the partitions in turn."""
        partitions = partitions or range(self.partitions(topic))
        self._producer.list_topics(topic, 30)  # it may have gained partitions
        failures = []
        for number, (time_, value) in enumerate(records):
            self._producer.produce(
                topic,
                value,
                partition=partitions[number % len(partitions)],
                timestamp=time_,
                on_delivery=lambda error, _: error and failures.append(error),
            )
            if number % 50_000 == 49_999:
                self._producer.flush()
        self._producer.flush()
        assert not failures

    def produce(self, topic, value, **parts):
        self._producer.produce(topic, value, **parts)
        assert not self._producer.flush(60)

    def delete_before(self, topic, offset, partition=0):
        for done in self.admin.delete_records([TopicPartition(topic, partition, offset)]).values():
            done.result()

    def delete(self, topic):
        self.admin.delete_topics([topic])[topic].result()
        eventually(lambda: not self.partitions(topic))

    def lags(self, group):
        """As a lag alert sees them, by topic and partition."""
        asked = self.admin.list_consumer_group_offsets([ConsumerGroupTopicPartitions(group)])
        offsets = asked[group].result().topic_partitions
        latest = {TopicPartition(p.topic, p.partition): OffsetSpec.latest() for p in offsets}
        ends = self.admin.list_offsets(latest) if latest else {}
        ends = {(p.topic, p.partition): end.result().offset for p, end in ends.items()}
        return {(p.topic, p.partition): ends[p.topic, p.partition] - p.offset for p in offsets}

    def messages(self, topic):
        """What a read_committed reader sees now."""
        settings = {"group.id": "tests", "enable.partition.eof": True, "fetch.wait.max.ms": 10}
        consumer = Consumer(self.settings(**settings, **{"isolation.level": "read_committed"}))
        unfinished = set(range(self.partitions(topic)))
        consumer.assign([TopicPartition(topic, number, 0) for number in unfinished])
        messages = []
        while unfinished:
            for message in consumer.consume(10_000, 0.05):
                if not message.error():
                    messages.append(message)
                else:
                    assert message.error().code() == KafkaError._PARTITION_EOF
                    unfinished.discard(message.partition())
        consumer.close()
        return messages

    def lines(self, topic):
        return sorted(message.value().decode() for message in self.messages(topic))

    def objects(self, topic):
        return [json.loads(line) for line in self.lines(topic)]


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result
