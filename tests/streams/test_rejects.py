"""Rejects: their share, how they are stored, and listing, exporting and clearing them."""

import base64
import json
import re
from contextlib import closing

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pigstate import notes
from pigstate.journal import Journal
from pigstate.sqlite import SqliteStore
from pigstream import PigstreamError
from pigstream.api.rejects import rejects, select
from pigstream.api.state import sizes
from pigstream.api.status import status
from pigstream.runtime import rejected
from pigstream.runtime.rejected import Rejected
from tests.support.broker import eventually

COPY = "a = LOAD 'in' USING FileStream() AS (text:chararray); STORE a INTO 'out';"
UDFS = """
    import errno

    @outputSchema("n:int")
    def picky(n, least):
        if n % 10 < least:
            raise ValueError(f"\\x1b[2J\\x9b{n % 2}\\nno")
        return n

    @outputSchema("n:int")
    def greedy(n, what):
        raise MemoryError() if what == "memory" else OSError(getattr(errno, what), "no room")
"""


def calling(*calls):
    steps = "".join(f"a = FOREACH a GENERATE u.{call} AS n;\n" for call in calls)
    return f"""REGISTER 'u.py' USING python AS u; a = LOAD 'in' USING FileStream() AS (n:int);
        {steps} STORE a INTO 'out';"""


def stored_rows(state):
    return sum(size.rows for size in sizes("job", state) if size.series == rejected.SERIES)


def data(state):
    return [row["data"] for row in rejects("job", state)]


def test_the_share_is_of_the_rows_of_all_reading_processes(work):
    for name in "ab":
        work.write(f"in/{name}", b"\xff\n" * 60)
    with pytest.raises(PigstreamError, match="100 of the last 100 rows"):
        work.run(COPY, name="job", processes=2)
    assert len(work.rejects()) in (0, 60)  # the first file may have been committed
    work.run(COPY, name="job", processes=2, max_rejects=1)
    assert len(work.rejects()) == 120


def test_the_share_is_of_all_the_steps_that_rows_go_through(work):
    work.write("u.py", UDFS)
    work.write("in", [[n] for n in range(2000)])
    with pytest.raises(PigstreamError, match="60% of the last rows"):
        work.run(calling("picky(n, 4)", "picky(n, 6)"), name="job")
    assert work.run(calling("picky(n, 3)", "picky(n, 4)"), name="job")["rejected"] == 800


@pytest.mark.parametrize("what", ["memory", "ENOSPC", "EDQUOT"])
def test_running_out_fails_the_job_and_not_the_row(work, what):
    work.write("u.py", UDFS)
    work.write("in", "1\n")
    work.write("job.pig", calling(f"greedy(n, '{what}')"))
    work.command("run", "job.pig", "--name", "job", status=1)
    assert work.rejects() == []


def test_they_are_listed_and_summarised_as_text(work):
    work.write("u.py", UDFS)
    work.write("in", [[n] for n in range(30)])
    work.run(calling("picky(n, 3)"), name="job")
    listed = work.command("rejects", "job", "--limit", 4).stdout.splitlines()
    summary = work.command("rejects", "job", "--summary").stdout.splitlines()
    assert len(listed) == 4
    assert [line.split()[:3] for line in summary] == [["6", "line", "2:"], ["3", "line", "2:"]]
    assert all(line.isprintable() and "\\x1b[2J" in line for line in listed + summary)


def test_a_stopped_job_exports_and_clears_and_goes_on(work, state):
    bad = [b"\xff\x00%d" % n for n in range(5)]
    work.write("in/1", b"good\n" + b"\n".join(bad))
    work.run(COPY, name="job", state=state)
    work.write("taken", "")
    common = ("rejects", "job", "--state", state, "--clear")
    assert "exists already" in work.command(*common, "--export", "taken", status=1).stderr
    done = work.command(*common, "--export", "bad.jsonl", "--limit", 3, "--format", "json")
    assert json.loads(done.stdout) == {"exported": 3, "cleared": 3}
    lines = (work.folder / "bad.jsonl").read_text().splitlines()
    assert [base64.b64decode(json.loads(line)["base64"]) for line in lines] == bad[:3]
    assert (data(state), stored_rows(state)) == (bad[3:], 2)
    work.write("in/2", b"\xfe\n")
    work.run(COPY, name="job", state=state)
    assert [row["number"] for row in rejects("job", state)] == [4, 5, 6]
    assert work.lines() == ["good"]


def test_a_running_job_is_cleared_of_just_what_was_selected(work, state):
    work.write("in/1", b"\xff1\n\xff2\n")
    script = COPY.replace("FileStream(", "FileStream('follow=true', 'lateness=100ms'")
    job = work.start("run", work.write("job.pig", script), "--state", state)
    eventually(lambda: "job job" in job.log.read_text())

    def listed():
        try:
            return data(state)
        except PigstreamError:  # it has not committed yet
            return []

    eventually(lambda: len(listed()) == 2)
    with select("job", state) as selection:
        work.write("in/2", b"\xff3\n")
        eventually(lambda: len(listed()) == 3)
        selection.clear()
    assert listed() == [b"\xff3"]
    eventually(lambda: stored_rows(state) == 1)
    assert listed() == [b"\xff3"]
    assert job.poll() is None and status("job", state)["pid"] == job.pid


@settings(max_examples=25)
@given(st.lists(st.tuples(st.sampled_from("aaaaaacr"), st.integers(1, 40)), max_size=80))
def test_adding_packing_clearing_and_restarting_keep_the_rest(tmp_path_factory, steps):
    with closing(SqliteStore(tmp_path_factory.mktemp("job") / "s", durable=False)) as store:
        count = cleared = 0
        for step, size in [("r", 0), *steps]:
            if step == "r":
                (journal := Journal(store)).take_over()
                owned = Rejected(journal, count)
            elif step == "a":
                owned.add(pl.DataFrame({"data": range(count + 1, count + size + 1)}))
                count += size
            else:
                cleared = max(cleared, asked := min(count, 5 * size))
                notes.leave(store, rejected.cleared(journal.instance), asked)
                owned.heed_notes()
            journal.commit({})
            owned.committed()
        last = Journal(store)
        rows = [row for frame in last.load_all(rejected.stored(last)) for row in frame.rows()]
        assert rows == [(n, n) for n in range(cleared + 1, count + 1)]
        assert not notes.find(store, rejected.cleared(last.instance))


def test_a_reject_in_every_batch_piles_up_no_blobs(tmp_path, monkeypatch):
    with closing(SqliteStore(tmp_path / "s", durable=False)) as store:
        (journal := Journal(store)).take_over()
        owned, add, written = Rejected(journal, 0), journal.add, []
        monkeypatch.setattr(journal, "add", lambda *a: written.append(len(a[-1])) or add(*a))
        for _ in range(600):
            owned.add(pl.DataFrame({"data": [b"bad"]}))
            assert len(journal.blobs(rejected.SERIES)) < 40
        assert sum(written) < 8 * 600


def test_a_failed_cast_is_null_and_is_reported_with_a_sample(work):
    work.write("in", "7\nseven\n")
    script = "a = LOAD 'in' USING FileStream() AS (k:chararray);\n"
    script += "b = FOREACH a GENERATE\n(int)\nk; DUMP b;"
    done = work.command("run", work.write("job.pig", script), "--name", "job")
    assert done.stdout == "(7)\n()\n" and work.rejects() == []
    assert re.search(r"job.pig:\d: in b, 1 value\(s\) of k are not int.*seven", done.stderr)


def test_clearing_deposes_no_job_that_has_just_started(work):
    work.write("in", b"\xff\n")
    work.run(COPY, name="job")
    with closing(SqliteStore(work.folder / ".pigstream/job.sqlite")) as store:
        (starting := Journal(store)).take_over()
        with select("job") as selection:
            selection.clear()
        starting.commit(starting.progress)
    assert (work.rejects(), stored_rows(None)) == ([], 1)
    work.run(COPY, name="job")
    assert stored_rows(None) == 0
