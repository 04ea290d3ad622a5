"""What a STORE writes to a real broker, and what becomes of rows that the broker will not take."""

import json
import random
import subprocess

import pytest

from pigstream import PigstreamError
from pigstream.api.status import status
from pigstream.connectors.kafka.limits import Limits
from pigstream.connectors.kafka.writer import KafkaWriter
from tests.support import services
from tests.support.kafka_job import OLD

FILE = """
    a = LOAD 'in' USING FileStream('format=json') AS (k:chararray, v:chararray, m:map[], n:int);
    STORE a INTO '$sink' USING KafkaStorage('format=json', $store);
"""

MURMUR = """
    import org.apache.kafka.common.utils.Utils;

    class Murmur {
        public static void main(String[] arguments) throws Exception {
            for (String key : new String(System.in.readAllBytes(), "UTF-8").split("\\n"))
                System.out.println(Utils.toPositive(Utils.murmur2(key.getBytes("UTF-8"))));
        }
    }
"""


def store(job, rows, options="'key=k'"):
    job.script, job.values["store"], job.values["sink"] = FILE, options, job.sink
    job.work.write("in", "\n".join(map(json.dumps, rows)))
    return job.catch_up(name="job", until_caught_up=False)


def keys(job):
    return sorted(message.key().decode() for message in job.broker.messages(job.sink))


@pytest.fixture(params=["told", "untold"])
def limits(request, monkeypatch):
    """Whether the job may read the topic's settings."""
    if request.param == "untold":
        monkeypatch.setattr(Limits, "read", lambda *_: None)


def test_keys_go_where_javas_own_murmur2_puts_them(job, broker, work):
    rng, job.sink = random.Random(1), broker.topic(7)
    texts = [f"{n}{''.join(rng.choices('az é字🐖', k=n % 13))}" for n in range(1000)]
    java = ["java", "-cp", f"{services.jars(services.KAFKA)}/*", work.write("Murmur.java", MURMUR)]
    hashes = subprocess.check_output(java, input="\n".join(texts).encode()).split()
    store(job, [{"k": text} for text in texts])
    placed = {message.key().decode(): message.partition() for message in broker.messages(job.sink)}
    assert placed == {text: int(hash) % 7 for text, hash in zip(texts, hashes, strict=True)}


def test_a_key_of_several_fields_is_unambiguous(job):
    pairs = [("a,b", "c"), ("a", "b,c"), ("a\tb", ""), ("", None), (None, "")]
    store(job, [{"k": k, "v": v} for k, v in pairs], "'key=k,v'")
    assert {tuple(json.loads(key).values()) for key in keys(job)} == set(pairs)


def test_a_key_that_leaves_gets_a_tombstone(job, broker):
    job.sink = job.values["sink"] = broker.topic(cleanup_policy="compact")
    job.script = job.script.replace("BATCH_ID() - 1700000000L AS batch", "1 AS n")
    job.values["store"] = "'emit=changes', 'key=n,text'"
    job.send((OLD, "a"), (OLD + 1000, "b"))
    job.catch_up()
    table = {json.loads(m.key())["text"]: m.value() for m in broker.messages(job.sink)}
    assert table == {"a": None, "b": b"1\tb"}


def test_headers_come_from_fields_and_maps(job, broker):
    store(job, [{"k": "a", "n": 1, "m": {"x": "y"}}, {"k": "b"}], "'key=k', 'headers=n,m'")
    assert {message.key(): message.headers() for message in broker.messages(job.sink)} == {
        b"a": [("n", b"1"), ("x", b"y")],
        b"b": [("n", None)],
    }


def test_a_batch_ten_times_the_clients_queue(job, monkeypatch):
    monkeypatch.setenv("PIGSTREAM_KAFKA_QUEUE_BUFFERING_MAX_MESSAGES", "200")
    monkeypatch.setenv("PIGSTREAM_KAFKA_LINGER_MS", "50")
    store(job, [{"k": str(n)} for n in range(2000)])
    assert keys(job) == sorted(map(str, range(2000)))


def test_a_row_over_the_topics_limit_is_one_reject(job, broker, work, limits):
    job.sink = broker.topic(max_message_bytes=20_000)
    rows = [{"k": f"{n:03}", "v": "x" * (30_000 if n == 50 else 500 + n)} for n in range(100)]
    counts = store(job, rows)
    assert keys(job) == [row["k"] for row in rows if row["k"] != "050"]
    assert (counts["written"], counts["rejected"]) == (99, 1)
    assert status("job")["counts"]["written"] == 99
    (reject,) = work.rejects()
    assert "larger than the limit" in reject["reason"] and b"050" in reject["data"]


def test_a_null_key_on_a_compacted_topic_is_one_reject(job, broker, work, limits):
    job.sink = broker.topic(cleanup_policy="compact")
    store(job, [{"k": "a"}, {"v": "keyless"}, {"k": "b"}])
    assert keys(job) == ["a", "b"]
    assert [row["reason"] for row in work.rejects()] == [
        "the key is null, and the topic is compacted"
    ]


def test_a_compacted_topic_needs_a_key(job, broker):
    job.values["sink"] = broker.topic(cleanup_policy="compact")
    with pytest.raises(PigstreamError, match="key=FIELD"):
        job.catch_up()


def test_records_at_the_limit_and_a_raised_limit(job, broker, work):
    job.sink = broker.topic(max_message_bytes=3_000_000)
    fits = 3_000_000 - 100 - len('a{"k":"a","v":"","m":null,"n":null}')
    store(job, [{"k": "a", "v": "x" * fits}, {"k": "b", "v": "x" * (fits + 1)}])
    assert keys(job) == ["a"]
    assert ["2,999,900 bytes" in row["reason"] for row in work.rejects()] == [True]


def test_committed_output_over_a_lowered_limit_is_rejected_once(job, work, monkeypatch):
    monkeypatch.setattr("pigstream.runtime.publisher.CHUNK_ROWS", 2)
    job.sink = job.broker.topic()
    rows = [{"k": k, "v": "x" * (5000 if k == "b" else 1)} for k in "abcde"]
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(KafkaWriter, "publish", lambda *_: 1 / 0)
        store(job, rows)
    monkeypatch.setenv("PIGSTREAM_KAFKA_MESSAGE_MAX_BYTES", "2000")
    store(job, rows)
    assert [message.key() for message in job.broker.messages(job.sink)] == [b"a", b"c", b"d", b"e"]
    assert len(work.rejects()) == 1
