import random
from pathlib import Path

from tests.support.applications import costs, replay, times, written
from tests.support.references import by_batch

SCRIPT = Path(__file__).with_name("velocity.pig")


def test_against_plain_python(work, monkeypatch):
    rng = random.Random(1)
    payments = [
        {"card": f"c{rng.randrange(6)}", "at": at, "amount": rng.choice([5, 20, 80, 600])}
        for at in times(rng, 600, [0] * 25 + [10] * 4 + [500])
    ]
    batches = by_batch(((payment["at"], payment) for payment in payments), 10_000)
    alerted, expected, held_back = {}, [], 0
    for batch, own in batches.items():
        recent = [payment for b in range(batch - 59, batch + 1) for payment in batches.get(b, ())]
        for card in {payment["card"] for payment in own}:
            amounts = [payment["amount"] for payment in recent if payment["card"] == card]
            if len(amounts) <= 5 and sum(amounts) <= 1000:
                continue
            if batch - alerted.get(card, 0) > 360:
                alerted[card] = batch
                expected.append((batch, card, len(amounts), sum(amounts)))
            else:
                held_back += 1

    output = replay(work, monkeypatch, SCRIPT, payments=payments)
    assert written(output, "alerts") == sorted(expected)
    assert held_back > len(expected) > len(alerted)


def test_a_batch_costs_only_what_it_holds(work):
    assert costs(work, SCRIPT) == []
