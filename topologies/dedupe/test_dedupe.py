import random
from pathlib import Path

from tests.support.applications import MINUTE, costs, replay, times, written

SCRIPT = Path(__file__).with_name("dedupe.pig")


def test_against_plain_python(work, monkeypatch):
    rng = random.Random(1)
    events = [
        {"id": f"e{rng.randrange(rng.choice([3, 900]))}", "at": at, "body": f"copy {at}"}
        for at in times(rng, 4000, [0, 0, 5, 300])
    ]
    last_seen, expected = {}, []
    for event in events:
        batch = event["at"] // MINUTE
        if batch - last_seen.get(event["id"], 0) >= 24 * 60:
            expected.append((batch, *event.values()))
        last_seen[event["id"]] = batch

    output = replay(work, monkeypatch, SCRIPT, events=events)
    assert written(output, "unique-events") == sorted(expected)
    assert len(last_seen) < len(expected) < len(events) / 2


def test_a_batch_costs_only_what_it_holds(work):
    assert costs(work, SCRIPT) == []
