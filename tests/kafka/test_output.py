"""Output from a real topic, when the job is killed or its state is put back or wiped."""

import shutil
from pathlib import Path

import duckdb
import pytest

from pigstream.model.errors import JobError
from tests.support.broker import eventually

START = 1_700_000_000_000
LOAD = "a = LOAD '$source' USING KafkaLoader() AS (k:chararray, n:int);"
# Ends the process, with no clearing up, just after a roll's first file has appeared.
KILLS = """
    import os, pathlib, signal

    def rename(path, target, rename=pathlib.Path.rename):
        rename(path, target)
        if pathlib.Path(target).name.startswith("part-"):
            os.kill(os.getpid(), signal.SIGKILL)

    if os.path.exists("kill"):
        pathlib.Path.rename = rename
"""


def send(broker, topic, numbers):
    broker.send(topic, [(START + 1000 * n, f"{'abc'[n % 3]}\t{n}") for n in numbers])


def in_files():
    return sorted(n for (n,) in duckdb.sql("SELECT n FROM 'out/**/*.parquet'").fetchall())


def test_a_kill_between_files_repeats_no_row_and_sigterm_rolls(work, broker):
    source = broker.topic(2)
    work.write("kills.py", KILLS)
    script = f"""REGISTER 'kills.py' USING python; {LOAD}
        STORE a INTO 'out' USING ParquetStorage('partition=k', 'roll_age=1d');"""
    run = ["run", work.write("job.pig", script), "--kafka", broker.address, f"-psource={source}"]
    send(broker, source, range(30))
    work.write("kill", "")
    work.command(*run, "--until-caught-up", status=-9)
    assert in_files() == list(range(0, 30, 3))

    Path("kill").unlink()
    send(broker, source, range(30, 60))
    live = work.start(*run)
    eventually(lambda: '"written": 60' in work.command("status", "job", "--format", "json").stdout)
    eventually(lambda: in_files() == list(range(30)))
    live.terminate()
    assert live.wait(60) == 0
    assert in_files() == list(range(60))
    assert not [path for path in Path("out").glob(".*") if path.is_dir() or path.stat().st_size]


@pytest.mark.parametrize("storer", ["ParquetStorage", "KafkaStorage"])
def test_older_or_wiped_state_is_refused_and_the_newest_goes_on(work, broker, storer):
    source, sink = broker.topic(), broker.topic() if storer == "KafkaStorage" else "out"

    def run():
        script = f"{LOAD} STORE a INTO '{sink}' USING {storer};"
        work.run(script, params={"source": source}, kafka=broker.address, until_caught_up=True)

    def written():
        if sink == "out":
            return in_files()
        return sorted(int(line.split("\t")[1]) for line in broker.lines(sink))

    for number, backup in enumerate(["older", "newest"]):
        send(broker, source, [number])
        run()
        work.command("state", "export", "job", backup)
    send(broker, source, [2])

    shutil.rmtree(".pigstream")
    with pytest.raises(JobError, match="output that this job's state did not write"):
        run()
    shutil.rmtree(".pigstream")
    work.command("state", "import", "job", "older")
    for _ in range(2):
        with pytest.raises(JobError, match="newer output"):
            run()
    assert written() == [0, 1]

    shutil.rmtree(".pigstream")
    work.command("state", "import", "job", "newest")
    run()
    assert written() == [0, 1, 2]
