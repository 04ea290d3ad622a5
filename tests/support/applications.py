"""Running the scripts of topologies/ on files, in place of their topics."""

import json
import re

import pigstream
from tests.support.captured import Captured

MINUTE = 60_000
START = 1_700_000_040_000


def times(rng, count, pauses):
    """Rising and distinct milliseconds, each about one of `pauses` seconds after the last."""
    time = START
    for _ in range(count):
        time += rng.choice(pauses) * 1000 + rng.randint(1, 999)
        yield time


def replay(work, monkeypatch, script, **topics):
    """Each topic is a list of objects. They are written newest first, since any order must do."""
    for topic, rows in topics.items():
        work.write(topic, "".join(f"{json.dumps(row)}\n" for row in reversed(rows)))
    output = Captured(monkeypatch)
    pigstream.run(script, bind={topic: topic for topic in topics})
    return output


def written(output, topic):
    """(batch, *values) of each JSON record, sorted."""
    return sorted((b, *json.loads(value).values()) for b, _, value in output.records(topic))


def costs(work, script):
    """What `pigstream check` says of the script's lines."""
    done = work.command("check", script)
    return re.findall(r"\.pig:\d+:(?:\d+:)? (.*)", done.stdout + done.stderr)
