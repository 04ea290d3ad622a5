"""A job with ten million keys: the memory of its view, and how soon it works after `kill -9`."""

import argparse
import ctypes
import multiprocessing
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from pigstate.hashing import hash_keys, with_hashes
from pigstate.view import View
from pigstream.api.stored import open_job
from pigstream.model.errors import PigstreamError

ROWS = 100_000
LOAD = "e = LOAD 'in' USING FileStream('format=parquet') AS (k:chararray, n:long);"
PROBE = "STORE (FOREACH (GROUP (JOIN e BY k, r BY $0) ALL) GENERATE COUNT_STAR($1)) INTO 'out';"
COUNTED = "STORE e INTO 'w' USING WindowHbaseStore(); r = LOAD 'w,{},-1' USING WindowHbaseStore();"


def keys(numbers):
    """Sixteen bytes each."""
    return "key-" + pl.Series(numbers).cast(pl.String).str.zfill(12)


def resident():
    ctypes.CDLL("libc.so.6").malloc_trim(0)
    return int(Path("/proc/self/statm").read_text().split()[1]) * 4096


def bytes_a_key(count, with_keys):
    view = View(pl.Schema({"k": pl.String}), ["n"], scanned=with_keys)
    for start in range(0, count, ROWS):
        rows = pl.DataFrame({"k": keys(np.arange(start, start + ROWS))})
        rows = with_hashes(rows, hash_keys(rows))
        view.advance(rows.with_columns(batch=pl.lit(start, pl.Int64), weight=1, n=1))
        before = resident() if start == 0 else before  # noqa: F821
    time.sleep(2)  # Polars' allocator gives freed pages back after a while
    return (resident() - before) / (count - ROWS)


def committed(folder):
    try:
        with open_job("job", Path(folder, ".pigstream")) as journal:
            return journal.progress.get("next") or 0
    except PigstreamError:  # not yet created
        return 0


def seconds_to_work(folder, script, batches):
    """From the second start to its first commit of a batch. Each file is one."""
    Path(folder, "job.pig").write_text(f"{LOAD} {script} {PROBE}")
    command = [sys.executable, "-m", "pigstream", "run", "job.pig", "--name", "job"]
    for _ in range(2):
        target, start = max(batches - 25, committed(folder) + 1), time.perf_counter()
        job = subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)
        while committed(folder) < target and job.poll() is None:
            time.sleep(0.1)
        job.kill()
        job.wait()
    if not target <= committed(folder) or target > batches:
        sys.exit("the job was not killed at work")
    return time.perf_counter() - start


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keys", type=int, default=10_000_000)
    parser.add_argument("--rounds", type=int, default=4, help="how often each key comes")
    parser.add_argument("--job", default="", help="the start of one job's name; by default, all")
    options = parser.parse_args()
    for with_keys in () if options.job else (False, True):
        with multiprocessing.get_context("spawn").Pool(1) as fresh:
            size = fresh.apply(bytes_a_key, (options.keys, with_keys))
        print(f"a view {'with' if with_keys else 'without'} 16-byte keys: {size:.0f} bytes a key")

    lap = options.keys // ROWS
    jobs = {
        "counts of a finite range": COUNTED.format(-3 * lap),
        "counts since the start": COUNTED.format("*"),
        "a table": "STORE e INTO 't' USING StateStore('key=k'); r = LOAD 't' USING StateStore();",
    }
    with tempfile.TemporaryDirectory() as data:
        for batch in range(lap * options.rounds):
            numbers = (np.arange(ROWS) + batch * ROWS) * 7919 % options.keys
            pl.DataFrame({"k": keys(numbers), "n": numbers}).write_parquet(f"{data}/{batch:06}")
        for name in (name for name in jobs if name.startswith(options.job)):
            with tempfile.TemporaryDirectory() as folder:
                Path(folder, "in").symlink_to(data)
                seconds = seconds_to_work(folder, jobs[name], lap * options.rounds)
            print(f"{name}: at work again in {seconds:.1f} s", flush=True)
