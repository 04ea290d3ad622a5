"""A stream's files: when they roll, and that each row is in one of them whatever goes wrong."""

import errno
import gzip
import itertools
import os
import resource
import shutil
import signal
import subprocess
import threading
from pathlib import Path

import duckdb
import pytest

import pigstream
from pigstate.errors import Fenced
from pigstate.journal import Journal
from pigstate.sqlite import SqliteStore
from pigstream.connectors.files import rolls
from pigstream.model.errors import JobError, ScriptError
from pigstream.runtime.coordinator import Coordinator
from pigstream.runtime.settings import Until
from tests.support.broker import eventually
from tests.support.scripted import World
from tests.support.workspace import COMMAND

LIVE = "a = LOAD 'in' USING KafkaLoader() AS (k:chararray, n:int);"
FILES = "a = LOAD 'in' USING FileStream() AS (k:chararray, n:int);"


def parts(folder="out"):
    return sorted(Path(folder).rglob("part-*"))


def numbers(folder="out"):
    lines = (line for part in parts(folder) for line in part.read_text().splitlines())
    return sorted(int(line.split("\t")[1]) for line in lines)


def hidden(folder="out"):
    """But for empty files, such as the marker."""
    found = Path(folder).rglob(".*")
    return [path for path in found if path.is_dir() or path.stat().st_size]


class FolderWorld(World):
    def _await_output(self):
        """Nothing goes to a topic."""


@pytest.fixture
def live(work, monkeypatch):
    worlds = []

    def make(storer, load=LIVE, into="out"):
        script = f"{load} STORE a INTO '{into}' USING {storer};"
        worlds.append(FolderWorld(work.folder, monkeypatch, script, "in0", 1000))
        if worlds[:-1]:
            worlds[-1].logs, worlds[-1].clock.time = worlds[0].logs, worlds[-2].clock.time
        return worlds[-1]

    yield make
    for world in worlds:
        world.close()


def trickle(world, seconds, key="k"):
    """A row in each second."""
    for _ in range(seconds):
        world.send("in0", (world.clock.time / 1000, key, len(world.logs["in0"])))
        world.after(1)


def test_600_batches_roll_into_few_files_and_an_idle_job_writes_none(live):
    world = live("PigStorage('roll_age=1m')").start()
    world.after(300, step=50)
    assert not parts()
    for _ in range(60):
        now = world.clock.time / 1000
        world.send("in0", *((now + n, "k", len(world.logs["in0"]) + n) for n in range(10)))
        world.after(10)
    world.after(70, step=10)
    eventually(lambda: numbers() == list(range(600)))
    written = parts()
    assert 8 <= len(written) <= 11
    world.after(600, step=60)
    world.run(Until.CAUGHT_UP)
    assert parts() == written


def test_by_default_a_row_waits_ten_seconds_of_the_jobs_clock(live):
    world = live("PigStorage").start()
    trickle(world, 1)
    world.after(8, step=1)
    assert world.committed.totals["written"] == 1 and not parts()
    world.after(6, step=1)
    eventually(lambda: numbers() == [0])


def test_a_clock_that_steps_back_does_not_hold_a_file_up(live):
    world = live("PigStorage").start()
    trickle(world, 1)
    world.after(3, step=1)
    world.after(-500)
    eventually(lambda: numbers() == [0])


def test_a_job_that_is_told_to_stop_rolls(live):
    world = live("PigStorage('roll_age=1d')").start()
    trickle(world, 3)
    world.after(3)
    world.clock.set()
    with pytest.raises(StopIteration):
        world.turn()
    assert numbers() == [0, 1, 2] and not hidden() and not Path("out/_SUCCESS").exists()


def test_files_roll_by_size(work):
    work.write("in", [("x" * 93, 10_000 + n) for n in range(2000)])
    work.run(f"{FILES} STORE a INTO 'out' USING PigStorage('\\t', 'roll_size=20KB');")
    sizes = [part.stat().st_size for part in parts()]
    assert len(sizes) > 6 and all(20 << 10 <= size <= 26 << 10 for size in sizes[:-1])
    assert [line[-5:] for line in work.lines()] == [str(10_000 + n) for n in range(2000)]


def test_a_bound_topic_takes_the_options_of_a_folder(work):
    work.write("in", [("a", 1), ("b", 2)])
    script = f"{FILES} STORE a INTO 't' USING KafkaStorage('format=json');"
    work.run(script, bind={"t": "out,partition=k,n,roll_age=1h"})
    assert work.objects("out/k=b/n=2") == [{"k": "b", "n": 2}]


@pytest.mark.parametrize(
    ("storer", "message"),
    [
        ("PigStorage('roll_size=0MB')", "is not a size"),
        ("PigStorage('roll_size=big')", "is not a size"),
        ("JsonStorage('roll_age=soon')", "is not a duration"),
        ("JsonStorage('roll=1h')", "takes partition=, roll_size=, roll_age="),
        ("ParquetStorage('compression=rar')", "compression cannot be"),
        ("ParquetStorage('scale=39')", "scale cannot be"),
        ("CsvStorage('partition=kk')", "partition=kk is not a field"),
        ("MultiStorage('out', '0', 'partition=k')", "makes its own subfolders"),
    ],
)
def test_wrong_options_are_refused(work, storer, message):
    work.write("in", [("a", 1)])
    with pytest.raises(ScriptError, match=message):
        work.run(f"{FILES} STORE a INTO 'out' USING {storer};")


@pytest.mark.parametrize(
    ("storer", "loader"),
    [
        ("CsvStorage", "CsvStorage() AS (k:chararray, n:int)"),
        ("AvroStorage", "AvroStorage()"),
        ("BinStorage", "BinStorage()"),
        ("ParquetStorage('partition=k')", "ParquetStorage()"),
        ("MultiStorage('out', '0', 'gz')", "PigStorage()"),
    ],
)
def test_committed_rows_outlast_a_kill_and_an_edit_in_their_own_layout(work, live, storer, loader):
    world = live(storer).start()
    trickle(world, 2)
    world.after(3)
    world.kill()
    assert world.committed.totals["written"] == 2 and not parts()

    edited = live("PigStorage('|')", f"{LIVE} a = FOREACH a GENERATE n * 0.5 AS half, *;")
    edited.send("in0", (edited.clock.time / 1000, "new", 3))
    edited.clock.time += 5000
    edited.run(Until.CAUGHT_UP)

    (new,) = (part for part in parts() if part.read_bytes() == b"1.5|new|3\n")
    (old,) = set(parts()) - {new}
    work.run(f"STORE (LOAD '{old}' USING {loader}) INTO 'back';")
    assert work.lines("back") == ["k\t0", "k\t1"]


def test_stores_of_different_schemas_share_a_folder(work):
    work.write("in", [("a", 1)])
    work.run(f"""{FILES} b = FOREACH a GENERATE n AS m;
        STORE a INTO 'out.gz' USING CsvStorage; STORE b INTO 'out.gz' USING CsvStorage;""")
    assert [gzip.decompress(p.read_bytes()) for p in parts("out.gz")] == [b"k,n\na,1\n", b"m\n1\n"]


class Steps:
    """Calls `at_step` in place of the writer's Nth change to the file system, and then makes it."""

    def __init__(self, monkeypatch, number, at_step):
        self.reached, counter, self.thread = threading.Event(), itertools.count(), None

        def counted(original):
            def call(*arguments, **options):
                if threading.current_thread() is not threading.main_thread():
                    self.thread = self.thread or threading.current_thread()
                if threading.current_thread() is self.thread and next(counter) == number:
                    self.reached.set()
                    at_step()
                return original(*arguments, **options)

            return call

        for name in ("rename", "replace", "mkdir", "fsync"):
            monkeypatch.setattr(os, name, counted(getattr(os, name)))


PARTITIONED = f"{FILES} STORE a INTO 'out' USING PigStorage('partition=k', 'roll_size=1KB');"
ROWS = [("ab"[n % 2], n, "") for n in range(1000, 1250)]


class Killed(BaseException):
    pass


def afresh():
    for folder in ("out", "taken", ".pigstream"):
        shutil.rmtree(folder, ignore_errors=True)


def files_in_out():
    return {path for path in Path("out").rglob("*") if path.is_file()}


def take_files():
    """As a reader that moves away what it has read."""
    for part in parts():
        os.renames(part, Path("taken", str(len(parts("taken"))), part.name))


@pytest.mark.parametrize("fault", [Killed(), OSError(errno.ENOSPC, "No space left on device")])
def test_a_fault_at_every_step_of_a_roll_repeats_and_loses_nothing(work, monkeypatch, fault):
    def fail():
        raise fault

    work.write("in", ROWS)
    for step in itertools.count():
        afresh()
        with monkeypatch.context() as patch:
            if isinstance(fault, Killed):
                patch.setattr(rolls.FolderWriter, "close", lambda *_: None)
            steps = Steps(patch, step, fail)
            try:
                work.run(PARTITIONED, name="job")
            except (Killed, JobError) as error:
                assert error is fault or "No space left" in str(error)
        if not steps.reached.is_set():
            break
        take_files()
        work.run(PARTITIONED, name="job")
        assert sorted(numbers() + numbers("taken")) == list(range(1000, 1250)), step
        assert not hidden()
    assert step > 25


def test_an_older_copy_that_wakes_at_any_step_changes_nothing(work, monkeypatch):
    work.write("in", ROWS)
    script = work.write("job.pig", PARTITIONED)
    for step in itertools.count():
        afresh()
        seen = []

        def newer_copy_runs(seen=seen):
            pigstream.run(script, name="job")
            take_files()
            seen.append(files_in_out())

        with monkeypatch.context() as patch:
            Steps(patch, step, newer_copy_runs)
            pigstream.run(script, name="job")
        for thread in threading.enumerate():
            if "_serve" in thread.name:
                thread.join(60)
        if not seen:
            break
        assert not parts() and numbers("taken") == list(range(1000, 1250)), step
        assert files_in_out() == seen[0] and not hidden()
    assert step > 25


def test_a_copy_that_is_deposed_before_it_opens_leaves_the_newer_one_writing(live):
    world = live("PigStorage('roll_age=0')").start()
    store = SqliteStore(world.folder / "job.sqlite")
    older = Coordinator(world.job, Journal(store)).turns()
    trickle(world.start(), 1)
    with pytest.raises(Fenced):
        next(older)
    world.after(3)
    eventually(lambda: numbers() == [0])
    store.close()


@pytest.mark.parametrize("storer", ["ParquetStorage('compression=uncompressed')", "PigStorage"])
def test_a_file_that_the_disk_cuts_short_never_appears(work, storer, monkeypatch):
    """The system itself refuses the write, as it would on a full disk."""
    work.write("in", [(os.urandom(20).hex(), n) for n in range(5000)])
    script, publish = f"{FILES} STORE a INTO 'out' USING {storer};", rolls.FolderWriter.publish
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    def cramped(*arguments):
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, limits[1]))
        try:
            publish(*arguments)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    with monkeypatch.context() as patch, pytest.raises(JobError, match=r"cannot write to .*large"):
        patch.setattr(rolls.FolderWriter, "publish", cramped)
        work.run(script, name="job")
    assert not parts() and not hidden()
    work.run(script, name="job")
    (part,) = parts()
    rows = duckdb.read_parquet(str(part)).fetchall() if part.suffix else work.lines()
    assert len(set(rows)) == len(rows) == 5000


def test_a_blocked_folder_stops_intake_with_one_roll_in_memory(live, monkeypatch):
    world = live("PigStorage('roll_size=1KB')")
    world.send("in0", *((n / 100, "x" * 90, n) for n in range(2000)))
    world.rates["in0"], publish = 100, rolls.FolderWriter.publish
    stuck, written = threading.Event(), []

    def blocked(*arguments):
        stuck.wait(60)
        publish(*arguments)

    def waiting(patience, doing, looks=itertools.count()):  # noqa: B008
        if doing.startswith("waiting to write") and next(looks) == 200:
            written.append(world.committed.totals["written"])
            stuck.set()

    monkeypatch.setattr(rolls.FolderWriter, "publish", blocked)
    monkeypatch.setattr("pigstream.runtime.patience.Patience.check", waiting)
    world.run(Until.CAUGHT_UP)
    assert written[0] <= 200 and numbers() == list(range(2000))


def test_a_file_that_is_in_the_way_is_not_replaced(work, live):
    world = live("PigStorage").start()
    trickle(world, 1)
    world.after(3)
    world.kill()
    work.write("out/part-0000000001", [("theirs", -1)])
    with pytest.raises(JobError, match="will not replace"):
        world.run(Until.CAUGHT_UP)
    os.rename("out/part-0000000001", "out/part-theirs")
    world.run(Until.CAUGHT_UP)
    assert numbers() == [-1, 0]


def test_a_state_whose_copy_has_written_since_is_refused(work, monkeypatch):
    """Each has one more chunk than they share, and the two chunks differ."""

    def killed(*_):
        raise Killed

    script = f"{FILES} STORE a INTO 'out';"
    work.write("in/1", [("a", 1)])
    work.run(script, name="job")
    shutil.copytree(".pigstream", "copy")
    work.write("in/2", [("a", 2)])
    work.write("in/3", [("a", 3)])
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(rolls.FolderWriter, "publish", killed)
        work.run(script, name="job")
    os.remove("in/3")
    work.run(script, name="job", state="copy")
    work.write("in/3", [("a", 3)])
    with pytest.raises(JobError, match="newer output"):
        work.run(script, name="job")


def test_what_a_killed_script_without_a_stream_left_goes_with_the_next(work):
    work.write("in", [("a", 1)])
    script = "REGISTER 'u.py' USING python AS u; STORE (LOAD 'in') INTO 'out';"
    hook = "import time, pigstream.connectors.storage.text as t; "
    hook += "t.PigStorer.write_folder = lambda *_: time.sleep(60)"
    work.write("u.py", hook)
    process = subprocess.Popen([*COMMAND, "run", work.write("slow.pig", script)])
    try:
        (left,) = eventually(lambda: list(Path().glob(".*/new")))
        work.run("STORE (LOAD 'in') INTO 'other';")
        assert left.exists()
    finally:
        process.send_signal(signal.SIGKILL)
        process.wait()
    work.run("STORE (LOAD 'in') INTO 'out';")
    assert not list(Path().glob(".*"))


def test_rows_of_a_store_that_was_edited_out_wait_for_its_return(work, live, caplog):
    world = live("PigStorage").start()
    trickle(world, 1)
    world.after(3)
    world.kill()
    live("PigStorage", into="elsewhere").run(Until.CAUGHT_UP)
    assert f"waiting for a STORE into file:{work.folder}/out" in caplog.text
    live("PigStorage").run(Until.CAUGHT_UP)
    assert numbers() == [0] and not parts("elsewhere")


def test_a_key_of_multi_storage_cannot_take_a_name_of_ours(work):
    work.write("in", [(".pigstream", 1), ("_SUCCESS", 2), (".pigstream-other-9", 3)])
    for _ in range(2):
        work.run(f"{FILES} STORE a INTO 'out' USING MultiStorage('out', '0');", name="job")
    assert numbers() == [1, 2, 3] and Path("out/_SUCCESS").is_file()
