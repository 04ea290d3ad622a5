"""The trend job with its state in HBase, beside the same job on the embedded store."""

import argparse
import uuid

from benchmarks import workloads
from benchmarks.timing import Backlog
from tests.support import services
from tests.support.broker import Broker


def rates(broker, hbase, count, rounds):
    """Records a second from start to exit, the best of each store's rounds, taken in turns."""
    backlog = Backlog(broker, "trend", workloads.generate("trend", count, seed=1))
    expected = workloads.expected("trend", backlog.records)
    embedded, remote = [], []
    for _ in range(rounds):
        embedded.append(backlog.seconds("pigstream", expected))
        state = f"hbase://{hbase.address}/{uuid.uuid4().hex}"
        remote.append(backlog.seconds("pigstream", expected, state=state))
    return count / min(embedded), count / min(remote)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=4_000_000, help="a multiple of 40")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with services.kafka() as kafka, services.hbase() as hbase:
        embedded, remote = rates(Broker(kafka), hbase, options.records, options.rounds)
    print(f"trend  embedded {embedded:10,.0f}/s  HBase {remote:10,.0f}/s  {remote / embedded:.2f}")
