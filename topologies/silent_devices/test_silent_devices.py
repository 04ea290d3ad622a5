import random
from pathlib import Path

from tests.support.applications import costs, replay, times, written

SCRIPT = Path(__file__).with_name("silent_devices.pig")


def test_against_plain_python(work, monkeypatch):
    rng, beats, expected = random.Random(1), [], []
    for device in (f"d{n}" for n in range(30)):
        own = list(times(rng, 100, [0, 30, 60, 295, 305, 5000]))
        beats += [{"device": device, "at": at} for at in own]
        for at, following in zip(own, [*own[1:], None], strict=True):
            if following is None or following // 10_000 > at // 10_000 + 30:
                expected.append((at // 10_000 + 30, device, at))

    output = replay(work, monkeypatch, SCRIPT, heartbeats=beats)
    assert written(output, "silent-devices") == sorted(expected)


def test_a_batch_costs_only_what_it_holds(work):
    assert costs(work, SCRIPT) == []
