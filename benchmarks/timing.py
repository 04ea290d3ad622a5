"""Times a program on a backlog, from start to exit, and checks every row that it writes."""

import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from benchmarks import workloads
from tests.support.broker import Broker

HERE = Path(__file__).resolve().parent


@dataclass
class Backlog:
    broker: Broker
    job: str
    records: pl.DataFrame

    def __post_init__(self):
        self.topic = self.broker.topic(workloads.PARTITIONS)
        self.broker.send(self.topic, self.records.iter_rows())

    def seconds(self, engine, expected, *parameters, state=None):
        sink, address = self.broker.topic(workloads.PARTITIONS), self.broker.address
        with tempfile.TemporaryDirectory() as folder:
            if engine == "by hand":
                command = ["benchmarks.by_hand", self.job, address, self.topic, sink]
                command.append(str(self.records.height))
            else:
                command = ["pigstream", "run", HERE / f"jobs/{self.job}.pig", "--kafka", address]
                command += ["--state", state or folder, "--until-caught-up"]
                command += [f"-p{p}" for p in (f"source={self.topic}", f"sink={sink}", *parameters)]
            start = time.perf_counter()
            done = subprocess.run([sys.executable, "-m", *command], cwd=HERE.parent, stderr=-1)
            elapsed = time.perf_counter() - start
        if done.returncode:
            sys.exit(done.stderr.decode())
        rows = pl.read_ndjson("\n".join(self.broker.lines(sink)).encode(), schema=expected.schema)
        if not rows.sort("w", "k").equals(expected):
            sys.exit(f"{engine} wrote wrong rows on {self.job}")
        return elapsed
