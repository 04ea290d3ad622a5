"""Edits between runs, on the real broker."""

import json

import pytest

from pigstate.sqlite import SqliteStore

OLD = 1_700_000_000_000
SCRIPT = """
    SET batch.interval '1s';
    sales = LOAD '$source' USING KafkaLoader() AS (shop:chararray, amount:long);
    STORE sales INTO 'recent' USING WindowStore();
    STORE sales INTO 'last' USING StateStore('key=shop');
    past   = LOAD 'recent,-9,0' USING WindowStore();
    totals = FOREACH (GROUP past BY shop) GENERATE group, SUM(past.amount);
    STORE totals INTO '$sink' USING KafkaStorage();
"""


class Job:
    def __init__(self, work, broker):
        self.work, self.broker = work, broker
        self.topics = {name: broker.topic() for name in ("source", "sink", "other")}

    def command(self, verb, script, *options, status=0):
        self.work.write("job.pig", script)
        parameters = [f"-p{name}={topic}" for name, topic in self.topics.items()]
        return self.work.command(verb, "job.pig", *parameters, *options, status=status)

    def run(self, script, second, *records, status=0):
        self.broker.send(self.topics["source"], [(OLD + 1000 * second, r) for r in records])
        options = ("--kafka", self.broker.address, "--until-caught-up")
        return self.command("run", script, *options, status=status)

    def lines(self, topic="sink"):
        return self.broker.lines(self.topics[topic])


def test_untouched_state_and_offsets_survive_an_edit_as_check_foretold(work, broker):
    job = Job(work, broker)
    job.run(SCRIPT, 0, "a\t5", "b\t1")
    edited = (
        SCRIPT.replace("past", "before").replace("amount);", "amount), MAX(before.amount);")
        + "large = FILTER sales BY amount > 1; STORE large INTO '$other' USING KafkaStorage();"
        + "STORE large INTO 'large' USING WindowStore();"
    )
    foretold = job.command("check", edited, "--state", ".pigstream", "--format", "json")
    assert {x["what"]: x["fate"] for x in json.loads(foretold.stdout)["state"]} == {
        f"source kafka:{job.topics['source']}": "kept",
        "state recent": "kept",
        "state last": "kept",
        "state large": "new",
    }
    job.run(edited, 1, "a\t2")
    assert job.lines() == ["a\t5", "a\t7\t5", "b\t1", "b\t1\t1"]
    assert job.lines("other") == ["a\t2"]


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("key=shop", "key=amount", "last no longer fits the job's state: its key was shop"),
        ("amount:long", "amount:double", "its amount was long and is now double"),
        ("'1s'", "'2s'", "batches of 1s, and the script of 2s"),
    ],
)
def test_an_edit_that_does_not_fit_is_refused_before_any_write(work, broker, old, new, named):
    job = Job(work, broker)
    job.run(SCRIPT, 0, "a\t5")
    store = SqliteStore(work.folder / ".pigstream/job.sqlite")
    head, edited = store.head(), SCRIPT.replace(old, new)
    checked = job.command("check", edited, "--state", ".pigstream", status=1)
    for refused in (checked, job.run(edited, 1, "a\t2", status=1)):
        assert named in refused.stderr and "start a new job with --name" in refused.stderr
    assert store.head() == head
    store.close()
    job.run(SCRIPT, 2)
    assert job.lines() == ["a\t5", "a\t7"]
