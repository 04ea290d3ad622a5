"""Adding a marker to a transaction, within a time limit that librdkafka itself may overrun.

It waits for ever on a group coordinator that has left the cluster (its issues 5456 and 5511).
"""

import queue
import threading

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer, TopicPartition


def send_marker(
    producer: Producer, group: Consumer, marker: TopicPartition, seconds: float
) -> None:
    """After an error the producer must be dropped. The next one aborts its transaction."""
    metadata = group.consumer_group_metadata()
    outcome: queue.SimpleQueue[Exception | None] = queue.SimpleQueue()

    def send() -> None:
        try:
            producer.send_offsets_to_transaction([marker], metadata, seconds)
            outcome.put(None)
        except Exception as error:
            outcome.put(error)

    threading.Thread(target=send, daemon=True).start()
    try:
        if error := outcome.get(timeout=seconds * 1.1):
            raise error
    except queue.Empty:
        reason = "the group coordinator does not answer"
        raise KafkaException(KafkaError(KafkaError._TIMED_OUT, reason)) from None
