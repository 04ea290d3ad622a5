"""Batches and time, through the real coordinator on a fake clock. Batches are ten seconds long."""

import logging
import random
from collections import Counter

import pytest

from pigstate.journal import Journal
from pigstream.runtime import spans
from pigstream.runtime.settings import Until
from tests.support.scripted import World

DAY = 86_400
TEN = "SET batch.interval '10s';"
COPY = """
    a = LOAD 'a' USING KafkaLoader({}) AS (k:chararray);
    b = FOREACH a GENERATE BATCH_ID(), k;
    STORE b INTO 'out' USING KafkaStorage();
"""
WINDOW = """
    a = LOAD 'a' USING KafkaLoader({}) AS (k:chararray);
    STORE a INTO 'w' USING WindowStore();
    w = LOAD 'w,-1,0' USING WindowStore();
    b = FOREACH (GROUP w BY k) GENERATE BATCH_ID(), group, COUNT(w);
    STORE b INTO 'out' USING KafkaStorage();
"""
TWO = """
    a = LOAD 'a' USING KafkaLoader({}) AS (k:chararray);
    b = LOAD {} AS (k:chararray);
    c = FOREACH (UNION a, b) GENERATE BATCH_ID(), k;
    STORE c INTO 'out' USING KafkaStorage();
"""


@pytest.fixture
def world(work, monkeypatch):
    worlds = []

    def make(script, partitions="a0", now=100):
        worlds.append(World(work.folder / str(len(worlds)), monkeypatch, script, partitions, now))
        return worlds[-1]

    yield make
    for made in worlds:
        made.close()


def test_idle_partitions_are_waited_for_just_the_lateness_and_are_named(world):
    job = world(TEN + COPY.format("'idle=never'"), "a0 a1 a2 a3", now=200).start()
    for partition in ("a0", "a1", "a2"):
        job.send(partition, (105, partition), (111, "next"))
    assert job.after(0.9) == []
    assert job.after(0.1) == ["10 a0", "10 a1", "10 a2"]
    job.send("a0", (112, "more"))
    job.after(0.5)
    assert [p.name for p in job.committed.pulse.partitions if p.idle] == ["a1", "a2", "a3"]


@pytest.mark.parametrize(("options", "wait"), [("", 8), ("'idle=30s', 'lateness=2s'", 39)])
def test_the_last_window_comes_out_once_after_traffic_stops(world, options, wait):
    job = world(TEN + WINDOW.format(options), now=103).start()
    job.send("a0", *((100 + n, "k") for n in range(4)))
    assert job.after(wait - 0.1) == []
    assert job.after(0.1) == ["10 k 4"]
    assert job.after(1000, step=100) == ["10 k 4", "11 k 4"]


def test_a_time_field_waits_five_seconds_and_idles_after_a_minute(world):
    job = world(TEN + COPY.format("'time=k'"), now=5000).start()
    job.send("a0", (0, 105_000), (0, 114_900))
    assert job.after(60) == []
    assert job.after(0.1) == ["10 105000"]


@pytest.mark.parametrize("backlog", [False, True])
@pytest.mark.parametrize("before", [0, 1])
def test_a_row_dated_a_day_ahead_makes_no_other_late(world, backlog, before):
    job = world(TEN + COPY.format(""), now=3 * DAY if backlog else 100)
    rows = [(100 + 10 * n, "good") for n in range(10)]
    rows.insert(before, (100 + DAY, "stray"))
    if backlog:
        job.send("a0", *rows)
        job.rates["a0"] = 1
    job.start()
    for row in rows * (not backlog):
        job.send("a0", row)
        job.after(10 * (row[1] == "good"), step=5)
    out = job.after(30, step=5)
    assert [row for row in out if "good" in row] == [f"{10 + n} good" for n in range(10)]
    assert (len(out), job.committed.totals["late"]) == (11, 1)


def test_a_partition_that_is_out_of_reach_is_not_idle(world, caplog):
    job = world(TEN + COPY.format(""), "a0 a1", now=500).start()
    job.send("a0", (100, "a"), (150, "b"))
    job.send("a1", (101, "slow"), (150, "c"))
    job.rates["a1"] = 0
    with caplog.at_level(logging.INFO, "pigstream"):
        assert job.after(600, step=30) == []
    assert set(caplog.messages) == {"waiting for the rows of a1 from offset 0"}
    assert len(caplog.messages) < 6
    job.rates["a1"] = 1
    assert job.after(0) == ["10 a", "10 slow"]
    assert job.committed.totals.keys() == {"read", "written"}


def test_late_rows_and_rows_that_miss_their_batch_are_kept_and_counted(world):
    job = world(TEN + COPY.format(""), "a0 a1", now=500).start()
    job.send("a0", (125, "a"), (100, "late"), (None, "timeless"))
    job.after(2)
    job.send("a1", (100, "missed"))
    assert job.after(10) == ["12 a", "12 late", "12 timeless", "12 missed"]
    assert job.committed.totals == {"read": 4, "late": 2, "missed": 1, "written": 4}


def test_windows_that_were_open_at_a_kill_close_once_without_their_keys(world):
    job = world(TEN + WINDOW.format(""), now=112).start()
    job.send("a0", (105, "old"), (112, "old"))
    assert job.after(2) == ["10 old 1"]
    job.start()
    job.send("a0", (114, "new"))
    assert sorted(job.after(60, step=5)) == [
        *("10 old 1", "11 new 1", "11 old 2", "12 new 1", "12 old 1")
    ]
    assert job.committed.totals["read"] == 3


def test_skewed_partitions_give_the_batch_answer_in_bounded_memory(world, monkeypatch):
    """A day in which one partition has 100 times the rows, so the other races ahead in time."""
    monkeypatch.setattr(spans.Spans, "crowded", property(lambda self: self._size() > 500))
    job = world("SET batch.interval '1m';" + COPY.format(""), "a0 a1", now=2 * DAY)
    rows = {"a0": [n * 0.54 for n in range(160_000)], "a1": [n * 54 for n in range(1600)]}
    for partition, times in rows.items():
        job.send(partition, *((time, partition) for time in times))
    job.rates.update(a0=4000, a1=200)
    leads, accept = [], spans.Spans.accept

    def noting(self, report):
        leads.append(report.lanes["a1"].newest - report.lanes["a0"].newest)
        accept(self, report)

    monkeypatch.setattr(spans.Spans, "accept", noting)
    expected = [f"{round(time * 1000) // 60_000} {p}" for p in rows for time in rows[p]]
    assert Counter(job.run(Until.DRAINED)) == Counter(expected)
    assert max(leads) <= (200 * 54 + 120) * 1000  # one read, however long the replay
    assert job.clock() == 2 * DAY * 1000


def test_a_clock_that_steps_back_reopens_nothing(world):
    job = world(TEN + COPY.format(""), "a0 a1", now=5000).start()
    job.send("a0", (5000, "a"))
    assert job.after(25, step=5) == ["500 a"]
    job.after(-3600)
    job.send("a1", (job.clock() / 1000, "b"))
    job.after(20, step=5)
    assert job.committed.next == 502
    assert job.after(3600, step=600) == ["500 a", "502 b"]


def test_an_idle_job_seldom_commits(world, monkeypatch):
    job = world(WINDOW.format(""), "a0 a1").start()
    job.send("a0", (100, "a"))
    job.after(10, step=1)
    commits, commit = [], Journal.commit
    monkeypatch.setattr(Journal, "commit", lambda *given: commits.append(commit(*given)))
    job.after(60, step=0.1)
    assert 1 <= len(commits) <= 12


def test_each_source_has_its_own_lateness(world):
    script = TWO.format("'idle=never'", "'b' USING KafkaLoader('lateness=20s')")
    job = world(TEN + script, "a0 b0", now=500).start()
    job.send("a0", (105, "a"), (112, "next"))
    assert job.after(19) == []
    job.send("b0", (109, "b"), (101, "in time"))
    assert sorted(job.after(1)) == ["10 a", "10 b", "10 in time"]


def test_a_file_beside_a_topic_keeps_its_times_and_cannot_take_time_past_the_wall_clock(
    world, work
):
    work.write("file", [(900_000,), (50_000,), (105_000,)])
    job = world(TEN + TWO.format("", "'file' USING FileStream('time=k')"), now=101).start()
    assert job.after(3, step=1) == ["5 50000"]
    job.send("a0", (104, "live"))
    job.after(2, step=1)
    job.start()
    assert sorted(job.after(10, step=1)) == ["10 105000", "10 live", "5 50000"]
    assert job.after(800, step=100)[3:] == ["90 900000"]
    assert job.committed.totals == {"read": 4, "written": 4}


def test_files_without_times_come_before_a_topic(world, work):
    work.write("in/1", "x\n")
    work.write("in/2", "y\n")
    job = world(TEN + TWO.format("", "'in' USING FileStream()"), now=200)
    job.send("a0", (105, "live"))
    assert job.run(Until.DRAINED) == ["0 x", "1 y", "10 live"]


def test_a_pause_waits_five_seconds_at_most_and_a_drain_empties_the_ranges(world):
    job = world(TEN + WINDOW.format(""), now=104)
    job.send("a0", (95, "a"), (103, "b"))
    assert job.run(Until.CAUGHT_UP) == ["9 a 1"]
    assert (job.clock(), job.job.counts["open"]) == (104_000, 1)
    job.clock.time = 105_000
    assert sorted(job.run(Until.CAUGHT_UP)[1:]) == ["10 a 1", "10 b 1"]
    assert job.clock() == 110_000
    assert job.run(Until.DRAINED)[3:] == ["11 b 1"]
    assert len(job.run(Until.DRAINED)) == 4


def test_idling_closes_a_short_batch_of_rows_but_a_pause_does_not(world):
    job = world("SET batch.rows 3;" + COPY.format(""), "a0 a1")
    job.send("a0", *((None, k) for k in "abcd"))
    assert job.run(Until.CAUGHT_UP) == ["0 a", "0 b", "0 c"]
    job.start().send("a1", (5, "e"))
    assert len(job.after(0.9)) == 3
    assert job.after(0.1)[3:] == ["1 d", "1 e"]
    job.after(100)
    job.send("a0", *((None, k) for k in "fgh"))
    assert job.after(0)[5:] == ["2 f", "2 g", "2 h"]
    assert job.committed.totals == {"read": 8, "written": 8}


def test_windows_slide_over_batches_of_rows_and_a_drain_empties_them(world):
    job = world("SET batch.rows 2;" + WINDOW.format(""))
    job.send("a0", *[(5, "k")] * 4)
    assert job.run(Until.CAUGHT_UP) == ["0 k 2", "1 k 4"]
    assert job.run(Until.DRAINED)[2:] == ["2 k 2"]


def own_batches(log, lateness):
    """Each row's batch by the manual's rules, and how many rows are late."""
    batches, late, newest = {}, 0, log[0][0]
    for (time, name), (following, _) in zip(log, [*log[1:], (None, None)], strict=True):
        stray = time > newest + 60 and following is not None and following < time - 60
        if stray or time < newest - lateness:
            time, late = newest - lateness, late + 1
        batches[name], newest = time // 10, max(newest, time)
    return batches, late


def random_rows(chance, partitions, strays):
    """In order of arrival: the wall clock, a partition, the row's time and its name."""
    rows, wall, disorder = [], 1000, chance.choice([0, 2, 20])
    for number in range(chance.randint(1, 30)):
        wall += chance.choice([0, 0, 1, 1, 4, 15, 100])
        partition = chance.choice(partitions)
        ahead = strays and sum(row[1] == partition for row in rows) > 2 and chance.random() < 0.15
        time = wall + 5000 if ahead else wall - chance.randint(0, disorder)
        rows.append((wall, partition, time, f"r{number}"))
    return rows


@pytest.mark.parametrize("live", [False, True], ids=["replay", "live"])
@pytest.mark.parametrize("seed", range(25))
def test_any_run_gives_the_batches_that_the_rules_do(world, seed, live):
    chance = random.Random(seed)
    lateness = {topic: chance.choice([0, 1, 5, 30]) for topic in "ab"}
    partitions = [f"{topic}{n}" for topic in "ab" for n in range(chance.randint(1, 3))]
    rows = random_rows(chance, partitions, strays=not live)
    options = {topic: f"'lateness={seconds}s'" for topic, seconds in lateness.items()}
    script = TWO.format(options["a"], f"'b' USING KafkaLoader({options['b']})")
    job = world(TEN + script, " ".join(partitions), now=1000 if live else DAY)
    job.rates.update({partition: chance.choice([1, 2, 5, 100]) for partition in partitions})

    for _, partition, *row in rows * (not live):
        job.send(partition, row)
    job.start()
    for wall, partition, *row in rows:
        if live:
            job.clock.time = wall * 1000
            job.turn(chance.randint(0, 2))
            job.send(partition, row)
        job.turn(chance.randint(0, 2))
        if chance.random() < 0.15:
            job.start()
    found = [line.split() for line in job.run(Until.DRAINED)]

    expected, late = {}, 0
    for partition in {row[1] for row in rows}:
        log = [row[2:] for row in rows if row[1] == partition]
        batches, count = own_batches(log, lateness[partition[0]])
        expected, late = expected | batches, late + count
    totals = Counter(job.committed.totals)
    assert sorted(name for _, name in found) == sorted(expected)
    assert all(int(batch) >= expected[name] for batch, name in found)
    assert sum(int(batch) != expected[name] for batch, name in found) == totals["missed"]
    assert (totals["read"], totals["written"], totals["late"]) == (len(rows), len(rows), late)
    assert live or not totals["missed"]


@pytest.mark.parametrize("seed", range(10))
def test_batches_of_rows_are_exact_across_partitions_files_and_kills(world, work, seed):
    chance = random.Random(seed)
    size, names = chance.choice([1, 3, 700]), [f"f{n}" for n in range(chance.choice([4, 1500]))]
    work.write("file", [(name,) for name in names])
    script = f"SET batch.rows {size};" + TWO.format("", "'file' USING FileStream()")
    job = world(script, "a0 a1 a2").start()
    for number in range(25):
        names.append(f"r{number}")
        job.send(chance.choice(list(job.logs)), (chance.randint(0, 99), names[-1]))
        job.turn(chance.randint(0, 1))
        if chance.random() < 0.3:
            job.start()
    found = [line.split() for line in job.run(Until.DRAINED)]
    assert sorted(name for _, name in found) == sorted(names)
    assert [int(batch) for batch, _ in found] == [n // size for n in range(len(names))]
    assert job.committed.totals["read"] == len(names)
