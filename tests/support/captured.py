"""A stand-in for Kafka's sink, for tests of what is written in which batch."""

from collections import Counter, defaultdict

from pigstream.connectors.kafka import sink


class Captured:
    def __init__(self, monkeypatch):
        self._chunks = defaultdict(dict)
        monkeypatch.setattr(sink.KafkaSink, "check", lambda *_: None)
        monkeypatch.setattr(
            sink.KafkaSink, "open", lambda own, _: _Writer(self._chunks[own.to.topic])
        )

    def records(self, topic):
        """(batch, key, value) in order, with spaces between the value's fields."""
        chunks = (chunk for _, chunk in sorted(self._chunks[topic].items()))
        rows = (row for chunk in chunks for row in chunk.select("batch", "key", "value").rows())
        return [(batch, _text(key), _text(value)) for batch, key, value in rows]

    def values(self, topic):
        return Counter((batch, value) for batch, _, value in self.records(topic))

    def clear(self):
        self._chunks.clear()


class _Writer:
    def __init__(self, chunks):
        self._chunks = chunks

    def resume(self, known, committed):
        return len(self._chunks)

    def publish(self, number, chunk):
        self._chunks[number] = chunk

    def close(self, ended):
        pass


def _text(data):
    return None if data is None else data.decode().replace("\t", " ")
