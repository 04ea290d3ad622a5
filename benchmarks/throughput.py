"""Records a second, beside a hand-written loop that keeps no state and cannot recover."""

import argparse

from benchmarks import workloads
from benchmarks.timing import Backlog
from tests.support import services
from tests.support.broker import Broker

RECORDS = {"ads": 10_000_000, "words": 10_000_000, "trend": 4_000_000}


def rates(broker, job, count, rounds):
    """The extra records over the extra time, between a tenth and all, which leaves start-up out."""
    best = {"pigstream": [], "by hand": []}
    for size in (count // 10, count):
        backlog = Backlog(broker, job, workloads.generate(job, size, seed=1))
        expected = workloads.expected(job, backlog.records)
        times = [
            {engine: backlog.seconds(engine, expected) for engine in best} for _ in range(rounds)
        ]
        for engine in best:
            best[engine].append(min(round[engine] for round in times))
    return {engine: 0.9 * count / (large - small) for engine, (small, large) in best.items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--job", choices=RECORDS, action="append")
    parser.add_argument("--records", type=int, help="a multiple of 40")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    for job in options.job or RECORDS:
        with services.kafka() as server:
            found = rates(Broker(server), job, options.records or RECORDS[job], options.rounds)
        ours, theirs = found["pigstream"], found["by hand"]
        print(f"{job:6} pigstream {ours:10,.0f}/s  by hand {theirs:10,.0f}/s  {ours / theirs:.2f}")
