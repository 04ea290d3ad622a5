"""Bounded streams, formats, rejects, and jobs that are run again."""

import json

import pytest

from pigstream import PigstreamError

COUNT = """
    a = LOAD 'in' USING FileStream({options}) AS (t:chararray, k:chararray);
    b = FOREACH (GROUP a ALL) GENERATE BATCH_ID(), COUNT_STAR(a);
    STORE b INTO 'out';
"""
RUNNING = """
    a = LOAD 'in' USING FileStream('time=t') AS (t:long, k:chararray, v:int);
    b = FOREACH a GENERATE {fields};
    STORE b INTO 'w' USING WindowStore();
    w = LOAD 'w,-5,0' USING WindowStore();
    STORE w INTO 'out';
"""


def test_without_a_time_each_file_is_a_batch_in_name_order(work):
    for name, rows in {"b": 2, "a": 1, "c": 0, "d/e": 3, "_hidden": 9}.items():
        work.write(f"in/{name}", [("", "k")] * rows)
    work.run(COUNT.format(options=""))
    assert work.lines() == ["0\t1", "1\t2", "3\t3"]
    assert (work.folder / "out/_SUCCESS").exists()
    assert not (work.folder / ".pigstream").exists()


@pytest.mark.parametrize(
    ("text", "timeformat"),
    [
        ("1709210096789", None),
        ("2024-02-29T12:34:56.789Z", None),
        ("2024-02-29 12:34:56", None),
        ("2024-02-29T14:34:56+02:00", None),
        ("1709210096.5", "seconds"),
        ("240229123456", "yyMMddHHmmss"),
        ("29/Feb/2024:13:34:56 +0100", "dd/MMM/yyyy:HH:mm:ss Z"),
        ("2024-02-29T12:34:56.000", "yyyy-MM-dd\\'T\\'HH:mm:ss.SSS"),
    ],
)
def test_spellings_of_time(work, text, timeformat):
    work.write("in", [(text, "k")])
    work.run(COUNT.format(options="'time=t'" + f", 'timeformat={timeformat}'" * bool(timeformat)))
    assert work.lines() == ["1709210096\t1"]


def test_a_byte_order_mark_and_windows_line_ends_change_nothing(work):
    work.write("in", b"\xef\xbb\xbf1000\ta\r\n1001\ta\r\n")
    work.run("a = LOAD 'in' USING FileStream('time=t') AS (t, k); STORE a INTO 'out';")
    assert work.lines() == ["1000\ta", "1001\ta"]


def test_the_batch_functions(work):
    work.write("in", [(125_000,)])
    work.run("""
        SET batch.interval '1m';
        a = LOAD 'in' USING FileStream('time=$0');
        b = FOREACH a GENERATE BATCH_ID(), BATCH_START(), ToUnixTime(BATCH_END()), CurrentTime();
        STORE b INTO 'out';
    """)
    assert work.lines() == ["2\t1970-01-01T00:02:00.000Z\t180\t1970-01-01T00:03:00.000Z"]


def test_durations_count_back_from_the_end_of_the_batch(work):
    work.write("in", [(0,)])
    work.run("""
        SET batch.interval '1h';
        yesterday = LOAD 'w,-28h,-24h' USING WindowStore();
        a = LOAD 'in' USING FileStream('time=t') AS (t:long);
        STORE a INTO 'w' USING WindowStore();
        b = FOREACH yesterday GENERATE BATCH_ID();
        STORE b INTO 'out';
    """)
    assert work.lines() == ["24", "25", "26", "27"]


def test_a_window_can_feed_itself(work):
    work.write("in", [(0, "a"), (1000, "a"), (2000, "a"), (2000, "b")])
    work.run("""
        a = LOAD 'in' USING FileStream('time=t') AS (t:long, k:chararray);
        told = LOAD 'told,-1,-1' USING WindowHbaseStore() AS (k:chararray, n:long);
        fresh = FOREACH (FILTER (JOIN a BY k LEFT, told BY k) BY n IS NULL) GENERATE a::k, t;
        STORE fresh INTO 'told' USING WindowHbaseStore();
        STORE fresh INTO 'out';
    """)
    assert sorted(work.lines()) == ["a\t0", "a\t2000", "b\t2000"]


def test_a_side_table_is_in_every_batch_but_alone_is_written_once(work):
    work.write("in", [(0,), (2000,)])
    work.write("side", [(7,)])
    work.run("""
        a = LOAD 'in' USING FileStream('time=t') AS (t:long);
        side = LOAD 'side' AS (t:long);
        both = UNION a, side;
        STORE both INTO 'out';
        STORE side INTO 'once';
    """)
    assert work.lines() == ["0", "7", "7", "2000", "7"]
    assert work.lines("once") == ["7"]


def test_json_is_read_by_name_and_written_back(work):
    full = {
        "s": 'a "b"\n\u00e9',
        "n": 2**62,
        "d": 1.5,
        "ok": True,
        "t": "2024-01-02T03:04:05.000Z",
        "p": {"x": 1, "y": "z"},
        "b": [{"x": 1}, {"x": None}],
        "m": {"k": [1, "a,b"], "j": {"i": 0.5}, "h": None, "g": "7"},
    }
    loose = {"extra": 1, "n": "12", "s": 5, "d": 2, "ok": "maybe", "b": [3]}
    work.write("in", f"{json.dumps(full)}\n\n{json.dumps(loose)}\n")
    work.run(
        """
        a = LOAD 'a' USING KafkaLoader('format=json') AS (s:chararray, n:long, d:double,
            ok:boolean, t:datetime, p:(x:int, y:chararray), b:{(x:int)}, m:map[]);
        STORE a INTO 'b' USING KafkaStorage('format=json');
        """,
        bind={"a": "in", "b": "out"},
    )
    coerced = {"s": "5", "n": 12, "d": 2.0, "b": [{"x": 3}]}
    assert work.objects() == [full, dict.fromkeys(full) | coerced]


def test_json_names_drop_prefixes_that_are_not_needed(work):
    work.write("in", [("k", 1)])
    work.run(
        """
        a = LOAD 'in' USING FileStream() AS (k:chararray, v:int);
        b = FOREACH a GENERATE k, v AS w;
        c = JOIN a BY k, b BY k;
        STORE c INTO 'c' USING KafkaStorage('format=json');
        """,
        bind={"c": "out"},
    )
    assert work.objects() == [{"a::k": "k", "v": 1, "b::k": "k", "w": 1}]


def test_raw_keeps_every_byte(work):
    work.write("in", b"\xff\t\x00\n")
    script = "a = LOAD 'in' USING FileStream('format=raw'); STORE a INTO 'b' USING KafkaStorage();"
    work.run(script, bind={"b": "out,format=raw"})
    assert (work.folder / "out/part-0000000001").read_bytes() == b"\xff\t\x00\n"


def test_each_bad_row_is_rejected_once_with_its_origin(work):
    work.write("f.py", "@outputSchema('n:int')\ndef f(n):\n    return 'x' if n == 3 else 6 // n\n")
    good = [{"t": 1, "n": 2, "s": "ok"}, {"t": 1, "n": 0}, {"t": 1, "n": 3}, {"t": "soon"}]
    records = [*map(json.dumps, good), "{oops", '{"t": 1} {"t": 2}', r'{"t":1,"n":1,"s":"a\tb"}']
    work.write("in", "\n".join(records).encode() + b'\n{"t":1,"s":"\xff"}')
    script = """\
        REGISTER 'f.py' USING python;
        a = LOAD 'in' USING FileStream('format=json', 'time=t') AS (n:int, s:chararray);
        b = FOREACH a GENERATE f(n), s;
        STORE b INTO 'out';
    """
    assert work.run(script, name="job")["rejected"] == 7
    assert work.run(script, name="job")["rejected"] == 0
    assert work.lines() == ["3\tok"]
    rejects = {row["data"]: (row["line"], row["origin"], row["reason"]) for row in work.rejects()}
    assert len(work.rejects()) == 7
    assert rejects[b"{oops"][:2] == (2, f"{work.folder / 'in'}:5")
    assert "is 'soon'" in rejects[b'{"t": "soon"}'][2]
    assert rejects[b"(0)"][0] == 3
    assert "ZeroDivisionError" in rejects[b"(0)"][2] and "f.py, line 3" in rejects[b"(0)"][2]
    assert "returned 'x', which is not int" in rejects[b"(3)"][2]
    assert rejects[b"(6,a\tb)"][0] == 4


def test_mostly_bad_input_stops_the_job_before_it_commits(work):
    work.write("in", [("when", "k")] * 60 + [(1000, "k")] * 50)
    script = COUNT.format(options="'time=t'")
    with pytest.raises(PigstreamError, match=r"60 of the last 100 rows.*is 'when'"):
        work.run(script, name="job")
    assert (work.lines(), work.rejects()) == ([], [])
    work.run(script, name="job", max_rejects=1)
    assert (work.lines(), len(work.rejects())) == (["1\t50"], 60)


def test_a_udf_runs_once_for_each_row_that_its_conditions_select(work):
    work.write("f.py", "def f(n):\n    open('calls', 'a').write(f'{n} ')\n    return n\n")
    work.write("in", [(n,) for n in range(6)])
    work.run("""
        REGISTER 'f.py' USING python;
        a = LOAD 'in' USING FileStream() AS (n:int);
        b = FOREACH a GENERATE (n > 2 ? (CASE (int)f(n) WHEN 3 THEN 0 WHEN 4 THEN 1 END) : 9) AS m;
        c = FILTER b BY m < 9;
        STORE b INTO 'b';
        STORE c INTO 'out';
    """)
    assert (work.folder / "calls").read_text() == "3 4 5 "
    assert work.lines() == ["0", "1"]


def test_a_named_job_reads_only_the_files_that_are_new(work):
    for name in ("b", "a"):
        work.write(f"in/{name}", [("", "k")])
        work.run(COUNT.format(options=""), name="job")
    assert work.lines() == ["0\t1", "1\t1"]
    work.write("in/a", [("", "k")] * 2)
    with pytest.raises(PigstreamError, match="in/a has been changed"):
        work.run(COUNT.format(options=""), name="job")


@pytest.mark.parametrize("options", [{}, {"name": "other"}])
def test_new_state_does_not_write_into_an_earlier_jobs_folder(work, options):
    work.write("in", [("", "k")])
    work.run(COUNT.format(options=""))
    with pytest.raises(PigstreamError, match="already holds output"):
        work.run(COUNT.format(options=""), **options)
    assert work.lines() == ["0\t1"]


def test_an_edited_script_keeps_its_window_unless_it_no_longer_fits(work):
    work.write("in", [(0, "a", 1), (1000, "b", 2)])
    work.run(RUNNING.format(fields="k"), name="job", until_caught_up=True)
    assert work.lines() == ["a"]
    for edited, complaint in {
        RUNNING.format(fields="v AS k"): "its k was chararray and is now int",
        "SET batch.interval '2s';" + RUNNING.format(fields="k"): "batches of 1s",
    }.items():
        with pytest.raises(PigstreamError, match=complaint):
            work.run(edited, name="job")
    work.run(RUNNING.format(fields="k, v"), name="job")
    assert work.lines()[:3] == ["a", "a\t", "b\t2"]


def test_a_misspelt_bind_is_refused(work):
    with pytest.raises(PigstreamError, match="did you mean searches"):
        work.run("a = LOAD 'searches' USING KafkaLoader();", bind={"serches": "in"})


@pytest.mark.parametrize("processes", [1, 2])
def test_batches_of_rows_run_on_through_files_and_runs(work, processes):
    script = "SET batch.rows 4;" + COUNT.format(options="")
    for name, rows in {"a": 3, "b": 7}.items():
        work.write(f"in/{name}", [("", "k")] * rows)
    work.run(script, name="job", until_caught_up=True, processes=processes)
    assert work.lines() == ["0\t4", "1\t4"]
    work.write("in/c", [("", "k")] * 3)
    work.run(script, name="job", processes=processes)
    assert work.lines() == ["0\t4", "1\t4", "2\t4", "3\t1"]
    for edited in (script.replace("rows 4", "rows 5"), COUNT.format(options="")):
        with pytest.raises(PigstreamError, match="has batches of 4 rows"):
            work.run(edited, name="job")


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ("SET batch.rows 0;", "cannot be '0'"),
        ("SET batch.rows '1s';", "cannot be '1s'"),
        ("SET batch.rows 5; SET batch.interval '1s';", "not both"),
        ("SET batch.rows 5; x = LOAD 'x' USING KafkaEmitter('60');", "not both"),
    ],
)
def test_a_wrong_count_of_rows_is_refused(work, settings, complaint):
    with pytest.raises(PigstreamError, match=complaint):
        work.run(settings + COUNT.format(options=""))
