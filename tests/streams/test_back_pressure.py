"""A batch that is larger than the buffer waits on disk, and is written a piece at a time."""

import threading
from contextlib import closing

import pytest

from pigstate import journal
from pigstream.api.state import sizes
from pigstream.runtime import spans
from pigstream.runtime.patience import Patience
from pigstream.runtime.publisher import Publisher
from pigstream.runtime.settings import Until
from pigstream.topology import inbox, tasks
from tests.support.scripted import Output, World

ROWS = 6000
HEAD = """
    a = LOAD 'in' USING FileStream() AS (k:int, text:chararray);
    side = LOAD 'side' AS (k:int, name:chararray);
"""
PIECEWISE = {
    "plain": "out = FILTER a BY k != 3;",
    "joined": "out = JOIN a BY k LEFT OUTER, side BY k;",
    "joined second": "out = JOIN side BY k, a BY k;",
    "united": "b = FILTER a BY k > 2; out = UNION a, b;",
    "beside a group": "out = a; STORE (FOREACH (GROUP a BY k) GENERATE COUNT(a)) INTO 'n$out';",
    "with a window": """
        STORE a INTO 'w' USING WindowStore(); w = LOAD 'w,-1,0' USING WindowStore();
        n = FOREACH (GROUP w BY k) GENERATE group AS k, COUNT(w); out = JOIN a BY k, n BY k;""",
}
WHOLE = {
    "outer side": "out = JOIN a BY k FULL OUTER, side BY k;",
    "united with a table": "out = UNION a, side;",
    "combined": "out = FOREACH (GROUP a BY text) GENERATE group, COUNT(a);",
    "limited": "out = LIMIT a 4000;",
}


@pytest.fixture
def small(monkeypatch):
    """Every bound is tiny. Returns the heights of the staged chunks."""
    monkeypatch.setattr(tasks, "MOST_CHUNK_ROWS", 500)
    monkeypatch.setattr(journal, "UNWRITTEN_BYTES", 1000)
    for module in (inbox, spans):
        monkeypatch.setattr(module, "PIECE_BYTES", 20_000)
    heights, stage = [], Publisher.stage
    monkeypatch.setattr(
        Publisher, "stage", lambda *given: heights.append(given[2].height) or stage(*given)
    )
    return heights


def run(work, body, out, **options):
    lines = (b"\xff\n" if n % 7 == 0 else b"%d\ttext %d\n" % (n % 5, n) for n in range(ROWS))
    work.write("in/1", b"".join(lines))
    work.write("in/2", "1\tlast\n")
    work.write("side", [[1, "one"], [1, "uno"], [9, "nine"]])
    script = f"{HEAD}{body} STORE out INTO '$out';"
    work.run(script, params={"out": out}, name=out, processes=1, **options)
    return sorted(work.lines(out)), [row["origin"] for row in work.rejects(out)]


@pytest.mark.parametrize("name", [*PIECEWISE, *WHOLE])
def test_the_bounds_change_no_row(work, request, name):
    body = (PIECEWISE | WHOLE)[name]
    expected = run(work, body, "usual")
    heights = request.getfixturevalue("small")
    assert run(work, body, "small", buffer_mb=0.01) == expected
    assert len(expected[0]) > 2000 and len(expected[1]) == -(-ROWS // 7)
    assert (max(heights) <= 2000) == (name in PIECEWISE)


def test_a_batch_that_fails_half_way_leaves_nothing(work, small, monkeypatch):
    stage = Publisher.stage

    def failing(*given):
        if len(small) == 4:
            raise MemoryError
        stage(*given)

    with monkeypatch.context() as patched, pytest.raises(MemoryError):
        patched.setattr(Publisher, "stage", failing)
        patched.setattr("pigstream.runtime.coordinator.COMMIT_SECONDS", 0)
        run(work, "out = a;", "out", buffer_mb=0.01)
    assert not work.lines("out") and not work.rejects("out")
    assert {size.series for size in sizes("out")} <= {"open"}
    rows, rejected = run(work, "out = a;", "out", buffer_mb=0.01)
    assert len(set(rows)) + len(set(rejected)) == len(rows) + len(rejected) == ROWS + 1


def test_reading_waits_for_a_slow_sink(tmp_path, monkeypatch):
    """The sink takes a chunk only when the job can do nothing else."""
    script = "a = LOAD 't' USING KafkaLoader() AS (n); STORE a INTO 'o' USING KafkaStorage();"
    with closing(World(tmp_path, monkeypatch, script, "t0", now=1000)) as world:
        stuck, leads, publish = threading.Event(), [], Output.publish

        def slowly(self, number, chunk):
            assert stuck.wait(60)
            stuck.clear()
            leads.append(world.job.counts["read"] - sum(map(len, self.chunks)))
            publish(self, number, chunk)

        monkeypatch.setattr(Output, "publish", slowly)
        monkeypatch.setattr(Patience, "check", lambda _, doing: "write" in doing and stuck.set())
        world.rates["t0"] = 1
        world.send("t0", *((second, second) for second in range(40)))
        assert world.run(Until.DRAINED) == [str(second) for second in range(40)]
        assert 8 <= max(leads) <= 14
