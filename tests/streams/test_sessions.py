"""SessionStore. Batches are a second long."""

import pytest

from tests.support.scripted import World

SESSIONS = "STORE a INTO 's' USING SessionStore({}); s = LOAD 's' USING SessionStore();"
TIMED = SESSIONS.format("'key=k', 'gap=5s', 'time=t'")
SHOWN = "out = FOREACH s GENERATE key, ToMilliSeconds(start), ToMilliSeconds(end), rows.v;"


def test_rows_less_than_the_gap_apart_share_a_session_in_time_order(job):
    rows = [(0.5, "x", 2), (0.2, "x", 1), (5.499, "x", 3), (10.499, "x", 4), (3, None, 9)]
    assert job.run(TIMED + SHOWN, rows) == {
        7: [" 3000 3000 {(9)}"],
        10: ["x 200 5499 {(1),(2),(3)}"],
        15: ["x 10499 10499 {(4)}"],
    }


def test_without_a_time_a_row_has_its_batchs_end(job):
    body = SESSIONS.format("'key=k', 'gap=3s'") + SHOWN
    assert job.run(body, [(0.1, "x", 1), (2.9, "x", 2), (5, "x", 3)]) == {
        5: ["x 1000 3000 {(1),(2)}"],
        8: ["x 6000 6000 {(3)}"],
    }


def test_max_cuts_a_long_session(job):
    body = SESSIONS.format("'key=k', 'gap=5s', 'time=t', 'max=6s'") + SHOWN
    assert job.run(body, [(t, "x", t) for t in (0, 3, 6, 9, 12)]) == {
        5: ["x 0 3000 {(0),(3)}"],
        11: ["x 6000 9000 {(6),(9)}"],
        16: ["x 12000 12000 {(12)}"],
    }


def test_a_gap_may_be_shorter_than_a_batch(once):
    body = SESSIONS.format("'key=k', 'gap=100ms', 'time=t'") + SHOWN
    assert once.run(body, [(0.1, "x", 1), (0.3, "x", 2), (0.95, "x", 3), (1, "x", 4)]) == {
        0: ["x 100 100 {(1)}", "x 300 300 {(2)}"],
        1: ["x 950 1000 {(3),(4)}"],
    }


@pytest.mark.parametrize(
    ("statement", "row"),
    [
        ("FOREACH s GENERATE SecondsBetween(end, start), COUNT(rows)", "2 2"),
        ("FOREACH s GENERATE end", "1970-01-01T00:00:02.000Z"),
        ("FOREACH s GENERATE key AS key, GetSecond(end) AS end", "x 2"),
        ("FOREACH (FILTER s BY end > start) GENERATE SUM(rows.v)", "3"),
        ("FOREACH (ORDER s BY end DESC, start) GENERATE key", "x"),
        ("FOREACH (GROUP s BY end) GENERATE GetSecond(MAX(s.end)), SIZE(s.(start, end))", "2 1"),
        ("FOREACH s GENERATE (CASE WHEN end > start THEN GetSecond(end) ELSE 0 END)", "2"),
        ("FOREACH s GENERATE GetSecond((CASE key WHEN 'y' THEN start ELSE end END))", "2"),
        ("FOREACH s { r = FILTER rows BY v > 1; GENERATE key, FLATTEN(r.v); }", "x 2"),
        ("FOREACH s { r = ORDER rows BY t DESC; l = LIMIT r 1; GENERATE FLATTEN(l); }", "2000 x 2"),
        ("FOREACH s { r = LIMIT rows 1; GENERATE FLATTEN(r.v); }", "1"),
        ("FOREACH s GENERATE rows", "{(0,x,1),(2000,x,2)}"),
        (
            "FOREACH (JOIN s BY key, (FOREACH s GENERATE key) BY key) GENERATE GetSecond(s::end)",
            "2",
        ),
        ("FOREACH (LOAD 's' USING SessionStore() AS (u, b, end, r)) GENERATE u, SUM(r.v)", "x 3"),
    ],
)
def test_the_fields_answer_to_their_names(once, statement, row):
    assert once.run(f"{TIMED} out = {statement};", [(0, "x", 1), (2, "x", 2)]) == {6: [row]}


def test_a_key_of_several_fields_is_a_tuple(once):
    body = (
        SESSIONS.format("'key=v, k', 'gap=1s'") + "out = FOREACH s GENERATE key, key.k, SIZE(rows);"
    )
    rows = [(0, "x", 1), (0, "x", 1), (0, "x", None), (0, "y", 1)]
    assert once.run(body, rows) == {1: ["(,x) x 1", "(1,x) x 2", "(1,y) y 1"]}


def test_a_row_without_a_time_is_rejected_once(job):
    body = SESSIONS.format("'key=k', 'gap=5s', 'time=v'") + SHOWN
    found = job.run(body, [(0, "x", None), (1, "x", 1000), (2, "x", 2000)])
    assert found == {6: ["x 1000 2000 {(1000),(2000)}"]}
    assert len(job.work.rejects()) == 1


def test_a_lone_click_comes_out_after_the_gap_with_no_more_traffic(work, monkeypatch):
    script = "a = LOAD 'a' USING KafkaLoader() AS (k:chararray);"
    script += SESSIONS.format("'key=k', 'gap=30s'")
    script += "STORE (FOREACH s GENERATE key, COUNT(rows)) INTO 'out' USING KafkaStorage();"
    job = World(work.folder, monkeypatch, script, "a0", 100).start()
    job.send("a0", (100, "x"))
    assert job.after(30, step=10) == []
    assert job.start().after(20, step=2) == ["x 1"]
    assert job.start().after(1000, step=500) == ["x 1"]
    job.close()
