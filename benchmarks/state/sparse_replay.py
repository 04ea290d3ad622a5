"""Thirty days of one-second batches, 10,000 of them with rows, under an hour written on change."""

import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl

BATCHES, FILLED, ROWS, HOUR = 30 * 86_400, 10_000, 10, 3600
SCRIPT = """
    e = LOAD 'in' USING FileStream('time=t') AS (t:long, k:chararray, n:long);
    STORE e INTO 'w' USING WindowStore();
    r = LOAD 'w,-1h,0' USING WindowStore();
    a = FOREACH (GROUP r BY k) GENERATE group AS k, COUNT(r), MAX(r.n);
    STORE a INTO 'out' USING PigStorage('emit=changes', 'key=k');
"""


def expected(rows):
    lines = Counter()
    for (key,), own in rows.sort("t").group_by("k"):
        batches, values, last = own["t"].to_numpy() // 1000, own["n"].to_numpy(), None
        for batch in np.unique(np.r_[batches, batches + HOUR]):
            held = values[slice(*np.searchsorted(batches, [batch - HOUR, batch], "right"))]
            line = f"{key}\t{len(held)}\t{held.max()}" if len(held) else None
            lines.update([line] if line and line != last else [])
            last = line
    return lines


if __name__ == "__main__":
    rng = np.random.default_rng(1)
    batches = np.repeat(1_700_000_000 + rng.choice(BATCHES, FILLED, replace=False), ROWS)
    keys, values = rng.integers(0, 100, (2, len(batches)))
    rows = pl.DataFrame({"t": batches * 1000, "k": [f"k{key}" for key in keys], "n": values})
    with tempfile.TemporaryDirectory() as folder:
        rows.write_csv(Path(folder, "in"), include_header=False, separator="\t")
        Path(folder, "job.pig").write_text(SCRIPT)
        start = time.perf_counter()
        command = [sys.executable, "-m", "pigstream", "run", "job.pig", "--name", "job"]
        subprocess.run(command, cwd=folder, check=True, stderr=subprocess.DEVNULL)
        seconds = time.perf_counter() - start
        parts = Path(folder, "out").glob("part-*")
        written = Counter(line for part in parts for line in part.read_text().splitlines())
    if written != expected(rows):
        sys.exit("the rows are wrong")
    print(f"{written.total():,} changes in {seconds:.1f} s")
