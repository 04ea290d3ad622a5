"""StateStore, side tables that change, and writing only changes. Batches are a second long."""

import os

import pytest

from pigstream import PigstreamError
from tests.streams.examples import WINDOW, each
from tests.support.scripted import World

SHOWN = "t = LOAD 't' USING StateStore(); out = FOREACH t GENERATE k, v;"
UPSERT = "STORE a INTO 't' USING StateStore('key=k');"
CHANGES = "'emit=changes', 'key=k'"


def test_a_table_is_as_the_batch_before_left_it_and_triggers_only_when_it_changes(job):
    rows = [(0, "x", 1), (0, None, 1), (5, "x", 2), (7, "x", 2), (9, "y", 3), (20, "z", 0)]
    assert job.run(SHOWN + UPSERT.replace(" a ", " (FOREACH a GENERATE k, v) "), rows) == {
        1: [" 1", "x 1"],
        6: [" 1", "x 2"],
        10: [" 1", "x 2", "y 3"],
    }


def test_a_table_does_not_trigger_what_also_depends_on_a_range(job):
    body = "t = LOAD 't' USING StateStore(); out = FOREACH (JOIN w BY k, t BY k) GENERATE t::v;"
    rows = [(0, "x", 1), (4, "x", 2), (6, "x", 3)]
    assert job.run(WINDOW.format("*,0,5") + UPSERT + body, rows) == {4: ["1"] * 2, 9: ["3"] * 3}


@pytest.mark.parametrize(
    ("stored", "winner"),
    [
        ("a", 2),
        ("(FILTER a BY v > 0)", 2),
        ("(ORDER a BY v)", 3),
        ("(ORDER a BY v DESC)", 1),
        ("(FOREACH (ORDER a BY v DESC) GENERATE k, v)", 1),
    ],
)
def test_the_last_row_of_a_key_wins(once, stored, winner):
    rows = [(0.1, "x", 3), (0.2, "x", 1), (0.3, "x", 2), (1, "y", 1)]
    body = SHOWN + f"STORE {stored} INTO 't' USING StateStore('key=k');"
    assert once.run(body, rows) == {1: [f"x {winner}"]}


def test_deletes_and_upserts_go_by_arrival(job):
    body = """
        SPLIT a INTO puts IF v IS NOT NULL, removals OTHERWISE;
        STORE (FOREACH removals GENERATE k) INTO 't' USING StateStore('key=k', 'delete=true');
        STORE puts INTO 't' USING StateStore('key=k');
    """
    rows = [(0, "x", 1), (0, "y", 1), (1.1, "x", None), (1.2, "x", 2), (1.3, "y", 2)]
    rows += [(1.4, "y", None), (2, "absent", None), (3, "x", None), (4, "z", 0)]
    assert job.run(SHOWN + body, rows, sink=CHANGES) == {
        1: ["x 1", "y 1"],
        2: ["x 2", "y gone"],
        4: ["x gone"],
    }


def test_without_a_key_only_a_relation_with_rows_replaces_the_table(job):
    body = SHOWN + "STORE (FILTER a BY v > 0) INTO 't' USING StateStore();"
    rows = [(0, "x", 1), (0, "x", 1), (2, "y", 0), (4, "z", 3), (9, "y", 0)]
    assert job.run(body, rows) == {1: ["x 1", "x 1"], 5: ["z 3"]}


def test_ttl_runs_in_batch_time_from_the_last_write(job):
    body = SHOWN + "STORE a INTO 't' USING StateStore('key=k', 'ttl=5s');"
    rows = [(0, "x", 1), (0, "y", 1), (3, "x", 1), (50, "z", 1)]
    assert job.run(body, rows, sink=CHANGES) == {1: ["x 1", "y 1"], 6: ["y gone"], 9: ["x gone"]}


def test_a_table_of_one_row_feeds_itself_as_a_scalar(job):
    body = """
        t = LOAD 't' USING StateStore() AS (total:long);
        out = FOREACH (GROUP a ALL) GENERATE SUM(a.v) + (t.total IS NULL ? 0L : t.total) AS total;
        STORE out INTO 't' USING StateStore();
    """
    assert job.run(body, [(0, "x", 1), (1, "x", 2), (90, "x", 4)]) == {
        0: ["1"],
        1: ["3"],
        90: ["7"],
    }


def test_a_script_with_only_state_dumps_what_nothing_uses(work, capfd):
    work.write("in/0", [("x",)])
    work.run("""
        a = LOAD 'in' USING FileStream() AS (k:chararray);
        STORE a INTO 'w' USING WindowStore();
        w = LOAD 'w,-1,-1' USING WindowStore();
        b = FOREACH w GENERATE BATCH_ID(), k;
    """)
    assert capfd.readouterr().out == "(1,x)\n"


def test_only_changes_are_written(job):
    body = WINDOW.format("-3s,0") + "out = FOREACH (GROUP w BY k) GENERATE group AS k, MAX(w.v);"
    rows = [(0, "x", 5), (0, "n", None), (1, "x", 2), (2, "y", 1), (9, "x", 2)]
    assert job.run(body, rows, sink=CHANGES) == {
        0: ["n ", "x 5"],
        2: ["y 1"],
        3: ["n gone", "x 2"],
        4: ["x gone"],
        5: ["y gone"],
        9: ["x 2"],
        12: ["x gone"],
    }


def test_changes_of_a_tumbling_range_are_from_one_reading_to_the_next(job):
    body = WINDOW.format("-5s,0,5s") + "out = FOREACH w GENERATE k, v;"
    rows = [(0, "x", 1), (0, "y", 1), (6, "x", 1)]
    found = job.run(body, rows, sink=CHANGES)
    assert found == {4: ["x 1", "y 1"], 9: ["y gone"], 14: ["x gone"]}


def test_changes_go_to_files_without_tombstones(once):
    body = WINDOW.format("-3s,0") + "out = FOREACH w GENERATE k, v;"
    body += f"STORE out INTO 'files' USING PigStorage(',', {CHANGES});"
    once.run(body, [(0, "x", 1), (3, "x", 1), (6, "x", 2)])
    assert once.work.lines("files") == ["x,1", "x,2"]


@pytest.mark.parametrize("source", ["a", "w"])
@pytest.mark.parametrize("second", [1, 2])
def test_changes_need_a_unique_key(once, source, second):
    body = WINDOW.format("-3s,0") + f"out = FOREACH {source} GENERATE k, v;"
    with pytest.raises(PigstreamError, match="key"):
        once.run(body, [(0, "x", 1), (0, "x", second)], sink=CHANGES)


def test_a_large_side_table_is_whole_for_the_first_batch(once):
    once.work.write("side", "".join(f"{n}\t{-n}\n" for n in range(200_000)))
    body = "s = LOAD 'side' USING PigStorage('\\t', 'refresh=1h') AS (n:int, m:int);"
    body += "out = FOREACH (JOIN a BY v LEFT, s BY n) GENERATE m;"
    assert once.run(body, [(0, "x", 199_999), (1, "x", 199_999)]) == each([0, 1], "-199999")


KEPT = "STORE a INTO 'w' USING WindowStore();"
ENRICH = """
    a = LOAD 'a' USING KafkaLoader() AS (k:chararray);
    s = LOAD 'side' USING JsonLoader('k:chararray, v:int', 'refresh=10s');
    out = FOREACH (JOIN a BY k LEFT OUTER, s BY k) GENERATE v;
    STORE out INTO 'out' USING KafkaStorage();
"""


@pytest.fixture
def live(work, monkeypatch):
    worlds = []

    def start(script):
        worlds.append(World(work.folder / "job", monkeypatch, script, "a0", 100))
        return worlds[-1].start()

    yield start
    worlds[0].close()


def publish(work, version, *, done=True):
    (work.folder / "side/_SUCCESS").unlink(missing_ok=True)
    os.utime(work.write("side/part-0", f'{{"k":"x","v":{version}}}\n'), (version, version))
    if done:
        os.utime(work.write("side/_SUCCESS", ""), (version, version))


def seen_after(job, seconds):
    job.after(seconds, step=5)
    job.send("a0", (job.clock() / 1000, "x"))
    return job.after(3, step=1)[-1]


def test_a_new_version_is_swapped_in_only_when_it_is_whole(work, live, caplog):
    publish(work, 1)
    job = live(ENRICH)
    assert seen_after(job, 0) == "1"
    publish(work, 2)
    assert [seen_after(job, 0), seen_after(job, 10)] == ["1", "2"]
    publish(work, 3, done=False)
    assert seen_after(job, 20) == "2"
    assert seen_after(job.start(), 20) == "2"
    publish(work, 4)
    assert seen_after(job, 20) == "4"
    (work.folder / "side").rename(work.folder / "elsewhere")
    assert seen_after(job, 20) == "4"
    assert "keeping the last version" in caplog.text
    assert seen_after(job.start(), 20) == "4"


def test_a_side_table_triggers_what_depends_on_nothing_else_when_it_changes(work, live):
    publish(work, 1)
    job = live(ENRICH.replace("(JOIN a BY k LEFT OUTER, s BY k)", "s") + KEPT)
    assert seen_after(job, 0) == "1"
    publish(work, 1)
    work.write("side/_SUCCESS", "")
    assert job.after(30, step=5) == ["1"]
    publish(work, 2)
    assert job.after(30, step=5) == job.start().after(30, step=5) == ["1", "2"]
