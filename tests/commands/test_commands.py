import json
import subprocess

import pytest

from pigstream import PigstreamError
from tests.support.workspace import COMMAND, ROOT

EVERY_KIND = """\
    a = LOAD 'a' USING KafkaLoader() AS (k:chararray, v:int);
    b = LOAD 'b' USING KafkaLoader() AS (k:chararray);
    grouped = FOREACH (GROUP a BY k) GENERATE group, SUM(a.v);
    unique = DISTINCT b;
    first = LIMIT (ORDER a BY v) 3;
    both = FOREACH (COGROUP a BY k, b BY k) GENERATE COUNT(a), COUNT(b);
"""
WINDOWED = """\
    a = LOAD 'a' USING KafkaLoader() AS (k:chararray, v:int);
    STORE a INTO 'w' USING WindowStore();
    w = LOAD 'w,-100,0' USING WindowStore();
    sums = FOREACH (GROUP w BY k) GENERATE group AS k, SUM(w.v);
    probed = JOIN a BY k, sums BY k;
    largest = ORDER w BY v DESC;
"""


def test_explain_shows_keyed_bolts_behind_combiners(work):
    script = work.write("job.pig", EVERY_KIND)
    parts = json.loads(work.command("explain", script, "--format", "json").stdout)["components"]
    edges = {part["does"]: part["inputs"][0] for part in parts if part["role"] == "bolt"}
    for does, grouping, combiner in [
        ("group: SUM", "fields", "partial"),
        ("distinct", "fields", "partial"),
        ("order, keeping the first 3", "global", "top-k"),
        ("cogroup: COUNT, COUNT", "fields", "partial"),
    ]:
        assert (edges[does]["grouping"], edges[does]["combiner"]) == (grouping, combiner)
    assert work.command("explain", script, "--format", "dot").stdout.count(" -> ") == sum(
        len(part["inputs"]) for part in parts
    )


def test_check_names_only_the_lines_that_cost_a_whole_range(work):
    said = work.command("check", work.write("job.pig", WINDOWED).name).stdout.splitlines()
    assert len(said) == 2
    assert said[0].startswith("job.pig:6:") and "largest reads all of w" in said[0]
    assert not (work.folder / ".pigstream").exists()


def test_an_error_shows_the_line_and_exits_non_zero(work):
    work.write("job.pig", "Ngrams = LOAD 'x';\nDUMP Ngram;\n")
    for command in ("check", "explain", "run"):
        assert work.command(command, "job.pig", status=1).stderr == (
            "error: job.pig:2:6: unknown alias Ngram\n"
            "    DUMP Ngram;\n"
            "         ^\n"
            "  hint: did you mean Ngrams?\n"
        )


def test_bad_arguments_are_named(work):
    script = ROOT / "topologies/word_count/word_count.pig"
    work.write("file", "")
    for arguments, status, said in [
        (["absent.pig"], 1, "cannot read absent.pig"),
        ([script, "-p", "oops"], 2, "not NAME=VALUE"),
        ([script, "--bind", "sentences=absent"], 1, "no file or folder absent"),
        ([script, "--state", "file/state"], 1, "cannot open the state"),
        ([script, "--processes", "0"], 1, "at least 1"),
    ]:
        assert said in work.command("run", *arguments, status=status).stderr


def test_stdout_has_only_rows(work):
    work.write("f.py", "print('loading')\ndef f(x):\n    print('called')\n    return x\n")
    work.write("in", "a\n")
    script = """
        REGISTER 'f.py' USING python;
        a = LOAD 'in' USING FileStream();
        b = FOREACH a GENERATE f($0);
    """
    done = work.command("run", work.write("job.pig", script))
    assert done.stdout == "(a)\n"
    assert "-- b, batch 0" in done.stderr and "called" in done.stderr


def test_a_closed_pipe_ends_the_run_quietly(work):
    work.write("in", "row\n" * 200_000)
    script = work.write("job.pig", "a = LOAD 'in' USING FileStream();")
    with subprocess.Popen([*COMMAND, "run", script], stdout=-1, stderr=-1, text=True) as process:
        assert process.stdout.readline() == "(row)\n"
        process.stdout.close()
        assert "Error" not in process.stderr.read()


def test_rejects_are_listed(work):
    work.write("in", b"good\n\xff\n")
    script = work.write("job.pig", "a = LOAD 'in' USING FileStream();")
    assert "pigstream rejects nightly" in work.command("run", script, "--name", "nightly").stderr
    row = json.loads(work.command("rejects", "nightly", "--format", "json").stdout)
    assert (row["line"], row["reason"], row["base64"]) == (1, "the record is not UTF-8", "/w==")
    assert "did you mean nightly?" in work.command("rejects", "nightl", status=1).stderr


def test_settings_come_from_flags_then_the_environment_then_the_file_then_set(work, monkeypatch):
    def job(**options):
        before = set(work.folder.glob(".pigstream/*.sqlite"))
        work.run("SET pigstream.name 'set'; a = LOAD 'in' USING FileStream();", **options)
        return [path.stem for path in set(work.folder.glob(".pigstream/*.sqlite")) - before]

    work.write("in", "a\n")
    assert job() == ["set"]
    work.write("pigstream.toml", 'name = "file"')
    assert job() == ["file"]
    assert job(config=work.write("other.toml", 'name = "other"')) == ["other"]
    monkeypatch.setenv("PIGSTREAM_NAME", "environment")
    assert job() == ["environment"]
    assert job(name="flag") == ["flag"]


def test_class_bindings_start_from_the_folder_of_their_file(work):
    work.write("conf/udfs.py", "@outputSchema('s:chararray')\ndef loud(s):\n    return s.upper()\n")
    work.write("conf/site.toml", '[classes]\ncom.example.Loud = "udfs.py:loud"\n')
    work.write("in", "a\n")
    work.write("values", "from=in\n")
    script = (
        "a = LOAD '$from' AS (s:chararray); b = FOREACH a GENERATE com.example.Loud(s); DUMP b;"
    )
    work.write("job.pig", script)
    done = work.command("run", "job.pig", "-m", "values", "--config", "conf/site.toml")
    assert done.stdout == "(A)\n"
    assert "com.example.Loud" in work.command("check", "job.pig", "-m", "values", status=1).stderr


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("kafka = ", "is not TOML"),
        ("kafak = 'x'", "did you mean kafka?"),
        ("processes = 'many'", "--processes cannot be 'many'"),
        ("[classes]\nx = 1", "the binding of x is not text"),
    ],
)
def test_a_bad_config_file_is_named(work, text, said):
    work.write("pigstream.toml", text)
    with pytest.raises(PigstreamError) as raised:
        work.run("")
    assert said in str(raised.value)


def test_a_row_that_fails_is_reported_once_and_plainly(work):
    work.write("in", "4\n0\n")
    work.write("job.pig", "a = LOAD 'in' AS (n:int);\nb = FOREACH a GENERATE 8 % n;\nDUMP b;")
    assert work.command("run", "job.pig", status=1).stderr == (
        "error: job.pig:2:5: % cannot divide by zero; b had '(8,0)'\n"
        "    b = FOREACH a GENERATE 8 % n;\n"
        "        ^\n"
    )


def test_a_scalar_with_many_rows_is_named(work):
    work.write("in", "4\n0\n")
    work.write("job.pig", "a = LOAD 'in' AS (n); b = a; c = FOREACH a GENERATE b.n; DUMP c;")
    assert "b is used as a scalar" in work.command("run", "job.pig", status=1).stderr
