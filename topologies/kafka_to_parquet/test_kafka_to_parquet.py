import json
from datetime import UTC, datetime
from pathlib import Path

import duckdb

SCRIPT = Path(__file__).with_name("kafka_to_parquet.pig")


def test_each_run_adds_the_events_since_the_last(work, broker, monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    times = [1_700_000_000_000 + 30_000 * n for n in range(600)]
    events = [(t, json.dumps({"user": f"u{t}", "amount": t % 7 / 2, "at": t})) for t in times]
    topic = broker.topic(3)
    run = ["run", SCRIPT, "--kafka", broker.address, "--until-caught-up", "-p", f"topic={topic}"]

    for part in (events[:300], [*events[300:], (times[-1], "{broken")], []):
        before = sorted(Path("events").rglob("*.parquet"))
        broker.send(topic, part)
        work.command(*run, "-p", "by=day,hour")
    assert sorted(Path("events").rglob("*.parquet")) == before

    query = """SELECT user, action, amount, epoch_ms("at"), day, hour
               FROM 'events/day=*/hour=*/*.parquet' ORDER BY user"""
    moments = {t: datetime.fromtimestamp(t / 1000, UTC) for t in times}
    assert duckdb.sql(query).fetchall() == [
        (f"u{t}", None, t % 7 / 2, t, at.date(), at.hour) for t, at in moments.items()
    ]
    assert len(work.rejects("kafka_to_parquet")) == 1
