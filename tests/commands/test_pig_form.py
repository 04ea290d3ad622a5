"""`pigstream -x local`. Each exit code here is the one that Pig 0.18.0 gives."""

import signal
import subprocess
import time

import pytest

from tests.support.workspace import COMMAND

LOAD = "a = LOAD 'in' AS (k:chararray, n:int);\n"
ABSENT = "z = LOAD 'absent'; STORE z INTO 'bad';\n"


@pytest.fixture(autouse=True)
def rows(work):
    work.write("in", [["a", 1], ["b", 2]])


@pytest.mark.parametrize(
    ("script", "status"),
    [
        (ABSENT, 2),
        (f"{ABSENT}STORE a INTO 'out';", 3),
        ("b = LIMIT a $absent;", 5),
        ("rm absent", 5),
        ("b = FILTR a BY n > 1;", 6),
        ("STORE a INTO 'in';", 6),
        ("z = LOAD 'absent'; DUMP z;", 6),
        ("stor a INTO 'out';", 8),
        ("b = FILTER a BY n > 1", 8),
    ],
)
def test_exit_codes(work, script, status):
    done = work.command("-x", "local", work.write("job.pig", LOAD + script), status=status)
    assert "job.pig:2:" in done.stderr
    assert (work.folder / "out").exists() == (status == 3)


def test_stop_on_failure(work):
    work.command("-F", work.write("job.pig", f"{LOAD}{ABSENT}STORE a INTO 'out';"), status=2)
    assert not (work.folder / "out").exists()


def test_bad_flags(work):
    assert "-zz" in work.command("-zz", "job.pig", status=7).stderr
    assert "cannot read absent.pig" in work.command("absent.pig", status=5).stderr


def test_parameters_and_properties(work):
    work.write("values", "a=file\nb=file\n")
    work.write("properties", "# note\nx = file\ny: file\n")
    work.write("job.pig", "%default a no\n%default c default\nsh echo $a $b $c\nset z own\nset")
    flags = "-Dy=flag -D z=flag -x local -param b=flag -param_file values -P properties -M -l log"
    done = work.command(*flags.split(), "-f", "job.pig")
    assert done.stdout == "file flag default\nx=file\ny=flag\nz=own\n"


def test_the_script_may_be_an_argument_or_stdin(work):
    script = f"{LOAD}b = FILTER a BY n > 1; DUMP b;"
    assert work.command("-x", "local", "-e", script).stdout == "(b,2)\n"
    assert subprocess.check_output([*COMMAND, "-x", "local"], input=script, text=True) == "(b,2)\n"


def test_dry_run_and_check_run_nothing(work):
    macro = "DEFINE m(r) RETURNS void { t = LIMIT $r $n; STORE t INTO 'out'; };"
    work.write("job.pig", f"{LOAD}rm $file\n{macro}m(a);")
    values = ["-p", "file=in", "-p", "n=1"]
    work.command("-r", *values, "job.pig")
    assert "rm in" in (work.folder / "job.pig.substituted").read_text()
    assert "macro_m_t_0 = LIMIT a 1;" in (work.folder / "job.pig.expanded").read_text()
    assert work.command("-check", *values, "job.pig").stderr == "job.pig syntax OK\n"
    assert (work.folder / "in").exists() and not (work.folder / "out").exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_long_query_and_leaves_nothing(work, number):
    work.write("in", "".join(f"{n}\t{n}\n" for n in range(200_000)))
    script = f"""{LOAD}b = FOREACH a GENERATE n AS m;
        STORE (FILTER (CROSS a, b) BY n * m % 1000003 == -1000003) INTO 'out';"""
    process = work.start("-x", "local", work.write("job.pig", script))
    deadline = time.monotonic() + 60
    while not list(work.folder.glob(".pigstream.unfinished-*")):
        assert time.monotonic() < deadline and process.poll() is None, process.log.read_text()
        time.sleep(0.02)
    time.sleep(0.5)
    process.send_signal(number)
    assert process.wait(10) == 130, process.log.read_text()
    assert {path.name for path in work.folder.iterdir()} == {"in", "job.pig", process.log.name}


@pytest.mark.parametrize("loader", ["PigStorage()", "FileStream()"])
def test_a_run_ends_with_a_count_of_failed_casts(work, loader):
    script = (
        f"a = LOAD 'in' USING {loader} AS (k:chararray);\nb = FOREACH a GENERATE (int)k; DUMP b;"
    )
    done = work.command(work.write("job.pig", script))
    assert done.stdout == "()\n()\n"
    assert "job.pig:2: in b, 2 value(s) of k are not int" in done.stderr
