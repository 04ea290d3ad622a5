"""What a range holds, when it is read, and when a statement runs. Batches are a second long."""

import random

import pytest

from pigstream.runtime.schedule import Schedule
from tests.streams.examples import WINDOW, each

KEYS = "out = FOREACH w GENERATE k;"
DISTINCT = "out = DISTINCT (FOREACH w GENERATE k);"
CHANGES = "'emit=changes', 'key=k'"
COUNTED = "out = FOREACH (GROUP w ALL) GENERATE COUNT_STAR(w);"


@pytest.mark.parametrize(
    ("ends", "batches"),
    [
        ("-6,-1", range(101, 107)),
        ("-5,0", range(100, 106)),
        ("0,0", [100]),
        ("-4s,0", range(100, 104)),
        ("-28s,-24s", range(124, 128)),
        ("-4s,-1", range(101, 104)),
        ("-4,-2s", range(102, 105)),
        (" -2000ms , 0s ", [100, 101]),
        ("-10s,0,10s", [109]),
        ("-10s,0,5", [104, 109]),
        ("-2,0,10", []),
        ("-20s,-10s,10s", [119]),
        ("*,0", [100]),
        ("*,0,10", [109]),
        ("*,-15,10", [119]),
    ],
)
def test_the_batches_in_which_a_row_is_read(once, ends, batches):
    assert once.run(WINDOW.format(ends) + KEYS, [(100.5, "x", 1)]) == each(batches, "x")


def test_a_tumbling_range_has_each_row_once(job):
    rows = [(t, "x", 1) for t in (-1, 0, 9.999, 10, 35)]
    found = job.run(WINDOW.format("-10s,0,10s") + COUNTED, rows)
    assert found == {-1: ["1"], 9: ["2"], 19: ["1"], 39: ["1"]}


@pytest.mark.parametrize(("size", "slide"), [(16, 8), (16, 7), (3, 5), (13, 1), (7, 7)])
def test_any_size_goes_with_any_slide(once, size, slide):
    rng = random.Random(size)
    times = [rng.randrange(20_000) for _ in range(60)]
    body = "SET batch.interval '100ms';" + WINDOW.format(f"-{size}00ms,0,{slide}00ms") + COUNTED
    ends = range(slide * 100, 25_000, slide * 100)
    counts = {end // 100 - 1: sum(end - size * 100 <= t < end for t in times) for end in ends}
    expected = {batch: [str(count)] for batch, count in counts.items() if count}
    assert once.run(body, [(t / 1000, "x", 1) for t in times]) == expected


def test_a_statement_keeps_its_value_and_the_batch_that_it_ran_in(job):
    body = """
        m = FOREACH (GROUP w BY k) GENERATE group AS k, SUM(w.v) AS total, BATCH_ID() AS made;
        out = FOREACH (JOIN a BY k LEFT OUTER, m BY k) GENERATE total, made;
    """
    rows = [(t, "x", t) for t in (1, 3, 4, 7, 9, 12, 27)]
    assert job.run(WINDOW.format("-5s,0,5s") + body, rows) == {
        **each([1, 3, 27], " "),
        **each([4, 7], "8 4"),
        **each([9, 12], "16 9"),
    }


def test_a_statement_runs_when_either_of_two_ranges_is_read(job):
    body = "x = LOAD 'w,*,0,3' USING WindowStore(); u = UNION w, x;"
    body += "out = FOREACH (GROUP u ALL) GENERATE SUM(u.v);"
    found = job.run(WINDOW.format("*,0,4") + body, [(0, "x", 1), (3, "x", 10), (6, "x", 100)])
    assert found == {2: ["1"], 3: ["12"], 5: ["22"], 7: ["122"], 8: ["222"]}


def test_the_end_of_input_passes_through_one_window_into_the_next(job):
    body = "STORE w INTO 'x' USING WindowStore(); x = LOAD 'x,-20s,0,20s' USING WindowStore();"
    body += "out = FOREACH x GENERATE k;"
    found = job.run(WINDOW.format("-5s,0,5s") + body, [(3, "x", 1), (21, "y", 1)])
    assert found == {19: ["x"], 39: ["y"]}


@pytest.mark.parametrize(
    ("other", "last"),
    [
        ("", 100),
        (WINDOW.format("-3,-1") + "DUMP w;", 104),
        (WINDOW.format("*,0,20") + "DUMP w;", 119),
        ("STORE a INTO 't' USING StateStore('key=k', 'ttl=1h');", 100),
        ("STORE a INTO 'r' USING WindowStore('retain=1h');", 100),
        (
            "STORE a INTO 's' USING SessionStore('key=k', 'gap=7s');"
            "s = LOAD 's' USING SessionStore(); DUMP s;",
            107,
        ),
    ],
)
def test_the_batches_that_follow_the_end_of_input(job, other, last):
    body = "STORE a INTO 'all' USING WindowStore(); out = LOAD 'all,*,0' USING WindowStore();"
    assert list(job.run(body + other, [(100, "x", 1)])) == list(range(100, last + 1))


@pytest.mark.parametrize(("ends", "first"), [("-3,0", 103), ("-3s,0", 102), ("-5,-4", 105)])
def test_a_window_is_full_once_its_range_starts_at_the_first_batch(job, ends, first):
    body = WINDOW.format(ends) + "out = FOREACH a GENERATE WINDOW_FULL('w');"
    found = job.run(body, [(t, "x", 1) for t in (100, 101, 102, 103, 104, 105, 900)])
    assert found == {batch: [str(batch >= first).lower()] for batch in (*range(100, 106), 900)}


def test_a_partial_first_period_can_be_left_out(job):
    body = WINDOW.format("-10s,0,10s") + "out = FOREACH (FILTER w BY WINDOW_FULL('w')) GENERATE k;"
    assert job.run(body, [(5, "x", 1), (15, "y", 1)]) == {19: ["y"]}


def test_counts_have_a_row_for_each_key_and_as_only_renames(job):
    body = """
        c = LOAD 'c,-1,0' USING WindowHbaseStore('f') AS (word, n);
        out = FOREACH c GENERATE word + 1, n * 2;
        STORE (FOREACH a GENERATE v, k) INTO 'c' USING WindowHbaseStore('f');
    """
    found = job.run(body, [(0, "x", 5), (0, "y", 5), (1, "x", 5), (1, "x", None)])
    assert found == {0: ["6 4"], 1: [" 2", "6 6"], 2: [" 2", "6 2"]}


def test_the_top_rows_of_a_range_are_whole_and_ties_go_by_the_other_fields(job):
    rows = [(0.3, "c", 5), (0.3, "b", 5), (0.9, "a", 5), (0.1, "z", 1), (1, "n", 9)]
    body = WINDOW.format("-2s,0") + "out = LIMIT (ORDER w BY v DESC) 2;"
    assert job.run(body, rows) == {
        0: ["300 b 5", "300 c 5"],
        1: ["1000 n 9", "300 b 5"],
        2: ["1000 n 9"],
    }


@pytest.mark.parametrize(
    ("statement", "rows"),
    [
        ("FOREACH (JOIN a BY k, w BY k) GENERATE a::v, w::v", ["6 3"]),
        ("FOREACH (JOIN a BY k LEFT, w BY k) GENERATE a::v, w::v", ["4 ", "5 ", "6 3"]),
        ("FOREACH (JOIN a BY k FULL, w BY k) GENERATE a::v, w::v", [" 1", " 2", "4 ", "5 ", "6 3"]),
        ("FOREACH (GROUP w BY k) GENERATE group, SUM(w.v)", [" 3", "x 3"]),
        ("FOREACH (COGROUP a BY k, w BY k) GENERATE SUM(a.v), SUM(w.v)", [" 3", "6 3", "9 "]),
        ("FOREACH (FILTER (COGROUP a BY k, w BY k) BY IsEmpty(w)) GENERATE SUM(a.v)", ["9"]),
    ],
)
def test_null_keys_are_as_in_pig(once, statement, rows):
    given = [(0, None, 1), (0, None, 2), (0, "x", 3), (1, None, 4), (1, None, 5), (1, "x", 6)]
    assert once.run(WINDOW.format("-2,-1") + f"out = {statement};", given)[1] == rows


@pytest.mark.parametrize(
    ("ends", "reader"),
    [
        ("-3,0", "FOREACH (GROUP x BY k) GENERATE SUM(x.n)"),
        ("*,0", "FOREACH (GROUP x BY k) GENERATE MAX(x.n)"),
        ("-3,0,2", "FOREACH (GROUP x BY k) GENERATE MAX(x.n), SUM(x.n)"),
        ("-3,0", "JOIN a BY k, x BY k"),
    ],
)
def test_a_bad_row_that_sits_in_a_range_is_rejected_once(job, ends, reader):
    job.work.write("f.py", "@pure\n@outputSchema('n:int')\ndef f(n):\n    return 6 // n\n")
    body = "REGISTER 'f.py' USING python; x = FOREACH w GENERATE k, f(v) AS n;"
    rows = [(0, "x", 0), (0, "x", 2), (1, "x", 3), (2, "x", 1), (3, "x", 6)]
    assert job.run(f"{WINDOW.format(ends)} {body} out = {reader};", rows)
    assert len(job.work.rejects()) == 1


def test_ranges_count_batches_of_rows(once):
    once.work.write("in", [(n,) for n in range(1, 8)])
    once.work.run("""
        SET batch.rows 2;
        a = LOAD 'in' USING FileStream() AS (v:int);
        STORE a INTO 'w' USING WindowStore();
        STORE a INTO 't' USING StateStore();
        w = LOAD 'w,-2,0,3' USING WindowStore();
        t = LOAD 't' USING StateStore();
        STORE (FOREACH (GROUP w ALL) GENERATE SUM(w.v)) INTO 'out' USING KafkaStorage();
        STORE t INTO 'table' USING KafkaStorage();
    """)
    assert once.written() == {2: ["21"], 5: ["7"]}
    assert once.written("table") == {1: ["1", "2"], 2: ["3", "4"], 3: ["5", "6"], 4: ["7"]}


@pytest.mark.parametrize(
    ("body", "sink"),
    [
        (WINDOW.format("-1h,0") + DISTINCT, CHANGES),
        (WINDOW.format("*,0") + DISTINCT, CHANGES),
        (WINDOW.format("-1d,0,1h") + DISTINCT, CHANGES),
        (WINDOW.format("*,0,1m") + DISTINCT, CHANGES),
        (WINDOW.format("*,0,1m") + "out = JOIN a BY k, w BY k;", ""),
        (WINDOW.format("-30d,-1") + "out = JOIN a BY k, w BY k;", ""),
        (WINDOW.format("-1h,0,1h") + KEYS, ""),
        (WINDOW.format("*,-1") + "out = FILTER w BY v > 1;", "'emit=changes', 'key=t'"),
        (
            "STORE a INTO 's' USING SessionStore('key=k', 'gap=30d');"
            "s = LOAD 's' USING SessionStore(); out = FOREACH s GENERATE key;",
            "",
        ),
        (
            "t = LOAD 't' USING StateStore() AS (k:chararray);"
            "out = FOREACH (JOIN a BY k LEFT, t BY k) GENERATE a::k AS k;"
            "STORE out INTO 't' USING StateStore('key=k', 'ttl=30d');",
            "",
        ),
    ],
)
def test_years_without_rows_cost_nothing(once, monkeypatch, body, sink):
    ran, batches = Schedule.ran, []

    def counted(schedule, step):
        batches.extend(step.span)
        assert len(batches) < 200
        ran(schedule, step)

    monkeypatch.setattr(Schedule, "ran", counted)
    assert once.run(body, [(0, "x", 2), (1, "x", 2), (10**9, "x", 2)], sink=sink)


@pytest.mark.parametrize(
    ("test", "probes", "batches"),
    [
        ("SUM(a.v) > 2 * AVG(w.v)", True, [2]),
        ("MAX(a.v) IS NOT NULL", True, [0, 1, 2]),
        ("MAX(a.v) IS NULL", False, [3, 4]),
        ("SUM(a.v) > 8 OR AVG(w.v) > 8", False, [2, 4]),
    ],
)
def test_a_cogroup_probes_if_its_filter_needs_the_batchs_rows(once, test, probes, batches):
    kept = f"FILTER (COGROUP a BY k, w BY k) BY {test}"
    body = WINDOW.format("-2,-1") + f"out = FOREACH ({kept}) GENERATE group;"
    assert (once.notes(body) == []) == probes
    assert list(once.run(body, [(0, "x", 1), (1, "x", 2), (2, "x", 9)])) == batches


@pytest.mark.parametrize("processes", [1, 2, 3])
def test_ties_in_a_range_break_alike_with_any_number_of_processes(once, work, processes):
    for number, keys in enumerate(["dg", "eb", "cf"]):
        work.write(f"in/{number}", [(0, key, 5) for key in keys])
    body = WINDOW.format("0,0") + "out = LIMIT (ORDER w BY v DESC) 2;"
    work.run(once.script(body), processes=processes)
    assert once.written() == {0: ["0 b 5", "0 c 5"]}
