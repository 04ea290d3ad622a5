"""A live job with ever-new keys: its memory, state and CPU time for each batch. Linux only.

python -m benchmarks.soak [--minutes 30] [--users 100] [--kafka HOST:PORT]
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import polars as pl

from benchmarks import usage
from tests.support import services
from tests.support.broker import Broker

SCRIPT = Path(__file__).resolve().parent / "jobs/soak.pig"
CLICKS = 3  # by each user, a second apart
WARM_UP = 60  # seconds, after which every kind of state is forgetting as fast as it learns
GROWTH = {"memory MiB": 1.1, "state MiB": 1.2, "CPU ms a batch": 1.3}
"""The most that the last fifth may be, in second fifths."""


def feed(broker, topic, second, seconds, users):
    cohorts = range(max(0, second - CLICKS + 1), min(second + 1, seconds))
    clicks = (
        json.dumps({"user": f"user-{cohort}-{number}", "page": f"/page/{second}"})
        for cohort in cohorts
        for number in range(users)
    )
    now = int(time.time() * 1000)
    broker.send(topic, ((now, click) for click in clicks))


def soak(broker, folder, seconds, users):
    """A sample for each second. A batch is a second too."""
    source, sink = broker.topic(2), broker.topic(2)
    command = [sys.executable, "-m", "pigstream", "run", SCRIPT, "--kafka", broker.address]
    command += [f"-psource={source}", f"-psink={sink}", "--state", "state"]
    samples, start = [], time.monotonic()
    with subprocess.Popen(command, cwd=folder) as job:
        try:
            for second in range(seconds + CLICKS - 1):
                feed(broker, source, second, seconds, users)
                time.sleep(max(0, start + second + 1 - time.monotonic()))
                if job.poll() is not None:
                    sys.exit("the job ended")
                disk = sum(file.stat().st_size for file in folder.glob("state/*"))
                used = (
                    usage.memory(job.pid) / 2**20,
                    disk / 2**20,
                    usage.cpu_seconds(job.pid) * 1000,
                )
                samples.append(used)
        finally:
            job.terminate()
    subprocess.run([*command, "--drain"], cwd=folder, check=True)
    check(broker.messages(sink), folder, seconds * users)
    return pl.DataFrame(samples, list(GROWTH), orient="row")


def check(changes, folder, users):
    counts = {}
    for message in changes:
        counts.setdefault(message.key(), []).append(json.loads(message.value() or "{}").get("n"))
    fresh, lengths = (pl.read_ndjson(folder / name / "part-*") for name in ("fresh", "lengths"))
    right = {
        "changes": len(counts) == users
        and all(max(ns[:-1]) == CLICKS and ns[-1] is None for ns in counts.values()),
        "new users": fresh.height == fresh["user"].n_unique() == users,
        "sessions": lengths.height == lengths["user"].n_unique() == users
        and (lengths["n"] == CLICKS).all(),
    }
    if wrong := [name for name, good in right.items() if not good]:
        sys.exit(f"wrong rows: {', '.join(wrong)}")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--users", type=int, default=100, help="new ones each second")
    parser.add_argument("--kafka", help="a broker to use in place of a new one")
    options = parser.parse_args()
    if (seconds := int(options.minutes * 60)) < 2 * WARM_UP:
        parser.error("it takes two minutes at least")
    with ExitStack() as stack:
        given = options.kafka and services.Server(options.kafka, None)
        broker = Broker(given or stack.enter_context(services.kafka()))
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        samples = soak(broker, folder, seconds, options.users)
    steady = samples.with_columns(pl.col("CPU ms a batch").diff())[WARM_UP:seconds]
    fifth = (pl.int_range(pl.len()) * 5 // pl.len() + 1).alias("fifth")
    table = steady.group_by(fifth, maintain_order=True).mean()
    print(f"{seconds * options.users:,} users; all rows are right. After the first minute:")
    print(*(f"{name:>15}" for name in table.columns))
    for row in table.iter_rows():
        print(*(f"{round(value, 1):15}" for value in row))
    if grown := [name for name, most in GROWTH.items() if table[name][4] > most * table[name][1]]:
        sys.exit(f"not flat: {', '.join(grown)}")


if __name__ == "__main__":
    main()
