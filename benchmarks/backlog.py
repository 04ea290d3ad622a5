"""Time and peak memory on a backlog, and on one ten times as large. Linux only.

python -m benchmarks.backlog [--rows N] [--kafka HOST:PORT] [--job NAME] [--shape NAME]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import polars as pl

from benchmarks import usage, workloads
from tests.support import services
from tests.support.broker import Broker

LOAD = """
    events = LOAD '$source' USING KafkaLoader('format=json')
             AS (ad_id:chararray, event_type:chararray, user_id:chararray, event_time:long);
"""
STORE = "STORE out INTO 'out' USING JsonStorage();"
# Each writes a field n, and what these add up to is known.
JOBS = {
    "combining": "out = FOREACH (GROUP events BY ad_id) GENERATE group, COUNT(events) AS n;",
    "row-wise": "out = FOREACH events GENERATE *, 1 AS n;",
}
SHAPES = {"spread": 100_000, "one-batch": 10**12}
"""Records in each second of their timestamps."""
SAMPLE_ROWS = 250_000


def fill(broker, rows, per_second):
    topic = broker.topic(workloads.PARTITIONS)
    values = workloads.generate("ads", SAMPLE_ROWS, 1)["value"].to_list()
    times = (workloads.START_MS + i * 1000 // per_second for i in range(rows))
    broker.send(topic, ((t, values[i % SAMPLE_ROWS]) for i, t in enumerate(times)))
    return topic


def measure(broker, topic, rows, job):
    """Seconds, and the most memory that the job's processes held at one moment."""
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "job.pig")
        script.write_text(LOAD + JOBS[job] + STORE)
        command = [sys.executable, "-m", "pigstream", "run", script, f"-psource={topic}"]
        command += ["--kafka", broker.address, "--until-caught-up"]
        start, peak = time.perf_counter(), 0
        with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE) as process:
            while process.poll() is None:
                peak = max(peak, usage.memory(process.pid))
                time.sleep(0.05)
            seconds = time.perf_counter() - start
            if process.returncode:
                sys.exit(process.stderr.read().decode())
        written = pl.scan_ndjson(f"{folder}/out/part-*").select(pl.sum("n"))
        if written.collect(engine="streaming").item() != rows:
            sys.exit(f"the {job} job wrote wrong rows")
    return seconds, peak


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--kafka", help="a broker to use in place of a new one")
    parser.add_argument("--job", choices=JOBS)
    parser.add_argument("--shape", choices=SHAPES)
    options, missed = parser.parse_args(), False
    with ExitStack() as stack:
        given = options.kafka and services.Server(options.kafka, None)
        broker = Broker(given or stack.enter_context(services.kafka()))
        for shape in [options.shape] if options.shape else SHAPES:
            sizes = (options.rows, 10 * options.rows)
            topics = {fill(broker, rows, SHAPES[shape]): rows for rows in sizes}
            for job in [options.job] if options.job else JOBS:
                (s1, m1), (s10, m10) = (measure(broker, *each, job) for each in topics.items())
                print(
                    f"{job:9} {shape:9}  {s1:5.1f} s -> {s10:5.1f} s ({s10 / s1:4.1f}x)  "
                    f"{m1 >> 20:4} MiB -> {m10 >> 20:4} MiB ({m10 / m1:.2f}x)",
                    flush=True,
                )
                missed |= s10 > 11 * s1 or m10 > 1.2 * m1
            for deleted in broker.admin.delete_topics(list(topics)).values():
                deleted.result()
    sys.exit("over 11 times the time, or 1.2 times the memory" if missed else 0)


if __name__ == "__main__":
    main()
