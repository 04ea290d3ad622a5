"""PigMix's query shapes, start to exit, beside `pig -x local` and plain Polars."""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polars as pl

from benchmarks.pigmix import by_hand, data
from tests.support import services

HERE = Path(__file__).resolve().parent
LARGE_NUMBER = r"([0-9]\.[0-9]+E[0-9]+)$"


def digest(out):
    """Each folder's number of lines, and a hash of them that ignores their order."""
    found = {}
    for folder in sorted(out.iterdir()):
        lines = pl.scan_lines([part for part in folder.glob("part-*") if part.stat().st_size])
        # Java writes a large last field as 1.2E7, and Polars in full.
        plain = pl.first().str.extract(LARGE_NUMBER).cast(pl.Float64).cast(pl.String)
        line = (pl.first().str.replace(LARGE_NUMBER, "") + plain).fill_null(pl.first())
        found[folder.name] = lines.select(pl.len(), line.hash().sum()).collect().row(0)
    return found


def timed(command, scratch, rounds):
    """The best time, and the digest of the rows."""
    times = []
    for _ in range(rounds):
        shutil.rmtree(scratch / "out", ignore_errors=True)
        start = time.perf_counter()
        done = subprocess.run(command, cwd=scratch, capture_output=True, text=True)
        times.append(time.perf_counter() - start)
        if done.returncode:
            sys.exit(done.stderr[-3000:])
    return min(times), digest(scratch / "out")


def race(script, tables, scratch):
    """Prints a line, and returns how many times as long Pig took."""
    arguments = ["-x", "local", "-param", f"data={tables}", "-param", "out=out", script]
    ours, rows = timed([sys.executable, "-m", "pigstream", *arguments], scratch, 2)
    java = [*services.pig_java(), "-Xmx8g", "org.apache.pig.Main", f"-Dhadoop.tmp.dir={scratch}"]
    peers = {"Pig": timed([*java, *arguments], scratch, 1)}
    if script.stem in by_hand.QUERIES:
        command = [sys.executable, by_hand.__file__, script.stem, tables, "out"]
        peers["Polars"] = timed(command, scratch, 2)
    line = f"{script.stem:22} pigstream {ours:5.2f} s"
    for name, (seconds, theirs) in peers.items():
        if theirs != rows:
            sys.exit(f"{script.stem}: {name} wrote {theirs}, and pigstream {rows}")
        line += f"  {name} {seconds:6.2f} s ({seconds / ours:.2f} times)"
    print(line, flush=True)
    return peers["Pig"][0] / ours


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("queries", nargs="*", help="the starts of their names; by default, all")
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--data", type=Path, help="a folder in which to keep the tables for reuse")
    options = parser.parse_args()
    scripts = sorted((HERE / "queries").glob("*.pig"))
    with tempfile.TemporaryDirectory() as scratch:
        tables = (options.data or Path(scratch, "tables")).resolve()
        if not tables.exists():
            tables.mkdir(parents=True)
            data.generate(tables, options.rows)
        ratios = {
            script.stem: race(script, tables, Path(scratch))
            for script in scripts
            if script.name.startswith(tuple(options.queries or [""]))
        }
    if mix := [ratio for name, ratio in ratios.items() if name < "18"]:
        print(f"geometric mean over PigMix's shapes: {statistics.geometric_mean(mix):.1f} times")
