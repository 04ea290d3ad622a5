"""What a LOAD reads from a real broker, where it starts, and what it does about gaps."""

import asyncio
import signal
import uuid

import pytest
from confluent_kafka import Consumer, Producer
from confluent_kafka.admin import NewPartitions

from pigstream import PigstreamError
from pigstream.api import compile_script
from tests.support.broker import eventually
from tests.support.kafka_job import COPY, OLD, now

META = """
    a = LOAD '$source' USING KafkaLoader('meta=topic,key,partition,offset,timestamp,headers')
        AS (text:chararray);
    b = FOREACH a GENERATE $fields;
    STORE b INTO '$sink' USING KafkaStorage('format=json');
"""
TIMED = "text, topic, key, partition, offset, ToMilliSeconds(timestamp) AS at, headers"


def test_meta_fields(job, broker):
    job.script, job.values["fields"] = META, TIMED
    headers = [("h", b"first"), ("h", b"last"), ("none", None)]
    broker.produce(job.source, None, key="gone", partition=1, timestamp=OLD)
    broker.produce(job.source, "a", key="k", partition=1, timestamp=OLD + 5, headers=headers)
    broker.produce(job.source, "b", partition=0, timestamp=OLD)
    job.catch_up()
    assert [tuple(row.values()) for row in broker.objects(job.sink)] == [
        ("a", job.source, "k", 1, 1, OLD + 5, {"h": "last", "none": None}),
        ("b", job.source, None, 0, 0, OLD, {}),
    ]


def test_a_script_may_read_only_meta_fields(job, broker):
    job.script, job.values["fields"] = META, "(chararray) headers#'h' AS h"
    broker.produce(job.source, "a", timestamp=OLD, headers={"h": "x"})
    job.catch_up()
    assert broker.objects(job.sink) == [{"h": "x"}]


def test_a_header_whose_name_is_not_text_is_one_reject(job, broker, work):
    aiokafka = pytest.importorskip("aiokafka.record.default_records")  # librdkafka writes none
    from aiokafka import AIOKafkaProducer

    class Name(str):
        def encode(self, *_):
            return b"\xff"

    async def send():
        async with AIOKafkaProducer(bootstrap_servers=broker.address) as producer:
            batch = producer.create_batch()
            batch._builder = aiokafka._DefaultRecordBatchBuilderPy(2, 0, 0, -1, -1, -1, 1000)
            batch.append(timestamp=OLD, key=None, value=b"bad", headers=[(Name("x"), b"")])
            await (await producer.send_batch(batch, job.source, partition=0))

    asyncio.run(send())
    job.script, job.values["fields"] = META, "text, headers"
    job.send((OLD, "good"))
    job.catch_up()
    assert broker.objects(job.sink) == [{"text": "good", "headers": {}}]
    assert [row["data"] for row in work.rejects()] == [b"bad"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", ("in", None, 0, 1, None, {})),
        (",time=$1", ("in", None, 0, 1, 2000, {})),
        (",meta=offset,key", ("in", "y", 0, 2000, None, {})),
    ],
)
def test_meta_fields_of_files(work, options, expected):
    work.write("rows", [("a", 1000, "x"), ("b", 2000, "y")])
    values = {"source": "in", "sink": "out", "fields": TIMED}
    work.run(META, params=values, bind={"in": f"rows{options}", "out": "out"})
    assert tuple(work.objects()[1].values()) == ("b", *expected)


@pytest.mark.parametrize(
    ("load", "said"),
    [
        ("'t' USING KafkaLoader('meta=ofset') AS (a)", "did you mean offset"),
        ("'t' USING KafkaLoader('meta=key') AS (key)", "second field called key"),
        ("'t' USING KafkaLoader('meta=key')", "fields with AS"),
        ("'t' USING KafkaLoader('start=soon')", "start cannot be 'soon'"),
        ("'^t(' USING KafkaLoader()", "not a pattern"),
        ("'^o.*' USING KafkaLoader()", "would read its own output"),
    ],
)
def test_mistakes_are_found_without_a_broker(work, load, said):
    script = work.write("job.pig", f"a = LOAD {load}; STORE a INTO 'out' USING KafkaStorage();")
    with pytest.raises(PigstreamError, match=said):
        compile_script(script)


def test_starting_at_a_time(job):
    job.values["load"] = "'start=2023-11-14T22:13:21Z'"
    job.send((OLD, "before"), (OLD + 1000, "a"), (OLD + 2000, "b"))
    job.send((OLD, "before"), partitions=[1])
    job.catch_up()
    assert job.texts() == ["a", "b"]


def test_a_pattern_picks_up_new_topics_from_their_start(job, broker):
    first, job.values["load"] = job.source, "'start=latest'"
    job.values["source"] = f"^{first}.*"
    job.send((OLD, "before"))
    job.catch_up()
    running = job.start()
    job.send((now(), "a"))
    eventually(job.rows)
    broker.send(broker.topic(name=f"{first}-more"), [(now(), "b")])
    eventually(lambda: job.texts() == ["a", "b"])
    assert running.poll() is None


def test_a_pattern_that_matches_nothing_is_named(job):
    job.values["source"] = "^(__|nothing)"
    with pytest.raises(PigstreamError, match=r"no topic .* matches"):
        job.catch_up()


def test_partitions_added_while_stopped_are_read_from_their_start(job, broker):
    job.values["load"] = "'start=latest'"
    job.send((OLD, "before"))
    job.catch_up()
    broker.admin.create_partitions([NewPartitions(job.source, 4)])[job.source].result()
    eventually(lambda: broker.partitions(job.source) == 4)
    job.send(*((OLD, text) for text in "abcd"), partitions=range(4))
    job.catch_up()
    assert job.texts() == list("abcd")


def test_a_topic_added_to_the_list_starts_at_the_first_uncommitted_batch(job, broker):
    job.send((OLD + 1000, "a"))
    job.catch_up()
    broker.send(other := broker.topic(), [(OLD, "past"), (OLD + 2000, "b"), (OLD, "past")])
    job.values["source"] += f",{other}"
    job.catch_up()
    assert job.rows() == [["1", "a"], ["2", "b"]]


def test_compaction_aborted_rows_and_a_last_marker_leave_no_lag(job, broker):
    topic = broker.topic(
        cleanup_policy="compact", segment_ms=1, min_cleanable_dirty_ratio=0, min_compaction_lag_ms=0
    )
    job.values["source"], group = topic, str(uuid.uuid4())
    job.values["load"] = f"'group={group}'"
    producer = Producer(broker.settings(**{"transactional.id": topic}))
    producer.init_transactions()
    for n, text in enumerate(["a1", "b1", "a2", "c-aborted", "b2", "d1", "e-aborted"]):
        producer.begin_transaction()
        producer.produce(topic, text, text[0], timestamp=OLD + 10 * n)
        producer.flush()
        (producer.abort_transaction if "aborted" in text else producer.commit_transaction)()
    eventually(lambda: broker.lines(topic) == ["a2", "b2", "d1"])
    running = job.start()
    eventually(lambda: job.texts() == ["a2", "b2", "d1"])
    eventually(lambda: broker.lags(group) == {(topic, 0): 0})
    running.send_signal(signal.SIGTERM)
    assert running.wait(30) == 0


def test_positions_are_shown_in_a_group_named_for_the_job(job, broker):
    job.send((OLD, "a"), (OLD, "b"))
    job.catch_up(name=job.source)
    job.send((OLD, "c"))
    lags = {(job.source, 0): 1, (job.source, 1): 0}
    eventually(lambda: broker.lags(f"pigstream-{job.source}") == lags)


def test_a_group_that_has_members_is_left_alone(job, broker, caplog):
    member = Consumer(broker.settings(**{"group.id": job.source, "group.protocol": "consumer"}))
    member.subscribe([job.sink])
    eventually(lambda: (member.poll(0.05), member.assignment())[1])
    job.values["load"] = f"'group={job.source}'"
    job.send((OLD, "a"))
    job.catch_up()
    assert job.texts() == ["a"]
    eventually(lambda: "its lag is not shown" in caplog.text)
    assert broker.lags(job.source) == {}
    member.close()


@pytest.mark.slow
def test_a_udf_may_outlast_the_poll_interval(job, work, monkeypatch):
    monkeypatch.setenv("PIGSTREAM_KAFKA_MAX_POLL_INTERVAL_MS", "1000")
    monkeypatch.setenv("PIGSTREAM_KAFKA_SESSION_TIMEOUT_MS", "1000")
    work.write(
        "f.py", "import time\ndef f(text):\n    time.sleep(3 * (text == '0'))\n    return text"
    )
    job.script = "REGISTER 'f.py' USING python;" + COPY.replace("batch, text", "batch, f(text)")
    job.send(*((OLD, str(n)) for n in range(3000)))
    job.catch_up()
    assert job.texts() == sorted(map(str, range(3000)))


def test_deleted_rows_stop_the_job_until_it_may_skip_them(job, broker, work):
    job.send((OLD, "a"))
    job.catch_up()
    job.send((OLD + 1000, "b"), (OLD + 1000, "c"), (OLD + 1000, "d"))
    broker.delete_before(job.source, 3)
    gap = f"offsets 1 to 2 of {job.source}[0] were deleted too soon"
    said = work.command(*job.arguments(), status=1).stderr
    assert gap in said and "lost=skip" in said
    assert job.texts() == ["a"]
    job.values["load"] = "'lost=skip'"
    job.catch_up()
    job.values["load"] = ""
    job.catch_up()
    assert job.texts() == ["a", "d"]
    assert [row["reason"] for row in work.rejects()] == [gap]


def test_a_gap_in_an_open_batch_is_recorded_once(job, broker, work):
    job.script, job.values["load"] = "SET batch.interval '3650d';" + COPY, "'lost=skip'"
    job.send((now(), "a"), (now(), "b"))
    job.catch_up()
    broker.delete_before(job.source, 1)
    job.catch_up()
    job.catch_up(until_caught_up=False, drain=True)
    assert job.texts() == ["b"]
    assert len(work.rejects()) == 1


def test_a_topic_made_again_stops_the_job_until_it_may_skip(job, broker, work):
    job.send((OLD, "a"))
    job.catch_up()
    broker.delete(job.source)
    broker.topic(2, job.source)
    job.send((OLD + 1000, "b"), (OLD + 1000, "c"))
    with pytest.raises(PigstreamError, match=r"(?s)made again.*lost=skip"):
        job.catch_up()
    assert job.texts() == ["a"]
    job.values["load"] = "'lost=skip'"
    job.catch_up()
    assert job.texts() == ["a", "b", "c"]
    assert [row["origin"] for row in work.rejects()] == [f"{job.source}[{n}]" for n in (0, 1)]


def test_a_topic_made_again_under_a_running_job_gives_it_no_row(job, broker):
    running = job.start()
    job.send((OLD, "a"))
    eventually(job.rows)
    running.send_signal(signal.SIGSTOP)
    broker.delete(job.source)
    broker.topic(2, job.source)
    job.send(*((OLD + 60_000 + 1000 * n, "new") for n in range(10)))
    running.send_signal(signal.SIGCONT)
    assert running.wait(60) == 1
    assert "made again" in running.log.read_text().rpartition("error:")[2]
    assert job.texts() == ["a"]


def warm(job, work, times):
    work.write("archive", [[OLD + time] for time in times])
    job.catch_up(name="job", bind={job.source: "archive,time=text"})


def send(job, times, stamped=None):
    job.send(*((OLD + (time if stamped is None else stamped), str(OLD + time)) for time in times))


@pytest.mark.parametrize("load", ["'start=latest'", "'time=text', 'lateness=0'"])
def test_kafka_supplies_an_archives_last_batch_and_no_row_before_it(job, work, broker, load):
    job.values["load"] = load
    archived = [0, 1000, 5000, 1500, 5100]
    warm(job, work, archived)
    assert len(job.rows()) == 3
    send(job, [*archived, 5200, 6000], stamped=0 if "time" in load else None)
    broker.delete_before(job.source, 1)
    job.catch_up()
    assert job.rows() == [[str(t // 1000), str(OLD + t)] for t in sorted([*archived, 5200, 6000])]


@pytest.mark.parametrize(
    ("times", "deleted"), [([0, 5000, 5100, 6000], 2), ([5100, 6000], 0), ([], 0)]
)
def test_a_topic_that_does_not_reach_back_to_the_archive_is_refused(
    job, work, broker, times, deleted
):
    warm(job, work, [0, 5000, 5100])
    send(job, times)
    broker.delete_before(job.source, deleted)
    with pytest.raises(PigstreamError, match="does not reach back to 2023-11-14T22:13:25Z"):
        job.catch_up()
    assert len(job.rows()) == 1
    job.values["load"] = "'lost=skip'"
    job.catch_up()
    assert len(job.rows()) == 1 + len(times) - deleted


def test_a_warmed_window_is_right_from_its_first_live_batch(job, work):
    job.script = """
        SET batch.interval '1d';
        a = LOAD '$source' USING KafkaLoader() AS (text:chararray);
        STORE a INTO 'w' USING WindowStore();
        w = LOAD 'w,-7d,0' USING WindowStore();
        n = FOREACH (GROUP w ALL) GENERATE BATCH_ID(), COUNT(w);
        STORE n INTO '$sink' USING KafkaStorage();
    """
    times = [hours * 3_600_000 for hours in range(0, 240, 5)]
    days = [(OLD + time) // 86_400_000 for time in times]
    warm(job, work, times[:38])
    send(job, times[20:])
    job.catch_up()
    assert job.rows() == [
        [str(day), str(sum(day - 7 < d <= day for d in days))] for day in sorted(set(days))
    ]
