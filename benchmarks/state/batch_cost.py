"""The time of one batch, commit included, with a window of 10,000 batches and with one of 100.

A first run fills the window. A second takes the batches one at a time, as a live job does. They
include the end of a block, where the merging views do their largest step.
"""

import argparse
import contextlib
import tempfile
import threading
import time
from pathlib import Path
from unittest import mock

import numpy as np
import polars as pl

from pigstate.journal import Journal
from pigstream.api import compile_script
from pigstream.runtime import jobs
from pigstream.runtime.settings import Settings, Until

WINDOWS = 100, 10_000
UDFS = """
@algebraic
@outputSchema('n:long')
def squares(bag):
    return max(value for (value,) in bag)
"""
START = """
    REGISTER 'udfs.py' USING python AS udfs;
    e = LOAD 'in' USING FileStream('format=parquet', 'time=t')
        AS (t:long, id:long, ref:long, k:chararray, few:int, n:long, x:double);
    STORE e INTO 'w' USING WindowStore();
    r = LOAD 'w,-$window,-1' USING WindowStore();
"""


def aggregate(value, key="k", block=""):
    return f"""a = FOREACH (GROUP r BY {key}) {{ {block} GENERATE group AS k, {value}; }};
        STORE a INTO 'out' USING PigStorage('emit=changes', 'key=k');"""


def probe(statement):
    return f"{statement}; STORE a INTO 'out';"


CASES = {
    "SUM, COUNT, AVG": aggregate("SUM(r.n), COUNT(r.n), AVG(r.n)"),
    "SUM of doubles": aggregate("SUM(r.x)"),
    "MIN, MAX": aggregate("MIN(r.n), MAX(r.x)"),
    "VAR": aggregate("VAR(r.x)"),
    "DISTINCT": """a = DISTINCT (FOREACH r GENERATE id);
        STORE a INTO 'out' USING PigStorage('emit=changes', 'key=id');""",
    "distinct count": aggregate("COUNT(d)", block="d = DISTINCT r.id;"),
    "algebraic UDF": aggregate("udfs.squares(r.n)"),
    "APPROX_COUNT_DISTINCT": aggregate("APPROX_COUNT_DISTINCT(r.id)", key="few"),
    "APPROX_MEDIAN": aggregate("APPROX_MEDIAN(r.x)", key="few"),
    "join with rows": probe("a = JOIN e BY ref, r BY id"),
    "join with MAX": probe(
        "m = FOREACH (GROUP r BY k) GENERATE group, MAX(r.x); a = JOIN e BY k LEFT, m BY group"
    ),
    "anti-join": probe(
        "a = FOREACH (FILTER (COGROUP e BY ref, r BY id) BY IsEmpty(r)) GENERATE FLATTEN(e)"
    ),
    "join with a table": probe(
        """STORE e INTO 't' USING StateStore('key=id', 'ttl=${window}s');
        t = LOAD 't' USING StateStore(); a = JOIN e BY ref, t BY id"""
    ),
}


def rows(first, end, size):
    """Skewed keys, ever new ids, and half of the refs to an id of the last 50 batches."""
    rng, ids = np.random.default_rng(first), np.arange(first * size, end * size)
    count = len(ids)
    recent = ids - rng.integers(size, 50 * size, count)
    columns = {
        "t": ids * 1000 // size,
        "id": ids,
        "ref": np.where(rng.random(count) < 0.5, recent, -ids),
        "k": "key-" + pl.Series(rng.zipf(1.2, count) % 1_000_000).cast(pl.String),
        "few": rng.integers(0, 4, count, np.int32),
        "n": rng.integers(0, 1000, count),
        "x": rng.normal(size=count),
    }
    return pl.DataFrame(columns)


def milliseconds(script, window, size, timed):
    """Of each timed batch."""
    start = 2 * WINDOWS[1] - timed // 2
    commits, commit = [], Journal.commit

    def noting(journal, progress):
        commit(journal, progress)
        commits.append((progress["next"], time.perf_counter()))

    def run(**settings):
        program = compile_script("job.pig", params={"window": window})
        jobs.run(program, Settings("job", until=Until.CAUGHT_UP, **settings), threading.Event())

    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("job.pig").write_text(START + script)
        Path("udfs.py").write_text(UDFS)
        Path("in").mkdir()
        rows(start - window - 100, start, size).write_parquet("in/0")
        run(processes=1)
        rows(start, start + timed + 10, size).write_parquet("in/1")
        with (
            mock.patch.object(Journal, "commit", noting),
            mock.patch("pigstream.runtime.coordinator.COMMIT_SECONDS", 0),
        ):
            run(processes=1, longest_span=1)
    ends = dict(reversed(commits))  # when each batch was first committed
    return np.diff([ends[batch] for batch in range(start + 5, start + 6 + timed)]) * 1000


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help="the starts of their names; by default, all")
    parser.add_argument("--rows", type=int, default=500, help="in a batch")
    parser.add_argument("--batches", type=int, default=600, help="to time")
    options = parser.parse_args()
    print(f"{'':22}{'mean, ms':>22}{'99th percentile, ms':>26}")
    for name, script in CASES.items():
        if name.startswith(tuple(options.cases) or ""):
            short, long = (milliseconds(script, w, options.rows, options.batches) for w in WINDOWS)
            pairs = [(short.mean(), long.mean()), [np.percentile(t, 99) for t in (short, long)]]
            print(f"{name:22}", *(f"{a:8.1f}{b:7.1f}{b / a:7.2f}  " for a, b in pairs), flush=True)
