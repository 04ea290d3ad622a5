"""Exactly once, however often the job is killed."""

import random
import time
from contextlib import closing

import numpy as np

from pigstate.journal import Journal
from pigstate.sqlite import SqliteStore
from tests.support.broker import eventually

# The UDF draws the job out, so that one input lasts through every kill.
UDFS = """
    import time

    @outputSchema("text:chararray")
    def slowly(text):
        if text.endswith("00"):
            time.sleep(PAUSE)
        return text
"""
SCRIPT = """
    REGISTER '$udfs' USING python;
    lines = LOAD '$source' USING KafkaLoader('lateness=300ms') AS (line:chararray, padding);
    words = FOREACH lines GENERATE FLATTEN(TOKENIZE(slowly(line))) AS word;
    STORE words INTO 'seen' USING WindowHbaseStore('f');
    past  = LOAD 'seen,-20,-1' USING WindowHbaseStore('f') AS (word, before);
    total = FOREACH (GROUP past ALL) GENERATE SUM(past.before) AS n;
    now   = FOREACH (GROUP words BY word) GENERATE group AS word, COUNT(words) AS n;
    rows  = FOREACH (JOIN now BY word LEFT, past BY word)
            GENERATE BATCH_ID(), now::word, n, before, total.n AS total;
    STORE rows INTO '$sink' USING KafkaStorage();
"""


def committed(work):
    with closing(SqliteStore(work.folder / ".pigstream/killed.sqlite")) as store:
        return Journal(store).progress.get("next")


def test_kill_9_at_random_moments(work, broker, kills=6):
    rng, count = np.random.default_rng(kills), 400_000 + 40_000 * kills
    times = 1_700_000_000_000 + np.arange(count) + rng.integers(-400, 1, count)  # some are late
    words = rng.integers(0, 1000, (count, 2)).tolist()
    lines = (f"w{a} w{b:03}\t{'x' * 200}" for a, b in words)
    source, calm, rough = broker.topic(4), broker.topic(2), broker.topic(2)
    broker.send(source, zip(times.tolist(), lines, strict=True))

    def command(name, sink, pause):
        udfs = work.write(f"{name}.py", UDFS.replace("PAUSE", str(pause)))
        values = [f"source={source}", f"sink={sink}", f"udfs={udfs}"]
        options = ["--name", name, "--kafka", broker.address, "--until-caught-up"]
        return ["run", work.write("job.pig", SCRIPT), *options, *(f"-p{v}" for v in values)]

    work.command(*command("undisturbed", calm, 0))

    chance, after_a_commit = random.Random(kills), 0
    for kill in range(kills):
        before = committed(work)
        job = work.start(*command("killed", rough, 0.002), "--processes", chance.choice([1, 2]))
        if kill % 3:
            eventually(lambda: committed(work) != before or job.poll() is not None)  # noqa: B023
        time.sleep(chance.uniform(0, 0.15 if kill % 3 else 1.5))
        assert job.poll() is None, f"the job ended before kill {kill}: {job.log.read_text()}"
        job.kill()
        job.wait()
        after_a_commit += committed(work) != before
    work.command(*command("killed", rough, 0))

    assert after_a_commit >= kills / 2
    expected = broker.lines(calm)
    assert len(expected) > count / 2
    assert broker.lines(rough) == expected
