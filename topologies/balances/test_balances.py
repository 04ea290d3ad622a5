import random
from pathlib import Path

from tests.support.applications import costs, replay, times, written
from tests.support.references import by_batch

SCRIPT = Path(__file__).with_name("balances.pig")


def test_against_plain_python(work, monkeypatch):
    rng, accounts = random.Random(1), [f"a{n}" for n in range(12)]
    transfers = [
        {
            "payer": rng.choice(accounts),
            "payee": rng.choice(accounts),
            "at": at,
            "cents": rng.choice([0, 250, 2**55]),
        }
        for at in times(rng, 2000, [0, 0, 0, 3] * 50 + [100_000])
    ]
    balances, expected = {}, []
    for batch, own in by_batch(((row["at"], row) for row in transfers), 1000).items():
        before = dict(balances)
        for row in own:
            balances[row["payer"]] = balances.get(row["payer"], 0) - row["cents"]
            balances[row["payee"]] = balances.get(row["payee"], 0) + row["cents"]
        expected += [(batch, *balance) for balance in balances.items() - before.items()]

    output = replay(work, monkeypatch, SCRIPT, transfers=transfers)
    assert written(output, "balances") == sorted(expected)


def test_only_the_accounts_grow(work):
    assert costs(work, SCRIPT) == [
        "balances keeps every key that it has seen, and grows without bound; give the range a start"
    ]
