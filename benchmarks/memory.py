"""Peak memory of a filter, join and aggregate over 4 GB of text, and the time of a tiny script."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

KEYS, BYTES = 1_000_000, 4 * 10**9
SCRIPT = """
    events = LOAD 'events' AS (user:chararray, kind:int, amount:long, note:chararray);
    users  = LOAD 'users' AS (user:chararray, weight:int);
    kept   = FILTER events BY kind != 0;
    joined = JOIN kept BY user, users BY user;
    valued = FOREACH joined GENERATE kept::user AS user, amount * weight AS value;
    groups = GROUP valued BY user;
    totals = FOREACH groups GENERATE group, SUM(valued.value), COUNT(valued);
    rmf out
    STORE totals INTO 'out';
"""


def generate(folder, keys, size):
    """Returns the rows that the script must write."""
    rng, options = np.random.default_rng(1), {"include_header": False, "separator": "\t"}
    names = "user-number-" + pl.int_range(keys, eager=True).cast(pl.String)
    weights = rng.integers(1, 10, keys)
    pl.DataFrame({"user": names, "weight": weights}).write_csv(folder / "users", **options)
    sums, counts = np.zeros((2, keys), np.int64)
    with (folder / "events").open("wb") as file:
        while os.path.getsize(file.name) < size:
            user, kind, amount = (rng.integers(0, top, keys) for top in (keys, 4, 1000))
            events = pl.DataFrame({"user": names.gather(user), "kind": kind, "amount": amount})
            events.with_columns(note=pl.lit("n" * 50)).write_csv(file, **options)
            np.add.at(sums, user, amount * weights[user] * (kind != 0))
            np.add.at(counts, user, (kind != 0) * 1)
    return pl.DataFrame({"user": names, "sum": sums, "count": counts}).filter(pl.col("count") > 0)


def measure(keys, size):
    with tempfile.TemporaryDirectory() as name:
        expected = generate(folder := Path(name), keys, size)
        (folder / "job.pig").write_text(SCRIPT)
        start = time.perf_counter()
        # GNU time, because a child of this process would inherit its peak.
        command = ["time", "-f", "%M", sys.executable, "-m", "pigstream", "-x", "local", "job.pig"]
        done = subprocess.run(command, cwd=folder, stderr=subprocess.PIPE, text=True, check=True)
        seconds = time.perf_counter() - start
        parts = folder / "out/part-*"
        rows = pl.read_csv(parts, has_header=False, separator="\t", schema=expected.schema)
    if not rows.sort("user").equals(expected.sort("user")):
        sys.exit("the rows are wrong")
    print(f"{size:13,} bytes: {seconds:5.2f} s, {int(done.stderr.split()[-1]) // 1024:,} MiB")


if __name__ == "__main__":
    measure(10, 1000)
    measure(KEYS, BYTES)
