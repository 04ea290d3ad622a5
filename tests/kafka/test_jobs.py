"""Jobs on a real broker: pausing, running live, and what goes wrong."""

import itertools
import shutil
import signal
import threading
import time
from contextlib import ExitStack

import pytest
from confluent_kafka import Producer
from confluent_kafka.admin import NewPartitions

from pigstream import PigstreamError
from pigstream.api.status import status
from pigstream.connectors.kafka.reader import KafkaReader
from pigstream.connectors.kafka.writer import KafkaWriter
from pigstream.runtime import coordinator
from pigstream.runtime.publisher import Publisher
from pigstream.topology import tasks
from tests.support.broker import eventually
from tests.support.cpu import share_of_a_core
from tests.support.kafka_job import COPY, OLD, WINDOW, now


def test_running_again_goes_on_and_a_row_for_a_closed_batch_joins_the_oldest_open(job):
    job.send((OLD, "a"), (OLD + 1000, "b"))
    job.catch_up()
    job.send((OLD, "missed"), (OLD + 5000, "c"), partitions=[1])
    assert job.catch_up()["missed"] == 1
    assert job.catch_up()["read"] == 0
    assert job.rows() == [["0", "a"], ["1", "b"], ["2", "missed"], ["5", "c"]]


def test_a_pause_keeps_the_open_batch_even_for_an_edited_script(job, work):
    job.script = "SET batch.interval '3650d';" + COPY
    job.send((1000, "long ago"), (now(), "a"), (now(), "b"))
    assert "kept for the next run" in work.command(*job.arguments(), "--until-caught-up").stderr
    assert job.texts() == ["long ago"]
    job.script = job.script.replace("AS batch, text", "AS batch, UPPER(text)")
    job.catch_up(until_caught_up=False, drain=True)
    assert job.texts() == ["A", "B", "long ago"]


def test_a_pause_waits_for_a_batch_that_is_about_to_end(job):
    job.send((now() + 1000, "a"))
    job.catch_up()
    assert job.texts() == ["a"]


def test_late_rows_can_be_rejected(job, work):
    job.values["load"] = "'late=reject'"
    job.send((OLD + 9000, "a"), (OLD, "late"), (OLD + 9000, "b"))
    job.catch_up()
    assert job.texts() == ["a", "b"]
    assert [(r["origin"], r["data"]) for r in work.rejects()] == [
        (f"{job.source}[0] offset 1", b"late")
    ]


def test_tombstones_aborted_rows_and_markers_are_stepped_over(job, broker, work):
    producer = Producer(broker.settings(**{"transactional.id": job.source}))
    producer.init_transactions()
    for values, end in (
        (["a", None, b"\xff", "line\nbreak"], producer.commit_transaction),
        (["b"], producer.commit_transaction),
        (["aborted"], producer.abort_transaction),
        (["still open"], lambda: None),
    ):
        producer.begin_transaction()
        for value in values:
            producer.produce(job.source, value, partition=0, timestamp=OLD)
        producer.flush()
        end()
    counts = job.catch_up()
    assert (counts["read"], counts["tombstones"], counts["rejected"]) == (4, 1, 2)
    assert job.texts() == ["a", "b"]


def test_several_topics_and_starting_at_the_end(job, broker):
    other = broker.topic()
    job.values |= {"source": f"{job.source},{other}", "load": "'start=latest'"}
    job.send((OLD, "before"))
    job.catch_up()
    job.send((OLD, "a"))
    broker.send(other, [(OLD, "b")])
    job.catch_up()
    assert job.texts() == ["a", "b"]


@pytest.mark.parametrize("processes", [1, 2])
def test_live_with_an_idle_partition_a_stray_row_and_a_new_partition(job, broker, processes):
    running = job.start("--processes", processes)
    moment = now() + 1500
    job.send((moment + 86_400_000, "stray"), *((moment + n, "good") for n in range(10)))
    eventually(lambda: len(job.rows()) == 11)
    good = [int(batch) for batch, text in job.rows() if text == "good"]
    assert good == [(moment + n - OLD) // 1000 for n in range(10)]

    broker.admin.create_partitions([NewPartitions(job.source, 3)])[job.source].result()
    eventually(lambda: broker.partitions(job.source) == 3)
    job.send((now(), "new"), partitions=[2])
    eventually(lambda: len(job.rows()) == 12)
    running.send_signal(signal.SIGTERM)
    assert running.wait(30) == 0
    assert "1 late" in running.log.read_text()


def test_windows_close_past_a_partition_that_is_never_written_and_status_names_it(job, broker):
    job.script, job.values["source"] = WINDOW, (topic := broker.topic(4))
    running = job.start()
    broker.send(topic, [(OLD, "a")] * 3 + [(OLD + 2000, "b")] * 3, [0, 1, 2])
    assert eventually(job.rows) == [["0", "a"]]
    eventually(lambda: f"{topic}[3]" in status("job")["idle"])
    assert status("job")["pid"] == running.pid
    assert [partition["offset"] for partition in status("job")["partitions"]] == [2, 2, 2, 0]


def test_windows_that_were_open_at_a_kill_close_once_without_their_keys(job):
    job.script = WINDOW
    running = job.start()
    job.send((OLD, "old"), (OLD + 2000, "open"))
    assert eventually(job.rows) == [["0", "old"]]
    running.kill()
    running.wait()
    job.start()
    job.send((OLD + 9000, "other"))
    expected = [[str(n), "old"] for n in (0, 1, 2)] + [[str(n), "open"] for n in (2, 3, 4)]
    eventually(lambda: len(job.rows()) >= 6)
    assert job.rows() == expected


@pytest.mark.slow
def test_a_blocked_sink_and_then_a_blocked_broker_make_no_row_late(job, broker, work, monkeypatch):
    """Each is blocked for three times the lateness, while partitions have rows that are unread."""
    job.script = COPY.replace("'$sink' USING KafkaStorage($store)", "'out'")
    monkeypatch.setattr(tasks, "MOST_CHUNK_ROWS", 10)
    monkeypatch.setattr(tasks, "FIRST_CHUNK_ROWS", 10)
    monkeypatch.setattr(coordinator, "COMMIT_SECONDS", 0)
    times = [OLD + 50 * n for n in range(600)]
    stop, release, read = threading.Event(), Publisher.release, KafkaReader.read
    releases = itertools.count()

    def blocked_once(publisher):
        time.sleep(3 * (next(releases) == 2))
        release(publisher)

    def read_past_a_frozen_broker(reader, *given):
        chunk = read(reader, *given)
        if min(chunk.positions.values(), default=0) == 200 and not frozen:
            job.send(*((time, str(time)) for time in times[400:]), partitions=[0, 1])
            frozen.append(time.monotonic())
            stack.enter_context(broker.server.frozen())
        if frozen and time.monotonic() > frozen[0] + 3:
            stack.close()
            if min(chunk.positions.values(), default=0) == 300:
                stop.set()
        return chunk

    frozen = []
    monkeypatch.setattr(Publisher, "release", blocked_once)
    monkeypatch.setattr(KafkaReader, "read", read_past_a_frozen_broker)
    job.send(*((time, str(time)) for time in times[:400]), partitions=[0, 1])
    with ExitStack() as stack:
        job.catch_up(until_caught_up=False, stop=stop)
    monkeypatch.undo()
    monkeypatch.chdir(work.folder)
    job.catch_up()
    assert sorted(work.lines()) == sorted(f"{(time - OLD) // 1000}\t{time}" for time in times)
    counts = status("job")["counts"]
    assert (counts["read"], counts["late"], counts["missed"]) == (600, 0, 0)


@pytest.mark.slow
def test_a_trickle_of_old_rows_takes_little_of_a_core(job):
    running = job.start()
    job.send((now() - 3_600_000, "first"))
    eventually(job.rows)
    assert share_of_a_core(running, lambda: job.send((now() - 3_600_000, "old"))) < 0.05
    assert len(job.rows()) > 1


def test_a_newer_copy_takes_over(job):
    older = job.start()
    job.send((now(), "a"))
    eventually(job.rows)
    newer = job.start()
    assert older.wait(30) == 0
    assert "newer copy" in older.log.read_text()
    job.send((now(), "b"))
    eventually(lambda: job.texts() == ["a", "b"])
    newer.send_signal(signal.SIGINT)
    assert newer.wait(30) == 0


@pytest.mark.slow
def test_a_broker_that_stops_answering_closes_no_batch_and_blocks_no_exit(job, broker):
    job.script = "SET batch.interval '10s';" + COPY
    running = job.start()
    job.send((OLD, "a"), (OLD + 10_000, "b"), (OLD + 12_000, "c"))
    eventually(job.rows)
    with broker.server.frozen():
        time.sleep(12)
        running.send_signal(signal.SIGTERM)
        assert running.wait(30) == 0
    job.send((OLD + 13_000, "d"))
    assert job.catch_up()["missed"] == 0
    batches = {text: batch for batch, text in job.rows()}
    assert batches["a"] != batches["b"] == batches["c"] == batches["d"]


def test_a_reading_process_that_dies_is_replaced(job, work):
    work.write("f.py", """
        import os

        def f(text):
            if not os.path.exists("died"):
                open("died", "w").close()
                os._exit(1)
            return text
    """)  # fmt: skip
    job.script = "REGISTER 'f.py' USING python;" + COPY.replace("batch, text", "batch, f(text)")
    job.send((OLD, "a"), (OLD, "b"), partitions=[0, 1])
    job.catch_up(processes=2)
    assert (work.folder / "died").exists()
    assert job.texts() == ["a", "b"]


def test_new_or_older_state_does_not_repeat_output(job, work):
    job.send((OLD, "a"))
    job.catch_up()
    shutil.copytree(work.folder / ".pigstream", work.folder / "older")
    job.send((OLD + 1000, "b"))
    job.catch_up()
    with pytest.raises(PigstreamError, match="already holds output"):
        job.catch_up(state="new")
    with pytest.raises(PigstreamError, match="newer output"):
        job.catch_up(state="older")
    assert job.texts() == ["a", "b"]


def test_a_lost_marker_with_output_in_doubt_stops_the_job(job, broker, monkeypatch):
    def publish(writer, number, chunk, original=KafkaWriter.publish):
        return original(writer, number, chunk) if chunk.is_empty() else 1 / 0

    job.send((OLD, "a"))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(KafkaWriter, "publish", publish)
        job.catch_up()
    group = f"pigstream:job:{job.sink}"
    broker.admin.delete_consumer_groups([group])[group].result()
    with pytest.raises(PigstreamError, match="resend=true"):
        job.catch_up()
    job.values["store"] = "'resend=true'"
    job.catch_up()
    assert job.texts() == ["a"]


def test_a_missing_topic_is_named_and_not_created(job, work, broker):
    job.values["source"] = job.source[:-1]
    said = work.command(*job.arguments(), status=1, timeout=15).stderr
    assert f"has no topic {job.source[:-1]}" in said
    assert f"did you mean {job.source}?" in said
    assert not broker.partitions(job.source[:-1])


def test_an_output_topic_is_created_only_if_the_broker_would(job, work):
    job.values["sink"] = job.sink = f"{job.sink}-new"
    job.send((OLD, "a"))
    job.catch_up()
    assert job.texts() == ["a"]
