"""`python -m tests.faults`: see docs/faults.md."""

import argparse
import os
import signal
import sys
import tempfile
import traceback
from functools import partial
from itertools import groupby
from pathlib import Path

from tests.faults import campaign, rig
from tests.support import services

parser = argparse.ArgumentParser(prog="python -m tests.faults")
parser.add_argument("--faults", type=int, default=1000)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--jobs", type=int, default=6, help="every second one has its state in HBase")
parser.add_argument("--at-once", type=int, default=3, help="jobs that run side by side")
parser.add_argument("--no-mount", action="store_true", help="use RLIMIT_FSIZE for a full disk")
options = parser.parse_args()
# Servers that restart, and do little, are better off without the slower compiler.
os.environ.setdefault("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1")
signal.signal(signal.SIGTERM, signal.default_int_handler)

with (
    rig.restartable_broker() as broker,
    services.hbase() as hbase,
    tempfile.TemporaryDirectory() as folder,
):
    try:
        tally = campaign.run(
            broker,
            hbase.address,
            Path(folder),
            options.faults,
            options.seed,
            jobs=options.jobs,
            at_once=options.at_once,
            mount=not options.no_mount,
            say=partial(print, flush=True),
        )
    except Exception:
        traceback.print_exc()
        again = f"--faults {options.faults} --seed {options.seed} --jobs {options.jobs}"
        sys.exit(
            f"to repeat this schedule: {parser.prog} {again}{' --no-mount' * options.no_mount}"
        )

for kind, group in groupby(sorted(tally), lambda fault: fault[0]):
    counts = {step: tally[kind, step] for _, step in group}
    print(f"{sum(counts.values()):5} {kind}")
    for step, count in counts.items():
        print(f"{count:11} {step}")
print(f"{tally.total()} faults with seed {options.seed}: no row lost, and none repeated")
