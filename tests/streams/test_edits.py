"""A script may change between runs. Each input file is one batch."""

import json

import pytest

from pigstream import PigstreamError
from pigstream.api.stored import open_job
from tests.support.captured import Captured

LOAD = "e = LOAD 'in' USING FileStream() AS (k:chararray, v:long);"
WINDOW = "STORE e INTO 'w' USING WindowStore(); r = LOAD 'w,{}' USING WindowStore();"
OUT = "STORE a INTO 'out' USING KafkaStorage({});"


class Job:
    def __init__(self, work, monkeypatch):
        self.work, self.output, self.batches = work, Captured(monkeypatch), 0
        monkeypatch.setattr("pigstream.topology.state.keeper.SPARE_ROWS", 0)

    def run(self, script, *batches):
        """What it writes in these batches."""
        first = self.batches
        for rows in batches:
            self.work.write(f"in/{self.batches:03}", rows)
            self.batches += 1
        self.work.run(script, name="job", until_caught_up=True)
        records = self.output.records("out")
        return sorted((b - first, value or f"-{key}") for b, key, value in records if b >= first)

    def fates(self, script):
        self.work.write("job.pig", script)
        done = self.work.command("check", "job.pig", "--state", ".pigstream", "--format", "json")
        return {x["what"]: (x["fate"], x["detail"]) for x in json.loads(done.stdout)["state"]}


@pytest.fixture
def job(work, monkeypatch):
    return Job(work, monkeypatch)


def totals(values, range="*,0", rows="r", before=""):
    grouped = f"a = FOREACH (GROUP {rows} BY k) GENERATE group, {values};"
    return LOAD + WINDOW.format(range) + before + grouped + OUT.format("")


def test_running_values_outlast_edits_that_add_drop_and_rename(job):
    job.run(totals("SUM($1.v), COUNT($1)"), *[[("a", 5), ("a", 1)]] * 3)
    edited = totals("MAX($1.v), SUM($1.v), WINDOW_FULL('r')", rows="x", before="x = r;")
    fates = job.fates(edited)
    assert fates["running values of a"][1].startswith("the new aggregates see only")
    assert fates["some running values of w"][0] == "dropped"
    assert job.run(edited, [("a", 2)]) == [(0, "a 2 20 false")]
    assert job.run(edited, [("a", 1)]) == [(0, "a 2 21 false")]
    assert job.run(totals("SUM($1.v)"), [("b", 1)]) == [(0, "a 21"), (0, "b 1")]


@pytest.mark.parametrize(
    "edited",
    [
        totals("SUM($1.v)", rows="(FILTER r BY v > 1)"),
        totals("SUM($1.v)").replace("BY k", "BY v"),
        totals("SUM($1.v), FLATTEN($1.v)"),
    ],
)
def test_an_edit_that_needs_the_rows_behind_running_values_is_refused(job, edited):
    job.run(totals("SUM($1.v)"), *[[("a", 5), ("a", 1)]] * 3)
    with pytest.raises(PigstreamError, match="rows behind its running values are gone"):
        job.run(edited)
    assert job.run(totals("SUM($1.v)"), [("a", 1)]) == [(0, "a 19")]


def test_a_longer_range_sees_what_was_retained_and_says_when_it_is_full(job):
    for value in range(1, 6):
        job.run(totals("SUM($1.v)", "-1,0"), [("a", value)])
    longer = totals("SUM($1.v), WINDOW_FULL('r')", "-3,0")
    assert "r will be full in 1 batches" in job.fates(longer)["state w"][1]
    assert job.run(longer, [("a", 6)], [("a", 7)]) == [(0, "a 15 false"), (1, "a 22 true")]


def test_a_snapshot_of_a_finite_range_is_not_used_after_an_edit(job, monkeypatch):
    monkeypatch.setattr("pigstream.topology.state.snapshots.QUICK_ROWS", 0)
    script = totals("SUM($1.v)", "-9,0", "(FILTER r BY v IN (1, 2))")
    assert job.run(script, *[[("a", 1), ("a", 3)]] * 4)[-1] == (3, "a 4")
    assert job.run(script.replace("(1, 2)", "(1, 3)"), [("a", 1)]) == [(0, "a 17")]


TABLE = LOAD + "STORE {} INTO 't' USING StateStore({}); a = LOAD 't' USING StateStore();"


def test_a_table_gains_fields_and_a_longer_ttl_brings_nothing_back(job):
    out = "a = FOREACH (JOIN e BY k, a BY k) GENERATE $2..;" + OUT.format("")
    job.run(TABLE.format("e", "'key=k', 'ttl=1s'") + out, [("a", 1)], [("c", 2)], [("b", 3)])
    edited = TABLE.format("(FOREACH e GENERATE k, v, v * 2 AS w)", "'key=k', 'ttl=1h'") + out
    assert "w will be null" in job.fates(edited)["state t"][1]
    both = [("a", 4), ("b", 5)]
    assert job.run(edited, both, both) == [(0, "b 3 "), (1, "a 4 8"), (1, "b 5 10")]


@pytest.mark.parametrize(("gap", "written"), [("2s", [(0, "b 1")]), ("9s", [])])
def test_another_gap_neither_loses_a_session_nor_repeats_one(job, gap, written):
    script = LOAD + (
        "STORE e INTO 's' USING SessionStore('key=k', 'gap={}');"
        "a = FOREACH (LOAD 's' USING SessionStore()) GENERATE key, COUNT(rows);" + OUT.format("")
    )
    assert job.run(script.format("3s"), [("a", 1)], [("b", 1)], [], [("z", 1)]) == [(3, "a 1")]
    assert job.run(script.format(gap), [("z", 1)]) == written
    job.work.run(script.format(gap), name="job")
    assert sorted(value for _, _, value in job.output.records("out")) == ["a 1", "b 1", "z 2"]


def test_changes_are_from_the_last_write_whatever_script_made_it(job):
    def script(rows):
        return totals("SUM($1.v)", "-9,0", rows).replace(
            "Storage()", "Storage('key=group', 'emit=changes')"
        )

    job.run(script("r"), [("a", 1), ("b", 2), ("c", 1), ("c", 2)])
    assert job.run(script("(FILTER r BY v > 1)"), [("d", 2)]) == [(0, "-a"), (0, "c 2"), (0, "d 2")]
    assert job.run(script("(FILTER r BY v > 1)"), [("d", 1)]) == []
    with pytest.raises(PigstreamError, match="changes went to kafka:out by group"):
        job.run(script("r").replace("key=group", "key=$1"))


def test_what_is_written_once_is_not_written_again_under_another_alias(job):
    job.work.write("side", "x\n")
    script = LOAD + "STORE e INTO 'w' USING WindowStore(); a = LOAD 'side';" + OUT.format("")
    assert job.run(script, [("a", 1)]) == [(0, "x")]
    assert job.run(script.replace("a =", "b =").replace("STORE a", "STORE b"), [("a", 1)]) == []


def test_state_that_a_script_leaves_out_is_there_when_it_comes_back(job):
    script = TABLE.format("e", "'key=k'") + "a = JOIN e BY k, a BY k;" + OUT.format("")
    job.run(script, [("a", 1)])
    without = LOAD + "a = e;" + OUT.format("")
    assert job.fates(without)["state t"][0] == "unused"
    job.run(without, [("a", 2)])
    assert job.run(script, [("a", 3)]) == [(0, "a 3 a 1")]


def test_the_names_of_running_values_are_part_of_the_stored_format(job):
    rows = "(FILTER r BY v > 0 AND LOWER(k) != 'x')"
    job.run(totals("SUM($1.v), MAX($1.v), AVG($1.v)", rows=rows), [("a", 5)] * 9)
    with open_job("job") as journal:
        (running,) = journal.progress["state"]["named"]["w"]["running"].values()
    assert running == {
        "rows": "98f44946f73b02df272f",
        "aggregates": ["2026aca58bfa665840d2", "724e004e26e6b84e368b", "dff69d1133b6a0118252"],
    }
