import random
from pathlib import Path

from tests.support.applications import MINUTE, costs, replay, times, written

SCRIPT = Path(__file__).with_name("attribution.pig")


def test_against_plain_python(work, monkeypatch):
    rng, impressions, clicks, attributed, ignored = random.Random(1), [], [], [], []
    for number, at in enumerate(times(rng, 2000, [0, 0, 20] * 30 + [4000])):
        id, campaign = f"i{number}", rng.choice(["shoes", "tea"])
        impressions.append({"id": id, "at": at, "campaign": campaign})
        delays = [rng.randrange(40 * MINUTE) for _ in range(rng.choice([0, 1, 1, 2]))]
        clicks += [{"id": id, "at": at + delay} for delay in delays]
        last = at // MINUTE + 29
        timely = [delay for delay in delays if (at + delay) // MINUTE <= last]
        attributed += [((at + delay) // MINUTE, id, campaign, delay) for delay in timely]
        ignored += [] if timely else [(last, id, campaign)]
    clicks.append({"id": "never shown", "at": at})

    output = replay(work, monkeypatch, SCRIPT, impressions=impressions, clicks=clicks)
    assert written(output, "attributed") == sorted(attributed)
    assert written(output, "never-clicked") == sorted(ignored)


def test_a_batch_costs_only_what_it_holds(work):
    assert costs(work, SCRIPT) == []
