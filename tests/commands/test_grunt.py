"""Grunt's commands, and when STOREs run. tests/pig/cases/timing_* compare these with Pig."""

import pytest

from pigstream.api import compile_script
from pigstream.model.errors import JobError, ScriptError

LOAD = "a = LOAD 'in' AS (k:chararray, n:int);\n"
STREAM = "a = LOAD 'in' USING FileStream() AS (k:chararray, n:int);\n"
ROWS = ["a\t1", "b\t2"]


@pytest.fixture(autouse=True)
def rows(work):
    work.write("in", [["a", 1], ["b", 2]])


def test_describe_prints_what_pig_prints(work, capfd):
    work.run(f"""{LOAD}
        x = LOAD 'in' AS (t:(n:int, s), c:{{(m:int)}}, m:map[], mt:map[(a:int)], e:(), f:{{}});
        u = LOAD 'in';
        DESCRIBE x; DESCRIBE u
        g = GROUP u BY $0; DESCRIBE g;
        g = GROUP a BY (k, n); DESCRIBE
        f = FOREACH a GENERATE 1, STRSPLIT(k), null; \\de @;
        b = FOREACH g {{ z = FILTER a BY n > 1; y = z.k; GENERATE COUNT(y); }}
        DESCRIBE b::z; DESCRIBE b::y;
    """)
    assert capfd.readouterr().out.splitlines() == [
        "x: {t: (n: int,s: bytearray),c: {(m: int)},m: map[],mt: map[(a: int)],e: (),f: {()}}",
        "Schema for u unknown.",
        "g: {group: bytearray,u: {()}}",
        "g: {group: (k: chararray,n: int),a: {(k: chararray,n: int)}}",
        "f: {int,(),bytearray}",
        "b::z: {k: chararray,n: int}",
        "b::y: {k: chararray}",
    ]


def test_explain_and_illustrate_write_no_store(work, capfd):
    work.write("other.pig", f"{LOAD}STORE a INTO 'out';")
    work.run(f"""{LOAD}
        unused = DISTINCT a;
        b = FILTER a BY n > 1;
        c = FOREACH (GROUP b BY k) GENERATE group, SUM(b.n) AS total;
        ILLUSTRATE c
        EXPLAIN -brief -out plan c
        EXPLAIN -dot -out drawing -script other.pig
    """)
    shown = capfd.readouterr().out.splitlines()
    assert shown[:3] == ["a: {k: chararray,n: int}", "  (a,1)", "  (b,2)"]
    assert shown[3:5] == ["b: {k: chararray,n: int}", "  (b,2)"]
    assert shown[-2:] == ["c: {group: chararray,total: long}", "  (b,2)"]
    assert "group: SUM" in (work.folder / "plan").read_text()
    assert "digraph" in (work.folder / "drawing").read_text()
    assert not (work.folder / "out").exists()


def test_commands_print_in_order(work, capfd):
    work.run(f"""{LOAD}
        STORE a INTO 'out';
        cat out -- it's; stored
        sh echo said
        ls in
        aliases
        history -n
        set mine 'a b' -- why
        set mine
        DUMP;
    """)
    assert capfd.readouterr().out.splitlines() == [
        *ROWS,
        "said",
        f"file:{work.folder}/in<r 1>\t8",
        "aliases: [a]",
        LOAD.strip(),
        "STORE a INTO 'out';",
        "mine=a b",
        "(a,1)",
        "(b,2)",
    ]


def test_cd_moves_loads_stores_and_commands(work, capfd):
    work.run(f"""
        mkdir sub
        cp in sub
        rm in
        cd sub
        {LOAD}
        cd ..
        STORE a INTO 'out';
        cd sub
        STORE (FILTER (LOAD 'in,../out') BY $1 > 1) INTO 'out';
        pwd
    """)
    assert (work.lines(), work.lines("sub/out")) == (ROWS, ["b\t2", "b\t2"])
    assert capfd.readouterr().out == f"file:{work.folder}/sub\n"


def test_file_commands_take_urls(work, capfd):
    url = f"memory://{work.folder.name}"
    work.run(f"{LOAD}STORE a INTO '{url}/x';\nmv {url}/x {url}/y\ncp {url}/y out\nrm {url}/y")
    assert work.lines() == ROWS
    with pytest.raises(JobError, match="there is no file or folder"):
        work.run(f"ls {url}/y")


def test_a_load_sees_the_schema_just_stored_and_not_the_last_runs(work):
    for name in ("first", "second"):
        work.run(f"""{LOAD}
            rmf mid out
            STORE (FOREACH a GENERATE n AS {name}) INTO 'mid' USING PigStorage(',', '-schema');
            b = FOREACH (LOAD 'mid' USING PigStorage(',')) GENERATE {name} + 1;
            STORE b INTO 'out';
        """)
        assert work.lines() == ["2", "3"]


@pytest.mark.parametrize(
    "last",
    [
        "b = FOREACH a GENERATE absent;",
        "b = LOAD 'out' AS (k:chararray); c = FOREACH b GENERATE absent;",
        "DESCRIBE absent",
        "cp one",
        "fs -frobnicate x",
        "fs -rm -x y",
    ],
)
def test_an_error_at_the_end_is_found_before_anything_runs(work, last):
    with pytest.raises(ScriptError):
        work.run(f"{LOAD}STORE a INTO 'out';\nsh touch made\n{last}")
    assert sorted(path.name for path in work.folder.iterdir()) == ["in", "job.pig"]


def test_an_existing_output_is_refused_before_anything_runs(work, capfd):
    work.write("old/part", "")
    with pytest.raises(JobError, match="old already exists"):
        work.run(f"{LOAD}STORE a INTO 'out'; DUMP a; STORE a INTO 'old';")
    assert not (work.folder / "out").exists() and not capfd.readouterr().out


@pytest.mark.parametrize("target", ["/", "/*", "/usr", "/usr/../etc/", ".", "..", "''", "s3://b/"])
def test_removing_everything_is_refused_when_the_script_is_checked(work, target):
    with pytest.raises(ScriptError, match="will not remove"):
        compile_script(work.write("job.pig", f"fs -rm -r {target}"))


def test_a_glob_that_matches_the_home_folder_removes_nothing(work, monkeypatch):
    kept = [work.write("x/a/file", ""), work.write("x/home/file", "")]
    monkeypatch.setenv("HOME", str(work.folder / "x/home"))
    with pytest.raises(ScriptError, match="will not remove"):
        work.run("fs -rm -r x/*")
    assert all(file.exists() for file in kept)


def test_rm_removes_a_link_and_not_what_it_leads_to(work):
    file = work.write("real/file", "")
    (work.folder / "link").symlink_to("real")
    work.run("rm link")
    assert file.exists() and not (work.folder / "link").exists()


def test_a_script_that_execs_itself_is_refused(work):
    with pytest.raises(ScriptError, match="deeper than the limit"):
        work.run("exec job.pig")


def test_on_a_stream_commands_run_only_when_the_job_is_created(work):
    script = f"rmf out\nsh echo ran >> log\n{STREAM}STORE a INTO 'out';"
    compile_script(work.write("job.pig", script))
    assert not (work.folder / "log").exists()
    for _ in range(2):
        work.run(script, name="job", processes=2)
    assert (work.lines(), (work.folder / "log").read_text()) == (ROWS, "ran\n")


def test_a_bounded_stream_may_remove_its_last_output(work):
    for _ in range(2):
        work.run(f"rmf out\n{STREAM}STORE a INTO 'out';")
    assert work.lines() == ROWS


def test_a_new_job_does_not_remove_a_paused_jobs_output(work):
    script = f"rmf all\n{STREAM}STORE a INTO 'all/out';"
    work.run(script, name="first", until_caught_up=True)
    with pytest.raises(JobError, match="an earlier job streamed into it"):
        work.run(script, name="second")
    assert work.lines("all/out") == ROWS


def test_a_new_job_does_not_remove_a_live_jobs_output(work, broker):
    topic = broker.topic()
    broker.send(topic, [(1_700_000_000_000, "a")])
    script = f"rmf out\na = LOAD '{topic}' USING KafkaLoader(); STORE a INTO 'out';"
    work.run(script, name="first", drain=True, kafka=broker.address)
    with pytest.raises(JobError, match="an earlier job streamed into it"):
        work.run(script, name="second", drain=True, kafka=broker.address)
    assert work.lines() == ["a"]


def test_an_error_that_rests_on_an_unwritten_schema_waits_for_it(work):
    script = f"{LOAD}STORE a INTO 'mid';\nb = FOREACH (LOAD 'mid') GENERATE k; DUMP b;"
    (doubt,) = compile_script(work.write("job.pig", script)).doubts()
    assert "job.pig:3:35: " in doubt and "has no field k" in doubt
    with pytest.raises(ScriptError, match="has no field k"):
        work.run(script)
