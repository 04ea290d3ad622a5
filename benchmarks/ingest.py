"""JSON from Kafka to Parquet, also with bad records, beside the hand-written loop on `ads`."""

import argparse
import resource
import subprocess
import sys
import tempfile
import time

import polars as pl

from benchmarks import workloads
from benchmarks.timing import HERE, Backlog
from pigstream.api.rejects import rejects
from tests.support import services
from tests.support.broker import Broker

IS_BAD = pl.int_range(pl.len()) % 100 == 37


def ingest(backlog, good):
    """Seconds from start to exit. The files must hold the `good` records, and no others."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "pigstream", "run", HERE / "jobs/ingest.pig"]
        command += ["--kafka", backlog.broker.address, "--state", folder, "--until-caught-up"]
        command += [f"-psource={backlog.topic}", f"-psink={folder}/out"]
        start = time.perf_counter()
        done = subprocess.run(command, stderr=subprocess.PIPE)
        elapsed = time.perf_counter() - start
        if done.returncode:
            sys.exit(done.stderr.decode())
        rows = pl.scan_parquet(f"{folder}/out/part-*").with_columns(
            pl.col("event_time").dt.epoch("ms")
        )
        if not digests(rows, pl.struct(pl.all()).struct.json_encode()).equals(good):
            sys.exit("pigstream wrote wrong rows")
        if sum(1 for _ in rejects("ingest", folder)) != backlog.records.height - len(good):
            sys.exit("pigstream rejected the wrong number of rows")
    return elapsed


def digests(rows, record):
    return rows.select(record.hash()).collect(engine="streaming").to_series().sort()


def measure(broker, count, rounds):
    """The least seconds that each takes, and the least of the processors' time."""
    records, value = workloads.generate("ads", count, seed=1), pl.col("value")
    cut_short = pl.when(IS_BAD).then(value.str.head(100)).otherwise(value)
    clean = Backlog(broker, "ads", records)
    spoiled = Backlog(broker, "ads", records.with_columns(cut_short))
    counts = workloads.expected("ads", records)
    every, good = digests(records.lazy(), value), digests(records.lazy().filter(~IS_BAD), value)
    runs = {
        "by hand": lambda: clean.seconds("by hand", counts),
        "Parquet": lambda: ingest(clean, every),
        "1% bad": lambda: ingest(spoiled, good),
    }
    times = {name: [] for name in runs}
    for _ in range(rounds):
        for name, run in runs.items():
            before = processor_seconds()
            times[name].append((run(), processor_seconds() - before))
    return {name: [min(each) for each in zip(*pairs, strict=True)] for name, pairs in times.items()}


def processor_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=6_000_000, help="a multiple of 40")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with services.kafka() as server:
        sizes = (options.records // 10, options.records)
        small, large = (measure(Broker(server), size, options.rounds) for size in sizes)
    # The extra records over the extra time, which leaves start-up out.
    extra = sizes[1] - sizes[0]
    rates = {name: extra / (large[name][0] - small[name][0]) for name in large}
    for name, beside in zip(rates, ("by hand", "by hand", "Parquet"), strict=True):
        cost = (large[name][1] - small[name][1]) / extra * 1e6
        share = f"{rates[name] / rates[beside]:.2f} of {beside}"
        print(f"{name:8} {rates[name]:10,.0f}/s  {share:16} {cost:.2f} µs of CPU a record")
