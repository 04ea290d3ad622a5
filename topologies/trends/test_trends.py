import os
import random
import re
import subprocess
import sys
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.support.references import by_batch, iso, window

HERE = Path(__file__).parent
SIX_HOURS_EARLIER = ["-p", "baseline=-10h,-6h"]
TIME = "time=time,timeformat=yyMMddHHmmss"


def ngrams(query):
    words = re.findall(r"\w+", query.lower())
    spans = [(i, j) for i in range(len(words)) for j in range(i + 1, len(words) + 1) if j - i <= 3]
    return {" ".join(words[i:j]) for i, j in spans}


def reference(searches):
    """The script's defaults, against six hours earlier. Ten-minute batches, so 24 in a window."""
    batches = by_batch([(time, line.split("\t")[2]) for time, line in searches], 600_000)
    panes = {
        b: Counter(n for query in queries for n in ngrams(query)) for b, queries in batches.items()
    }
    rows = []
    for batch, pane in sorted(panes.items()):
        now, before = window(panes, batch - 23, batch), window(panes, batch - 59, batch - 36)
        scored = []
        for ngram in pane if batch - 59 >= min(panes) else ():
            today = (now[ngram] + 1) / (now.total() + len(now))
            rise = today / ((before[ngram] + 1) / (before.total() + len(before)))
            if now[ngram] >= 3 and rise >= 2:
                scored.append((iso((batch + 1) * 600_000), ngram, now[ngram], before[ngram], rise))
        rows += sorted(scored, key=lambda row: (-row[4], row[1]))[:5]
    return rows


@pytest.fixture(params=["made up", *filter(None, [os.environ.get("SEARCH_LOG")])])
def log(request, work):
    """Sorted by user. SEARCH_LOG may name a real log of user, yyMMddHHmmss and query."""
    if request.param != "made up":
        return Path(request.param)
    rng, rows = random.Random(2), []
    for _ in range(3000):
        hour = rng.randrange(24)
        time = f"970916{hour:02}{rng.randrange(60):02}{rng.randrange(60):02}"
        words = [f"W{int(rng.gauss(hour, 6))}" for _ in range(rng.randint(0, 4))]
        rows.append((f"user{rng.randrange(300)}", time, " ".join(words)))
    return work.write("searches.tsv", sorted(rows))


def timed(log):
    def time(line):
        moment = datetime.strptime(line.split("\t")[1], "%y%m%d%H%M%S")
        return int(moment.replace(tzinfo=UTC).timestamp()) * 1000

    return sorted((time(line), line) for line in log.read_text().split("\n")[:-1])


def test_from_a_file_in_any_order(work, log):
    binds = ["--bind", f"searches={log},{TIME}", "--bind", "trends=out"]
    work.command("run", HERE / "trends.pig", *SIX_HOURS_EARLIER, *binds)
    rows = [tuple(row.values()) for row in work.objects()]
    assert rows == reference(timed(log))
    assert len(rows) > 100


def test_through_kafka_in_time_order(work, broker, log):
    source, sink = broker.topic(3), broker.topic()
    broker.send(source, timed(log))
    options = ["-p", f"searches={source}", "-p", f"trends={sink}", "--kafka", broker.address]
    work.command("run", HERE / "trends.pig", *SIX_HOURS_EARLIER, *options, "--until-caught-up")
    rows = [tuple(row.values()) for row in broker.objects(sink)]
    assert sorted(rows) == sorted(reference(timed(log)))
    assert len(rows) > 100


def test_the_demo_catches_its_trend_and_nothing_else():
    shown = subprocess.check_output([sys.executable, HERE / "demo.py"], text=True)
    assert re.search(r"Caught 'solar eclipse' [123]0 minutes after", shown)
    assert set(re.findall(r"^2024\S+ \S+ +([a-z ]+?) +\d", shown, re.MULTILINE)) == {
        "solar",
        "eclipse",
        "solar eclipse",
    }
