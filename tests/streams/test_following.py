"""`FileStream('follow=true')`: files that appear, grow, rotate and go."""

import gzip
import io
import os
import random
import shutil
import signal

import polars as pl
import pytest

from pigstream import PigstreamError
from pigstream.api.status import status
from pigstream.connectors.files import followed
from pigstream.connectors.files.follower import Follower
from pigstream.runtime.settings import Until
from tests.support.broker import eventually
from tests.support.scripted import World

SCRIPT = """
    a = LOAD '{location}' USING FileStream('follow=true'{options}) AS (k:chararray, t:long);
    b = FOREACH a GENERATE {fields};
    STORE b INTO 'out' USING {storer}();
"""


def script(options="", location="in", fields="k", storer="KafkaStorage"):
    options = "".join(f", '{option}'" for option in options.split())
    return SCRIPT.format(options=options, location=location, fields=fields, storer=storer)


@pytest.fixture
def follow(work, monkeypatch):
    """Starts a job on a fake clock, which looks at its files in every turn."""
    read, worlds = Follower.read, []

    def read_at_once(self, *given):
        self._next_look = 0
        return read(self, *given)

    def start(*options, **named):
        worlds.append(World(work.folder / "job", monkeypatch, script(*options, **named), "", 100))
        return worlds[-1].start()

    monkeypatch.setattr(Follower, "read", read_at_once)
    monkeypatch.setattr(followed, "SETTLE_SECONDS", 0)
    (work.folder / "in").mkdir()
    yield start
    for world in worlds:
        world.close()


def append(path, data):
    with open(path, "ab") as file:
        file.write(data.encode() if isinstance(data, str) else data)


def settled(job):
    return sorted(job.after(3, step=1))


def test_rows_get_the_time_of_reading_and_half_a_line_waits(follow, work):
    job = follow(fields="BATCH_ID(), k")
    append("in/a", "\ufeffone\r\ntw")
    assert settled(job) == ["100 one"]
    append("in/a", "o\n")
    work.write("in/deeper/b", "three\n")
    work.write("in/_hidden", "never\n")
    assert settled(job) == ["100 one", "103 three", "103 two"]
    assert job.job.owned._head.epoch == 1


def test_files_with_times_are_partitions_of_their_own(follow, work):
    job = follow("time=t", fields="BATCH_ID(), k")
    work.write("in/a", [("a", 10_000), ("b", 50_000)])
    work.write("in/b", [("c", 11_000), ("d", 50_000)])
    assert job.after(5, step=1) == ["10 a", "11 c"]
    assert job.committed.totals == {"read": 4, "written": 2}


def rename(work):
    os.rename("in/log", "in/log.1")
    append("in/log.1", "tail\n")
    append("in/log", "new\n")


def copy_and_truncate(work):
    append("in/log", "tail\n")
    shutil.copy("in/log", "in/log.1")
    work.write("in/log", "new\n")


def replace_with_longer(work):
    os.replace(work.write("longer", "old\ntail\nnew\n"), "in/log")


def replace_with_other(work):
    os.replace(work.write("other", "tail\nnew\n"), "in/log")


def overwrite(work):
    work.write("in/log", "tail\nnew\n")


@pytest.mark.parametrize("stopped", [False, True])
@pytest.mark.parametrize(
    ("change", "location"),
    [
        (rename, "in"),
        (rename, "in/log"),
        (copy_and_truncate, "in/*g"),
        (replace_with_longer, "in"),
        (replace_with_other, "in"),
        (overwrite, "in"),
    ],
)
def test_rotation_loses_and_repeats_nothing(follow, work, change, location, stopped):
    work.write("in/log", "old\n")
    job = follow(location=location)
    assert settled(job) == ["old"]
    change(work)
    assert settled(job.start() if stopped else job) == ["new", "old", "tail"]
    assert settled(job.start()) == ["new", "old", "tail"]


def test_a_deleted_file_leaves_no_cursor_and_its_twin_is_new(follow, work):
    job = follow()
    for number in range(5):
        work.write(f"in/{number}", "same\n")
        os.utime(f"in/{number}", (number, number))
        job.after(1)
        os.remove(f"in/{number}")
    assert job.after(10, step=1) == ["same"] * 5
    assert len(job.committed.cursors) == 1


@pytest.mark.parametrize("options", ["time=t", "time=t lost=skip"])
def test_a_file_that_is_gone_with_open_rows_is_named(follow, work, options, caplog):
    work.write("in/a", [("a", 10_000)])
    job = follow(options)
    job.after(2)
    os.remove("in/a")
    work.write("in/b", [("b", 10_000)])
    if "skip" in options:
        assert job.run(Until.DRAINED) == ["b"]
        assert "in/a#" in caplog.text
    else:
        with pytest.raises(PigstreamError, match=r"(?s)in/a#.* is gone.*lost=skip"):
            job.start()
        work.write("in/a", [("a", 10_000)])
        assert sorted(job.run(Until.DRAINED)) == ["a", "b"]


@pytest.mark.parametrize(
    ("format", "text"),
    [
        ("csv", '\ufeffT;K\r\n1;"a;\r\nb"\r\n\r\n2;5" disk\r\n'),
        ("csv header=false", '"a;\r\nb",1\n5" disk,2\n'),
        ("json", '{"k": "a;\\r\\nb", "t": 1}\n\n{"t": 2, "k": "5\\" disk"}\n'),
    ],
)
def test_a_file_may_be_written_a_byte_at_a_time(follow, format, text):
    job = follow(f"format={format}", fields="t, SIZE(k)")
    for number, byte in enumerate(text.encode()):
        append("in/a", bytes([byte]))
        job.after(0.4)
        if number % 7 == 0:
            job.start()
    assert settled(job) == ["1 5", "2 7"]


@pytest.mark.parametrize(("option", "rows"), [("", "ab"), ("total=keep", ["Total", *"ab"])])
def test_csv_rows_that_are_not_data(follow, work, option, rows):
    work.write("in/a", "k,t\na,1\n,\nk,t\nTotal,1\n")
    work.write("in/b", "t|k\n2|b\n")
    job = follow(f"format=csv {option}")
    assert settled(job) == list(rows)
    assert job.committed.totals["read"] == 3


def test_a_drain_says_that_an_unfinished_line_waits(work, caplog):
    work.write("in", "a\nhal")
    work.run(script(storer="PigStorage"), drain=True)
    assert (work.lines(), "in waits for its line break" in caplog.text) == (["a"], True)
    append("in", "f\n")
    work.run(script(storer="PigStorage"), drain=True)
    assert work.lines() == ["a", "half"]


def test_parquet_is_taken_once_it_has_its_footer(follow):
    job, data = follow("format=parquet"), io.BytesIO()
    pl.DataFrame({"k": ["a", "b"], "t": [1, 2]}).write_parquet(data)
    append("in/a", data.getvalue()[:-3])
    assert settled(job) == []
    append("in/a", data.getvalue()[-3:])
    job.after(1.1)
    assert settled(job.start()) == settled(job.start()) == ["a", "b"]


@pytest.mark.parametrize(("options", "name"), [("loader=PigStorage", "a"), ("", "a.gz")])
def test_other_files_are_taken_whole_once_they_stop_changing(follow, monkeypatch, options, name):
    job = follow(options)
    monkeypatch.setattr(followed, "SETTLE_SECONDS", 1000)
    append(f"in/{name}", b"a\nb" if options else gzip.compress(b"a\nb"))
    assert settled(job) == []
    os.utime(f"in/{name}", (0, 0))
    assert settled(job) == settled(job.start()) == ["a", "b"]
    append(f"in/{name}", "c\n")
    with pytest.raises(PigstreamError, match="has grown since it was taken whole"):
        job.turn()


@pytest.mark.parametrize("seed", range(6))
def test_each_line_comes_once_whatever_the_writes_rotations_and_kills(follow, seed):
    chance, job = random.Random(seed), follow()
    unwritten, lines = dict.fromkeys("abc", ""), [f"line{n}" for n in range(40)]
    for line in lines:
        name = chance.choice("abc")
        text = f"{unwritten[name]}{line}\n"
        cut = chance.choice([len(text), chance.randint(0, len(text))])
        append(f"in/{name}", text[:cut])
        unwritten[name] = text[cut:]
        if not unwritten[name] and chance.random() < 0.3:
            os.rename(f"in/{name}", f"in/{name}.{line}")
        if chance.random() < 0.5:
            job.after(chance.choice([0, 0.5, 2]))
        if chance.random() < 0.2:
            job.start()
    for name, text in unwritten.items():
        append(f"in/{name}", text)
    assert sorted(job.run(Until.DRAINED)) == sorted(lines)
    assert job.committed.totals["read"] == len(lines)


@pytest.mark.parametrize("processes", [1, 2])
def test_the_command_is_exact_across_kills(work, processes):
    arguments = ["run", work.write("job.pig", script(storer="PigStorage", options="lateness=0"))]
    (work.folder / "in").mkdir()
    lines = []
    for round in range(2):
        running = work.start(*arguments, "--processes", processes)
        while len(work.lines()) <= round * 200:
            lines += (more := [f"line{len(lines) + n}" for n in range(100)])
            append(f"in/{len(lines) % 700}", "".join(f"{line}\n" for line in more))
            eventually((work.folder / "out").exists)
            eventually(lambda sent=lines: status("job")["counts"]["read"] == len(sent))
        lines.append(f"last{round}")
        append("in/0", f"{lines[-1]}\n")
        running.send_signal(signal.SIGKILL)
        running.wait()
    work.command(*arguments, "--drain")
    assert sorted(work.lines()) == sorted(lines)


@pytest.mark.parametrize(
    ("load", "complaint"),
    [
        ("'absent' USING FileStream('follow=true')", "no file or folder absent"),
        ("'in' USING FileStream('follow=yes')", "follow cannot be"),
        ("'in' USING FileStream('lost=skip')", "only for files with follow=true"),
        ("'in' USING KafkaLoader('follow=true')", "only for files"),
        ("'memory://in' USING FileStream('follow=true')", "only for local files"),
    ],
)
def test_refusals(work, load, complaint):
    with pytest.raises(PigstreamError, match=complaint):
        work.run(f"a = LOAD {load}; DUMP a;", drain=True)
