"""Plants a trend in two days of made-up searches, and shows trends.pig catching it."""

import json
import random
import subprocess
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from itertools import accumulate
from pathlib import Path

SCRIPT = Path(__file__).with_name("trends.pig")
START = datetime(2024, 4, 7, tzinfo=UTC)
PLANTED, PLANTED_AT = "solar eclipse", START + timedelta(hours=40)

THINGS = "weather news recipes flights hotels jobs shoes maps scores tickets music films".split()  # noqa: SIM905
KINDS = "cheap best local live new free used daily easy top late nearby".split()  # noqa: SIM905


def searches(per_minute=40, seed=1):
    """Rows of (user, time, query). The planted phrase is rare until PLANTED_AT."""
    rng = random.Random(seed)
    usual = [f"{kind} {thing}" for kind in KINDS for thing in THINGS]
    popularity = list(accumulate(1 / rank**0.5 for rank in range(1, len(usual) + 1)))
    for number in range(44 * 60 * per_minute):
        time = START + timedelta(minutes=number / per_minute)
        planted = rng.random() < (0.05 if time >= PLANTED_AT else 0.001)
        query = PLANTED if planted else rng.choices(usual, cum_weights=popularity)[0]
        yield f"user{rng.randrange(5000)}", time.isoformat(), query


def main():
    with tempfile.TemporaryDirectory() as folder:
        log, out = Path(folder, "searches.tsv"), Path(folder, "trends")
        log.write_text("".join("\t".join(row) + "\n" for row in searches()))
        print(f"Searches for {PLANTED!r} take off at {PLANTED_AT:%Y-%m-%d %H:%M}.\n", flush=True)
        options = ["--bind", f"searches={log},time=time", "--bind", f"trends={out}"]
        options += ["-p", "min_count=40", "-p", "min_rise=3"]
        subprocess.run([sys.executable, "-m", "pigstream", "run", SCRIPT, *options], check=True)
        parts = sorted(out.glob("part-*"))
        rows = [json.loads(line) for part in parts for line in part.read_text().splitlines()]

    print(f"\n{'time':18}{'n-gram':16}{'last 4 h':>9}{'yesterday':>11}{'rise':>7}")
    for row in rows[:12]:
        time = row["time"][:16].replace("T", " ")
        print(f"{time:18}{row['ngram']:16}{row['now']:9}{row['before']:11}{row['rise']:6.1f}x")
    caught = [datetime.fromisoformat(row["time"]) for row in rows if row["ngram"] == PLANTED]
    if not caught:
        sys.exit(f"\n{PLANTED!r} was not caught.")
    minutes = (caught[0] - PLANTED_AT) / timedelta(minutes=1)
    print(f"\nCaught {PLANTED!r} {minutes:.0f} minutes after it began.")


if __name__ == "__main__":
    main()
