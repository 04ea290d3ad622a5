"""`pigstream state`, and reading a job that is running."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest

from pigstate.copying import copy
from pigstate.errors import StateError
from pigstate.journal import Journal
from pigstate.sqlite import SqliteStore
from pigstream.api.rejects import rejects
from pigstream.api.state import copy_job, export_job, import_job, sizes
from pigstream.model.errors import JobError
from pigstream.runtime.stores import stores_at

SCRIPT = """
    rows = LOAD 'in' USING FileStream('format=json') AS (n:long);
    STORE rows INTO 'seen' USING WindowStore();
    seen = LOAD 'seen,-2,0' USING WindowStore();
    total = FOREACH (GROUP seen ALL) GENERATE SUM(seen.n);
    STORE total INTO 'out';
"""
FILE = Path("job.export")


def feed(work, state, *numbers):
    for number in numbers:
        work.write(f"in/{number}", f'{{"n": {number}}}\n' + "bad\n" * (number == 1))
    work.run(SCRIPT, name="job", state=state, until_caught_up=True)


def test_the_command_shows_and_moves_a_job_which_then_goes_on(work, state):
    feed(work, state, 1, 2)
    shown = json.loads(work.command("state", "job", "--state", state, "--format", "json").stdout)
    series = {each["series"]: each for each in shown["series"]}
    assert (series["window/seen"]["rows"], series["rejects"]["rows"]) == (2, 1)
    assert shown["bytes"] == sum(each["bytes"] for each in shown["series"]) > 0
    work.command("state", "export", "job", FILE, "--state", state)
    work.command("state", "import", "job", FILE)
    work.command("state", "copy", "job", moved := f"{state}/moved")
    assert "window/seen" in work.command("state", "--state", moved, "job").stdout
    assert sizes("job", moved) == sizes("job", state)
    assert [row["data"] for row in rejects("job", moved)] == [b"bad"]
    feed(work, moved, 3, 4)
    assert work.lines() == ["1", "3", "6", "9"]
    assert [path.name for path in work.folder.glob("*.export*")] == [FILE.name]


def test_nothing_is_overwritten(work, state):
    feed(work, state, 1)
    export_job("job", FILE, state)
    feed(work, state, 2)
    before = sizes("job", state), FILE.read_bytes()
    with pytest.raises(JobError, match="exists already"):
        export_job("job", FILE, state)
    with pytest.raises(JobError, match="already a job called job"):
        import_job("job", FILE, state)
    with pytest.raises(JobError, match="already a job called job"):
        copy_job("job", state, state)
    with pytest.raises(JobError, match=r"no job called jobs(?s:.*)did you mean job\?"):
        sizes("jobs", state)
    assert (sizes("job", state), FILE.read_bytes()) == before


def test_a_damaged_export_leaves_no_job_behind(work, state, monkeypatch):
    monkeypatch.setattr("pigstate.copying._WRITTEN_BYTES", 1)
    feed(work, "first", 1, 2)
    export_job("job", FILE, "first")
    for damage, message in {
        "DELETE FROM blobs WHERE name LIKE '%rejects%'": "rejects/1-1 is missing",
        "UPDATE blobs SET data = data || 'x' WHERE name LIKE '%rejects%'": "fails its checksum",
        "UPDATE head SET data = 7": "the head fails its checksum",
        "DROP TABLE blobs": "no such table",
    }.items():
        with closing(sqlite3.connect(shutil.copy(FILE, "damaged"))) as db, db:
            db.execute(damage)
        with pytest.raises(StateError, match=message):
            import_job("job", Path("damaged"), state)
    for content in (b"", b"text" * 1000, FILE.read_bytes()[:50_000]):
        with pytest.raises(StateError, match=r"cannot (use|open) the state in damaged"):
            import_job("job", work.write("damaged", content).relative_to(work.folder), state)
        assert Path("damaged").read_bytes() == content
    assert stores_at(state).jobs() == []
    import_job("job", FILE, state)
    assert sizes("job", state) == sizes("job", "first")


def test_a_copy_is_one_commit_though_the_job_deletes_blobs_under_it(state, tmp_path, monkeypatch):
    monkeypatch.setattr("pigstate.journal._FETCHED_BYTES", 1)
    monkeypatch.setattr("pigstate.copying._WRITTEN_BYTES", 1)
    with (
        closing(stores_at(state).open("job", create=True)) as store,
        closing(SqliteStore(tmp_path / "copy")) as target,
    ):
        job = Journal(store)
        job.take_over()

        def step():
            number = job.progress.get("at", 0) + 1
            job.add("s", number, number, pl.DataFrame({"n": [number]}))
            for blob in job.blobs("s")[:-20]:
                job.drop(blob)
            job.commit({"at": number})
            job.delete_garbage()

        def put(blobs, put=target.put, turns=iter(range(1000))):  # noqa: B008
            put(blobs)
            if next(turns) % 3 == 0:
                step()

        for _ in range(20):
            step()
        monkeypatch.setattr(target, "put", put)
        assert copy(store, target)
        copied = Journal(target)
        at = copied.progress["at"]
        numbers = [frame.item() for frame in copied.load_all(copied.blobs("s"))]
        assert at > 20 and numbers == list(range(at - 19, at + 1))
        assert len(target.names()) == 21
