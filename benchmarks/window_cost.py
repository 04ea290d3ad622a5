"""How much longer `trend` takes on one backlog with a window of 1,000 batches than with 10."""

import argparse

from benchmarks import workloads
from benchmarks.timing import Backlog
from tests.support import services
from tests.support.broker import Broker

BATCHES, WINDOWS = 2000, (10, 1000)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--per-batch", type=int, nargs="+", default=[100, 1000, 10_000])
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    for size in options.per_batch:
        with services.kafka() as server:
            records = workloads.generate("trend", BATCHES * size, seed=1, per_second=size)
            backlog = Backlog(Broker(server), "trend", records)
            expected = {window: workloads.expected("trend", records, window) for window in WINDOWS}
            times = [
                [backlog.seconds("pigstream", expected[w], f"window={w}") for w in WINDOWS]
                for _ in range(options.rounds)
            ]
        short, long = map(min, zip(*times, strict=True))
        print(f"{size:6,} records a batch: {short:5.1f} s and {long:5.1f} s  {long / short:.2f}")
