import random
from collections import defaultdict
from pathlib import Path

from tests.support.applications import MINUTE, costs, replay, times, written

SCRIPT = Path(__file__).with_name("sessions.pig")
GAP, LONGEST = 30 * MINUTE, 240 * MINUTE


def test_against_plain_python(work, monkeypatch):
    rng, users = random.Random(1), ["robot"] * 20 + [f"u{n}" for n in range(40)]
    clicks = [
        {"user": rng.choice(users), "at": at, "page": rng.choice(["home", "shop", "cart"])}
        for at in times(rng, 3000, [0, 10, 90])
    ]
    visits = defaultdict(list)
    for click in clicks:
        own, at = visits[click["user"]], click["at"]
        if not own or at - own[-1][-1]["at"] >= GAP or at - own[-1][0]["at"] >= LONGEST:
            own.append([])
        own[-1].append(click)
    expected = []
    for user, own in visits.items():
        for visit in own:
            start, end = visit[0]["at"], visit[-1]["at"]
            batch = (min(end + GAP, start + LONGEST) - 1) // MINUTE
            path = ">".join(click["page"] for click in visit)
            expected.append((batch, user, end - start, len(visit), path))

    output = replay(work, monkeypatch, SCRIPT, clicks=clicks)
    assert written(output, "visit-summaries") == sorted(expected)
    assert len(visits["robot"]) > 5


def test_a_batch_costs_only_what_it_holds(work):
    assert costs(work, SCRIPT) == []
