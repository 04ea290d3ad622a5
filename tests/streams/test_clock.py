"""When batches close. Batches are ten seconds long, lateness is 1 s, and times are in seconds."""

from collections import Counter

from pigstream.model.connectors import Timing
from pigstream.runtime.clock import Clock
from pigstream.topology.lanes import Cursor, Lane
from pigstream.topology.tasks import Progress, Report

NOW = 5000


class Job:
    def __init__(self, idle=0):
        timing = Timing(live=True, timed=True, lateness=1000, idle=idle)
        lanes = [Lane(name, name, 0, timing, Cursor("", 0), 0, None, None) for name in "ab"]
        self.clock = Clock(10_000, lanes, None, NOW * 1000)
        self.newest = {"a": None, "b": None}

    def at(self, seconds, caught_up="", missed=0, rounds=2, **newest):
        """The first open batch, once readers have reported this and heard of the new floor."""
        now = int((NOW + seconds) * 1000)
        self.newest |= {name: int(time * 1000) for name, time in newest.items()}
        counts = Counter(read=len(newest) + missed, missed=missed)
        for _ in range(rounds):
            lanes = {
                name: Progress(1, time, now if name in caught_up else None, self.clock.floor)
                for name, time in self.newest.items()
            }
            self.clock.observe(Report(lanes, counts=counts), now)
        return self.clock.closed


def test_a_batch_closes_when_every_partition_is_past_its_end_and_the_lateness():
    job = Job()
    assert job.at(0, a=35, b=10.9) == 0
    assert job.at(0, b=11) == 1


def test_a_slow_partition_holds_the_batch_open_however_long():
    job = Job()
    assert job.at(0, a=35, b=5) == 0
    assert job.at(1000, caught_up="a") == 0
    assert "rows of b" in job.clock.waiting_for()


def test_an_idle_partition_is_waited_for_just_the_lateness():
    job = Job()
    assert job.at(0, caught_up="b", a=35) is None
    assert job.at(0.9, caught_up="b") is None
    assert job.at(1, caught_up="b") == 3


def test_nothing_closes_on_an_idle_partition_until_its_reader_has_heard():
    job = Job()
    job.at(0, caught_up="b", a=35, b=5)
    assert job.at(1, caught_up="b", rounds=1) == 0
    assert job.at(1, caught_up="b", rounds=1) == 3


def test_when_all_are_quiet_time_runs_on_at_wall_clock_speed():
    job = Job()
    job.at(0, caught_up="ab", a=35, b=35)
    assert job.at(5.9, caught_up="ab") == 3
    assert job.at(6, caught_up="ab") == 4
    assert job.at(26, caught_up="ab") == 6


def test_time_runs_on_only_after_idle():
    waits, never = Job(idle=60_000), Job(idle=None)
    for job in (waits, never):
        job.at(0, caught_up="ab", a=35, b=35)
    assert [waits.at(seconds, caught_up="ab") for seconds in (65, 66)] == [3, 4]
    assert never.at(10_000, caught_up="ab") == 3


def test_a_trickle_of_old_rows_does_not_stop_time():
    job = Job()
    job.at(0, caught_up="ab", a=35, b=35)
    assert [job.at(seconds, caught_up="ab", missed=1) for seconds in range(5, 20, 5)] == [3, 4, 4]


def test_time_never_passes_the_wall_clock_or_goes_back_with_it():
    job = Job()
    job.at(0, caught_up="ab", a=NOW, b=NOW)
    assert job.at(10.9, caught_up="ab") == NOW // 10
    assert job.at(11, caught_up="ab") == NOW // 10 + 1
    assert job.at(-3600, caught_up="ab") == NOW // 10 + 1


def test_a_readers_word_from_before_the_wall_clock_stepped_back_is_not_an_hour_of_quiet():
    job = Job()
    job.at(0, caught_up="ab", a=35, b=35)
    stale = {name: Progress(1, 35_000, NOW * 1000, job.clock.floor) for name in "ab"}
    job.clock.observe(Report(stale), (NOW - 3600) * 1000)
    assert job.at(-3600, caught_up="ab") == 3


def test_only_partitions_that_run_ahead_of_one_with_rows_are_paused():
    job = Job()
    job.at(0, a=500, b=5)
    assert job.clock.ahead() == {"a"}
    job.at(0, caught_up="b")
    assert not job.clock.ahead()


def test_a_source_that_falls_silent_is_not_called_caught_up():
    job = Job(idle=None)
    job.at(0, caught_up="ab", a=5, b=5)
    assert job.clock.waiting_for().startswith("caught up")
    job.clock.observe(Report(), (NOW + 60) * 1000)
    assert "has been silent since" in job.clock.waiting_for()
