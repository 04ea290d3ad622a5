"""`pigstream status`, and what a job leaves behind when it is killed."""

import json
import os
import tempfile
from pathlib import Path

import pytest
from msgspec.structs import replace

from pigstream import PigstreamError
from pigstream.api.status import status
from pigstream.model.scratch import Scratch
from pigstream.runtime.pulse import Pulse
from tests.support.broker import eventually

SCRIPT = """
    SET batch.interval '1m';
    a = LOAD 'in' USING FileStream('format=json', 'time=t', 'lateness=0'{}) AS (t:long);
    STORE a INTO 'out';
"""
ROWS = '{"t": 1000}\n{oops\n{"t": 61000}\n'


def scratch_folders(temporary):
    return list(temporary.glob("pigstream-scratch-*"))


@pytest.fixture
def temporary(work, monkeypatch):
    (folder := work.folder / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def test_a_job_that_runs_and_is_then_killed(work, state, temporary, monkeypatch):
    monkeypatch.setenv("PIGSTREAM_STATE", state)
    work.write("in", ROWS)
    running = work.start("run", work.write("job.pig", SCRIPT.format(", 'follow=true'")))
    eventually(work.lines)
    eventually(lambda: len(status("job")["idle"]) == 2)
    found = json.loads(work.command("status", "job", "--format", "json").stdout)
    assert (found["state"], found["pid"]) == ("running", running.pid)
    assert found["counts"] == {"read": 3, "late": 1, "missed": 0, "rejected": 1, "written": 1}
    assert (found["clock"]["open_batch"], found["clock"]["end"]) == (1, "1970-01-01T00:02:00Z")
    assert found["partitions"][1]["offset"] == len(ROWS)
    assert found["partitions"][1]["time"] == "1970-01-01T00:01:01Z"
    assert found["waiting_for"] == "caught up; waiting for time to pass 1970-01-01T00:02:00Z"
    with Scratch():
        assert len(scratch_folders(temporary)) == 2

    running.kill()
    os.waitid(os.P_PID, running.pid, os.WEXITED | os.WNOWAIT)  # its pid is still taken
    assert work.command("status", "job").stdout.startswith("job: stopped\nopen batch: 1, from")
    assert len(scratch_folders(temporary)) == 1
    (temporary / "pigstream-notes").mkdir()
    work.run(SCRIPT.format(", 'follow=true'"), drain=True)
    assert [path.name for path in temporary.iterdir()] == ["pigstream-notes"]
    assert status("job")["counts"]["read"] == 3
    work.run(SCRIPT.format(", 'follow=true'"), drain=True)
    assert status("job")["restarts"] == {"crash": 1, "stopped": 1}
    assert "restarts: 1 crash, 1 stopped; before" in work.command("status", "job").stdout


def test_a_job_that_has_ended_and_one_that_never_was(work):
    work.write("in", ROWS)
    work.run(SCRIPT.format(""), name="nightly", state="kept")
    found = json.loads(work.command("status", "nightly", "--state=kept", "--format=json").stdout)
    assert (found["state"], found["pid"], found["counts"]["written"]) == ("stopped", None, 2)
    with pytest.raises(PigstreamError, match="did you mean nightly"):
        status("nighty", Path("kept"))


def test_from_another_machine_it_goes_by_the_last_pulse(tmp_path):
    pulse = Pulse(0, 1, "other", str(tmp_path / "scratch"), "other:1:2", False, "", [])
    assert [pulse.running(now) for now in (10_000, 61_000)] == [True, False]
    assert not replace(pulse, stopped=True).running(0)
