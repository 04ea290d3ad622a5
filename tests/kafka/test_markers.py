import threading
from types import SimpleNamespace

import pytest
from confluent_kafka import KafkaException, TopicPartition

from pigstream.connectors.kafka.markers import send_marker


def test_a_client_that_overruns_its_timeout_is_given_up():
    released = threading.Event()
    producer = SimpleNamespace(send_offsets_to_transaction=lambda *_: released.wait())
    group = SimpleNamespace(consumer_group_metadata=lambda: b"")
    with pytest.raises(KafkaException, match="coordinator does not answer"):
        send_marker(producer, group, TopicPartition("t", 0, 1), 0.01)
    released.set()
