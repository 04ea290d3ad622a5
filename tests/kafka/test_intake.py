"""Backlogs and rejects on a real broker."""

import json

import pytest

from pigstream import PigstreamError
from pigstream.api.rejects import Selection, select
from pigstream.model.endpoints import Endpoints
from pigstream.runtime import spans
from pigstream.runtime.publisher import Publisher
from pigstream.topology import inbox, tasks

OLD = 1_700_000_000_000
LOAD = "a = LOAD '$source' USING KafkaLoader() AS (k:chararray, n:int);\n"


def run(work, broker, script, source, sink):
    values = {"source": source, "sink": sink}
    script = f"{script}\nSTORE b INTO '$sink' USING KafkaStorage();"
    return work.run(script, params=values, kafka=broker.address, until_caught_up=True, processes=1)


@pytest.mark.parametrize("combining", [True, False])
def test_a_backlog_within_one_second_is_held_in_bounded_pieces(
    work, broker, monkeypatch, combining
):
    cap, buffer = 500, 100_000
    source, sink = broker.topic(2), broker.topic(2)
    lines = [f"k{n % 400}\t{n}" for n in range(100 * cap)]
    broker.send(source, [(OLD + n // 100, line) for n, line in enumerate(lines)])
    for name in ("FIRST_CHUNK_ROWS", "MOST_CHUNK_ROWS"):
        monkeypatch.setattr(tasks, name, cap)
    for module in (inbox, spans):
        monkeypatch.setattr(module, "PIECE_BYTES", buffer)
    monkeypatch.setenv("PIGSTREAM_BUFFER_MB", str(buffer / 2**20))
    read, held, staged = [], [], []
    accept, stage = spans.Spans.accept, Publisher.stage

    def accepting(self, report):
        accept(self, report)
        read.append(report.counts["read"])
        held.append(self._size())

    monkeypatch.setattr(spans.Spans, "accept", accepting)
    monkeypatch.setattr(Publisher, "stage", lambda *a: staged.append(a[2].height) or stage(*a))
    body = "b = FOREACH (GROUP a BY k) GENERATE group, COUNT(a);" if combining else "b = a;"
    run(work, broker, LOAD + body, source, sink)
    assert broker.lines(sink) == sorted([f"k{n}\t125" for n in range(400)] if combining else lines)
    assert max(read) <= 2 * cap and max(held) <= buffer and max(staged) <= 10 * cap


def test_a_row_on_which_a_udf_raises_is_rejected_and_its_partition_goes_on(work, broker):
    source, sink = broker.topic(), broker.topic()
    work.write("u.py", "@outputSchema('n:int')\ndef share(n):\n    return 12 // n\n")
    records = ["a\t1", "b\t0", None, b"\xff", "c\t4"]
    broker.send(source, [(OLD, record) for record in records])
    script = f"REGISTER 'u.py' USING python AS u;\n{LOAD}b = FOREACH a GENERATE k, u.share(n);"
    counts = run(work, broker, script, source, sink)
    assert broker.lines(sink) == ["a\t12", "c\t3"]
    assert counts["written"] + counts["rejected"] + counts["tombstones"] == len(records)
    undecoded, raised = work.rejects()
    assert (undecoded["line"], undecoded["origin"]) == (2, f"{source}[0] offset 3")
    assert (raised["line"], raised["data"]) == (3, b"(0)")
    assert "ZeroDivisionError" in raised["reason"]


def test_rejects_reach_a_topic_once_whatever_is_interrupted(work, broker, monkeypatch):
    dead, endpoints = broker.topic(3), Endpoints(broker.address)
    bad = [b"\xff0", b"\xff1", b"\xff" + b"x" * 2_000_000, b"\xff3"]
    for name, lines in enumerate((bad[:2], bad[2:3], bad[3:])):
        work.write(f"in/{name}", b"\n".join(lines))
        work.run("a = LOAD 'in' USING FileStream(); STORE a INTO 'out';", name="job")

    def first_only(self, after, frames=Selection.frames):
        yield next(frames(self, after))
        raise PigstreamError("cut short")

    with monkeypatch.context() as patched, select("job") as selection:
        patched.setattr(Selection, "frames", first_only)
        with pytest.raises(PigstreamError, match="cut short"):
            selection.copy_to(dead, endpoints)
    command = ("rejects", "job", "--to-topic", dead, "--kafka", broker.address, "--format", "json")
    assert json.loads(work.command(*command).stdout) == {"copied": 2}
    assert json.loads(work.command(*command, "--clear").stdout) == {"copied": 0, "cleared": 4}
    assert work.rejects() == []
    messages = sorted(broker.messages(dead), key=lambda message: message.key())
    assert b"".join(message.value() for message in messages) == b"".join(bad)
    headers = [dict(message.headers()) for message in messages]
    assert [each.get("part") for each in headers] == [None, None, b"1/3", b"2/3", b"3/3", None]
    assert (headers[0]["line"], headers[0]["reason"]) == (b"1", b"the record is not UTF-8")
